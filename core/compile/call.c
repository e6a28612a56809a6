// SPDX-License-Identifier: GPL-2.0-only
/*
 * A return probe gets its call's start and arguments from a span that the daemon declares for it.
 * That one is private, and small enough to be handled on the stack.
 *
 * A hash map costs more than all the rest of such a probe. So a call first tries the one slot that
 * its key falls on, which is that key and an entry. A slot is claimed by its task, and is whole
 * while it has a function: an interrupt of that task may look at it at any moment.
 */
#include <bpf/bpf.h>

#include "base/hash.h"
#include "compile/hit.h"
#include "kernel/system.h"
#include "bpf/features.h"

/* For each function, up to a few: one task can be inside several. */
#define ENTRIES 8192
#define FUNCTIONS_COUNTED 4
/* An LRU map sets this many aside for each CPU. */
#define ENTRIES_PER_CPU 128
/* One in so many exits pays for a walk through the map. A power of two. */
#define EXITS_PER_SWEEP 128
#define SLOTS_LOG 9
#define CACHE_LINE 64

/*
 * The task, since its ids change when it execs from a thread. The frame tells recursive calls
 * apart, and the function tail calls. In a file the hook gives an owner in place of the task.
 */
struct entry_key {
	u64 task, frame, function;
};

#define IN_KEY(member) ((int)offsetof(struct entry_key, member))

/* The map's callback, with a key in R2 and its entry in R3. A dead task has given up its stack. */
static void emit_sweep_step(struct code *c, const struct host_maps *host)
{
	int stack = frame_alloc(c, 8);
	label alive = label_new(c);

	callback_here(c, CALLBACK_OWN);
	alu(c, BPF_MOV, R6, R1);
	alu(c, BPF_MOV, R7, R2);
	load(c, 8, R8, R3, ENTRY_STACK);
	load(c, 8, R3, R7, IN_KEY(task));
	lea(c, R3, R3, host->task.stack);
	lea(c, R1, FP, stack);
	set(c, R2, 8);
	emit_read(c, SPACE_KERNEL, false);
	load(c, 8, R0, FP, stack);
	jump_if(c, BPF_JEQ, R0, R8, alive);
	alu(c, BPF_MOV, R1, R6);
	alu(c, BPF_MOV, R2, R7);
	call(c, BPF_FUNC_map_delete_elem);
	label_here(c, alive);
	leave(c, 0);
}

