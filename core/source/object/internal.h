/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of this stage share. */
#ifndef SOURCE_OBJECT_INTERNAL_H
#define SOURCE_OBJECT_INTERNAL_H

#include <bpf/libbpf.h>

#include "base/vec.h"
#include "kernel/ctype.h"
#include "source/object/object.h"

struct object {
	const struct definition *def;
	const struct mount_maps *maps;
	struct arena *arena;
	const char *path;
	struct text image; /* the linked ELF file, which libbpf reads until the load */
	struct bpf_object *bpf;
	struct bpf_program *run; /* of a "run" action */
	/* For each call of the header's macros. */
	struct layout *layouts;
	u32 *offsets; /* in the section */
	size_t call_count;
	vec(struct bpf_link *) links;
};

/* Fills in the image: the user's file and the runtime, linked. */
int object_link(struct object *o, struct diag *d);

int calls_find(struct object *o, struct diag *d);
/* Gives each call its id and its mask. */
void calls_prepare(struct object *o);

struct insns {
	const struct bpf_insn *items;
	size_t count;
};

/* Gives what goes before a function, which may be nothing. */
typedef struct insns prologue_chooser(void *context, const char *name, struct insns body);

int prologues_insert(struct text *image, prologue_chooser *choose, void *context);
/* Makes each function start with a zeroed stack. */
int stacks_zero(struct text *image);
/* Changes the image. The caller frees code once that is loaded. */
int clauses_insert(struct object *o, const struct resolution *resolution,
		   const struct plan_maps *maps, struct code *code, struct diag *d);
/* Makes a program leave its event to other tools. */
int result_force(struct bpf_program *program);

/* Collects libbpf's warnings on this thread, and adds them to a refusal. */
void libbpf_log_begin(void);
void libbpf_log_explain(struct diag *d);

#endif
