/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers that have names. Printing and comparing use the same tables, so they agree. */
#pragma once

#include "base/arena.h"
#include "base/text.h"
#include "kernel/ctype.h"

struct named {
	u64 value;
	const char *name;
};

/* The names of an enum's values, or of flags. */
struct names {
	struct named *items;
	size_t count;
	bool flags;
	u64 choice; /* bits among the flags that together hold one of several values */
	const char *none; /* the name for no flag at all, or NULL */
	struct named suffix; /* a flag shown with no "|" before it */
};

/* Returns NULL if out of memory. */
struct names *names_copy(const struct names *names, struct arena *arena);

/* Both accept NULL. */
bool names_same(const struct names *a, const struct names *b);
bool names_parse(const struct names *names, const char *word, u64 *value);
/* Appends the name to an empty text. Returns false if the bits under the mask have none. */
bool names_print(const struct names *names, u64 value, u64 mask, struct text *out);

/* Names a negative errno, as the kernel returns one. Returns NULL for other values. */
const char *errno_name(u64 value);
bool errno_parse(const char *word, u64 *value);

/* The signals below this number have names. */
#define SIGNALS 32
bool signal_parse(const char *word, u64 *value);

/* flags.c has the constants of system calls, which are macros and so not in the kernel's BTF. */
struct name_set {
	const char *arguments; /* those that have these names, each as CALL:POSITION */
	struct names names;
};

/* The last set has NULL arguments. The first ones are also used by their numbers. */
extern const struct name_set name_sets[];
enum {
	NAMES_CLOCK,
	NAMES_FAMILY,
	NAMES_IOCTL,
	NAMES_OPEN
};

/* Finds a name in any set, or among the masks and modes that are never shown by name. */
bool syscall_constant_find(const char *name, u64 *value);
