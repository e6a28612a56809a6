// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits the code behind <tracefs/tracefs.bpf.h>. A call of tracefs_call_v1(call, data, size, room)
 * is a hit whose record the user's program has filled in. CONTEXT is the struct tracefs_call until
 * the data has been copied, and from then on that copy.
 */
#include <tracefs/tracefs.bpf.h>

#include "compile/hit.h"

/* A user's program may be of any kind. */
static const struct hook any_hook = { .nests = true, .is_about_task = true };

/* A table's key is built where a record's fields would be, so then the data goes further back. */
static int data_offset(const struct emitter *e)
{
	return e->actions->aggregate ? TRACEFS_RECORD_MAX / 2 : HEADER;
}

/* Runs the plan whose layout has the record's id. An output that has none is filtered. */
static void emit_plans(struct emitter *e, const struct object_spec *spec)
{
	struct code *c = &e->code;
	label selected = label_new(c);

	/* All the plans have the same clauses. */
	if (spec->plans[0]->uses_time)
		hit_time(e, false);
	lea(c, CONTEXT, RECORD, data_offset(e));
	c->live_registers |= 1 << CONTEXT;
	load(c, 2, R2, RECORD, IN_HEADER(id));
	for (size_t i = 0; i < spec->plan_count; i++) {
		label other = label_new(c);

		jump_if_imm(c, BPF_JNE, R2, spec->plans[i]->layout.id, other);
		emit_selection(e, spec->plans[i]);
		jump(c, selected);
		label_here(c, other);
	}
	jump(c, e->out.filtered);
	label_here(c, selected);
	c->live_registers &= ~(1 << CONTEXT);
}

static struct emitter body_begin(const struct object_spec *spec, const struct actions *actions,
				 int result)
{
	struct emitter e = emitter_begin(spec->maps, &any_hook, actions);

	e.in_object = e.in_scratch = true;
	e.result = frame_alloc(&e.code, 8);
	store_imm(&e.code, 8, FP, e.result, result);
	return e;
}

static int body_finish(struct emitter *e, label end, struct code *out, struct diag *d)
{
	label_here(&e->code, end);
	load(&e->code, 8, R1, FP, e->result);
	*out = e->code;
	return code_finish(out, d);
}

int object_call_compile(const struct object_spec *spec, struct code *out, struct diag *d)
{
	const struct actions only_cpu = { .one_cpu = spec->actions->one_cpu,
					  .cpu = spec->actions->cpu };
	struct emitter e = body_begin(spec, spec->runs ? &only_cpu : spec->actions, 0);
	struct code *c = &e.code;
	label done = label_new(c), outputs = label_new(c), fits = label_new(c);
	int data, size;

	/* Until they have a place, the arguments wait in registers that hit_begin() keeps. */
	alu(c, BPF_MOV, RECORD, R2);
	alu(c, BPF_MOV, R9, R3);
	/* A size larger than the variable becomes -1. */
	jump_if(c, BPF_JLE, R3, R4, fits);
	set(c, R9, -1);
	label_here(c, fits);
	hit_begin(&e, done);
	data = frame_alloc(c, 8);
	size = frame_alloc(c, 8);
	store(c, 8, FP, data, RECORD);
	store(c, 8, FP, size, R9);

	jump_if_word(c, BPF_JNE, 4, CONTEXT, offsetof(struct tracefs_call, kind),
		     TRACEFS_BPF_CALL_EXTRA, outputs);
	hit_check_switch(&e);
	set(c, R0, -EINVAL);
	/* This way out needs no register, and saving one would take from the user's stack. */
	c->live_registers = 0;
	if (spec->runs)
		routine(c, "extra_set", ARG_WORD(FP, e.cpu_state), ARG_REGISTER(CONTEXT),
			ARG_WORD(FP, data), ARG_WORD(FP, size));
	store(c, 8, FP, e.result, R0);
	jump(c, done);

	label_here(c, outputs);
	c->live_registers = 1 << CONTEXT | 1 << COUNTS;
	hit_admit(&e, false);
	hit_claim(&e, 0);
	c->live_registers &= ~(1 << CONTEXT);
	routine(c, "output_take", ARG_SCRATCH, ARG_ADDRESS(RECORD, data_offset(&e)),
		ARG_REGISTER(CONTEXT), ARG_WORD(FP, data), ARG_WORD(FP, size));
	store(c, 8, FP, e.result, R0);
	jump_if_imm(c, BPF_JNE, R0, 0, e.out.unsent[LOSS_DATA]);
	/* The user's program shares the 512 bytes of stack, so the arguments' room is freed. */
	frame_free(c, 16);
	if (spec->plan_count)
		emit_plans(&e, spec);
	e.capacity = TRACEFS_BPF_OUTPUT_MAX;
	store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	hit_submit(&e, NULL);
	hit_end(&e);
	return body_finish(&e, done, out, d);
}

int object_drop_compile(const struct object_spec *spec, struct code *out, struct diag *d)
{
	struct emitter e = body_begin(spec, spec->actions, spec->runs ? 0 : -EINVAL);
	struct code *c = &e.code;
	label no_cpu = label_new(c);

	if (spec->runs) {
		hit_begin(&e, no_cpu);
		/* While the probe is off, its own program may not be there to clear this. */
		hit_check_switch(&e);
		load(c, 8, R1, FP, e.cpu_state);
		store_imm(c, 8, R1, IN_CPU(dropped), true);
		label_here(c, e.out.uncounted);
	}
	return body_finish(&e, no_cpu, out, d);
}
