// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits a probe's programs. They join a return to its call's entry through runtime/call.bpf.c, and
 * follow calls through runtime/tree.bpf.c. For a site in a file, they first find the breakpoint's
 * row (bpf/traps.h), which says whether a probed call can end there.
 */
#include <assert.h>

#include "bpf/traps.h"
#include "bpf/trees.h"
#include "compile/hit.h"

#define ARGUMENT(member) ((int)offsetof(struct tree_arguments, member))
#define IN_KEY(member) ((int)offsetof(struct call_key, member))

/* On the stack, each field that can fail doubles the verifier's paths. */
#define FORKS_ON_STACK 4

static struct emitter emitter_of_spec(const struct program_spec *spec)
{
	struct emitter e = emitter_begin(spec->maps, spec->hook, spec->plan->actions);

	e.plan = spec->plan;
	e.code.linkage.span = spec->calls;
	return e;
}

/*
 * Calls the kfunc that disables or enables preemption, if the program needs that. Preempted
 * programs would use up their CPU's scratch, and write to a ring buffer out of order. From
 * Linux 6.13 a program's stack is its CPU's too, and only a trampoline keeps others out of it.
 */
static void emit_preemption(struct emitter *e, u32 btf_id)
{
	bool writes_late = !e->instance->rings.by_kfunc && actions_make_records(e->actions);
	bool shares_stack = e->hook->kind.type != BPF_PROG_TYPE_TRACING;

	if (e->hook->is_preemptible && e->host->preempt_disable_id &&
	    (e->in_scratch || writes_late || shares_stack))
		call_kernel(&e->code, btf_id);
}

/* Leaves in R0 a number for the call's frame, which is the same at its entry and its return. */
static void emit_frame(struct emitter *e, bool at_return, label fault)
{
	emit_value(e, at_return ? e->hook->return_frame : e->hook->entry_frame, fault);
	lea(&e->code, R0, R0, at_return ? e->hook->return_frame_bias : 0);
}

/* Calls "tree_event", which leaves its answer in R0. The result's form is NULL at an entry. */
static void emit_tree_step(struct emitter *e, enum tree_event event, const struct node *form)
{
	static const struct node zero = { .kind = NODE_CONSTANT };
	const struct hook *hook = e->hook;
	struct code *c = &e->code;
	int at = frame_alloc(c, sizeof(struct tree_arguments));

	emit_put(e, FP, at + ARGUMENT(function), hook->site ?: &zero, NO_LABEL);
	emit_frame(e, form, NO_LABEL);
	store(c, 8, FP, at + ARGUMENT(frame), R0);
	emit_put(e, FP, at + ARGUMENT(result), form && hook->returned ? hook->returned : &zero,
		 NO_LABEL);
	emit_put(e, FP, at + ARGUMENT(form), form ?: &zero, NO_LABEL);
	routine(c, "tree_event", ARG_ADDRESS(FP, at), ARG_MEMORY(hook->trees_fd), ARG_NUMBER(event),
		ARG_NUMBER(e->actions->depth ?: LIMIT_TREE_DEPTH));
	frame_free(c, sizeof(struct tree_arguments));
}

static void emit_trap_find(struct emitter *e, label none)
{
	struct code *c = &e->code;

	if (!e->hook->traps_fd)
		return;
	e->trap = frame_alloc(c, 8);
	routine(c, "trap_find", ARG_REGISTER(CONTEXT), ARG_MAP(e->hook->traps_fd));
	jump_if_imm(c, BPF_JEQ, R0, 0, none);
	store(c, 8, FP, e->trap, R0);
}

/* Compares the kind of the hit's breakpoint. Past the join, a TRAP_JUMP leaves the probed code. */
static void emit_trap_test(struct emitter *e, int op, enum trap_kind kind, label target)
{
	load_via(&e->code, 4, R1, e->trap, offsetof(struct trap, kind));
	jump_if_imm(&e->code, op, R1, kind, target);
}

