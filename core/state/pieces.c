// SPDX-License-Identifier: GPL-2.0-only
#include "state/pieces.h"

/* Room costs memory at once, and the more stacks a table has, the more frames they share. */
#define USUAL_PIECES 4

size_t pieces_room(const struct key_shape *shape, size_t keys)
{
	size_t at_worst = keys * (STACK_BYTES_MAX / PIECE_FRAME_BYTES);

	return shape->stack_count * min(at_worst, USUAL_PIECES * max(keys, DEFAULT_KEYS));
}

static int piece_keep(void *pieces, int map_fd, const void *piece, const void *id)
{
	struct known_piece known = { *(const u64 *)id, map_fd, *(const struct stack_piece *)piece };

	return vec_add((known_pieces *)pieces, known);
}

static int by_id(const void *a, const void *b)
{
	return compare(((const struct known_piece *)a)->id, ((const struct known_piece *)b)->id);
}

int pieces_read(const struct dict *dict, known_pieces *out)
{
	int ret;

	*out = (known_pieces){};
	ret = dict_visit(dict, piece_keep, out);
	vec_sort(out, by_id);
	return ret;
}

static bool stack_assemble(const known_pieces *pieces, const struct stack_piece *piece, size_t size,
			   u8 *out)
{
	size_t first = size ? (size - 1) % PIECE_FRAME_BYTES + 1 : 0;

	memcpy(out, (const u8 *)piece->frames + PIECE_FRAME_BYTES - first, first);
	for (size_t at = first; at < size; at += PIECE_FRAME_BYTES) {
		const struct known_piece wanted = { .id = piece->parent };
		const struct known_piece *known = vec_search(pieces, &wanted, by_id);

		if (!known)
			return false;
		piece = &known->piece;
		memcpy(out + at, piece->frames, PIECE_FRAME_BYTES);
	}
	return true;
}

bool key_assemble(const struct layout *keys, const struct key_shape *shape,
		  const known_pieces *pieces, const u8 *key, u8 *out)
{
	const struct stack_piece *last = (const void *)(key + shape->pieces);
	size_t end = shape->pieces;

	memcpy(out, key, end);
	for (size_t i = 0; i < keys->field_count; i++) {
		struct locator *stack = (void *)(out + keys->fields[i].offset);

		if (!shape_is_stack(keys->fields[i].shape))
			continue;
		stack->offset = end;
		if (!stack_assemble(pieces, last++, stack->length, out + end))
			return false;
		end += stack->length;
	}
	memset(out + end, 0, layout_kept_size(keys) - end);
	return true;
}
