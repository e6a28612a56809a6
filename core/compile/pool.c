// SPDX-License-Identifier: GPL-2.0-only
/* Code that finds a key in a pool, or adds it. state/pool.h says how its maps work together. */
#include "compile/emitter.h"

#define IN_POOL(member) offsetof(struct pool_state, member)

static void emit_key_call(struct emitter *e, const struct pool_access *a, int helper)
{
	lea(&e->code, R2, a->base, a->key);
	call(&e->code, helper);
}

static void emit_state_address(struct code *c, const struct pool_maps *maps, size_t offset)
{
	map_address(c, R1, maps->state_fd, maps->state_at + offset);
}

static int tier_after(const struct pool_maps *maps, int tier)
{
	return tier + 1 == maps->tiers ? TIER_RESERVE : tier + 1;
}

/* Leaves the map in R1. */
static void emit_map(struct emitter *e, const struct pool_maps *maps, int tier, label absent)
{
	struct code *c = &e->code;

	if (!tier || tier == TIER_RESERVE) {
		map_handle(c, R1, tier ? maps->reserve_fd : maps->first_fd);
		return;
	}
	store_imm(c, 8, FP, e->word, tier);
	map_handle(c, R1, maps->later_fd);
	lea(c, R2, FP, e->word);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, absent);
	alu(c, BPF_MOV, R1, R0);
}

void emit_pool_find(struct emitter *e, const struct pool_access *a)
{
	struct code *c = &e->code;

	for (int tier = 0; tier < TIERS; tier = tier_after(a->maps, tier)) {
		label absent = label_new(c);

		if (tier) {
			emit_state_address(c, a->maps, IN_POOL(is_used) + tier * sizeof(u64));
			load(c, 8, R1, R1, 0);
			jump_if_imm(c, BPF_JEQ, R1, false, absent);
		}
		emit_map(e, a->maps, tier, absent);
		emit_key_call(e, a, BPF_FUNC_map_lookup_elem);
		jump_if_imm(c, BPF_JNE, R0, 0, a->found);
		label_here(c, absent);
	}
}

/* Falls through if that map has no room. */
static void emit_insertion(struct emitter *e, const struct pool_access *a, int tier, label inserted,
			   label beaten)
{
	struct code *c = &e->code;
	label absent = label_new(c);

	emit_state_address(c, a->maps, IN_POOL(is_used) + tier * sizeof(u64));
	store_imm(c, 8, R1, 0, true);
	emit_map(e, a->maps, tier, absent);
	lea(c, R3, FP, a->value);
	set(c, R4, BPF_NOEXIST);
	emit_key_call(e, a, BPF_FUNC_map_update_elem);
	/* Before Linux 6.4 the upper half of the result can be anything. */
	bits_take(c, R0, 0, 32, true);
	jump_if_imm(c, BPF_JEQ, R0, 0, inserted);
	jump_if_imm(c, BPF_JEQ, R0, -EEXIST, beaten);
	label_here(c, absent);
}

static void emit_state_add(struct code *c, const struct pool_maps *maps, size_t offset, s64 step)
{
	emit_add(c, maps->state_fd, maps->state_at + offset, step);
}

/* Takes the key's place among the pool's keys. */
static void emit_key_count(struct emitter *e, const struct pool_maps *maps, label full)
{
	struct code *c = &e->code;
	label quiet = label_new(c);

	emit_state_add(c, maps, IN_POOL(keys), 1);
	jump_if_imm(c, BPF_JGE, R2, (s32)maps->room, full);
	alu_imm(c, BPF_AND, R2, POOL_RINGS_AT - 1);
	jump_if_imm(c, BPF_JNE, R2, POOL_RINGS_AT - 1, quiet);
	emit_alarm(e);
	label_here(c, quiet);
}

static void emit_addition(struct emitter *e, const struct pool_access *a, label added,
			  label no_room, label lost)
{
	const struct pool_maps *maps = a->maps;
	const s64 bytes = (s64)maps->key_bytes;
	struct code *c = &e->code;
	label paid = label_new(c), refund = label_new(c), unaffordable = label_new(c);
	label beaten = label_new(c), full = label_new(c);

	emit_key_count(e, maps, full);
	emit_memory_claim(e, bytes, unaffordable);
	for (int tier = 0; tier < maps->tiers; tier++)
		emit_insertion(e, a, tier, paid, refund);
	emit_memory_give(e, bytes);
	emit_insertion(e, a, TIER_RESERVE, added, beaten);
	emit_state_address(c, maps, IN_POOL(stunted));
	load(c, 8, R1, R1, 0);
	jump_if_imm(c, BPF_JNE, R1, 0, full);
	emit_state_add(c, maps, IN_POOL(keys), -1);
	jump(c, lost);

	label_here(c, unaffordable);
	emit_memory_give(e, bytes);
	emit_insertion(e, a, TIER_RESERVE, added, beaten);
	label_here(c, full);
	emit_state_add(c, maps, IN_POOL(keys), -1);
	jump(c, no_room);

	label_here(c, refund);
	emit_memory_give(e, bytes);
	label_here(c, beaten);
	emit_state_add(c, maps, IN_POOL(keys), -1);
	emit_pool_find(e, a);
	jump(c, lost);

	label_here(c, paid);
	emit_state_add(c, maps, IN_POOL(bytes), bytes);
	jump(c, added);
}

void emit_pool_add(struct emitter *e, const struct pool_access *a, label added, label no_room)
{
	const label outside[] = { added, no_room, e->out.unkept, a->found };
	struct pool_access guarded = *a;
	label inside[ARRAY_SIZE(outside)];
	struct code *c = &e->code;

	for (size_t i = 0; i < ARRAY_SIZE(inside); i++)
		inside[i] = label_new(c);
	guarded.found = inside[3];
	emit_guard_take(e, e->out.unkept);
	emit_addition(e, &guarded, inside[0], inside[1], inside[2]);
	for (size_t i = 0; i < ARRAY_SIZE(inside); i++) {
		label_here(c, inside[i]);
		(i + 1 < ARRAY_SIZE(inside) ? emit_guard_give : emit_guard_end)(e);
		jump(c, outside[i]);
	}
}
