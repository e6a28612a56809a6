// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that makes the keys and entries of spans, for runtime/span.bpf.c. */
#include "compile/hit.h"

void emit_span_key(struct emitter *e, const struct packing *keys, const struct span_maps *span,
		   label fault)
{
	struct code *c = &e->code;

	for (size_t i = 0; i < keys->layout.field_count; i++) {
		const struct field *slot = &keys->layout.fields[i];
		const struct value *v = &keys->values[i];
		int at = IN_SCRATCH(key) + slot->offset, size = (int)field_fixed_size(slot);

		if (field_is_number(slot)) {
			emit_put(e, RECORD, at, v->node, fault);
		} else {
			emit_clear(c, at, ALIGN(size, 8));
			emit_address(e, v, fault);
		}
		if (slot->shape == SHAPE_CHARS) {
			emit_text(e, v, RECORD, at, LIMIT_KEY_STRING + 1, fault);
		} else if (!field_is_number(slot)) {
			emit_read_to(c, RECORD, at, size, v->space, false);
			jump_if_imm(c, BPF_JSLT, R0, 0, fault);
		}
		if (slot->parts)
			emit_unshown_clear(c, slot->parts, at);
	}
	c->linkage.span = span;
}

void emit_span_take(struct emitter *e, label unmatched)
{
	struct code *c = &e->code;
	label none = label_new(c), taken = label_new(c);

	emit_span_key(e, &e->plan->taken_keys, e->maps->taken, none);
	routine(c, "span_take", ARG_SCRATCH, ARG_ADDRESS(FP, e->span_times),
		ARG_NUMBER(e->plan->kept_used.field_count), ARG_NUMBER(e->actions->leaves_open));
	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_DONE, taken);
	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_NESTED, e->out.unsent[LOSS_NESTING]);
	label_here(c, none);
	routine_call(c, "span_count_unmatched", NULL, 0);
	jump(c, unmatched);
	label_here(c, taken);
	/* The clock costs as much as all the rest of an end. */
	if (!e->plan->uses_span_latency)
		return;
	routine(c, "call_latency", ARG_WORD(FP, e->span_times + IN_TIMES(since)));
	store(c, 8, FP, e->span_times + IN_TIMES(latency), R0);
}

void emit_entry_add(struct emitter *e, const label *exits, label added)
{
	struct code *c = &e->code;

	load(c, 8, R1, RECORD, IN_SCRATCH(cursor));
	alu_imm(c, BPF_ADD, R1, HEADER);
	store(c, 2, RECORD, IN_HEADER(size), R1);
	call(c, BPF_FUNC_get_smp_processor_id);
	store(c, 4, RECORD, IN_HEADER(lost), R0);
	emit_stamp(e);
	routine(c, "span_begin", ARG_ADDRESS(RECORD, IN_SCRATCH(key)), ARG_REGISTER(RECORD));
	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_DONE, added);
	hit_lose(e, exits, LOSS_SPAN);
}

void emit_span_begin(struct emitter *e)
{
	/* Only a probe with no table has been thinned by now, and has a limit to give back. */
	bool is_thinned = !e->actions->aggregate;
	const struct packing *kept = &e->plan->kept;
	struct code *c = &e->code;
	label keyless = label_new(c), done = label_new(c);

	emit_span_key(e, &e->plan->begun_keys, e->maps->begun, keyless);
	e->string_max = LIMIT_KEY_STRING;
	e->capacity = (int)layout_kept_size(&kept->layout);
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), kept->layout.size);
	emit_clear(c, HEADER, kept->layout.size);
	for (size_t i = 0; i < kept->layout.field_count; i++)
		emit_store(e, &kept->values[i]);
	emit_identity(e, kept->layout.id);
	emit_entry_add(e, is_thinned ? e->out.unkept : e->out.unsent, done);
	label_here(c, keyless);
	if (is_thinned)
		hit_refund_limit(e);
	jump(c, e->out.filtered);
	label_here(c, done);
}
