/* SPDX-License-Identifier: GPL-2.0-only */
/* This table has the kernel's symbols by address. Threads may share it; only lifetimes change. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "kernel/arch/arch.h"
#include "kernel/ksym_packed.h"
#include "kernel/module_name.h"

struct ksym {
	u64 address;
	const char *name;
};

/* These traits are stored just before a name. The name is followed by NUL, its module, NUL. */
struct ksym_traits {
	u8 padding; /* the bytes of padding before the symbol's code */
	bool is_hooked;
	char type;
};

static inline struct ksym_traits *ksym_traits(const struct ksym *symbol)
{
	return (struct ksym_traits *)symbol->name - 1;
}

static inline bool ksym_is_function(const struct ksym *symbol)
{
	return strchr("tTwW", ksym_traits(symbol)->type);
}

static inline bool ksym_is_global(const struct ksym *symbol)
{
	return isupper(ksym_traits(symbol)->type);
}

/* Tells whether a function starts with ftrace's hook. Only an address's first name knows. */
static inline bool ksym_is_hooked(const struct ksym *symbol)
{
	return ksym_traits(symbol)->is_hooked;
}

/* Returns NULL for a symbol of the kernel proper. */
static inline const char *ksym_module(const struct ksym *symbol)
{
	const char *module = strchr(symbol->name, '\0') + 1;

	return *module ? module : NULL;
}

/* For these two, a module of "" is the kernel proper, and one of NULL is any. */
static inline bool ksym_is_in(const struct ksym *symbol, const char *module)
{
	return !module || streq(ksym_module(symbol) ?: "", module);
}

static inline bool ksym_is(const struct ksym *symbol, const char *module, const char *name)
{
	return symbol->name[0] == name[0] && streq(symbol->name, name) &&
	       ksym_is_in(symbol, module);
}

/* A lifetime is the period in which a module is known to have had its addresses. */
struct lifetime {
	const char *module;
	struct period known;
};

/* An arrival is a module that has finished loading, and so frees its __init functions. */
struct module_arrival {
	char module[MODULE_NAME_BYTES];
	u64 since_ns; /* by then all earlier owners of its addresses had left them */
	u64 loading_ns, loaded_ns; /* it had not finished at the first, and had at the second */
};

typedef vec(struct ksym) ksym_array;
typedef vec(const struct ksym *) ksym_list;

struct ksyms {
	int refs;
	u64 changes; /* 0 until a module comes or goes; then it rises with each change */
	ksym_array symbols;
	ksym_array freed; /* the modules' __init functions, which ftrace goes on listing */
	bool knows_hooks; /* every function that has ftrace's hook is marked so */
	struct arena names;
	vec(struct lifetime) lifetimes;
	vec(struct ksyms *) unloaded; /* a table for each stretch of freed code, latest first */
};

/* This says what was at an address during some period. */
struct kname {
	const struct ksym *symbol; /* NULL if nothing was, or if it is not known what */
	const struct ksyms *table; /* the table that has the symbol */
	bool depends_on_time; /* at another time the answer would differ */
};

enum ksyms_format {
	KSYMS_TEXT, /* as in /proc/kallsyms */
	KSYMS_PACKED,
};

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out);
/* Takes records of that size that start with a hook's address. Call it before k is shared. */
void ksyms_hooks_add(struct ksyms *k, const void *records, size_t count, size_t size);
/* Both functions accept NULL. */
struct ksyms *ksyms_get(struct ksyms *k);
void ksyms_put(struct ksyms *k);

/* Returns the symbol that holds the address, or NULL. Accepts a NULL table. */
const struct ksym *ksyms_find(const struct ksyms *k, u64 address);
/* Returns the first symbol with that name, or NULL. */
const struct ksym *ksyms_named(const struct ksyms *k, const char *name);
u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol);

/* Orders addresses, or structs that begin with one. */
int by_leading_address(const void *a, const void *b);

/* ksyms_past.c has the rest. This works as ksyms_find(), but for what was there at the time. */
struct kname ksyms_find_during(const struct ksyms *k, u64 address, struct period when);
/* Ends the lifetime of that module, or with NULL of all, at a time when it was still there. */
void ksyms_module_gone(struct ksyms *k, const char *module, u64 present_ns);
/*
 * Copies the unloaded modules and the lifetimes from the old table to one not yet in use. The
 * arrivals are those since the old table. last_release_ns is when a module last freed any code.
 */
void ksyms_inherit(struct ksyms *fresh, const struct ksyms *old, u64 last_release_ns,
		   const struct module_arrival *arrivals, size_t arrival_count);
