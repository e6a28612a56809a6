/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder share. */
#pragma once

#include <bpf/libbpf.h>

#include "source/object/object.h"

/* This says which helpers and symbols the object's code uses. */
struct usage {
	bool sends_to_perf, reads_counters, prints;
	const char **used; /* the names of the symbols that it refers to */
	size_t used_count;
};

struct object {
	struct object_use use;
	const struct instance_maps *maps;
	struct arena *arena;
	int original_fd; /* a copy of the user's file, while it is being opened */
	struct text image; /* the linked ELF file, which libbpf reads until the load */
	struct bpf_object *bpf;
	struct bpf_program *run; /* of a "run" action */
	struct usage usage;
	/* There is a layout for each call of the header's macros, and then those of the buffers. */
	struct layout *layouts;
	size_t layout_count, call_count;
	u32 *offsets; /* of each call's variable, in TRACEFS_BPF_SECTION */
	struct buffer *buffers;
	size_t buffer_count;
	struct user_map *listed; /* the maps that have files */
	const char **listed_names; /* libbpf's names for those maps */
	size_t listed_count;
	struct charge charge; /* for its maps and programs */
	vec(struct bpf_link *) links;
	struct file_program *file_programs;
};

/* link.c: fills in the image with the user's file and the runtime, linked. */
int object_link(struct object *o, struct diag *d);
/* These collect libbpf's warnings on this thread, and add them to a refusal. */
void libbpf_log_begin(void);
void libbpf_log_explain(struct diag *d);

/* usage.c: fills in o->usage from the image. */
int usage_find(struct object *o, struct diag *d);

/* variables.c: applies each VARIABLE=VALUE to the object that libbpf has just opened. */
int variables_set(struct object *o, struct diag *d);
/* Returns the BTF id of the section of global variables that a map holds, or 0 if it holds none. */
u32 map_section_id(const struct object *o, const struct bpf_map *map);

/*
 * dwarf.c: adds to the BTF the struct whose name is near->wrong, and offers the names of the others
 * as suggestions. Returns the struct's id, or a negative errno.
 */
int dwarf_struct_add(struct object *o, struct suggestion *near, struct btf *to);

/* buffers.c */
int buffers_find(struct object *o, struct diag *d);

/* maps.c: refuses the maps that cannot be made, and lists those that get files. */
int maps_find(struct object *o, struct diag *d);
/* Adjusts the maps and charges for them, before the load. */
int maps_prepare(struct object *o, struct diag *d);
/* Gives the buffers and the listed maps their descriptors, after the load. */
void maps_loaded(struct object *o);

/* places.c: leaves out the programs that cannot be attached, and refuses if none is left. */
int places_choose(struct object *o, struct diag *d);
bool program_has_place(const struct bpf_program *program);
/* Attaches a program to the place that its section names. */
int place_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
		 struct diag *d);

/* uprobes.c: attaches a uprobe's program. For a USDT program, it only checks that libbpf can. */
int file_program_attach(struct object *o, struct bpf_program *program, const struct arming *arming,
			struct diag *d);
void file_programs_detach(struct object *o);

/* calls.c */
int calls_find(struct object *o, struct diag *d);
/* Gives each call its id and its mask. */
void calls_prepare(struct object *o);

struct insns {
	const struct bpf_insn *items;
	size_t count;
	/* In a prologue, a call of a BPF function has an index into these names as its imm. */
	const char *const *callees;
};

/* A chooser returns the instructions to put before a function, which may be none. */
typedef struct insns prologue_chooser(void *context, const char *name, struct insns body);

/* prologue.c */
int prologues_insert(struct text *image, prologue_chooser *choose, void *context);

/* stacks.c: makes each function start with a zeroed stack. */
int stacks_zero(struct text *image);

struct bodies {
	struct code call, drop;
};

/* bodies.c: changes the image. The caller frees both codes after the load, or a failure. */
int bodies_insert(struct object *o, const struct object_spec *spec, struct bodies *out,
		  struct diag *d);

/* result.c: makes a program leave its event to other tools. */
int result_force(struct bpf_program *program);
