// SPDX-License-Identifier: GPL-2.0-only
/* Code that puts a stack in a table's key. state/pieces.h says how. */
#include "compile/emitter.h"

#define IN_TABLE(member) offsetof(struct table_state, member)

/* Leaves in R0 the id of the piece at R9. */
static void emit_piece_id(struct emitter *e, const struct keying *k)
{
	const struct table_maps *maps = e->maps->table;
	struct code *c = &e->code;
	const struct pool_access piece = { maps->pieces, R9, .value = frame_alloc(c, 8),
					   .found = label_new(c) };
	label added = label_new(c), done = label_new(c);

	emit_pool_find(e, &piece);
	/* With a new piece the key is new too, so a full table has no use for it. */
	map_address(c, R1, maps->state.fd, IN_TABLE(keys.keys));
	load(c, 8, R1, R1, 0);
	jump_if_imm(c, BPF_JGE, R1, (s32)maps->keys->room, k->no_room);
	emit_add(c, maps->state.fd, IN_TABLE(piece_count), 1);
	alu_imm(c, BPF_LSH, R2, 1);
	emit_turn(e, k, R1);
	alu(c, BPF_OR, R2, R1);
	store(c, 8, FP, piece.value, R2);
	emit_pool_add(e, &piece, added, k->no_room);
	label_here(c, added);
	load(c, 8, R0, FP, piece.value);
	jump(c, done);
	label_here(c, piece.found);
	load(c, 8, R0, R0, 0);
	label_here(c, done);
	frame_free(c, 8);
}

/* Fetches it to that offset of the fields, behind as many zeros as a piece has frames. */
static void emit_stack_fetch(struct emitter *e, const struct value *v, int at)
{
	int capacity = e->capacity;

	emit_clear(&e->code, HEADER + at - PIECE_FRAME_BYTES, PIECE_FRAME_BYTES);
	store_imm(&e->code, 8, RECORD, IN_SCRATCH(cursor), at);
	e->capacity = at + STACK_BYTES_MAX;
	emit_store(e, v);
	e->capacity = capacity;
}

/* Each piece is looked up where it lies: its parent's id goes over a frame that is done with. */
void emit_stack_key(struct emitter *e, const struct keying *k, const struct value *v, int number)
{
	const int zeros = HEADER + k->shape.size;
	const int last = HEADER + k->shape.pieces + number * (int)sizeof(struct stack_piece);
	struct code *c = &e->code;
	label again = label_new(c), done = label_new(c);
	int left = frame_alloc(c, 8);

	emit_stack_fetch(e, v, k->shape.size + PIECE_FRAME_BYTES);
	load(c, 2, R1, RECORD, HEADER + v->field.offset + (int)offsetof(struct locator, length));
	jump_if_imm(c, BPF_JGT, R1, STACK_BYTES_MAX, e->out.unkept);
	emit_turn(e, k, R0);
	label_here(c, again);
	lea(c, R9, RECORD, zeros);
	alu(c, BPF_ADD, R9, R1);
	store(c, 8, R9, PIECE_FRAME_BYTES, R0);
	jump_if_imm(c, BPF_JLE, R1, PIECE_FRAME_BYTES, done);
	alu_imm(c, BPF_ADD, R1, -PIECE_FRAME_BYTES);
	store(c, 8, FP, left, R1);
	emit_piece_id(e, k);
	load(c, 8, R1, FP, left);
	jump(c, again);

	label_here(c, done);
	for (int at = 0; at < (int)sizeof(struct stack_piece); at += 8) {
		load(c, 8, R1, R9, at);
		store(c, 8, RECORD, last + at, R1);
	}
	frame_free(c, 8);
}
