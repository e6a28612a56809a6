/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A spool holds the front of a long text, in blocks. While memory is short they are compressed,
 * since a table's text can be many times the size of the table.
 *
 * Threads: one at a time.
 */
#pragma once

#include "base/text.h"
#include "base/vec.h"

#define SPOOL_BLOCK (64UL << 10)

struct spool_block {
	void *data;
	size_t size; /* less than SPOOL_BLOCK if it is compressed */
};

/* A zeroed spool is empty. */
struct spool {
	vec(struct spool_block) blocks;
	char *plain; /* room for one block; it is there once any is compressed */
	const struct spool_block *unpacked; /* the block that is in that room, or NULL */
};

/* Moves the text's whole blocks to its spool, if it has one. Offsets in the text then change. */
void spool_settle(struct text *t);
/* Copies a part of all that was added to the text. Returns its size, or a negative errno. */
ssize_t spool_read(const struct text *t, u64 offset, size_t size, char *to);
void spool_free(struct spool *s);