/* Fills in the struct call_key at FP + key. The hook's owner, if any, replaces the task. */
static void emit_key(struct emitter *e, int key, bool at_return, label fault)
{
	struct code *c = &e->code;

	if (e->hook->owner)
		emit_value(e, e->hook->owner, NO_LABEL);
	else
		call(c, BPF_FUNC_get_current_task);
	store(c, 8, FP, key + IN_KEY(task), R0);
	emit_frame(e, at_return, fault);
	/* The frame may be a pointer, on which the verifier allows arithmetic once negated. */
	alu_imm(c, BPF_NEG, R0, 0);
	store(c, 8, FP, key + IN_KEY(frame), R0);
	if (e->hook->traps_fd) {
		/* With the return address, an entry that an exception left fits no other call. */
		emit_value(e, e->hook->caller, fault);
		alu_imm(c, BPF_LSH, R0, 32);
		store(c, 8, FP, key + IN_KEY(function), R0);
		emit_value(e, e->hook->site, NO_LABEL);
		alu_imm(c, BPF_LSH, R0, 16);
		alu_imm(c, BPF_OR, R0, e->plan->layout.id);
		load(c, 8, R1, FP, key + IN_KEY(function));
		alu(c, BPF_OR, R0, R1);
	} else if (e->hook->site_in_record && !e->hook->has_one_site) {
		emit_value(e, e->hook->site, NO_LABEL);
	} else {
		/* Programs whose records need no address serve only one function. */
		set(c, R0, e->plan->layout.id);
	}
	store(c, 8, FP, key + IN_KEY(function), R0);
}

static void emit_call_end(struct emitter *e)
{
	const struct argument count = ARG_NUMBER(e->plan->saved_count);
	struct code *c = &e->code;
	label keyless = label_new(c), in_map = label_new(c), done = label_new(c);
	int size = (int)(sizeof(struct call_entry) + e->plan->saved_count * sizeof(u64)), key;

	e->entry = frame_alloc(c, size);
	e->latency = frame_alloc(c, 8);
	key = frame_alloc(c, sizeof(struct call_key));
	emit_key(e, key, true, keyless);
	routine(c, "call_end", ARG_ADDRESS(FP, key), ARG_ADDRESS(FP, e->entry), count);
	jump_if_imm(c, BPF_JNE, R0, false, done);
	jump(c, in_map);
	/* No entry has a key of zeros. */
	label_here(c, keyless);
	for (int at = 0; at < (int)sizeof(struct call_key); at += 8)
		store_imm(c, 8, FP, key + at, 0);
	label_here(c, in_map);
	/* The whole entry is cleared, so that the verifier's paths merge. */
	set(c, R1, 0);
	for (int at = 0; at < size; at += 8)
		store(c, 8, FP, e->entry + at, R1);
	routine(c, "call_end_in_map", ARG_ADDRESS(FP, key), ARG_ADDRESS(FP, e->entry), count);
	label_here(c, done);
	frame_free(c, sizeof(struct call_key));
	if (e->plan->uses_latency) {
		routine(c, "call_latency", ARG_WORD(FP, e->entry + IN_ENTRY(start)));
		store(c, 8, FP, e->latency, R0);
	}
}

/* Fills in e->entry with what the entry kept, or zeros. Jumps if no probed call ends here. */
static void emit_call_join(struct emitter *e, label no_return)
{
	const struct hook *hook = e->hook;
	struct code *c = &e->code;
	label leaves = label_new(c), done = label_new(c);

	emit_trap_find(e, no_return);
	if (!hook->joins_ways) {
		if (plan_needs_entry(e->plan))
			emit_call_end(e);
		return;
	}
	emit_trap_test(e, BPF_JNE, TRAP_JUMP, leaves);
	routine(c, "jump_stays_probed", ARG_REGISTER(CONTEXT), ARG_WORD(FP, e->trap),
		ARG_MAP(hook->traps_fd), ARG_NUMBER(hook->word_size));
	jump_if_imm(c, BPF_JNE, R0, false, no_return);
	label_here(c, leaves);
	emit_call_end(e);
	/* With no entry, the return is another function's, unless only ours comes here. */
	jump_if_word(c, BPF_JNE, 8, FP, e->entry + IN_ENTRY(stack), 0, done);
	emit_trap_test(e, BPF_JNE, TRAP_OWN_RETURN, no_return);
	label_here(c, done);
}

