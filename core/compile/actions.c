// SPDX-License-Identifier: GPL-2.0-only
/* Code for every, rate, limit and the tables. */
#include "compile/emitter.h"

#define SWAP_TRIES 32

static void emit_probe_word(struct emitter *e, enum reg to, size_t offset)
{
	map_address(&e->code, to, e->maps->state_fd, offset);
}

/* Leaves the old value of the word at R1 in R2. */
static void emit_ticket(struct code *c, int step)
{
	set(c, R2, step);
	atomic(c, BPF_ADD | BPF_FETCH, R1, 0, R2);
}

/* The word has the second in its high half, and that second's hits in the low. */
static void emit_rate(struct emitter *e, u64 rate, label skipped)
{
	struct code *c = &e->code;
	label current = label_new(c);

	call(c, BPF_FUNC_ktime_get_ns);
	alu(c, BPF_MOV, R2, R0);
	alu_imm(c, BPF_DIV, R2, NSEC_PER_SEC);
	alu_imm(c, BPF_LSH, R2, 32);
	emit_probe_word(e, R1, offsetof(struct probe_state, rate));
	load(c, 8, R0, R1, 0);
	jump_if(c, BPF_JGE, R0, R2, current);
	atomic(c, BPF_CMPXCHG, R1, 0, R2);
	label_here(c, current);
	emit_ticket(c, 1);
	bits_take(c, R2, 0, 32, false);
	jump_if_imm(c, BPF_JGE, R2, (s32)rate, skipped);
}

void emit_limit_refund(struct emitter *e)
{
	if (!e->actions->limit)
		return;
	emit_probe_word(e, R1, offsetof(struct probe_state, limit));
	emit_ticket(&e->code, -1);
}

void emit_thinning(struct emitter *e, label skipped)
{
	const struct actions *a = e->actions;
	struct code *c = &e->code;

	if (a->every) {
		emit_probe_word(e, R1, offsetof(struct probe_state, every));
		emit_ticket(c, 1);
		alu_imm(c, BPF_MOD, R2, (s32)a->every);
		jump_if_imm(c, BPF_JNE, R2, 0, skipped);
	}
	if (a->rate)
		emit_rate(e, a->rate, skipped);
	if (a->limit) {
		label within = label_new(c);

		emit_probe_word(e, R1, offsetof(struct probe_state, limit));
		emit_ticket(c, 1);
		jump_if_imm(c, BPF_JSLT, R2, (s32)a->limit, within);
		emit_limit_refund(e);
		jump(c, skipped);
		label_here(c, within);
	}
}

/* From the value in R9 to its bucket in R0. */
static void emit_bucket(struct code *c, bool is_signed)
{
	label positive = label_new(c);

	set(c, R0, 0);
	alu(c, BPF_MOV, R1, R9);
	if (is_signed) {
		jump_if_imm(c, BPF_JSGE, R1, 0, positive);
		alu_imm(c, BPF_NEG, R1, 0);
		set(c, R0, BUCKET_NEGATIVE);
	}
	label_here(c, positive);
	for (int shift = 32; shift; shift /= 2) {
		/* With no branch: R2 is the shift if any bit lies above it, else 0. */
		alu(c, BPF_MOV, R2, R1);
		alu_imm(c, BPF_RSH, R2, shift);
		alu_imm(c, BPF_NEG, R2, 0);
		alu_imm(c, BPF_ARSH, R2, 63);
		alu_imm(c, BPF_AND, R2, shift);
		alu(c, BPF_RSH, R1, R2);
		alu(c, BPF_ADD, R0, R2);
	}
	alu(c, BPF_ADD, R0, R1);
}

/* Raises the cell's word at R3 + offset to R2. */
static void emit_raise(struct code *c, int offset)
{
	label again = label_new(c), done = label_new(c);

	set(c, R5, 0);
	label_here(c, again);
	load(c, 8, R0, R3, offset);
	jump_if(c, BPF_JGE, R0, R2, done);
	atomic(c, BPF_CMPXCHG, R3, offset, R2);
	alu_imm(c, BPF_ADD, R5, 1);
	jump_if_imm(c, BPF_JLT, R5, SWAP_TRIES, again);
	label_here(c, done);
}

static void emit_table_call(struct emitter *e, int helper)
{
	map_handle(&e->code, R1, e->maps->table_fd);
	lea(&e->code, R2, RECORD, HEADER);
	call(&e->code, helper);
}

/* Leaves the key's cell in R0, or that of the keys for which there is no room. */
static void emit_cell_find(struct emitter *e, int bucket, label none)
{
	struct code *c = &e->code;
	label found = label_new(c);

	emit_table_call(e, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JNE, R0, 0, found);
	constant_address(c, R3, &(struct cell){}, sizeof(struct cell));
	set(c, R4, BPF_NOEXIST);
	emit_table_call(e, BPF_FUNC_map_update_elem);
	emit_table_call(e, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JNE, R0, 0, found);
	map_handle(c, R1, e->maps->overflow_fd);
	lea(c, R2, FP, bucket);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, none);
	label_here(c, found);
}

void emit_aggregate(struct emitter *e, int value)
{
	enum aggregate aggregate = e->actions->aggregate;
	bool is_signed = e->plan->aggregated.field.is_signed;
	struct code *c = &e->code;
	label done = label_new(c);

	set(c, R0, 0);
	if (aggregate != AGGREGATE_COUNT)
		load(c, 8, R9, FP, value);
	if (aggregate == AGGREGATE_HIST) {
		emit_bucket(c, is_signed);
		store(c, 8, RECORD, HEADER + (int)table_key_size(&e->plan->layout, aggregate) - 8,
		      R0);
	}
	store(c, 4, FP, e->word, R0);
	emit_cell_find(e, e->word, done);
	alu(c, BPF_MOV, R3, R0);
	if (aggregate == AGGREGATE_STATS) {
		set(c, R2, is_signed ? 1ULL << 63 : 0);
		alu(c, BPF_XOR, R2, R9);
		emit_raise(c, offsetof(struct cell, highest));
		alu_imm(c, BPF_XOR, R2, -1);
		emit_raise(c, offsetof(struct cell, lowest_inverted));
	}
	if (aggregate != AGGREGATE_COUNT)
		atomic(c, BPF_ADD, R3, offsetof(struct cell, sum), R9);
	set(c, R1, 1);
	atomic(c, BPF_ADD, R3, offsetof(struct cell, count), R1);
	label_here(c, done);
}