/* Calls that never return, as exit() does not, would otherwise fill the map. */
static int sweeper_attach(struct calls *calls, const struct host_maps *host, struct diag *d)
{
	struct program_kind kind = { .name = "tracefs_sweep",
				     .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct emitter e = { .host = host };
	struct code *c = &e.code;
	label done = label_new(c);
	int program;

	e.word = frame_alloc(c, 8);
	call(c, BPF_FUNC_get_prandom_u32);
	jump_if_imm(c, BPF_JSET, R0, EXITS_PER_SWEEP - 1, done);
	emit_guard_take(&e, done);
	map_handle(c, R1, calls->span.fd);
	callback_address(c, R2, CALLBACK_OWN);
	set(c, R3, 0);
	set(c, R4, 0);
	call(c, BPF_FUNC_for_each_map_elem);
	emit_guard_end(&e);
	label_here(c, done);
	leave(c, 0);
	emit_sweep_step(c, host);
	program = code_load_or_name_lack(host->kernel, c, &kind, d);
	if (program < 0)
		return program;
	calls->sweeper_fd = bpf_raw_tracepoint_open("sched_process_exit", program);
	close(program);
	return calls->sweeper_fd < 0 ? system_refused(d, calls->sweeper_fd, "cannot follow exits") :
				       0;
}

static size_t slot_size(const struct calls *calls)
{
	return ALIGN(calls->span.key_size + calls->span.value_size, CACHE_LINE);
}

int calls_open(struct calls *calls, const struct host_maps *host, const struct hook *hook,
	       size_t function_count, size_t saved_count, struct diag *d)
{
	/* A longjmp() leaves entries of a live task behind, which only an LRU map drops. */
	int type = hook->takes_lru ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH;
	size_t room = ENTRIES * min(function_count, FUNCTIONS_COUNTED) +
		      (size_t)ENTRIES_PER_CPU * host->cpu_count;
	int ret;

	calls->span = (struct span_maps){ .fd = -1,
					  .key_size = sizeof(struct entry_key),
					  .value_size = ENTRY_ARGUMENTS + 8 * saved_count,
					  .is_private = true };
	ret = span_map_open(&calls->span, type, room, &calls->charge, "the calls in progress", d);
	if (!ret)
		ret = shared_open(&calls->slots, "tracefs_slots", slot_size(calls) << SLOTS_LOG, d);
	if (!ret && host->task.stack && !hook->owner)
		ret = sweeper_attach(calls, host, d);
	if (ret)
		calls_close(calls);
	return ret;
}

void calls_close(struct calls *calls)
{
	fd_close(&calls->sweeper_fd);
	fd_close(&calls->span.fd);
	shared_close(&calls->slots);
	charge_release(&calls->charge);
}

/* With its return address, so that an entry which an exception has left is not another call's. */
static void emit_function_in_file(struct emitter *e, int key, label fault)
{
	struct code *c = &e->code;

	emit_value(e, e->hook->caller, fault);
	alu_imm(c, BPF_LSH, R0, 32);
	store(c, 8, FP, key + IN_KEY(function), R0);
	emit_value(e, e->hook->site, NO_LABEL);
	alu_imm(c, BPF_LSH, R0, 16);
	alu_imm(c, BPF_OR, R0, e->plan->layout.id);
	load(c, 8, R1, FP, key + IN_KEY(function));
	alu(c, BPF_OR, R0, R1);
	store(c, 8, FP, key + IN_KEY(function), R0);
}

static void emit_key(struct emitter *e, int key, const struct node *frame, label fault)
{
	struct code *c = &e->code;

	if (e->hook->owner)
		emit_value(e, e->hook->owner, NO_LABEL);
	else
		call(c, BPF_FUNC_get_current_task);
	store(c, 8, FP, key + IN_KEY(task), R0);
	emit_value(e, frame, fault);
	/* It may be a pointer, which the verifier lets us compute with only after this. */
	alu_imm(c, BPF_NEG, R0, 0);
	store(c, 8, FP, key + IN_KEY(frame), R0);
	if (e->hook->traps_fd) {
		emit_function_in_file(e, key, fault);
		return;
	}
	/* Where records need no address, the programs serve one function too. */
	if (e->hook->site_in_record && !e->hook->has_one_site)
		emit_value(e, e->hook->site, NO_LABEL);
	else
		set(c, R0, e->plan->layout.id);
	store(c, 8, FP, key + IN_KEY(function), R0);
}

/* Leaves in R9 the slot of the key at FP + key, and in R2 its task. */
static void emit_slot_find(struct code *c, const struct calls *calls, int key)
{
	load(c, 8, R2, FP, key + IN_KEY(task));
	load(c, 8, R1, FP, key + IN_KEY(frame));
	alu(c, BPF_ADD, R1, R2);
	set(c, R3, GOLDEN_RATIO);
	alu(c, BPF_MUL, R1, R3);
	alu_imm(c, BPF_RSH, R1, 64 - SLOTS_LOG);
	alu_imm(c, BPF_MUL, R1, (s32)slot_size(calls));
	map_address(c, R9, calls->slots.fd, 0);
	alu(c, BPF_ADD, R9, R1);
}

static void emit_slot_test(struct code *c, int key, label other)
{
	for (int at = 0; at < (int)sizeof(struct entry_key); at += 8) {
		load(c, 8, R1, R9, at);
		load(c, 8, R2, FP, key + at);
		jump_if(c, BPF_JNE, R1, R2, other);
	}
}

static void emit_word_copy(struct code *c, enum reg to, int to_at, enum reg from, int from_at)
{
	load(c, 8, R1, from, from_at);
	store(c, 8, to, to_at, R1);
}

/* Jumps if the call has no slot. */
static void emit_slot_get(struct emitter *e, const struct calls *calls, const struct span_access *a,
			  label none)
{
	struct code *c = &e->code;

	emit_slot_find(c, calls, a->key);
	emit_slot_test(c, a->key, none);
	for (int at = 0; at < a->copied; at += 8)
		emit_word_copy(c, FP, a->entry + at, R9, (int)sizeof(struct entry_key) + at);
	store_imm(c, 8, R9, IN_KEY(function), 0);
	set(c, R1, 0);
	/* A barrier: another CPU may fill it at once. */
	atomic(c, BPF_XCHG, R9, IN_KEY(task), R1);
	if (a->latency)
		emit_latency(c, a->since, a->latency);
}

/* Jumps if another call has the slot. One with the same key has never returned. */
static void emit_slot_put(struct emitter *e, const struct calls *calls, const struct span_access *a,
			  label taken)
{
	struct code *c = &e->code;
	label claimed = label_new(c);

	emit_slot_find(c, calls, a->key);
	set(c, R0, 0);
	atomic(c, BPF_CMPXCHG, R9, IN_KEY(task), R2);
	jump_if_imm(c, BPF_JEQ, R0, 0, claimed);
	emit_slot_test(c, a->key, taken);
	label_here(c, claimed);
	for (int at = 0; at < (int)a->maps->value_size; at += 8)
		emit_word_copy(c, R9, (int)sizeof(struct entry_key) + at, FP, a->entry + at);
	emit_word_copy(c, R9, IN_KEY(frame), FP, a->key + IN_KEY(frame));
	emit_word_copy(c, R9, IN_KEY(function), FP, a->key + IN_KEY(function));
}

void emit_call_end(struct emitter *e, const struct calls *calls)
{
	struct span_access access = { &calls->span, FP,
				      .copied = ENTRY_ARGUMENTS + 8 * (int)e->plan->saved_count };
	struct code *c = &e->code;
	label keyless = label_new(c), in_map = label_new(c), done = label_new(c);

	access.entry = e->entry = frame_alloc(c, access.copied + 8);
	access.since = e->entry + ENTRY_START;
	e->latency = e->entry + access.copied;
	if (e->plan->uses_latency)
		access.latency = e->latency;
	access.key = frame_alloc(c, sizeof(struct entry_key));
	emit_key(e, access.key, e->hook->return_frame, keyless);
	emit_slot_get(e, calls, &access, in_map);
	jump(c, done);
	/* No entry has a key of zeros. */
	label_here(c, keyless);
	for (int at = 0; at < (int)sizeof(struct entry_key); at += 8)
		store_imm(c, 8, FP, access.key + at, 0);
	label_here(c, in_map);
	/* All of it, so that the verifier's paths merge. */
	set(c, R1, 0);
	for (int at = e->entry; at <= e->latency; at += 8)
		store(c, 8, FP, at, R1);
	emit_span_get(e, &access, done);
	label_here(c, done);
	frame_free(c, sizeof(struct entry_key));
}

static void emit_entry_fill(struct emitter *e, int size, label fault)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;

	for (int i = 0, at = ENTRY_ARGUMENTS; at < size; i++, at += 8) {
		if (i < (int)plan->saved_count)
			emit_value(e, plan->saved[i].node, fault);
		store(c, 8, FP, e->entry + at, R0);
	}
	store_imm(c, 8, FP, e->entry + ENTRY_STACK, true);
}

