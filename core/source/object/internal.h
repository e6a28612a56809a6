/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder share. */
#pragma once

#include <bpf/libbpf.h>

#include "source/object/object.h"

#define FD_PATH(fd) path_format("/proc/self/fd/%d", fd)

struct object {
	struct object_use use;
	const struct instance_maps *maps;
	struct arena *arena;
	int original_fd; /* a copy of the user's file, while it is being opened */
	struct text image; /* the linked ELF file, which libbpf reads until the load */
	struct bpf_object *bpf;
	struct bpf_program *run; /* of a "run" action */
	/* These say what its code uses. Before a load, libbpf shows no subprograms or relocations. */
	bool sends_to_perf, reads_counters, prints;
	struct text used; /* the names of the symbols that it refers to, each as <NAME> */
	/* There is a layout for each call of the header's macros, and then those of the buffers. */
	struct layout *layouts;
	size_t layout_count, call_count;
	u32 *offsets; /* of each call's variable, in TRACEFS_BPF_SECTION */
	struct buffer *buffers;
	size_t buffer_count;
	struct user_map *listed; /* the maps that have files */
	size_t listed_count;
	struct charge charge; /* for its maps and programs */
	vec(struct bpf_link *) links;
	struct file_program *file_programs;
};

/* link.c: fills in the image with the user's file and the runtime, linked. */
int object_link(struct object *o, struct diag *d);
/* These collect libbpf's warnings on this thread, and add them to a refusal, which is returned. */
void libbpf_log_begin(void);
int libbpf_log_explain(struct diag *d);

/* outputs.c: finds the calls and the buffers, and makes their layouts. */
int outputs_find(struct object *o, struct diag *d);
/* Gives each call its id and its mask. */
void calls_prepare(struct object *o);
bool buffer_exists(const struct object *o, const char *name);

/* maps.c: refuses the maps that cannot be made, and lists those that get files. */
int maps_find(struct object *o, struct diag *d);
/* Adjusts the maps and charges for them, before the load. */
int maps_prepare(struct object *o, struct diag *d);
/* Gives the buffers and the listed maps their descriptors, after the load. */
void maps_loaded(struct object *o);
/* Applies a VARIABLE=VALUE to the object that libbpf has just opened. */
int variable_set(struct object *o, const struct object_word *word, struct diag *d);

/* places.c: leaves out the programs that cannot be attached, and refuses if none is left. */
int places_choose(struct object *o, struct diag *d);
bool program_has_place(const struct bpf_program *program);
/* Attaches a program to the place that its section names. */
int place_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
		 struct diag *d);
void object_detach(struct object *o);

/*
 * prologue.c: changes the image, and notes what its code uses. Given two bodies, it fills the
 * runtime's empty functions with them, and they must last until the load. Given none, it makes each
 * function zero its stack, since the verifier lets root's programs read stack that they never wrote.
 */
int prologues_insert(struct object *o, const struct code *call, const struct code *drop);
