/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of a program or shared library, by offset in its file. */
#ifndef PROCESS_BINARY_H
#define PROCESS_BINARY_H

#include "base/arena.h"
#include "base/vec.h"
#include "process/elf.h"
#include "process/parcel.h"

struct binary_symbol {
	u64 offset;
	u32 size;
	u16 obscurity; /* of several names for one place, people know the lowest */
	bool indirect : 1; /* an IFUNC: code that only picks the real function */
	bool is_local : 1;
	bool is_old : 1; /* a version that only programs which were linked long ago use */
	const char *name;
};

struct binary_segment {
	u64 address, offset, size;
};

/* A zeroed one has no symbols. */
struct binary {
	vec(struct binary_symbol) symbols;
	vec(struct binary_segment) code;
	/* Its string tables, which the symbols point into. */
	vec(struct binary_names {
		char *data;
		size_t size;
	}) names;
};

/* root and path are as for debug_file_open(). Free b whatever these return. */
int binary_read(struct binary *b, struct elf_file *f, const char *root, const char *path,
		struct diag *d);
int binary_segments_read(struct binary *b, struct elf_file *f);
/* As binary_find() needs them. */
void binary_sort(struct binary *b);
void binary_free(struct binary *b);
size_t binary_bytes(const struct binary *b);
/* These carry its symbols from an inspector to the daemon. The first spoils them. */
void binary_pack(struct binary *b, struct parcel *to);
int binary_unpack(struct binary *b, struct parcel *from);

const struct binary_symbol *binary_find(const struct binary *b, u64 offset);
/* The executable segment that has the offset, or NULL. */
const struct binary_segment *binary_segment(const struct binary *b, u64 offset);
/* Whether it has a symbol of that name, its own or one that it imports. */
bool binary_mentions(const struct binary *b, const char *name);

#endif
