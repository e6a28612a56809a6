/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder share. */
#ifndef SOURCE_OBJECT_INTERNAL_H
#define SOURCE_OBJECT_INTERNAL_H

#include <bpf/libbpf.h>

#include "source/object/object.h"

/* What the object's code does. */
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
	struct usage survey;
	/* One for each call of the header's macros, and then those of the buffers. */
	struct layout *layouts;
	size_t layout_count, call_count;
	u32 *offsets; /* of each call, in the section */
	struct buffer *buffers;
	size_t buffer_count;
	struct user_map *listed; /* the maps that have files */
	const char **listed_names; /* as libbpf has them */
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

/* survey.c: from the image. */
int survey_take(struct object *o, struct diag *d);
bool survey_finds_used(const struct usage *s, const char *symbol);

/* variables.c: sets those of the use's words, in the object as it has just been read. */
int variables_set(struct object *o, struct diag *d);
/* The section of the global variables that a map holds, or NULL if it is another kind of map. */
const struct btf_type *map_section(const struct object *o, const struct bpf_map *map);

/*
 * dwarf.c: adds to the BTF the struct whose name is near->wrong, and offers the names of others.
 * Returns its id, or a negative errno.
 */
int dwarf_struct_add(struct object *o, struct suggestion *near, struct btf *to);

/* buffers.c */
int buffers_find(struct object *o, struct diag *d);

/* maps.c. This refuses the maps that cannot be made, and lists those that have files. */
int maps_find(struct object *o, struct diag *d);
/* Before the load: charges for them. */
int maps_prepare(struct object *o, struct diag *d);
/* After it: fills in what the buffers and the listed maps lack. */
void maps_loaded(struct object *o);

/* places.c. This leaves out the programs that cannot be attached, and refuses if all are. */
int places_choose(struct object *o, struct diag *d);
bool program_has_place(const struct bpf_program *program);

/* uprobes.c */
bool program_is_in_file(const struct bpf_program *program);
/* Returns 1 if it has attached the program, and 0 if it has found that libbpf safely can. */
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
	/* In a prologue, the number in a call of a BPF function picks its name from these. */
	const char *const *callees;
};

/* Gives what goes before a function, which may be nothing. */
typedef struct insns prologue_chooser(void *context, const char *name, struct insns body);

/* prologue.c */
int prologues_insert(struct text *image, prologue_chooser *choose, void *context);

/* stacks.c: makes each function start with a zeroed stack. */
int stacks_zero(struct text *image);

struct bodies {
	struct code call, drop;
};

/* bodies.c: changes the image. The caller frees *out once that is loaded, or if this fails. */
int bodies_insert(struct object *o, const struct object_spec *spec, struct bodies *out,
		  struct diag *d);
void bodies_free(struct bodies *bodies);

/* result.c: makes a program leave its event to other tools. */
int result_force(struct bpf_program *program);

#endif
