// SPDX-License-Identifier: GPL-2.0-only
/*
 * A b probe's filter and actions, as code that falls into tracefs_clauses() of
 * core/source/object/runtime.bpf.c. That says what is in the registers.
 */
#include "compile/emitter.h"

static void emit_verdict(struct code *c, enum verdict verdict, label done)
{
	set(c, R0, verdict);
	jump(c, done);
}

int program_clauses(const struct resolution *resolution, const struct plan_maps *maps,
		    struct code *out, struct diag *d)
{
	struct emitter e = { .maps = maps, .mount = maps->mount, .in_slot = true };
	struct code *c = &e.code;
	label filtered = label_new(c), skipped = label_new(c), done = label_new(c);

	e.word = frame_alloc(c, 8);
	e.operand = frame_alloc(c, 8);
	e.work = frame_alloc(c, 24);
	store_imm(c, 8, FP, -c->frame_size, 0);
	alu(c, BPF_MOV, CONTEXT, R1);
	alu(c, BPF_MOV, RECORD, R3);
	for (size_t i = 0; i < resolution->plan_count; i++) {
		label other = label_new(c);
		bool aggregates;

		e.plan = resolution->plans[i];
		aggregates = e.plan->def->actions.aggregate;
		sizes_plan(&e);
		jump_if_imm(c, BPF_JNE, R2, e.plan->layout.id, other);
		store_imm(c, 8, RECORD, IN_SLOT(cursor), e.plan->layout.size);
		emit_selection(&e, filtered, skipped);
		if (aggregates)
			emit_aggregate(&e);
		emit_verdict(c, aggregates ? VERDICT_AGGREGATED : VERDICT_RECORD, done);
		label_here(c, other);
	}
	/* So is an output that lacks a member which the clauses name. */
	label_here(c, filtered);
	emit_verdict(c, VERDICT_FILTERED, done);
	label_here(c, skipped);
	set(c, R0, VERDICT_SKIPPED);
	label_here(c, done);
	alu(c, BPF_MOV, R1, R0);
	*out = *c;
	return code_finish(out, d);
}