static void emit_program(struct emitter *e)
{
	const struct plan *plan = e->plan;
	const struct node form = { NODE_CONSTANT, .number = plan->result_form };
	struct code *c = &e->code;
	label done = label_new(c);
	int frame_size;

	emit_preemption(e, e->host->preempt_disable_id);
	hit_begin(e, done);
	/* This comes before any exit, or the call's entry would stay in its map. */
	emit_call_join(e, done);
	if (plan->follows_calls) {
		e->tree = frame_alloc(c, 8);
		emit_tree_step(e, TREE_RETURN | TREE_AT_ROOT, &form);
		/* A call inside a tree is no hit. Any other must reach "tree_release". */
		jump_if_imm(c, BPF_JGT, R0, NO_TREE, done);
		store(c, 8, FP, e->tree, R0);
	}
	hit_admit(e, false);
	/* A call is missed if it leaves for unprobed code, or if its entry was not seen. */
	if (e->hook->joins_ways)
		emit_trap_test(e, BPF_JEQ, TRAP_JUMP, e->out.early[COUNT_MISSED]);
	if (plan_needs_entry(plan))
		jump_if_word(c, BPF_JEQ, 8, FP, e->entry + IN_ENTRY(stack), 0,
			     e->out.early[COUNT_MISSED]);
	if (e->actions->run_object) {
		load(c, 8, R1, FP, e->cpu_state);
		jump_if_word(c, BPF_JNE, 8, R1, IN_CPU(dropped), 0, e->out.early[COUNT_FILTERED]);
	}
	/* A key has a spare word behind it, for overflow_key(). */
	hit_claim(e, plan->actions->aggregate ? plan_key_shape(plan).size + 8 : plan->layout.size);
	if (plan->uses_time)
		hit_time(e, plan->layout.has_time);

	frame_size = c->frame_size;
	emit_selection(e, plan);
	assert(c->frame_size == frame_size);
	if (actions_make_records(plan->actions))
		hit_submit(e, &plan->layout);
	hit_end(e);
	if (plan->actions->run_object)
		routine(c, "run_clear", ARG_WORD(FP, e->cpu_state));
	if (plan->follows_calls)
		routine(c, "tree_release", ARG_MEMORY(e->hook->trees_fd), ARG_WORD(FP, e->tree));
	label_here(c, done);
	emit_preemption(e, e->host->preempt_enable_id);
}

int program_load_main(const struct program_spec *spec, struct diag *d)
{
	struct emitter e = emitter_of_spec(spec);

	/* The stack is cheaper, and only the finished code shows whether it will do. */
	emit_program(&e);
	if (e.wants_scratch || e.plan->layout.takes_extra || e.forks > FORKS_ON_STACK ||
	    e.code.frame_peak > FRAME_MAX) {
		code_free(&e.code);
		e = emitter_of_spec(spec);
		e.in_scratch = true;
		emit_program(&e);
	}
	return program_link(&e.code, spec->hook->result, &spec->hook->kind, d);
}

int program_load_handover(const struct program_spec *spec, int array_fd, struct diag *d)
{
	struct emitter e = emitter_of_spec(spec);
	struct code *c = &e.code;
	label done = label_new(c);

	emit_call_join(&e, done);
	emit_trap_test(&e, BPF_JEQ, TRAP_JUMP, done);
	alu(c, BPF_MOV, R1, CONTEXT);
	map_handle(c, R2, array_fd);
	set(c, R3, 0);
	call(c, BPF_FUNC_tail_call);
	label_here(c, done);
	return program_link(c, spec->hook->result, &spec->hook->kind, d);
}

