// SPDX-License-Identifier: GPL-2.0-only
/* Code that adds a hit to a table. state/table.h says how its maps work together. */
#include "base/limits.h"
#include "compile/emitter.h"

#define SWAP_TRIES 32
#define IN_TABLE(member) offsetof(struct table_state, member)
#define IN_CELL(member) ((int)offsetof(struct cell, member))

/* One search for the cell of the key in the record. */
struct search {
	struct emitter *e;
	const struct table_maps *maps;
	int slot; /* the offset from FP of a word that is 0 */
	int first; /* that of the cell with which a new key starts */
	label found, inserted, beaten, other;
};

/* From the value in R9: its magnitude in R1, and in R4 all ones if it is negative, else 0. */
static void emit_sign_split(struct code *c, bool is_signed)
{
	alu(c, BPF_MOV, R1, R9);
	alu(c, BPF_MOV, R4, R9);
	alu_imm(c, is_signed ? BPF_ARSH : BPF_MOV, R4, is_signed ? 63 : 0);
	alu(c, BPF_XOR, R1, R4);
	alu(c, BPF_SUB, R1, R4);
}

/* Leaves in R0 how many bits R1 has. Clobbers R1 and R2. */
static void emit_bit_count(struct code *c)
{
	set(c, R0, 0);
	for (int shift = 32; shift; shift /= 2) {
		/* With no branch: R2 is the shift if any bit lies above it, else 0. */
		alu(c, BPF_MOV, R2, R1);
		alu_imm(c, BPF_RSH, R2, shift);
		alu_imm(c, BPF_NEG, R2, 0);
		alu_imm(c, BPF_ARSH, R2, 63);
		alu_imm(c, BPF_AND, R2, shift);
		alu(c, BPF_RSH, R1, R2);
		alu(c, BPF_ADD, R0, R2);
	}
	alu(c, BPF_ADD, R0, R1);
}

/* These three go from the value in R9 to its bucket in R0. */
static void emit_power_bucket(struct code *c, bool is_signed)
{
	if (!is_signed) {
		alu(c, BPF_MOV, R1, R9);
		emit_bit_count(c);
		return;
	}
	emit_sign_split(c, true);
	emit_bit_count(c);
	alu_imm(c, BPF_AND, R4, BUCKET_NEGATIVE);
	alu(c, BPF_ADD, R0, R4);
}

/* The quotient, rounded down. */
static void emit_step_bucket(struct code *c, bool is_signed, u64 step)
{
	emit_sign_split(c, is_signed);
	alu(c, BPF_MOV, R0, R9);
	alu(c, BPF_XOR, R0, R4);
	set(c, R1, step);
	alu(c, BPF_DIV, R0, R1);
	alu(c, BPF_XOR, R0, R4);
}

/* The value, with all but its first bits cleared; or the complement of that. */
static void emit_percentile_bucket(struct code *c, bool is_signed)
{
	emit_sign_split(c, is_signed);
	alu(c, BPF_MOV, R3, R1);
	alu_imm(c, BPF_RSH, R1, PERCENTILE_BITS);
	emit_bit_count(c);
	alu(c, BPF_RSH, R3, R0);
	alu(c, BPF_LSH, R3, R0);
	alu(c, BPF_MOV, R0, R3);
	alu(c, BPF_XOR, R0, R4);
}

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

static void emit_key_call(const struct search *s, int helper)
{
	lea(&s->e->code, R2, RECORD, HEADER);
	call(&s->e->code, helper);
}

/* Leaves the map in R1. */
static void emit_map(const struct search *s, enum tier tier, label absent)
{
	struct code *c = &s->e->code;

	if (tier != TIER_LARGE) {
		map_handle(c, R1, tier == TIER_SMALL ? s->maps->small_fd : s->maps->reserve_fd);
		return;
	}
	store_imm(c, 8, FP, s->slot, 0);
	map_handle(c, R1, s->maps->large_slot_fd);
	lea(c, R2, FP, s->slot);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, absent);
	alu(c, BPF_MOV, R1, R0);
}

static int used_offset(enum tier tier)
{
	return (int)(IN_TABLE(is_used) + tier * sizeof(u64));
}

static void emit_lookups(const struct search *s, label found)
{
	enum tier first = s->maps->small_fd < 0 ? TIER_RESERVE : TIER_SMALL;
	struct code *c = &s->e->code;

	for (enum tier tier = first; tier < TIERS; tier++) {
		label absent = label_new(c);

		if (tier != first) {
			map_address(c, R1, s->maps->state.fd, used_offset(tier));
			load(c, 8, R1, R1, 0);
			jump_if_imm(c, BPF_JEQ, R1, false, absent);
		}
		emit_map(s, tier, absent);
		emit_key_call(s, BPF_FUNC_map_lookup_elem);
		jump_if_imm(c, BPF_JNE, R0, 0, found);
		label_here(c, absent);
	}
}

