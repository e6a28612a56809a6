// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits the code behind <tracefs/tracefs.bpf.h>. A call of tracefs_call_v1(call, data, size, room)
 * is a hit whose record the user's program has filled in. CONTEXT is the struct tracefs_call until
 * the data has been copied, and from then on that copy.
 */
#include <tracefs/tracefs.bpf.h>

#include "compile/hit.h"

#define IN_CALL(member) ((int)offsetof(struct tracefs_call, member))

/* The call's arguments are at these offsets from FP. A size larger than the variable is -1. */
struct arguments {
	int data, size;
};

/* A user's program may be of any kind. */
static const struct hook any_hook = { .nests = true, .is_about_task = true };

/* A table's key is built where a record's fields would be, so then the data goes further back. */
static int data_offset(const struct emitter *e)
{
	return e->actions->aggregate ? TRACEFS_RECORD_MAX / 2 : HEADER;
}

/* The code at the label "at" gives the user's program that error, and goes on at "out". */
static void emit_failure(struct emitter *e, label at, int error, label out)
{
	label_here(&e->code, at);
	store_imm(&e->code, 8, FP, e->result, error);
	jump(&e->code, out);
}

/* Copies the R9 bytes of data, with zeros for all padding, and stores their size and id. */
static void emit_copy(struct emitter *e, struct arguments at, label fault)
{
	struct code *c = &e->code;
	label raw = label_new(c);
	int data = data_offset(e);

	load(c, 4, R1, CONTEXT, IN_CALL(id));
	store(c, 2, RECORD, IN_HEADER(id), R1);
	store(c, 8, RECORD, IN_SCRATCH(cursor), R9);
	alu(c, BPF_MOV, R1, R9);
	alu_imm(c, BPF_AND, R1, -8);
	alu(c, BPF_ADD, R1, RECORD);
	store_imm(c, 8, R1, data, 0);
	lea(c, R1, RECORD, data);
	alu(c, BPF_MOV, R2, R9);
	load(c, 8, R3, FP, at.data);
	emit_read(c, SPACE_KERNEL, false);
	jump_if_imm(c, BPF_JNE, R0, 0, fault);
	jump_if_word(c, BPF_JEQ, 4, CONTEXT, IN_CALL(kind), TRACEFS_BPF_CALL_RAW, raw);
	/* The mask follows the call. The size is needed again, and a routine does not keep R9. */
	store(c, 8, FP, at.size, R9);
	routine(c, "padding_clear", ARG_SCRATCH, ARG_ADDRESS(RECORD, data),
		ARG_ADDRESS(CONTEXT, sizeof(struct tracefs_call)), ARG_REGISTER(R9),
		ARG_NUMBER(TRACEFS_BPF_OUTPUT_MAX));
	load(c, 8, R9, FP, at.size);
	label_here(c, raw);
}

/* tracefs_extra() is no hit of its own: it leaves data for the hit of the probe that runs it. */
static void emit_extra(struct emitter *e, struct arguments at, bool runs)
{
	struct code *c = &e->code;
	label invalid = label_new(c), busy = label_new(c), fault = label_new(c);
	label release = label_new(c);

	hit_check_switch(e);
	if (!runs)
		jump(c, invalid);
	load(c, 8, R9, FP, at.size);
	jump_if_imm(c, BPF_JGT, R9, TRACEFS_EXTRA_MAX, invalid);
	store(c, 8, FP, at.size, R9);
	emit_scratch_claim(e, busy);
	load(c, 8, R9, FP, at.size);
	emit_copy(e, at, fault);
	emit_extra_set(e, data_offset(e));
	jump(c, release);
	label_here(c, fault);
	store_imm(c, 8, FP, e->result, -EFAULT);
	label_here(c, release);
	emit_scratch_release(e);
	jump(c, e->out.uncounted);
	emit_failure(e, invalid, -EINVAL, e->out.uncounted);
	emit_failure(e, busy, -EBUSY, e->out.uncounted);
	c->live_registers &= ~(1 << RECORD);
}

