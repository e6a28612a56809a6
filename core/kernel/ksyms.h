/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's symbols, by address. Only the end of a stay ever changes, so threads may share them. */
#ifndef KERNEL_KSYMS_H
#define KERNEL_KSYMS_H

#include "base/arena.h"
#include "base/vec.h"
#include "kernel/arch/arch.h"
#include "kernel/ksym_packed.h"

struct ksym {
	u64 address;
	const char *name;
};

/* Stored before a name. After it come NUL, its module, NUL. */
struct ksym_traits {
	u8 padding; /* bytes before its code */
	bool is_hooked;
	char type;
};

/* The time in which a module is known to have had its addresses. */
struct stay {
	const char *module;
	struct period known;
};

struct ksyms {
	int refs;
	u64 changes; /* 0 until a module goes; then it rises with each change */
	vec(struct ksym) symbols;
	bool knows_hooks; /* ksyms_hooks_add() has been given all of them */
	struct arena names;
	vec(struct stay) stays;
	vec(struct ksyms *) departed; /* each of one module that has gone; the latest first */
};

/* What was at an address. */
struct kname {
	const struct ksym *symbol; /* NULL if nothing was, or if it is not known what */
	const struct ksyms *table; /* that has the symbol */
	bool is_fleeting; /* at another time the answer would differ */
};

enum ksyms_format {
	KSYMS_TEXT, /* as in /proc/kallsyms */
	KSYMS_PACKED,
};

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out);
/* Takes records of that size, each starting with a hook's address. No other thread may have k yet. */
void ksyms_hooks_add(struct ksyms *k, const void *records, size_t count, size_t size);
/* Both accept NULL. */
struct ksyms *ksyms_get(struct ksyms *k);
void ksyms_put(struct ksyms *k);

/* The symbol that holds the address, or NULL. Accepts NULL. */
const struct ksym *ksyms_find(const struct ksyms *k, u64 address);
/* The first with that name, or NULL. */
const struct ksym *ksyms_named(const struct ksyms *k, const char *name);
u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol);

bool ksym_is_function(const struct ksym *symbol);
/* Tells whether a function starts with ftrace's hook. Ask this of the first name of an address. */
bool ksym_is_hooked(const struct ksym *symbol);
/* NULL for the kernel proper. */
const char *ksym_module(const struct ksym *symbol);

/* ksyms_past.c. As ksyms_find(), but for what was there at the time. */
struct kname ksyms_find_during(const struct ksyms *k, u64 address, struct period when);
/* That module, or with NULL any, has gone. It was still there at that time. */
void ksyms_module_gone(struct ksyms *k, const char *module, u64 present_ns);
/* Copies the departed modules and the stays from the old table to a fresh one, not yet in use. */
void ksyms_succeed(struct ksyms *fresh, const struct ksyms *old, u64 last_removal_ns);

#endif