/* Falls through if that map has no room. */
static void emit_insertion(const struct search *s, enum tier tier, label inserted, label beaten)
{
	struct code *c = &s->e->code;
	label absent = label_new(c);

	map_address(c, R1, s->maps->state.fd, used_offset(tier));
	store_imm(c, 8, R1, 0, true);
	emit_map(s, tier, absent);
	lea(c, R3, FP, s->first);
	set(c, R4, BPF_NOEXIST);
	emit_key_call(s, BPF_FUNC_map_update_elem);
	/* Before Linux 6.4 the upper half of the result can be anything. */
	bits_take(c, R0, 0, 32, true);
	jump_if_imm(c, BPF_JEQ, R0, 0, inserted);
	jump_if_imm(c, BPF_JEQ, R0, -EEXIST, beaten);
	label_here(c, absent);
}

/* Leaves the word's old value in R2. */
static void emit_add(struct code *c, const struct shared *map, size_t offset, s64 step)
{
	map_address(c, R1, map->fd, offset);
	set(c, R2, step);
	atomic(c, BPF_ADD | BPF_FETCH, R1, 0, R2);
}

static void emit_memory_add(const struct search *s, s64 bytes)
{
	emit_add(&s->e->code, &s->e->host->state, offsetof(struct host_state, memory), bytes);
}

/* One program rings until the sentry answers, so none can interrupt another in the ring's lock. */
static void emit_alarm(const struct search *s)
{
	struct code *c = &s->e->code;
	label done = label_new(c);

	map_address(c, R1, s->e->host->state.fd, offsetof(struct host_state, alarmed));
	set(c, R2, true);
	atomic(c, BPF_XCHG, R1, 0, R2);
	jump_if_imm(c, BPF_JNE, R2, 0, done);
	map_handle(c, R1, s->e->host->alarm_fd);
	lea(c, R2, FP, s->slot);
	set(c, R3, 8);
	set(c, R4, BPF_RB_FORCE_WAKEUP);
	call(c, BPF_FUNC_ringbuf_output);
	label_here(c, done);
}

/* Takes the key's place among the table's keys. */
static void emit_key_count(const struct search *s, label full)
{
	struct code *c = &s->e->code;
	label quiet = label_new(c);

	emit_add(c, &s->maps->state, IN_TABLE(keys), 1);
	jump_if_imm(c, BPF_JGE, R2, (s32)s->maps->room, full);
	/* Again now and then, in case the budget has room by that time. */
	alu_imm(c, BPF_AND, R2, TABLE_GROWS_AT - 1);
	jump_if_imm(c, BPF_JNE, R2, TABLE_GROWS_AT - 1, quiet);
	emit_alarm(s);
	label_here(c, quiet);
}

static void emit_creation(const struct search *s)
{
	const s64 bytes = (s64)s->maps->key_bytes;
	struct code *c = &s->e->code;
	label paid = label_new(c), refund = label_new(c), unaffordable = label_new(c);
	label beaten = label_new(c), full = label_new(c);

	emit_key_count(s, full);
	emit_memory_add(s, bytes);
	set(c, R1, budget_ceiling(CLAIM_LASTING) - bytes);
	jump_if(c, BPF_JGT, R2, R1, unaffordable);
	emit_insertion(s, TIER_SMALL, paid, refund);
	emit_insertion(s, TIER_LARGE, paid, refund);
	emit_memory_add(s, -bytes);
	emit_insertion(s, TIER_RESERVE, s->inserted, beaten);
	map_address(c, R1, s->maps->state.fd, IN_TABLE(stunted));
	load(c, 8, R1, R1, 0);
	jump_if_imm(c, BPF_JNE, R1, 0, full);
	emit_add(c, &s->maps->state, IN_TABLE(keys), -1);
	jump(c, s->e->out.unkept);

	label_here(c, unaffordable);
	emit_memory_add(s, -bytes);
	emit_insertion(s, TIER_RESERVE, s->inserted, beaten);
	label_here(c, full);
	emit_add(c, &s->maps->state, IN_TABLE(keys), -1);
	jump(c, s->other);

	label_here(c, refund);
	emit_memory_add(s, -bytes);
	label_here(c, beaten);
	emit_add(c, &s->maps->state, IN_TABLE(keys), -1);
	jump(c, s->beaten);

	label_here(c, paid);
	emit_add(c, &s->maps->state, IN_TABLE(bytes), bytes);
	jump(c, s->inserted);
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

/* A new key goes in with its first hit, which spares hashing it once more. */
static void emit_first_cell(const struct search *s)
{
	const struct layout *keys = &s->e->plan->layout;
	struct code *c = &s->e->code;

	for (int at = 0; at < (int)sizeof(struct cell); at += 8)
		store_imm(c, 8, FP, s->first + at, at == IN_CELL(count));
	if (s->e->actions->aggregate != AGGREGATE_COUNT)
		store(c, 8, FP, s->first + IN_CELL(sum), R9);
	if (keeps_extremes(s->e)) {
		emit_ordered_value(s->e);
		store(c, 8, FP, s->first + IN_CELL(highest), R2);
		alu_imm(c, BPF_XOR, R2, -1);
		store(c, 8, FP, s->first + IN_CELL(lowest_inverted), R2);
	}
	if (!keys->has_user_addresses && !layout_has_kernel_addresses(keys))
		return;
	if (keys->names_since)
		load(c, 8, R0, FP, s->e->since);
	else
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, s->first + IN_CELL(first_ns), R0);
}

