/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this folder share. */
#ifndef SOURCE_OBJECT_INTERNAL_H
#define SOURCE_OBJECT_INTERNAL_H

#include <bpf/libbpf.h>

#include "source/object/object.h"

struct object {
	struct object_use use;
	const struct instance_maps *maps;
	struct arena *arena;
	struct text image; /* the linked ELF file, which libbpf reads until the load */
	struct bpf_object *bpf;
	struct bpf_program *run; /* of a "run" action */
	/* For each call of the header's macros. */
	struct layout *layouts;
	u32 *offsets; /* in the section */
	size_t call_count;
	vec(struct bpf_link *) links;
};

/* link.c: fills in the image with the user's file and the runtime, linked. */
int object_link(struct object *o, struct diag *d);
/* These collect libbpf's warnings on this thread, and add them to a refusal. */
void libbpf_log_begin(void);
void libbpf_log_explain(struct diag *d);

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
