// SPDX-License-Identifier: GPL-2.0-only
/* Emits a plan's filter, spans and thinning (every, rate and limit), and its fields or table. */
#include "compile/hit.h"

/* Makes the key in the scratch, and links the routines that follow with that span. */
static void emit_span_key(struct emitter *e, const struct packing *keys,
			  const struct span_maps *span, label fault)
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

/* Takes the entry of the actions' span, and leaves a copy in the scratch. */
static void emit_span_take(struct emitter *e, label unmatched)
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

/* Begins an entry, which it builds in the record's room. */
static void emit_span_begin(struct emitter *e)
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

void emitter_take_plan(struct emitter *e, const struct plan *plan)
{
	enum aggregate aggregate = plan->actions->aggregate;

	e->plan = plan;
	e->code.linkage.path = &plan->path;
	if (aggregate) {
		e->string_max = LIMIT_KEY_STRING;
		e->capacity = plan_key_shape(plan).pieces;
		return;
	}
	e->string_max = LIMIT_STRING;
	e->capacity = TRACEFS_RECORD_MAX - HEADER;
	if (plan->layout.takes_extra)
		e->capacity -= sizeof(struct tracefs_extra) + TRACEFS_EXTRA_MAX;
}

/* A table's stacks come later, when they are cut into pieces. */
static void emit_fields(struct emitter *e, bool tested)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0; i < plan_stored_count(plan); i++)
		if ((plan_tests_stored(plan) && plan->tested[i]) == tested &&
		    !(plan->actions->aggregate && shape_is_stack(plan->stored[i].field.shape)))
			emit_store(e, &plan->stored[i]);
}

static void emit_thinning(struct emitter *e)
{
	const struct actions *a = e->actions;

	if (!a->every && !a->rate && !a->limit)
		return;
	routine(&e->code, "hit_is_skipped", ARG_MEMORY(e->maps->state_fd), ARG_NUMBER(a->every),
		ARG_NUMBER(a->rate), ARG_NUMBER(a->limit));
	jump_if_imm(&e->code, BPF_JNE, R0, false, e->out.skipped);
}

/* Clears only a key's fields, since the rest of a key is always written. */
static void emit_record_clear(struct emitter *e)
{
	const struct layout *l = &e->plan->layout;
	bool has_gaps = false;

	/* There is no need if every byte of the fixed part is written on every path. */
	for (size_t i = 0; i < plan_stored_count(e->plan); i++)
		has_gaps |= l->fields[i].size != 8 || l->fields[i].can_fail || l->fields[i].path;
	if (has_gaps)
		emit_clear(&e->code, HEADER,
			   e->plan->actions->aggregate ? plan_key_shape(e->plan).pieces : l->size);
}

/* Falls through if the hit goes on to a record or a table. */
static void emit_spans(struct emitter *e)
{
	const struct actions *a = e->actions;
	struct code *c = &e->code;

	e->wants_scratch = true;
	if (actions_renew_span(a)) {
		label begin = label_new(c);

		/* The first hit finds no span to renew, and must begin one all the same. */
		store_imm(c, 8, FP, e->span_times + IN_TIMES(since), 0);
		store_imm(c, 8, FP, e->span_times + IN_TIMES(latency), 0);
		store_imm(c, 8, RECORD, IN_SCRATCH(has_taken), false);
		emit_span_take(e, begin);
		store_imm(c, 8, RECORD, IN_SCRATCH(has_taken), true);
		label_here(c, begin);
	} else if (a->is_outside) {
		/* A hit whose key cannot be read counts as inside. */
		emit_span_key(e, &e->plan->taken_keys, e->maps->taken, e->out.filtered);
		routine(c, "span_find", ARG_ADDRESS(RECORD, IN_SCRATCH(key)));
		jump_if_imm(c, BPF_JNE, R0, 0, e->out.filtered);
	} else if (a->taken.name) {
		emit_span_take(e, e->out.filtered);
	}
	if (a->begun.name) {
		if (!a->aggregate)
			emit_thinning(e);
		emit_span_begin(e);
		if (!a->aggregate)
			jump(c, e->out.recorded);
		emitter_take_plan(e, e->plan);
		store_imm(c, 8, RECORD, IN_SCRATCH(cursor), e->plan->layout.size);
	}
	if (actions_renew_span(a))
		jump_if_word(c, BPF_JEQ, 8, RECORD, IN_SCRATCH(has_taken), false, e->out.filtered);
	if (e->plan->taken_filter)
		emit_branch(e, e->plan->taken_filter, false, e->out.filtered);
}

void emit_selection(struct emitter *e)
{
	const struct plan *plan = e->plan;
	bool uses_spans = actions_use_spans(e->actions);
	int value;

	if (!uses_spans)
		emit_record_clear(e);
	/* What the filter tests comes first, so that a rejected hit fetches no more. */
	emit_fields(e, true);
	if (plan->filter)
		emit_branch(e, plan->filter, false, e->out.filtered);
	if (uses_spans) {
		emit_spans(e);
		emit_record_clear(e);
	}
	value = plan->actions->aggregate ? frame_alloc(&e->code, 8) : 0;
	if (plan->aggregated.node)
		emit_put(e, FP, value, plan->aggregated.node, e->out.filtered);
	emit_thinning(e);
	emit_fields(e, false);
	if (plan->actions->aggregate) {
		emit_aggregate(e, value);
		frame_free(&e->code, 8);
		jump(&e->code, e->out.recorded);
	}
}

void emit_header(struct emitter *e)
{
	const struct layout *l = &e->plan->layout;
	struct code *c = &e->code;

	emit_identity(e, l->id);
	if (l->has_caller)
		emit_put(e, RECORD, HEADER + l->caller, e->hook->caller, NO_LABEL);
	if (l->has_latency)
		copy_word(c, 8, RECORD, HEADER + l->start, FP, e->entry + IN_ENTRY(start));
	if (l->span)
		copy_word(c, 8, RECORD, HEADER + l->since, FP, e->span_times + IN_TIMES(since));
	if (l->has_time)
		copy_word(c, 8, RECORD, HEADER + l->time, FP, e->time);
}
