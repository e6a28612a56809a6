// SPDX-License-Identifier: GPL-2.0-only
/* Emits a probe's main program, and the small programs that go with a user's. */
#include <assert.h>

#include "compile/hit.h"

/* On the stack, each field that can fail doubles the verifier's paths. */
#define FORKS_ON_STACK 4

static void emit_program(struct emitter *e)
{
	const struct plan *plan = e->plan;
	const struct node form = { NODE_CONSTANT, .number = plan->result_form };
	struct code *c = &e->code;
	label done = label_new(c);
	int frame_size;

	emitter_take_plan(e, plan);
	alu(c, BPF_MOV, CONTEXT, R1);
	hit_hold_cpu(e);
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
	/* A key has a spare word behind it, for runtime/dict.h. */
	hit_claim(e, plan->actions->aggregate ? plan_key_shape(plan).size + 8 : plan->layout.size);
	if (e->in_scratch)
		store_imm(c, 8, RECORD, IN_SCRATCH(cursor), plan->layout.size);
	if (plan->uses_time)
		hit_time(e, plan->layout.has_time);

	if (plan->actions->taken.name)
		e->span_times = frame_alloc(c, sizeof(struct span_times));
	frame_size = c->frame_size;
	emit_selection(e);
	assert(c->frame_size == frame_size);
	if (actions_make_records(plan->actions)) {
		emit_header(e);
		hit_submit(e, &plan->layout);
	}
	hit_end(e);
	if (plan->actions->run_object)
		emit_run_clear(e);
	if (plan->follows_calls)
		routine(c, "tree_release", ARG_MEMORY(e->hook->trees_fd), ARG_WORD(FP, e->tree));
	label_here(c, done);
	hit_release_cpu(e);
}

int program_load_main(const struct program_spec *spec, struct diag *d)
{
	const struct emitter fresh = emitter_of_spec(spec);
	struct emitter e = fresh;

	/* The stack is cheaper, and only the finished code shows whether it will do. */
	emit_program(&e);
	if (e.wants_scratch || e.plan->layout.takes_extra || e.forks > FORKS_ON_STACK ||
	    e.code.frame_peak > FRAME_MAX) {
		code_free(&e.code);
		e = fresh;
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

	e.word = frame_alloc(c, 8);
	alu(c, BPF_MOV, CONTEXT, R1);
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
	emit_run_clear(&e);
	label_here(&e.code, no_cpu);
	return program_link(&e.code, spec->hook->result, &spec->hook->kind, d);
}