static void emit_data_take(struct emitter *e, struct arguments at)
{
	struct code *c = &e->code;
	label too_big = label_new(c), fault = label_new(c), fits = label_new(c);
	label taken = label_new(c);

	load(c, 8, R9, FP, at.size);
	jump_if_imm(c, BPF_JLE, R9, TRACEFS_RAW_MAX, fits);
	jump_if_imm(c, BPF_JGT, R9, TRACEFS_BPF_OUTPUT_MAX, too_big);
	jump_if_word(c, BPF_JEQ, 4, CONTEXT, IN_CALL(kind), TRACEFS_BPF_CALL_RAW, too_big);
	label_here(c, fits);
	emit_copy(e, at, fault);
	jump(c, taken);
	emit_failure(e, too_big, -E2BIG, e->out.unsent[LOSS_DATA]);
	emit_failure(e, fault, -EFAULT, e->out.unsent[LOSS_DATA]);
	label_here(c, taken);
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
	load(c, 2, R2, RECORD, IN_HEADER(id));
	for (size_t i = 0; i < spec->plan_count; i++) {
		const struct plan *plan = spec->plans[i];
		label other = label_new(c);

		emitter_take_plan(e, plan);
		jump_if_imm(c, BPF_JNE, R2, plan->layout.id, other);
		if (plan->actions->aggregate)
			store_imm(c, 8, RECORD, IN_SCRATCH(cursor), plan->layout.size);
		emit_selection(e);
		jump(c, selected);
		label_here(c, other);
	}
	jump(c, e->out.filtered);
	label_here(c, selected);
}

static int body_finish(struct emitter *e, label end, struct code *out, struct diag *d)
{
	label_here(&e->code, end);
	load(&e->code, 8, R1, FP, e->result);
	*out = e->code;
	return code_finish(out, d);
}

static void body_begin(struct emitter *e, int result)
{
	e->in_object = e->in_scratch = true;
	e->result = frame_alloc(&e->code, 8);
	store_imm(&e->code, 8, FP, e->result, result);
}

int object_call_compile(const struct object_spec *spec, struct code *out, struct diag *d)
{
	const struct actions only_cpu = { .one_cpu = spec->actions->one_cpu,
					  .cpu = spec->actions->cpu };
	struct emitter e =
		emitter_for(spec->maps, &any_hook, spec->runs ? &only_cpu : spec->actions);
	struct code *c = &e.code;
	label no_cpu = label_new(c), outputs = label_new(c), fits = label_new(c);
	struct arguments at;

	body_begin(&e, 0);
	/* Until they have a place, the arguments wait in registers that hit_begin() keeps. */
	alu(c, BPF_MOV, CONTEXT, R1);
	alu(c, BPF_MOV, RECORD, R2);
	alu(c, BPF_MOV, R9, R3);
	jump_if(c, BPF_JLE, R3, R4, fits);
	set(c, R9, -1);
	label_here(c, fits);
	hit_begin(&e, no_cpu);
	at = (struct arguments){ frame_alloc(c, 8), frame_alloc(c, 8) };
	store(c, 8, FP, at.data, RECORD);
	store(c, 8, FP, at.size, R9);
	jump_if_word(c, BPF_JNE, 4, CONTEXT, IN_CALL(kind), TRACEFS_BPF_CALL_EXTRA, outputs);
	emit_extra(&e, at, spec->runs);

	label_here(c, outputs);
	hit_admit(&e, false);
	hit_claim(&e, 0);
	emit_data_take(&e, at);
	/* The user's program shares the 512 bytes of stack, so the arguments' room is freed. */
	frame_free(c, 16);
	if (spec->plan_count)
		emit_plans(&e, spec);
	c->live_registers &= ~(1 << CONTEXT);
	e.capacity = TRACEFS_BPF_OUTPUT_MAX;
	store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	hit_submit(&e, NULL);
	hit_end(&e);
	return body_finish(&e, no_cpu, out, d);
}

int object_drop_compile(const struct object_spec *spec, struct code *out, struct diag *d)
{
	struct emitter e = emitter_for(spec->maps, &any_hook, spec->actions);
	struct code *c = &e.code;
	label no_cpu = label_new(c);

	body_begin(&e, spec->runs ? 0 : -EINVAL);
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
