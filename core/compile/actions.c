// SPDX-License-Identifier: GPL-2.0-only
/* Code for every, rate and limit. */
#include "compile/emitter.h"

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