int program_load_reset(const struct program_spec *spec, struct diag *d)
{
	struct emitter e = emitter_of_spec(spec);
	label no_cpu = label_new(&e.code);

	hit_begin(&e, no_cpu);
	routine(&e.code, "run_clear", ARG_WORD(FP, e.cpu_state));
	label_here(&e.code, no_cpu);
	return program_link(&e.code, spec->hook->result, &spec->hook->kind, d);
}

int program_load_entry(const struct program_spec *spec, struct diag *d)
{
	struct emitter e = emitter_of_spec(spec);
	struct program_kind kind = spec->hook->kind;
	struct code *c = &e.code;
	int key = frame_alloc(c, sizeof(struct call_key));
	label done = label_new(c);

	e.entry = frame_alloc(c, spec->calls->value_size);
	e.only_keeps_entry = true;
	emit_preemption(&e, e.host->preempt_disable_id);
	/* An entry is kept even if the probe is off or stopped, which may change by the return. */
	if (!actions_follow_span(e.actions) && !spec->hook->handover_fd) {
		emit_current_pid(&e);
		emit_scope(&e, false, done);
	}
	emit_trap_find(&e, done);
	if (e.plan->follows_calls)
		emit_tree_step(&e, TREE_ENTRY | TREE_AT_ROOT, NULL);
	emit_key(&e, key, false, done);
	/* The map's entries may have room for more arguments than this plan saves. */
	for (size_t i = 0, at = IN_ENTRY(arguments); at < spec->calls->value_size; i++, at += 8) {
		if (i < e.plan->saved_count)
			emit_value(&e, e.plan->saved[i].node, done);
		store(c, 8, FP, e.entry + (int)at, R0);
	}
	store_imm(c, 8, FP, e.entry + IN_ENTRY(stack), true);
	if (e.plan->uses_latency)
		call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, FP, e.entry + IN_ENTRY(start), R0);
	c->live_registers = 0;
	routine(c, "call_begin", ARG_ADDRESS(FP, key), ARG_ADDRESS(FP, e.entry),
		ARG_NUMBER(e.plan->saved_count));
	label_here(c, done);
	emit_preemption(&e, e.host->preempt_enable_id);
	kind.name = "tracefs_entry";
	kind.attach_type = spec->hook->entry_attach_type;
	return program_link(c, spec->hook->result, &kind, d);
}

int program_load_via(const struct program_spec *spec, enum via_part part, struct diag *d)
{
	static const struct node cookie = { NODE_CONTEXT_HELPER,
					    .number = BPF_FUNC_get_attach_cookie };
	struct emitter e = emitter_of_spec(spec);
	struct code *c = &e.code;
	label entry = label_new(c), no_tree = label_new(c);

	frame_touch(c);
	routine(c, "tree_is_owned", ARG_MEMORY(spec->hook->trees_fd));
	jump_if_imm(c, BPF_JEQ, R0, false, no_tree);
	if (part == VIA_SESSION) {
		/* Some kernels want the context. */
		alu(c, BPF_MOV, R1, CONTEXT);
		call_kernel(c, spec->hook->is_return_id);
		alu_imm(c, BPF_AND, R0, 1);
		jump_if_imm(c, BPF_JEQ, R0, 0, entry);
	} else if (part == VIA_ENTRY) {
		jump(c, entry);
	}
	emit_tree_step(&e, TREE_RETURN, &cookie);
	leave(c, 0);
	label_here(c, entry);
	emit_tree_step(&e, TREE_ENTRY, NULL);
	jump_if_imm(c, BPF_JEQ, R0, NO_TREE, no_tree);
	leave(c, 0);
	/* A session program that returns 1 at the entry is not run at the return. */
	label_here(c, no_tree);
	return program_link(c, 1, &spec->hook->kind, d);
}
