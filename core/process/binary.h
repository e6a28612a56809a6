/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of a program or shared library, by offset in its file. */
#pragma once

#include "process/elf.h"
#include "process/message.h"

struct binary_symbol {
	u64 offset; /* first, for by_leading_address() */
	u32 size;
	u16 rank; /* of several names for one address, the lowest rank is the best known */
	bool indirect : 1; /* an IFUNC: code that only picks the real function */
	bool is_local : 1;
	bool is_old : 1; /* a version that only programs which were linked long ago use */
	bool is_wrapper : 1; /* Go's way from another calling convention to a function of its name */
	bool may_use_stack : 1; /* if it is Go code, its arguments may not be in registers */
	const char *name;
};

struct binary_segment {
	u64 address, offset, size;
};

/* A zeroed struct binary has no symbols. */
struct binary {
	vec(struct binary_symbol) symbols; /* sorted by offset */
	vec(struct binary_segment) code;
	vec(char) names; /* copies of the string tables, into which the symbols' names point */
	bool is_named_by_go; /* it is stripped, and its symbols are from Go's own table */
};

/* debug_file_open() describes root and path. Free b even if these two fail. */
int binary_read(struct binary *b, struct elf_file *f, const char *root, const char *path,
		struct diag *d);
int binary_segments_read(struct binary *b, struct elf_file *f);
/* Orders two symbols by name and then by offset, for qsort(). */
int binary_name_order(const void *left, const void *right);
void binary_free(struct binary *b);
size_t binary_bytes(const struct binary *b);
/* These carry the symbols from an inspector to the daemon. Packing destroys their names. */
void binary_pack(struct binary *b, struct message *to);
int binary_unpack(struct binary *b, struct message *from);

const struct binary_symbol *binary_find(const struct binary *b, u64 offset);
/* These return the executable segment that contains the offset or the address, or NULL. */
const struct binary_segment *binary_segment(const struct binary *b, u64 offset);
const struct binary_segment *binary_segment_at(const struct binary *b, u64 address);
/* Returns whether the file defines or imports a symbol of that name. */
bool binary_mentions(const struct binary *b, const char *name);
