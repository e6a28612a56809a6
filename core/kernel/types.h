/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds types by name in the BTF of the kernel or of one module. Threads: one at a time. */
#pragma once

#include <bpf/btf.h>

#include "base/index.h"
#include "base/budget.h"
#include "base/text.h"

struct types {
	struct types *next;
	struct btf *btf;
	struct charge charge;
	u32 first_id; /* a module's own types follow the kernel's */
	struct kind_index {
		struct index index;
		u32 searched; /* how many types were scanned while there was no index */
		u32 last_found; /* the result of the last scan */
	} functions, structs, scalars;
	struct index enumerators; /* from an enumerator's name to its enum's id */
	char module[];
};

/* A module's base is the kernel's types, and must outlive it. Returns NULL on failure. */
struct types *types_read(const char *root, const char *module, struct types *base);
/* Accepts NULL. */
void types_free(struct types *t);

/* These return the id of t's first own type with that name, or 0. They accept a NULL t. */
s64 types_function(struct types *t, const char *name);
/* Finds a struct or a union. */
u32 types_struct(struct types *t, const char *name);
/* Finds an integer type or a typedef. */
u32 types_scalar(struct types *t, const char *name);

/* Returns the id of the enum with this enumerator, 0, -ENOMEM, or -ENOTUNIQ if enums disagree. */
s64 types_enum_with(struct types *t, const char *name);

/* declaration.c: any thread may call these two. The hash has 45 bits, to fit an inode's number. */
u64 type_name_hash(const char *name);
/* Prints as C the kernel's types with such a name, or else its modules'. Returns 0 or -ENOENT. */
int declarations_print(const char *root, u64 name_hash, struct text *out);
