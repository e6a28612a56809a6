// SPDX-License-Identifier: GPL-2.0-only
/* Emits a probe's main program, and the small programs that go with a user's. */
#include <assert.h>

#include "compile/hit.h"

/* On the stack, each field that can fail doubles the verifier's paths. */
#define FORKS_ON_STACK 4

/* Leaves at a return whose entry was not seen, and at a hit that the "run" program has dropped. */
static void emit_early_tests(struct emitter *e)
{
	struct code *c = &e->code;

	if (e->hook->joins_ways)
		emit_departure_test(e, e->out.early[COUNT_MISSED]);
	if (plan_needs_entry(e->plan)) {
		load(c, 8, R1, FP, e->entry + IN_ENTRY(stack));
		jump_if_imm(c, BPF_JEQ, R1, 0, e->out.early[COUNT_MISSED]);
	}
	if (e->actions->run_object) {
		load(c, 8, R1, FP, e->cpu_state);
		load(c, 8, R1, R1, IN_CPU(dropped));
		jump_if_imm(c, BPF_JNE, R1, 0, e->out.early[COUNT_FILTERED]);
	}
}

static void emit_program(struct emitter *e, const struct program_spec *spec)
{
	const struct plan *plan = spec->plan;
	struct code *c = &e->code;
	label done = label_new(c);
	int frame_size;

	emitter_take_plan(e, plan);
	alu(c, BPF_MOV, CONTEXT, R1);
	hit_hold_cpu(e);
	hit_begin(e, done);
	/* This comes before any exit, or the call's entry would stay in its map. */
	emit_call_join(e, spec->calls, done);
	if (plan->follows_calls)
		emit_tree_end(e, done);
	hit_admit(e);
	emit_early_tests(e);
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

static bool suits_stack(const struct emitter *e)
{
	return !e->wants_scratch && !e->plan->layout.takes_extra && e->forks <= FORKS_ON_STACK &&
	       e->code.frame_peak <= FRAME_MAX;
}

int program_load_main(const struct program_spec *spec, struct diag *d)
{
	const struct emitter fresh = emitter_for(spec->maps, spec->hook, spec->plan->actions);
	struct emitter e = fresh;

	/* The stack is cheaper, and only the finished code shows whether it will do. */
	emit_program(&e, spec);
	if (!suits_stack(&e)) {
		code_free(&e.code);
		e = fresh;
		e.in_scratch = true;
		emit_program(&e, spec);
	}
	return program_link(&e.code, spec->hook->result, &spec->hook->kind, d);
}

int program_load_handover(const struct program_spec *spec, int array_fd, struct diag *d)
{
	struct emitter e = emitter_for(spec->maps, spec->hook, spec->plan->actions);
	struct code *c = &e.code;
	label done = label_new(c);

	e.plan = spec->plan;
	e.word = frame_alloc(c, 8);
	alu(c, BPF_MOV, CONTEXT, R1);
	emit_call_join(&e, spec->calls, done);
	emit_departure_test(&e, done);
	alu(c, BPF_MOV, R1, CONTEXT);
	map_handle(c, R2, array_fd);
	set(c, R3, 0);
	call(c, BPF_FUNC_tail_call);
	label_here(c, done);
	return program_link(c, spec->hook->result, &spec->hook->kind, d);
}

int program_load_reset(const struct program_spec *spec, struct diag *d)
{
	struct emitter e = emitter_for(spec->maps, spec->hook, spec->plan->actions);
	label no_cpu = label_new(&e.code);

	hit_begin(&e, no_cpu);
	emit_run_clear(&e);
	label_here(&e.code, no_cpu);
	return program_link(&e.code, spec->hook->result, &spec->hook->kind, d);
}
