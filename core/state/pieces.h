/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stacks in a table's keys.
 *
 * Most stacks are short, and differ from others only near the leaf. So a program cuts each into
 * pieces, from the root on. A pool gives every piece but the last an id, which the next piece
 * names as its parent; the last goes in the key itself. Whole pieces are compared and no id is
 * given twice, so no two stacks are ever taken for one. An id's lowest bit is its turn.
 *
 * Threads: any but the loop.
 */
#ifndef STATE_PIECES_H
#define STATE_PIECES_H

#include "base/vec.h"
#include "record/aggregate.h"
#include "state/pool.h"

struct known_piece {
	u64 id;
	int tier;
	struct stack_piece piece;
};

/* A copy of a pool's, by id. */
typedef vec(struct known_piece) known_pieces;

/* How many pieces so many keys can need. */
size_t pieces_room(const struct key_shape *shape, size_t keys);
/* Free *out whatever it returns. */
int pieces_read(const struct pool *pool, known_pieces *out);

/*
 * Makes of a key in the kernel's shape one of layout_kept_size() bytes, with whole stacks.
 * False if the key is newer than the copy of the pieces.
 */
bool key_assemble(const struct layout *keys, const struct key_shape *shape,
		  const known_pieces *pieces, const u8 *key, u8 *out);

#endif
