// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that completes a table's key, and has runtime/table.bpf.c count the hit. */
#include "compile/hit.h"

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
	int capacity = e->capacity;
	label done = label_new(c);

	emit_clear(c, HEADER + zeros, PIECE_FRAME_BYTES);
	store_imm(c, 8, RECORD, IN_SCRATCH(cursor), frames);
	e->capacity = frames + STACK_BYTES_MAX;
	emit_store(e, v);
	e->capacity = capacity;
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

void emit_aggregate(struct emitter *e, int value_at)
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
		set(c, R1, 1);
		atomic(c, BPF_ADD | BPF_FETCH, R2, offsetof(struct cell, count), R1);
	} else {
		routine(c, "table_add_keyless",
			aggregate == AGGREGATE_HIST ? ARG_REGISTER(R0) : ARG_NUMBER(0), value,
			ARG_WORD(FP, e->cpu), phase);
	}
	label_here(c, done);
	frame_free(c, 8);
}
