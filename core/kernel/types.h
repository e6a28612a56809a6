/* SPDX-License-Identifier: GPL-2.0-only */
/* The BTF of the kernel or of one module, by name. Threads: one at a time. */
#ifndef KERNEL_TYPES_H
#define KERNEL_TYPES_H

#include <bpf/btf.h>

#include "base/index.h"
#include "base/budget.h"

struct types {
	struct types *next;
	struct btf *btf;
	struct charge charge;
	u32 first_id; /* a module's own types follow the kernel's */
	struct kind_index {
		struct index index;
		u32 searched; /* types looked at while there was no index */
		u32 last_found; /* by such a search */
	} functions, structs, scalars;
	struct index enumerators; /* to their enum's id */
	char module[];
};

/* base is the kernel's, for a module, and must outlive it. NULL on failure. */
struct types *types_read(const char *path, const char *module, struct types *base);
/* Accepts NULL. */
void types_free(struct types *t);

/* The id of the first of its own with that name, or 0. They accept NULL. */
u32 types_function(struct types *t, const char *name);
/* A struct or a union. */
u32 types_struct(struct types *t, const char *name);
/* An integer type or a typedef. */
u32 types_scalar(struct types *t, const char *name);

u32 types_per_cpu_variable(const struct types *t, const char *name);

/* The enum that has this enumerator, or 0; -ENOTUNIQ if several disagree about it; -ENOMEM. */
s64 types_enum_with(struct types *t, const char *name);

#endif
