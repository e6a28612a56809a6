// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that completes a table's key, and has runtime/table.bpf.c count the hit. */
#include "compile/hit.h"

/* This describes one hit that is on its way into a table. */
struct counting {
	struct emitter *e;
	struct key_shape shape;
	struct argument value, phase;
	label no_room;
};

static void emit_outcome_test(const struct counting *t, label done)
{
	struct code *c = &t->e->code;

	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_DONE, done);
	jump_if_imm(c, BPF_JEQ, R0, OUTCOME_NONE, t->no_room);
	hit_lose(t->e, t->e->out.unkept, LOSS_TABLE);
}

/* Fetches a stack to the room behind the key, after a piece's worth of zeros, and cuts it. */
static void emit_stack_key(const struct counting *t, const struct value *v, int last_piece)
{
	const int zeros = t->shape.size, frames = zeros + PIECE_FRAME_BYTES;
	struct emitter *e = t->e;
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
		ARG_ADDRESS(RECORD, HEADER + last_piece), t->phase);
	emit_outcome_test(t, done);
	label_here(c, done);
}

static void emit_keyed(const struct counting *t, label done)
{
	struct emitter *e = t->e;
	const struct plan *plan = e->plan;
	int last_piece = t->shape.pieces;
	struct code *c = &e->code;

	for (size_t i = 0; i < plan->layout.field_count; i++) {
		if (shape_is_stack(plan->stored[i].field.shape)) {
			emit_stack_key(t, &plan->stored[i], last_piece);
			last_piece += sizeof(struct stack_piece);
		}
	}
	if (e->actions->aggregate == AGGREGATE_PERCENTILES)
		routine(c, "percentile_bucket", t->value);
	else if (e->actions->step)
		routine(c, "step_bucket", t->value, ARG_NUMBER(e->actions->step));
	else if (e->actions->aggregate == AGGREGATE_HIST)
		routine(c, "power_bucket", t->value);
	if (aggregate_has_buckets(e->actions->aggregate))
		store(c, 8, RECORD, HEADER + t->shape.bucket, R0);
	c->linkage.dict = e->maps->table->keys;
	routine(c, "table_add", ARG_ADDRESS(RECORD, HEADER), t->value, ARG_WORD(FP, e->cpu),
		t->phase,
		plan->layout.names_since ? ARG_WORD(FP, e->span_times + IN_TIMES(since)) :
					   ARG_NUMBER(0));
	emit_outcome_test(t, done);
}

/* A plain count is the cheapest of all probes, so it is emitted here and calls no routine. */
static void emit_plain_count(struct emitter *e)
{
	struct code *c = &e->code;

	load(c, 8, R1, FP, e->cpu);
	alu_imm(c, BPF_MUL, R1, (s32)e->maps->table->cpu_bytes);
	map_address(c, R2, e->maps->table->state.fd, offsetof(struct table_state, cpus));
	alu(c, BPF_ADD, R2, R1);
	set(c, R1, 1);
	atomic(c, BPF_ADD | BPF_FETCH, R2, offsetof(struct cell, count), R1);
}

void emit_aggregate(struct emitter *e, int value)
{
	enum aggregate aggregate = e->actions->aggregate;
	struct code *c = &e->code;
	struct counting t = { e, plan_key_shape(e->plan),
			      aggregate == AGGREGATE_COUNT ? ARG_NUMBER(0) : ARG_WORD(FP, value),
			      ARG_NUMBER(0), label_new(c) };
	int phase = frame_alloc(c, 8);
	label done = label_new(c);

	/* The phase is read once for the whole hit, since the daemon may change it meanwhile. */
	if (e->actions->interval_ns) {
		map_address(c, R1, e->maps->table->state.fd, offsetof(struct table_state, phase));
		load(c, 8, R1, R1, 0);
		alu_imm(c, BPF_AND, R1, 1);
		store(c, 8, FP, phase, R1);
		store(c, 8, RECORD, HEADER + t.shape.phase, R1);
		t.phase = ARG_WORD(FP, phase);
	}
	if (e->maps->table->room)
		emit_keyed(&t, done);
	label_here(c, t.no_room);
	if (aggregate == AGGREGATE_HIST)
		routine(c, "power_bucket", t.value);
	if (aggregate == AGGREGATE_COUNT && !e->actions->interval_ns)
		emit_plain_count(e);
	else
		routine(c, "table_add_keyless",
			aggregate == AGGREGATE_HIST ? ARG_REGISTER(R0) : ARG_NUMBER(0), t.value,
			ARG_WORD(FP, e->cpu), t.phase);
	label_here(c, done);
	frame_free(c, 8);
}
