// SPDX-License-Identifier: GPL-2.0-only
/* A plan's part in a hit: its filter, its thinning, and then its fields or its table. */
#include "base/limits.h"
#include "compile/emitter.h"

#define CLEARED_BY_STORES 256

int plan_fixed_size(const struct plan *plan)
{
	enum aggregate aggregate = plan->actions->aggregate;

	return aggregate ? (int)table_key_size(&plan->layout, aggregate) : plan->layout.size;
}

void emitter_take_plan(struct emitter *e, const struct plan *plan)
{
	enum aggregate aggregate = plan->actions->aggregate;

	e->plan = plan;
	if (aggregate) {
		e->string_max = LIMIT_KEY_STRING;
		/* A histogram's key ends with its bucket. */
		e->capacity = plan_fixed_size(plan) - (aggregate == AGGREGATE_HIST ? 8 : 0);
		return;
	}
	e->string_max = LIMIT_STRING;
	e->capacity = TRACEFS_RECORD_MAX - HEADER;
	if (plan->layout.takes_extra)
		e->capacity -= sizeof(struct tracefs_extra) + TRACEFS_EXTRA_MAX;
}

/* Whether every byte of the fixed part is written on every path. */
static bool fields_cover_all(const struct plan *plan)
{
	const struct layout *l = &plan->layout;

	for (size_t i = 0; i < l->field_count; i++)
		if (l->fields[i].size != 8 || l->fields[i].can_fail)
			return false;
	return !plan->actions->aggregate;
}

static void emit_clear(struct code *c, int size)
{
	if (size <= CLEARED_BY_STORES) {
		for (int at = 0; at < size; at += 8)
			store_imm(c, 8, RECORD, HEADER + at, 0);
		return;
	}
	/* A read that fails zeroes its destination. */
	lea(c, R1, RECORD, HEADER);
	set(c, R2, size);
	set(c, R3, 0);
	emit_read(c, SPACE_KERNEL, false);
}

static void emit_fields(struct emitter *e, bool tested)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0; i < plan->layout.field_count; i++)
		if ((!plan->actions->aggregate && plan->tested[i]) == tested)
			emit_store(e, &plan->stored[i]);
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
	emit_thinning(e, e->out.skipped);
	emit_fields(e, false);
	emit_aggregate(e, value);
	frame_free(c, 8);
	jump(c, e->out.recorded);
}

void emit_selection(struct emitter *e)
{
	const struct plan *plan = e->plan;

	if (!fields_cover_all(plan))
		emit_clear(&e->code, plan_fixed_size(plan));
	/* What the filter tests comes first, so that a rejected hit fetches no more. */
	emit_fields(e, true);
	if (plan->filter)
		emit_branch(e, plan->filter, false, e->out.filtered);
	if (plan->actions->aggregate) {
		emit_table_update(e);
		return;
	}
	emit_thinning(e, e->out.skipped);
	emit_fields(e, false);
}
