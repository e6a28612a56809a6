// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that makes the keys and entries of spans, for runtime/span.bpf.c. */
#include "compile/hit.h"

static void emit_key_part(struct emitter *e, const struct value *v, const struct field *slot,
			  label fault)
{
	int at = IN_SCRATCH(key) + slot->offset;
	struct code *c = &e->code;

	if (field_is_number(slot)) {
		emit_value(e, v->node, fault);
		store(c, 8, RECORD, at, R0);
		return;
	}
	emit_clear(c, at, (int)ALIGN(field_fixed_size(slot), 8));
	if (v->node->kind != NODE_COMM)
		emit_address(e, v, fault);
	if (slot->shape == SHAPE_CHARS) {
		emit_key_text(e, v, at, fault);
		return;
	}
	lea(c, R1, RECORD, at);
	set(c, R2, field_fixed_size(slot));
	emit_read(c, v->space, false);
	jump_if_imm(c, BPF_JSLT, R0, 0, fault);
}

static void emit_key(struct emitter *e, const struct packing *keys, label fault)
{
	for (size_t i = 0; i < keys->layout.field_count; i++) {
		const struct field *slot = &keys->layout.fields[i];

		emit_key_part(e, &keys->values[i], slot, fault);
		if (slot->parts)
			emit_unshown_clear(&e->code, slot->parts, IN_SCRATCH(key) + slot->offset);
	}
}

void emit_span_take(struct emitter *e, label unmatched)
{
	struct code *c = &e->code;
	label none = label_new(c), taken = label_new(c);

	emit_key(e, &e->plan->taken_keys, none);
	c->linkage.span = e->maps->taken;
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

void emit_span_absence(struct emitter *e, label inside)
{
	struct code *c = &e->code;

	emit_key(e, &e->plan->taken_keys, inside);
	c->linkage.span = e->maps->taken;
	routine(c, "span_find", ARG_ADDRESS(RECORD, IN_SCRATCH(key)));
	jump_if_imm(c, BPF_JNE, R0, 0, inside);
}

void emit_entry_stamp(struct emitter *e)
{
	struct code *c = &e->code;

	load(c, 8, R1, RECORD, IN_SCRATCH(cursor));
	alu_imm(c, BPF_ADD, R1, HEADER);
	store(c, 2, RECORD, IN_HEADER(size), R1);
	call(c, BPF_FUNC_get_smp_processor_id);
	store(c, 4, RECORD, IN_HEADER(lost), R0);
	emit_stamp(e);
}

static void emit_entry_fill(struct emitter *e)
{
	const struct packing *kept = &e->plan->kept;
	struct code *c = &e->code;

	e->string_max = LIMIT_KEY_STRING;
	e->capacity = (int)layout_kept_size(&kept->layout);
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), kept->layout.size);
	emit_clear(c, HEADER, kept->layout.size);
	for (size_t i = 0; i < kept->layout.field_count; i++)
		emit_store(e, &kept->values[i]);
	emit_identity(e, kept->layout.id);
	emit_entry_stamp(e);
}

void emit_span_begin(struct emitter *e)
{
	/* Only a probe with no table has been thinned by now, and has a limit to give back. */
	bool is_thinned = !e->actions->aggregate;
	struct code *c = &e->code;
	label keyless = label_new(c), done = label_new(c);

	emit_key(e, &e->plan->begun_keys, keyless);
	emit_entry_fill(e);
	c->linkage.span = e->maps->begun;
	routine(c, "span_begin", ARG_ADDRESS(RECORD, IN_SCRATCH(key)), ARG_REGISTER(RECORD));
	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_DONE, done);
	hit_lose(e, is_thinned ? e->out.unkept : e->out.unsent, LOSS_SPAN);
	label_here(c, keyless);
	if (is_thinned)
		hit_refund_limit(e);
	jump(c, e->out.filtered);
	label_here(c, done);
}
