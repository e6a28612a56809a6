/* SPDX-License-Identifier: GPL-2.0-only */
/* Walks and reads DWARF's entries. A walk that meets damage ends, and sets the file's error. */
#pragma once

#include "process/dwarf/file.h"

/* Scopes, namespaces and inlined calls may nest this deep. */
#define ENTRY_DEPTH_MAX 256

/* Keeps the first error, and returns it. */
static inline int dwarf_fail(struct dwarf_file *f, int error)
{
	return f->error = f->error ?: error;
}

/* Takes what libdw has said of a step to the next entry, and tells whether there is one. */
bool entry_step(struct dwarf_file *f, int result);

#define for_each_child(f, child, parent)                                                           \
	for (Dwarf_Die child, *more_ = &child;                                                     \
	     entry_step(f, more_ ? dwarf_child(parent, &child) : dwarf_siblingof(&child, &child)); \
	     more_ = NULL)

/* Gives the entry of the unit after *unit, which is NULL at first. */
bool unit_step(struct dwarf_file *f, Dwarf_CU **unit, Dwarf_Die *out);
/* Tells whether the unit's compiler has a name that begins so. */
bool unit_is_by(Dwarf_Die *unit, const char *compiler);

/* A visitor returns false to end the walk. */
typedef bool entry_visitor(Dwarf_Die *entry, void *context);
/*
 * Visits what has that name outside functions, also in namespaces and in imported units. It looks
 * in one unit, or with NULL in all.
 */
void declarations_visit(struct dwarf_file *f, Dwarf_Die *unit, const char *name,
			entry_visitor *visit, void *context);

/* These also look at the entries that this one completes. What is missing is 0, "" or NULL. */
u64 entry_number(Dwarf_Die *entry, unsigned int attribute);
const char *entry_text(Dwarf_Die *entry, unsigned int attribute);
const char *entry_name(Dwarf_Die *entry);
const char *entry_symbol(Dwarf_Die *function);
const char *entry_file(Dwarf_Die *entry, unsigned int attribute);
Dwarf_Die *entry_at(Dwarf_Die *entry, unsigned int attribute, Dwarf_Die *out);
bool entry_is_composite(Dwarf_Die *type);

/* Tells whether a query's words have that name with that first character. */
bool words_have(const char *words, char kind, const char *name);

/*
 * A sieve passes over the units that cannot have a name, by a search of their bytes. That is ten
 * times as fast as reading the kernel's.
 */
#define SIEVE_OFFSETS 4

/* A linker keeps a name as the end of any longer one, so there can be hundreds of offsets for it. */
struct sieve {
	const char *name;
	const Elf_Data *info, *strings; /* NULL if every unit must be read */
	size_t count;
	u32 offsets[SIEVE_OFFSETS]; /* all of them, if they fit */
	bool has_low_half[1 << 16]; /* indexed by the lower 16 bits of an offset */
};

void sieve_init(struct sieve *sieve, struct dwarf_file *f, const char *name);
bool unit_may_name(struct dwarf_file *f, Dwarf_Die *unit, const struct sieve *sieve);
/* Tells whether the unit's table of lines may have a file of that name, which has no folder. */
bool unit_may_have_file(struct dwarf_file *f, Dwarf_Die *unit, const char *name);
