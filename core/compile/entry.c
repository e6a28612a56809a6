// SPDX-License-Identifier: GPL-2.0-only
/* How a return probe gets its call's arguments and start: through a map. */
#include <bpf/bpf.h>

#include "compile/emitter.h"
#include "kernel/arch.h"

#define ENTRIES 8192
/* An LRU map sets this many aside for each CPU. */
#define ENTRIES_PER_CPU 128

/* The frame tells recursive calls apart, and the function tail calls. */
struct entry_key {
	u64 thread, frame, function;
};

static u32 saved_arguments(const struct plan *plan)
{
	return plan->hook == HOOK_FENTRY ? 0 : plan->entry_arguments;
}

size_t entry_size(const struct plan *plan)
{
	return ENTRY_ARGUMENTS + 8 * __builtin_popcount(saved_arguments(plan));
}

int entries_map_create(const struct plan *plan, int cpu_count, struct diag *d)
{
	/*
	 * Calls that never return leave their entries, so LRU. But its lock is
	 * not safe from fentry programs, which nothing keeps from nesting.
	 */
	return map_create(plan->hook == HOOK_FENTRY ? BPF_MAP_TYPE_HASH : BPF_MAP_TYPE_LRU_HASH,
			  "tracefs_entries", sizeof(struct entry_key), entry_size(plan),
			  ENTRIES + ENTRIES_PER_CPU * cpu_count, 0, d);
}

static void emit_key(struct emitter *e, bool at_return)
{
	struct code *c = &e->code;

	call(c, BPF_FUNC_get_current_pid_tgid);
	store(c, 8, FP, e->work + (int)offsetof(struct entry_key, thread), R0);
	if (e->plan->hook == HOOK_FENTRY) {
		/* Both programs run in one frame of the trampoline. */
		alu(c, BPF_MOV, R0, CONTEXT);
	} else {
		load(c, 8, R0, CONTEXT, ARCH_SP);
		lea(c, R0, R0, at_return ? -ARCH_RETURN_POPS : 0);
	}
	store(c, 8, FP, e->work + (int)offsetof(struct entry_key, frame), R0);
	if (e->plan->hook == HOOK_KPROBE)
		emit_site(e);
	else
		set(c, R0, 0);
	store(c, 8, FP, e->work + (int)offsetof(struct entry_key, function), R0);
}

static void emit_entries_call(struct emitter *e, int helper)
{
	map_handle(&e->code, R1, e->maps->entries_fd);
	lea(&e->code, R2, FP, e->work);
	call(&e->code, helper);
}

void emit_entry_take(struct emitter *e)
{
	struct code *c = &e->code;
	label done = label_new(c);

	emit_key(e, true);
	emit_entries_call(e, BPF_FUNC_map_lookup_elem);
	/* All of it, so that the verifier's two paths merge. */
	set(c, R1, 0);
	for (int at = 0; at < (int)entry_size(e->plan); at += 8)
		store(c, 8, FP, e->entry + at, R1);
	jump_if_imm(c, BPF_JEQ, R0, 0, done);
	for (int at = 0; at < (int)entry_size(e->plan); at += 8) {
		load(c, 8, R1, R0, at);
		store(c, 8, FP, e->entry + at, R1);
	}
	if (e->plan->needs_latency) {
		call(c, BPF_FUNC_ktime_get_ns);
		load(c, 8, R1, FP, e->entry + ENTRY_LATENCY);
		alu(c, BPF_SUB, R0, R1);
		store(c, 8, FP, e->entry + ENTRY_LATENCY, R0);
	}
	emit_entries_call(e, BPF_FUNC_map_delete_elem);
	label_here(c, done);
}

int program_load_entry(const struct plan *plan, const struct plan_maps *maps, struct diag *d)
{
	struct emitter e = { .plan = plan, .maps = maps, .mount = maps->mount };
	struct code *c = &e.code;
	label done = label_new(c);
	int at;

	e.word = frame_alloc(c, 8);
	e.work = frame_alloc(c, sizeof(struct entry_key));
	e.entry = frame_alloc(c, entry_size(plan));
	alu(c, BPF_MOV, CONTEXT, R1);
	/* Whatever the switches say: they may have changed by the return. */
	emit_scope(c, e.mount, false, done);
	at = e.entry + ENTRY_ARGUMENTS;
	for (u32 slots = saved_arguments(plan); slots; slots &= slots - 1, at += 8) {
		emit_argument(&e, __builtin_ctz(slots), done);
		store(c, 8, FP, at, R0);
	}
	emit_key(&e, false);
	store_imm(c, 8, FP, e.entry + ENTRY_FOUND, true);
	if (plan->needs_latency)
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, e.entry + ENTRY_LATENCY, R0);
	lea(c, R3, FP, e.entry);
	set(c, R4, BPF_ANY);
	emit_entries_call(&e, BPF_FUNC_map_update_elem);
	label_here(c, done);
	leave(c, plan->hook != HOOK_FENTRY);
	return code_load(c, &maps->kind, d);
}
