// SPDX-License-Identifier: GPL-2.0-only
/* Emits a plan's filter, its thinning (every, rate and limit), and its fields or its table. */
#include "base/limits.h"
#include "compile/emitter.h"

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

/* Tells whether every byte of the fixed part is written on every path. */
static bool fields_cover_all(const struct plan *plan)
{
	const struct layout *l = &plan->layout;

	for (size_t i = 0; i < l->field_count; i++)
		if (l->fields[i].size != 8 || l->fields[i].can_fail || l->fields[i].path)
			return false;
	return true;
}

static void emit_fields(struct emitter *e, bool tested)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0; i < plan_stored_count(plan); i++)
		if ((plan_tests_stored(plan) && plan->tested[i]) == tested)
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

static void emit_table_update(struct emitter *e)
{
	const struct node *aggregated = e->plan->aggregated.node;
	struct code *c = &e->code;
	int value = frame_alloc(c, 8);

	if (aggregated) {
		emit_value(e, aggregated, e->out.filtered);
		store(c, 8, FP, value, R0);
	}
	emit_thinning(e);
	for (size_t i = 0; i < plan_stored_count(e->plan); i++)
		if (!shape_is_stack(e->plan->stored[i].field.shape))
			emit_store(e, &e->plan->stored[i]);
	emit_aggregate(e, value);
	frame_free(c, 8);
	jump(c, e->out.recorded);
}

/* Clears only a key's fields, since the rest of a key is always written. */
static void emit_record_clear(struct emitter *e)
{
	const struct plan *plan = e->plan;

	if (plan->is_prefilled || fields_cover_all(plan))
		return;
	emit_clear(&e->code, HEADER,
		   plan->actions->aggregate ? plan_key_shape(plan).pieces : plan->layout.size);
}

/* The first hit of a probe that renews a span finds none, and must begin one all the same. */
static void emit_renewal(struct emitter *e)
{
	struct code *c = &e->code;
	label begin = label_new(c);

	store_imm(c, 8, FP, e->span_times + IN_TIMES(since), 0);
	store_imm(c, 8, FP, e->span_times + IN_TIMES(latency), 0);
	store_imm(c, 8, RECORD, IN_SCRATCH(has_taken), false);
	emit_span_take(e, begin);
	store_imm(c, 8, RECORD, IN_SCRATCH(has_taken), true);
	label_here(c, begin);
}

/* Falls through if the hit goes on to a record or a table. */
static void emit_spans(struct emitter *e)
{
	const struct actions *a = e->actions;
	struct code *c = &e->code;

	e->wants_scratch = true;
	if (actions_renew_span(a))
		emit_renewal(e);
	else if (a->is_outside)
		emit_span_absence(e, e->out.filtered);
	else if (a->taken.name)
		emit_span_take(e, e->out.filtered);
	if (a->begun.name) {
		if (!a->aggregate)
			emit_thinning(e);
		emit_span_begin(e);
		if (!a->aggregate)
			jump(c, e->out.recorded);
		emitter_take_plan(e, e->plan);
		store_imm(c, 8, RECORD, IN_SCRATCH(cursor), e->plan->layout.size);
	}
	if (actions_renew_span(a)) {
		load(c, 8, R1, RECORD, IN_SCRATCH(has_taken));
		jump_if_imm(c, BPF_JEQ, R1, false, e->out.filtered);
	}
	if (e->plan->taken_filter)
		emit_branch(e, e->plan->taken_filter, false, e->out.filtered);
}

void emit_selection(struct emitter *e)
{
	const struct plan *plan = e->plan;
	bool uses_spans = actions_use_spans(e->actions);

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
	if (plan->actions->aggregate) {
		emit_table_update(e);
		return;
	}
	emit_thinning(e);
	emit_fields(e, false);
}

void emit_header(struct emitter *e)
{
	const struct layout *l = &e->plan->layout;
	struct code *c = &e->code;

	emit_identity(e, l->id);
	if (l->has_caller) {
		emit_value(e, e->hook->caller, NO_LABEL);
		store(c, 8, RECORD, HEADER + l->caller, R0);
	}
	if (l->has_latency) {
		load(c, 8, R0, FP, e->entry + IN_ENTRY(start));
		store(c, 8, RECORD, HEADER + l->start, R0);
	}
	if (l->span) {
		load(c, 8, R0, FP, e->span_times + IN_TIMES(since));
		store(c, 8, RECORD, HEADER + l->since, R0);
	}
	if (l->has_time) {
		load(c, 8, R0, FP, e->time);
		store(c, 8, RECORD, HEADER + l->time, R0);
	}
}
