// SPDX-License-Identifier: GPL-2.0-only
/* How a return probe gets its call's arguments and start: through a map. */
#include "compile/emitter.h"

#define ENTRIES 8192
/* An LRU map sets this many aside for each CPU. */
#define ENTRIES_PER_CPU 128

/* The frame tells recursive calls apart, and the function tail calls. */
struct entry_key {
	u64 thread, frame, function;
};

#define IN_KEY(member) ((int)offsetof(struct entry_key, member))

static int entry_size(const struct plan *plan)
{
	return ENTRY_ARGUMENTS + 8 * (int)plan->saved_count;
}

int entries_map_create(const struct program_spec *spec, struct diag *d)
{
	/* Calls that never return leave their entries, which only an LRU map drops. */
	int type = spec->hook->takes_lru ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH;
	int cpu_count = spec->maps->instance->host->cpu_count;

	return map_create(type, "tracefs_entries", sizeof(struct entry_key), entry_size(spec->plan),
			  ENTRIES + ENTRIES_PER_CPU * cpu_count, 0, d);
}

static void emit_key(struct emitter *e, int key, const struct node *frame)
{
	struct code *c = &e->code;

	call(c, BPF_FUNC_get_current_pid_tgid);
	store(c, 8, FP, key + IN_KEY(thread), R0);
	emit_value(e, frame, NO_LABEL);
	store(c, 8, FP, key + IN_KEY(frame), R0);
	/* Where records need no address, the programs serve one function. */
	if (e->hook->site_in_record)
		emit_value(e, e->hook->site, NO_LABEL);
	else
		set(c, R0, 0);
	store(c, 8, FP, key + IN_KEY(function), R0);
}

static void emit_map_call(struct code *c, int helper, int entries_fd, int key)
{
	map_handle(c, R1, entries_fd);
	lea(c, R2, FP, key);
	call(c, helper);
}

void emit_entry_take(struct emitter *e, int entries_fd)
{
	int size = entry_size(e->plan), key;
	struct code *c = &e->code;
	label done = label_new(c);

	e->entry = frame_alloc(c, size);
	key = frame_alloc(c, sizeof(struct entry_key));
	emit_key(e, key, e->hook->return_frame);
	emit_map_call(c, BPF_FUNC_map_lookup_elem, entries_fd, key);
	/* All of it, so that the verifier's two paths merge. */
	set(c, R1, 0);
	for (int at = 0; at < size; at += 8)
		store(c, 8, FP, e->entry + at, R1);
	jump_if_imm(c, BPF_JEQ, R0, 0, done);
	for (int at = 0; at < size; at += 8) {
		load(c, 8, R1, R0, at);
		store(c, 8, FP, e->entry + at, R1);
	}
	if (e->plan->uses_latency) {
		call(c, BPF_FUNC_ktime_get_ns);
		load(c, 8, R1, FP, e->entry + ENTRY_LATENCY);
		alu(c, BPF_SUB, R0, R1);
		store(c, 8, FP, e->entry + ENTRY_LATENCY, R0);
	}
	emit_map_call(c, BPF_FUNC_map_delete_elem, entries_fd, key);
	label_here(c, done);
	frame_free(c, sizeof(struct entry_key));
}

int program_load_entry(const struct program_spec *spec, struct diag *d)
{
	const struct plan *plan = spec->plan;
	struct emitter e = emitter_for(spec->maps, spec->hook, plan->actions);
	struct program_kind kind = spec->hook->kind;
	struct code *c = &e.code;
	label done = label_new(c);
	int key = frame_alloc(c, sizeof(struct entry_key));

	e.word = frame_alloc(c, 8);
	e.entry = frame_alloc(c, entry_size(plan));
	alu(c, BPF_MOV, CONTEXT, R1);
	/* Whatever the switches say: they may have changed by the return. */
	emit_scope(&e, false, done);
	for (size_t i = 0; i < plan->saved_count; i++) {
		emit_value(&e, plan->saved[i].node, done);
		store(c, 8, FP, e.entry + ENTRY_ARGUMENTS + 8 * (int)i, R0);
	}
	emit_key(&e, key, spec->hook->entry_frame);
	store_imm(c, 8, FP, e.entry + ENTRY_FOUND, true);
	if (plan->uses_latency)
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, e.entry + ENTRY_LATENCY, R0);
	lea(c, R3, FP, e.entry);
	set(c, R4, BPF_ANY);
	emit_map_call(c, BPF_FUNC_map_update_elem, spec->entries_fd, key);
	label_here(c, done);
	leave(c, spec->hook->result);

	kind.name = "tracefs_entry";
	kind.attach_type = spec->hook->entry_attach_type;
	return code_load(c, &kind, d);
}
