/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of a program or shared library, by offset in its file. */
#ifndef PROCESS_BINARY_H
#define PROCESS_BINARY_H

#include "base/arena.h"
#include "base/diag.h"
#include "base/vec.h"

struct binary_symbol {
	u64 offset;
	u32 size;
	bool indirect; /* an IFUNC: code that only picks the real function */
	const char *name;
};

struct binary_segment {
	u64 address, offset, size;
};

/* A zeroed one has no symbols. */
struct binary {
	vec(struct binary_symbol) symbols;
	vec(struct binary_segment) code;
	struct arena names;
};

/* Opens a regular file without ever blocking on a FIFO. Returns the fd. */
int regular_file_open(const char *path, struct diag *d);

/* Reads the open file; path is for messages. Free b whatever it returns. */
int binary_read(struct binary *b, int fd, const char *path, struct diag *d);
void binary_free(struct binary *b);

const struct binary_symbol *binary_find(const struct binary *b, u64 offset);
bool binary_is_code(const struct binary *b, u64 offset);

#endif
