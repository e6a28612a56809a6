/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A user's BPF object, linked with the code behind <tracefs/tracefs.bpf.h>.
 *
 * Threads: an instance's control thread; the mount lock's holder may read an attached object.
 */
#pragma once

#include <bpf/libbpf.h>

#include "source/source.h"

#define FD_PATH(fd) path_format("/proc/self/fd/%d", fd)

struct object {
	struct attachment attachment; /* for "do run" it is only loaded, and never attached */
	const struct definition *def;
	const struct attacher *attacher;
	struct arena *arena;
	/* It gets the buffers, the maps that have files, and the layouts of calls and buffers. */
	struct resolution *result;
	const char *path;
	struct bpf_program *program; /* the only one that "do run" loads; NULL for a b probe */
	int original_fd; /* a copy of the user's file, while it is being opened */
	struct text image; /* the linked ELF file, which libbpf reads until the load */
	struct bpf_object *bpf;
	/* These say what its code uses. Before a load, libbpf shows no subprograms or relocations. */
	bool sends_to_perf, reads_counters, prints;
	struct text used; /* the names of the symbols that it refers to, each as <NAME> */
	size_t call_count; /* the calls of the header's macros, whose layouts come first */
	u32 *offsets; /* of each call's variable, in TRACEFS_BPF_SECTION */
	struct plan *
		*plans; /* each call's, or NULL if no clauses suit it; the load closes the gaps */
	struct charge charge; /* for its maps and programs */
	vec(struct bpf_link *) links;
	struct file_program *file_programs;
};

#define object_of(a) container_of(a, struct object, attachment)

/* object.c: reads and links the definition's object. The caller closes it, even on a failure. */
int object_open(struct object *o, const struct resolver *r);
/* Loads the object. Call this once, after the layouts have their ids. */
int object_load(struct attachment *a, const struct arming *arming, struct diag *d);
/* Takes a detached object out of the kernel. */
void object_close(struct attachment *a);
bool program_has_place(const struct bpf_program *program);
/* These collect libbpf's warnings on this thread, and add them to a refusal, which is returned. */
void libbpf_log_begin(void);
int libbpf_log_explain(struct diag *d);

/* outputs.c: finds the calls and the buffers, and makes their layouts. */
int outputs_find(struct object *o, struct diag *d);
/* Gives each call its id and its mask. */
void calls_prepare(struct object *o);
bool map_is_buffer(const struct object *o, const struct bpf_map *map);

/* maps.c: refuses the maps that cannot be made, and lists those that get files. */
int maps_find(struct object *o, struct diag *d);
/* Adjusts the maps and charges for them, before the load. */
int maps_prepare(struct object *o, struct diag *d);
/* Gives the buffers and the listed maps their descriptors, after the load. */
void maps_loaded(struct object *o);
/* Applies a VARIABLE=VALUE to the object that libbpf has just opened. */
int variable_set(struct object *o, const struct object_word *word, struct diag *d);

/* places.c: attaches each program of a b probe to the place that its section names. */
int places_attach(struct attachment *a, const struct arming *arming, struct diag *d);
void places_detach(struct attachment *a, const struct attacher *attacher);

/*
 * prologue.c: changes the image, and notes what its code uses. Given two bodies, it fills the
 * runtime's empty functions with them, and they must last until the load. Given none, it makes each
 * function zero its stack, since the verifier lets root's programs read stack that they never wrote.
 */
int prologues_insert(struct object *o, const struct code *call, const struct code *drop);
