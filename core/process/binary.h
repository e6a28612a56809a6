/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of a program or shared library, by offset in its file. */
#ifndef PROCESS_BINARY_H
#define PROCESS_BINARY_H

#include "base/arena.h"
#include "base/vec.h"
#include "process/elf.h"

struct binary_symbol {
	u64 offset;
	u32 size;
	u16 obscurity; /* of several names for one place, people know the lowest */
	bool indirect; /* an IFUNC: code that only picks the real function */
	bool is_local;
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

/* path is for messages. Free b whatever it returns. */
int binary_read(struct binary *b, struct elf_file *f, const char *path, struct diag *d);
void binary_free(struct binary *b);
size_t binary_bytes(const struct binary *b);

const struct binary_symbol *binary_find(const struct binary *b, u64 offset);
/* The executable segment that has the offset, or NULL. */
const struct binary_segment *binary_segment(const struct binary *b, u64 offset);
/* Whether it has a symbol of that name, its own or one that it imports. */
bool binary_mentions(const struct binary *b, const char *name);

#endif
