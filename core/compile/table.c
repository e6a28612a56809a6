// SPDX-License-Identifier: GPL-2.0-only
/* Code that adds a hit to a table. state/table.h says where its cells are. */
#include "compile/emitter.h"

#define SWAP_TRIES 32
#define IN_TABLE(member) offsetof(struct table_state, member)
#define IN_CELL(member) ((int)offsetof(struct cell, member))

/* Raises the cell's word at R3 + offset to R2. */
static void emit_raise(struct code *c, int offset)
{
	label again = label_new(c), done = label_new(c);

	set(c, R5, 0);
	label_here(c, again);
	load(c, 8, R0, R3, offset);
	jump_if(c, BPF_JGE, R0, R2, done);
	atomic(c, BPF_CMPXCHG, R3, offset, R2);
	alu_imm(c, BPF_ADD, R5, 1);
	jump_if_imm(c, BPF_JLT, R5, SWAP_TRIES, again);
	label_here(c, done);
}

static bool keeps_extremes(const struct emitter *e)
{
	return e->actions->aggregate == AGGREGATE_STATS ||
	       e->actions->aggregate == AGGREGATE_PERCENTILES;
}

/* Leaves in R2 the value in R9, as a cell's "highest" has it. */
static void emit_ordered_value(struct emitter *e)
{
	set(&e->code, R2, e->plan->aggregated.field.is_signed ? 1ULL << 63 : 0);
	alu(&e->code, BPF_XOR, R2, R9);
}

/* Adds the value in R9 to the cell at R3. Leaves its former count in R1. */
static void emit_cell_update(struct emitter *e)
{
	struct code *c = &e->code;

	if (keeps_extremes(e)) {
		emit_ordered_value(e);
		emit_raise(c, IN_CELL(highest));
		alu_imm(c, BPF_XOR, R2, -1);
		emit_raise(c, IN_CELL(lowest_inverted));
	}
	if (e->actions->aggregate != AGGREGATE_COUNT)
		atomic(c, BPF_ADD, R3, IN_CELL(sum), R9);
	set(c, R1, 1);
	atomic(c, BPF_ADD | BPF_FETCH, R3, IN_CELL(count), R1);
}

/* A new key goes in with its first hit, which spares hashing it once more. */
static void emit_first_cell(struct emitter *e, int cell)
{
	const struct layout *keys = &e->plan->layout;
	struct code *c = &e->code;

	for (int at = 0; at < (int)sizeof(struct cell); at += 8)
		store_imm(c, 8, FP, cell + at, at == IN_CELL(count));
	if (e->actions->aggregate != AGGREGATE_COUNT)
		store(c, 8, FP, cell + IN_CELL(sum), R9);
	if (keeps_extremes(e)) {
		emit_ordered_value(e);
		store(c, 8, FP, cell + IN_CELL(highest), R2);
		alu_imm(c, BPF_XOR, R2, -1);
		store(c, 8, FP, cell + IN_CELL(lowest_inverted), R2);
	}
	if (!keys->has_user_addresses && !layout_has_kernel_addresses(keys))
		return;
	if (keys->names_since)
		load(c, 8, R0, FP, e->since);
	else
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, cell + IN_CELL(first_ns), R0);
}

/* Once for the whole hit, since the daemon may change it meanwhile. */
static void emit_turn_read(struct emitter *e, const struct keying *k)
{
	struct code *c = &e->code;

	map_address(c, R1, e->maps->table->state.fd, IN_TABLE(turn));
	load(c, 8, R1, R1, 0);
	alu_imm(c, BPF_AND, R1, 1);
	store(c, 8, FP, k->turn, R1);
	store(c, 8, RECORD, HEADER + k->shape.turn, R1);
}

/* Leaves in R3 this CPU's cell number R0, of this turn's. */
static void emit_own_cell(struct emitter *e, const struct keying *k, bool is_first)
{
	const struct table_maps *maps = e->maps->table;
	struct code *c = &e->code;

	load(c, 8, R1, FP, e->cpu);
	alu_imm(c, BPF_MUL, R1, (s32)maps->cpu_bytes);
	map_address(c, R3, maps->state.fd, IN_TABLE(cpus));
	alu(c, BPF_ADD, R3, R1);
	if (e->actions->interval_ns) {
		emit_turn(e, k, R1);
		alu_imm(c, BPF_MUL, R1, (s32)(maps->turn_cells * sizeof(struct cell)));
		alu(c, BPF_ADD, R3, R1);
	}
	if (is_first)
		return;
	alu_imm(c, BPF_MUL, R0, sizeof(struct cell));
	alu(c, BPF_ADD, R3, R0);
}

