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

/* Gives the record the plan's limits, and makes the scratch's cursor follow its fixed part. */
static void emit_room(struct emitter *e)
{
	const struct plan *plan = e->plan;
	bool is_key = e->actions->aggregate;

	e->string_max = is_key ? LIMIT_KEY_STRING : LIMIT_STRING;
	e->capacity = is_key ? plan_key_shape(plan).pieces : TRACEFS_RECORD_MAX - HEADER;
	if (!is_key && plan->layout.takes_extra)
		e->capacity -= sizeof(struct tracefs_extra) + TRACEFS_EXTRA_MAX;
	/* A system call's capture, or a user's output, may be the record already. */
	if (e->in_scratch && !plan->is_prefilled && (is_key || !e->in_object))
		store_imm(&e->code, 8, RECORD, IN_SCRATCH(cursor), plan->layout.size);
}

/* A table's stacks come later, when they are cut into pieces. */
static void emit_fields(struct emitter *e, bool tested)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0; i < plan_stored_count(plan); i++)
		if ((plan_tests_stored(plan) && plan->tested[i]) == tested &&
		    !(e->actions->aggregate && shape_is_stack(plan->stored[i].field.shape)))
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
			   e->actions->aggregate ? plan_key_shape(e->plan).pieces : l->size);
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
		emit_room(e);
	}
	if (actions_renew_span(a))
		jump_if_word(c, BPF_JEQ, 8, RECORD, IN_SCRATCH(has_taken), false, e->out.filtered);
	if (e->plan->taken_filter)
		emit_branch(e, e->plan->taken_filter, false, e->out.filtered);
}

static void emit_outcome_test(struct emitter *e, label done, label no_room)
{
	jump_if_imm(&e->code, BPF_JEQ, R0, OUTCOME_DONE, done);
	jump_if_imm(&e->code, BPF_JEQ, R0, OUTCOME_NONE, no_room);
	hit_lose(e, e->out.unkept, LOSS_TABLE);
}

/* Fetches a stack to the room behind the key, after a piece's worth of zeros, and cuts it. */
static void emit_stack_key(struct emitter *e, const struct value *v, int last_piece,
			   struct argument phase, label no_room)
{
	const int zeros = plan_key_shape(e->plan).size, frames = zeros + PIECE_FRAME_BYTES;
	struct code *c = &e->code;
	label done = label_new(c);

	emit_clear(c, HEADER + zeros, PIECE_FRAME_BYTES);
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), frames);
	e->capacity = frames + STACK_BYTES_MAX;
	emit_store(e, v);
	load(c, 2, R2, RECORD, HEADER + v->field.offset + (int)offsetof(struct locator, length));
	c->linkage.dict = e->maps->table->pieces;
	routine(c, "stack_cut", ARG_ADDRESS(RECORD, HEADER + zeros), ARG_REGISTER(R2),
		ARG_ADDRESS(RECORD, HEADER + last_piece), phase);
	emit_outcome_test(e, done, no_room);
	label_here(c, done);
}

/* Falls through if the table has no room for the key. */
static void emit_keyed(struct emitter *e, struct argument value, struct argument phase, label done)
{
	const struct plan *plan = e->plan;
	struct key_shape shape = plan_key_shape(plan);
	int last_piece = shape.pieces;
	struct code *c = &e->code;
	label no_room = label_new(c);

	for (size_t i = 0; i < plan->layout.field_count; i++) {
		if (shape_is_stack(plan->stored[i].field.shape)) {
			emit_stack_key(e, &plan->stored[i], last_piece, phase, no_room);
			last_piece += sizeof(struct stack_piece);
		}
	}
	if (e->actions->aggregate == AGGREGATE_PERCENTILES)
		routine(c, "percentile_bucket", value);
	else if (e->actions->step)
		routine(c, "step_bucket", value, ARG_NUMBER(e->actions->step));
	else if (e->actions->aggregate == AGGREGATE_HIST)
		routine(c, "power_bucket", value);
	if (aggregate_has_buckets(e->actions->aggregate))
		store(c, 8, RECORD, HEADER + shape.bucket, R0);
	c->linkage.dict = e->maps->table->keys;
	routine(c, "table_add", ARG_ADDRESS(RECORD, HEADER), value, ARG_WORD(FP, e->cpu), phase,
		plan->layout.names_since ? ARG_WORD(FP, e->span_times + IN_TIMES(since)) :
					   ARG_NUMBER(0));
	emit_outcome_test(e, done, no_room);
	label_here(c, no_room);
}

/* Adds the word at FP + value_at to a row. The record has the key's fields, but not its stacks. */
static void emit_aggregate(struct emitter *e, int value_at)
{
	const struct table_maps *table = e->maps->table;
	enum aggregate aggregate = e->actions->aggregate;
	struct argument value = aggregate == AGGREGATE_COUNT ? ARG_NUMBER(0) :
							       ARG_WORD(FP, value_at);
	struct code *c = &e->code;
	int phase_at = frame_alloc(c, 8);
	struct argument phase = e->actions->interval_ns ? ARG_WORD(FP, phase_at) : ARG_NUMBER(0);
	label done = label_new(c);

	/* The phase is read once for the whole hit, since the daemon may change it meanwhile. */
	if (e->actions->interval_ns) {
		map_address(c, R1, table->state.fd, offsetof(struct table_state, phase));
		load(c, 8, R1, R1, 0);
		alu_imm(c, BPF_AND, R1, 1);
		store(c, 8, FP, phase_at, R1);
		store(c, 8, RECORD, HEADER + plan_key_shape(e->plan).phase, R1);
	}
	if (table->room)
		emit_keyed(e, value, phase, done);
	if (aggregate == AGGREGATE_HIST)
		routine(c, "power_bucket", value);
	if (aggregate == AGGREGATE_COUNT && !e->actions->interval_ns) {
		/* A plain count is the cheapest of all probes, so it calls no routine. */
		load(c, 8, R1, FP, e->cpu);
		alu_imm(c, BPF_MUL, R1, (s32)table->cpu_bytes);
		map_address(c, R2, table->state.fd, offsetof(struct table_state, cpus));
		alu(c, BPF_ADD, R2, R1);
		atomic_add(c, R2, offsetof(struct cell, count), 1, BPF_FETCH);
	} else {
		routine(c, "table_add_keyless",
			aggregate == AGGREGATE_HIST ? ARG_REGISTER(R0) : ARG_NUMBER(0), value,
			ARG_WORD(FP, e->cpu), phase);
	}
	label_here(c, done);
	frame_free(c, 8);
}

/* Fills in what a record has beside its fields. */
static void emit_header(struct emitter *e)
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

void emit_selection(struct emitter *e, const struct plan *plan)
{
	bool uses_spans = actions_use_spans(e->actions);
	int value;

	e->plan = plan;
	emit_room(e);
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
	value = e->actions->aggregate ? frame_alloc(&e->code, 8) : 0;
	if (plan->aggregated.node)
		emit_put(e, FP, value, plan->aggregated.node, e->out.filtered);
	emit_thinning(e);
	emit_fields(e, false);
	if (e->actions->aggregate) {
		emit_aggregate(e, value);
		frame_free(&e->code, 8);
		jump(&e->code, e->out.recorded);
	} else if (actions_make_records(e->actions) && !e->in_object) {
		emit_header(e);
	}
}