/*
 * Leaves the key's cell in R0, or that of the keys for which there is no room: number *other of
 * those. If it makes the cell, the hit is in it already.
 */
static void emit_cell_find(struct emitter *e, int other, label inserted)
{
	const int frame_size = 8 + sizeof(struct cell);
	struct code *c = &e->code;
	int slot = frame_alloc(c, frame_size);
	struct search s = { e,
			    e->maps->table,
			    slot,
			    .first = slot + 8,
			    .found = label_new(c),
			    .inserted = inserted,
			    .beaten = label_new(c),
			    .other = label_new(c) };

	emit_lookups(&s, s.found);
	emit_first_cell(&s);
	if (s.maps->small_fd < 0)
		emit_insertion(&s, TIER_RESERVE, s.inserted, s.beaten);
	else
		emit_creation(&s);
	label_here(c, s.beaten);
	emit_lookups(&s, s.found);
	jump(c, e->out.unkept);

	label_here(c, s.other);
	load(c, 8, R1, FP, other);
	jump_if_imm(c, BPF_JGE, R1, e->actions->interval_ns ? 2 * BUCKETS : BUCKETS, e->out.unkept);
	alu_imm(c, BPF_MUL, R1, sizeof(struct cell));
	map_address(c, R0, s.maps->state.fd, IN_TABLE(other));
	alu(c, BPF_ADD, R0, R1);
	label_here(c, s.found);
	frame_free(c, frame_size);
}

/* Fills in the key's last words, and leaves in R0 which of the cells for "(other)" is the hit's. */
static void emit_key_end(struct emitter *e, bool is_signed)
{
	const struct actions *a = e->actions;
	int end = HEADER + plan_fixed_size(e->plan);
	struct code *c = &e->code;

	if (aggregate_has_buckets(a->aggregate)) {
		end -= 8;
		if (a->aggregate == AGGREGATE_PERCENTILES)
			emit_percentile_bucket(c, is_signed);
		else if (a->step)
			emit_step_bucket(c, is_signed, a->step);
		else
			emit_power_bucket(c, is_signed);
		store(c, 8, RECORD, end, R0);
	}
	if (a->aggregate != AGGREGATE_HIST)
		set(c, R0, 0);
	else if (a->step)
		emit_power_bucket(c, is_signed);
	if (!a->interval_ns)
		return;
	map_address(c, R1, e->maps->table->state.fd, IN_TABLE(turn));
	load(c, 8, R1, R1, 0);
	store(c, 8, RECORD, end - 8, R1);
	alu_imm(c, BPF_MUL, R1, BUCKETS);
	alu(c, BPF_ADD, R0, R1);
}

void emit_aggregate(struct emitter *e, int value)
{
	bool has_value = e->actions->aggregate != AGGREGATE_COUNT;
	struct code *c = &e->code;
	label done = label_new(c);

	if (has_value)
		load(c, 8, R9, FP, value);
	emit_key_end(e, e->plan->aggregated.field.is_signed);
	store(c, 8, FP, e->word, R0);
	emit_cell_find(e, e->word, done);
	alu(c, BPF_MOV, R3, R0);
	if (keeps_extremes(e)) {
		emit_ordered_value(e);
		emit_raise(c, IN_CELL(highest));
		alu_imm(c, BPF_XOR, R2, -1);
		emit_raise(c, IN_CELL(lowest_inverted));
	}
	if (has_value)
		atomic(c, BPF_ADD, R3, IN_CELL(sum), R9);
	set(c, R1, 1);
	atomic(c, BPF_ADD, R3, IN_CELL(count), R1);
	label_here(c, done);
}
