/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds types by name in the BTF of the kernel or of one module. Threads: one at a time. */
#pragma once

#include "base/index.h"
#include "base/budget.h"
#include "kernel/ctype.h"

enum type_search {
	FIND_FUNCTION,
	FIND_STRUCT, /* also a union */
	FIND_SCALAR, /* an integer type or a typedef */
	FIND_ENUM, /* found by the name of one of its enumerators */
	FIND_COMPOSITE, /* a struct or a union, or else a typedef of one; it has no index */
};

struct types {
	struct types *next;
	struct btf *btf;
	struct charge charge;
	u32 first_id; /* a module's own types follow the kernel's */
	struct kind_index {
		struct index index;
		u32 searched; /* how many types were scanned while there was no index */
		u32 last_found; /* the result of the last scan */
	} indexes[FIND_COMPOSITE];
	char module[];
};

/* A module's base is the kernel's types, and must outlive it. Returns NULL on failure. */
struct types *types_read(const char *root, const char *module, struct types *base);
/* Accepts NULL. */
void types_free(struct types *t);

struct type_match {
	struct ctype type; /* unknown after an error */
	const char *module; /* NULL for the kernel proper */
	int error; /* -ENOENT; for FIND_ENUM also -ENOMEM, or -ENOTUNIQ if enums disagree */
};

/* Finds t's first own type with that name; t may be NULL. */
struct type_match types_find(struct types *t, enum type_search what, const char *name);

/* declaration.c: any thread may call these two. The hash has 45 bits, to fit an inode's number. */
u64 type_name_hash(const char *name);
/* Prints as C the kernel's types with such a name, or else its modules'. Returns 0 or -ENOENT. */
int declarations_print(const char *root, u64 name_hash, struct text *out);
