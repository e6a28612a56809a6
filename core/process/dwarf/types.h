/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes BTF of DWARF's types. Nearly all of a program's structs can be reached from any one, so a
 * member's pointer leads to its struct only if the query has a word for that member.
 */
#pragma once

#include <bpf/btf.h>

#include "process/dwarf/file.h"

struct converter {
	struct dwarf_file *file;
	struct btf *btf;
	const char *words;
	void *known; /* a tree of tsearch() */
	/* These pointers get their structs later, since those may lead back to them. */
	vec(struct open_pointer {
		u32 id;
		Dwarf_Die to;
	}) pointers;
};

/* Returns the id of the type, which is void if it is NULL. A failure sets the file's error. */
u32 type_convert(struct converter *c, Dwarf_Die *type);
/* Completes the pointers, and frees all but the BTF. */
void converter_end(struct converter *c);

/* Gives the type of a variable, a member or a result without typedefs. Returns NULL for void. */
Dwarf_Die *bare_type_of(Dwarf_Die *entry, Dwarf_Die *out);
/* Returns a member's offset in bits, or -1 if it has no fixed place in its struct. */
s64 member_bit_offset(Dwarf_Die *member);
/*
 * Finds the struct that has that name, or a typedef of that name, in one unit or with NULL in any.
 * The entry has no address if there is none, or if several differ.
 */
Dwarf_Die composite_find(struct dwarf_file *f, Dwarf_Die *unit, const char *name);