/* For the sweeper, which looks only at the map. */
static void emit_stack_note(struct emitter *e)
{
	struct code *c = &e->code;

	if (!e->host->task.stack || e->hook->owner)
		return;
	call(c, BPF_FUNC_get_current_task_btf);
	load(c, 8, R0, R0, e->host->task.stack);
	store(c, 8, FP, e->entry + ENTRY_STACK, R0);
}

int program_load_entry(const struct program_spec *spec, struct diag *d)
{
	struct emitter e = emitter_for(spec->maps, spec->hook, spec->plan->actions);
	struct program_kind kind = spec->hook->kind;
	struct code *c = &e.code;
	label in_map = label_new(c), done = label_new(c);
	struct span_access access = { &spec->calls->span, FP,
				      .key = frame_alloc(c, sizeof(struct entry_key)) };
	int size = (int)access.maps->value_size;

	e.plan = spec->plan;
	e.word = frame_alloc(c, 8);
	access.entry = e.entry = frame_alloc(c, size);
	alu(c, BPF_MOV, CONTEXT, R1);
	hit_hold_cpu(&e);
	/* Whatever the switches say: they may have changed by the return. */
	if (!actions_follow_span(e.actions) && !spec->hook->handover_fd)
		emit_scope(&e, false, done);
	emit_trap_find(&e, done);
	if (e.plan->follows_calls)
		emit_tree_begin(&e);
	emit_key(&e, access.key, spec->hook->entry_frame, done);
	emit_entry_fill(&e, size, done);
	if (e.plan->uses_latency)
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, e.entry + ENTRY_START, R0);
	emit_slot_put(&e, spec->calls, &access, in_map);
	jump(c, done);
	label_here(c, in_map);
	emit_stack_note(&e);
	emit_span_put(&e, &access, done);
	label_here(c, done);
	hit_release_cpu(&e);
	leave(c, spec->hook->result);
	emit_tree_callback(c);
	kind.name = "tracefs_entry";
	kind.attach_type = spec->hook->entry_attach_type;
	return code_load_or_name_lack(e.host->kernel, c, &kind, d);
}
