/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A table's keys hold their stacks as chains of pieces.
 *
 * Most stacks are short, and differ from others only near the leaf. So a program cuts each into
 * pieces, from the root on. A dict gives every piece but the last an id, which the next piece names
 * as its parent; the last goes in the key itself. Whole pieces are compared and no id is given
 * twice, so no two stacks are ever taken for one. An id's lowest bit is its phase.
 *
 * The kernel's hash costs more than a walk, and most stacks recur. So such a table has a front: a
 * few slots, picked by the sum of the words, with the id of a piece that was met twice or the
 * per-CPU cell of a hot key. A slot is written once, and stays until its phase is cleared.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "base/vec.h"
#include "record/aggregate.h"
#include "record/layout.h"
#include "state/dict.h"

struct known_piece {
	u64 id;
	int map_fd;
	struct stack_piece piece;
};

/* This is a copy of a dict's pieces, sorted by id. */
typedef vec(struct known_piece) known_pieces;

/* Returns for how many pieces a table with so many keys has room. */
size_t pieces_room(const struct key_shape *shape, size_t keys);

/* The caller frees *out, whatever this returns. */
int pieces_read(const struct dict *dict, known_pieces *out);

/*
 * Turns a key in the kernel's shape into one of layout_kept_size() bytes, with whole stacks.
 * Returns false if the key is newer than the copy of the pieces.
 */
bool key_assemble(const struct layout *keys, const struct key_shape *shape,
		  const known_pieces *pieces, const u8 *key, u8 *out);