/* Leaves it in R0, or jumps if the cell at R3 is not that of a hot key. */
static void emit_hot_number(struct code *c, label cold)
{
	load(c, 8, R0, R3, IN_CELL(heat));
	alu_imm(c, BPF_ADD, R0, -1);
	jump_if_imm(c, BPF_JGE, R0, HOT_KEYS, cold);
}

/* Of the cell at R3, which has had HOT_HITS more. Once it has a number, that never changes. */
static void emit_heat_update(struct emitter *e, const struct keying *k, label done)
{
	struct code *c = &e->code;
	label cold = label_new(c), settled = label_new(c);

	alu(c, BPF_MOV, R9, R3);
	call(c, BPF_FUNC_ktime_get_ns);
	alu(c, BPF_MOV, R4, R0);
	alu(c, BPF_MOV, R3, R9);
	emit_hot_number(c, cold);
	jump(c, done);
	label_here(c, cold);
	alu_imm(c, BPF_ADD, R0, 1);
	alu(c, BPF_MOV, R1, R4);
	alu(c, BPF_SUB, R1, R0);
	jump_if_imm(c, BPF_JGT, R1, HOT_NS, settled);
	emit_turn(e, k, R2);
	alu_imm(c, BPF_LSH, R2, 3);
	map_address(c, R1, e->maps->table->state.fd, IN_TABLE(hot_keys));
	alu(c, BPF_ADD, R1, R2);
	set(c, R2, 1);
	atomic(c, BPF_ADD | BPF_FETCH, R1, 0, R2);
	jump_if_imm(c, BPF_JGE, R2, HOT_KEYS, settled);
	lea(c, R4, R2, 1);
	label_here(c, settled);
	atomic(c, BPF_CMPXCHG, R3, IN_CELL(heat), R4);
}

static void emit_value_load(struct emitter *e, int value)
{
	if (e->actions->aggregate != AGGREGATE_COUNT)
		load(&e->code, 8, R9, FP, value);
}

/* Fills in what a key has behind its fields, and leaves the value in R9. */
static void emit_key_end(struct emitter *e, const struct keying *k, int value)
{
	const struct plan *plan = e->plan;

	for (size_t i = 0, stacks = 0; i < plan->layout.field_count; i++)
		if (shape_is_stack(plan->stored[i].field.shape))
			emit_stack_key(e, k, &plan->stored[i], (int)stacks++);
	emit_value_load(e, value);
	if (!aggregate_has_buckets(e->actions->aggregate))
		return;
	emit_bucket(e);
	store(&e->code, 8, RECORD, HEADER + k->shape.bucket, R0);
}

static void emit_keyed_update(struct emitter *e, const struct keying *k, label done)
{
	struct code *c = &e->code;
	const struct pool_access key = { e->maps->table->keys, RECORD, HEADER,
					 frame_alloc(c, sizeof(struct cell)), label_new(c) };
	label cold = label_new(c);

	emit_pool_find(e, &key);
	emit_first_cell(e, key.value);
	emit_pool_add(e, &key, done, k->no_room);
	frame_free(c, sizeof(struct cell));

	label_here(c, key.found);
	alu(c, BPF_MOV, R3, R0);
	emit_hot_number(c, cold);
	alu_imm(c, BPF_ADD, R0, (s32)e->maps->table->keyless_cells);
	emit_own_cell(e, k, false);
	emit_cell_update(e);
	jump(c, done);
	label_here(c, cold);
	emit_cell_update(e);
	jump_if_imm(c, BPF_JSET, R1, HOT_HITS - 1, done);
	emit_heat_update(e, k, done);
	jump(c, done);
}

static void emit_keyless_update(struct emitter *e, const struct keying *k, int value)
{
	bool is_histogram = e->actions->aggregate == AGGREGATE_HIST;

	emit_value_load(e, value);
	if (is_histogram) {
		emit_power_bucket(&e->code, e->plan->aggregated.field.is_signed);
		jump_if_imm(&e->code, BPF_JGE, R0, BUCKETS, e->out.unkept);
	}
	emit_own_cell(e, k, !is_histogram);
	emit_cell_update(e);
}

void emit_aggregate(struct emitter *e, int value)
{
	struct code *c = &e->code;
	const struct keying k = { plan_key_shape(e->plan), frame_alloc(c, 8), label_new(c) };
	label done = label_new(c);

	if (e->actions->interval_ns)
		emit_turn_read(e, &k);
	if (e->maps->table->keys->room) {
		emit_key_end(e, &k, value);
		emit_keyed_update(e, &k, done);
	}
	label_here(c, k.no_room);
	emit_keyless_update(e, &k, value);
	label_here(c, done);
	frame_free(c, 8);
}
