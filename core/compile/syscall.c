// SPDX-License-Identifier: GPL-2.0-only
#include "compile/hit.h"
#include "compile/syscall.h"
#include "kernel/arch/arch.h"

#define IN_CAPTURE(member) (HEADER + (int)offsetof(struct capture, member))
#define IN_ROW(member) ((int)offsetof(struct syscall_row, member))
#define ROW_AT(e) ((e)->entry + IN_ENTRY(arguments) + 8 * SAVED_ROW)

/* These are offsets in the contexts of the programs. */
#define ENTRY_NUMBER 8
static const int result_offsets[] = { [BPF_PROG_TYPE_RAW_TRACEPOINT] = 8,
				      [BPF_PROG_TYPE_TRACEPOINT] = 16,
				      [BPF_PROG_TYPE_KPROBE] = ARCH_RETVAL };

/* Until a record is claimed, its register holds the call's place in row_numbers. */
#define PLACE RECORD

/* Tells whether the plan serves any call that is a hit at its return, or any other. */
static bool plan_is_used(const struct syscall_spec *spec, size_t plan, bool returns)
{
	vec_for_each(row, &spec->rows)
		if (row->plan == plan && !(row->flags & ROW_HITS_AT_ENTRY) == returns)
			return true;
	return false;
}

static struct emitter emitter_of_end(const struct syscall_spec *spec, bool returns)
{
	struct emitter e =
		emitter_begin(spec->maps, &spec->hooks[returns], spec->plans.items[0]->actions);
	struct code *c = &e.code;

	e.in_scratch = true;
	c->linkage.capture = &spec->capture;
	e.entry = frame_alloc(c, sizeof(struct call_entry) + 8);
	e.call = frame_alloc(c, 8);
	e.latency = frame_alloc(c, 8);
	for (size_t i = 0; !spec->only_counts && !e.spare && i < spec->plans.count; i++)
		if (plan_is_used(spec, i, returns) && !spec->plans.items[i]->is_prefilled)
			e.spare = frame_alloc(c, 8);
	return e;
}

/* Leaves the address of the task's registers in R3. */
static void emit_registers(struct emitter *e)
{
	struct code *c = &e->code;

	call(c, BPF_FUNC_get_current_task_btf);
	alu(c, BPF_MOV, R1, R0);
	call(c, BPF_FUNC_task_pt_regs);
	alu(c, BPF_MOV, R3, R0);
}

/* Loads the call's number, which the kernel takes for an int. */
static void emit_number(struct emitter *e, enum reg to)
{
	if (e->hook->kind.type != BPF_PROG_TYPE_KPROBE)
		return load(&e->code, 4, to, CONTEXT, ENTRY_NUMBER);
	emit_registers(e);
	load(&e->code, 4, to, R3, ARCH_SYSCALL_NUMBER);
}

/* Makes row number R1, counted from 0, the hit's row. */
static void emit_row_save(struct emitter *e, const struct syscall_spec *spec, label none)
{
	struct code *c = &e->code;

	jump_if_imm(c, BPF_JGE, R1, (s32)spec->rows.count, none);
	alu_imm(c, BPF_MUL, R1, sizeof(struct syscall_row));
	constant_address(c, R2, spec->rows.items, spec->rows.count * sizeof(struct syscall_row));
	alu(c, BPF_ADD, R2, R1);
	store(c, 8, FP, ROW_AT(e), R2);
}

/* Runs the plan of the call's row on the whole capture at RECORD. */
static void emit_plans(struct emitter *e, const struct syscall_spec *spec, bool returns)
{
	struct code *c = &e->code;
	label selected = label_new(c);

	lea(c, R1, RECORD, HEADER);
	store(c, 8, FP, e->call, R1);
	if (e->spare) {
		load(c, 8, R1, FP, e->spare);
		store(c, 8, FP, e->spare, RECORD);
		alu(c, BPF_MOV, RECORD, R1);
	}
	vec_for_each(plan, &spec->plans)
		if ((*plan)->uses_time && !e->time)
			hit_time(e, false);
	for (size_t i = 0; i < spec->plans.count; i++) {
		label other = label_new(c);

		if (!plan_is_used(spec, i, returns))
			continue;
		load_via(c, 2, R1, ROW_AT(e), IN_ROW(plan));
		jump_if_imm(c, BPF_JNE, R1, (s32)i, other);
		emit_selection(e, spec->plans.items[i]);
		jump(c, selected);
		label_here(c, other);
	}
	jump(c, e->out.filtered);
	label_here(c, selected);
	if (!actions_make_records(e->actions))
		return;
	load_via(c, 2, R1, ROW_AT(e), IN_ROW(record_id));
	store(c, 2, RECORD, IN_HEADER(id), R1);
	hit_submit(e, NULL);
}

/* Finds the call's PLACE, and leaves the process in R9. */
static void emit_place(struct emitter *e, const struct syscall_spec *spec)
{
	static const int offsets[] = { ARCH_SYSCALL_ARGUMENTS_32 };
	int socketcall = syscall_number(ABI_32_BITS, "socketcall");
	struct code *c = &e->code;
	label known = label_new(c), native = label_new(c), done = label_new(c);

	emit_number(e, PLACE);
	jump_if_imm(c, BPF_JLT, PLACE, SYSCALL_NUMBERS, known);
	set(c, PLACE, SYSCALL_NUMBERS - 1);
	label_here(c, known);
	call(c, BPF_FUNC_get_current_task_btf);
	load(c, 4, R9, R0, e->host->task.tgid);
	load(c, 4, R0, R0, spec->capture.thread_flags);
	alu_imm(c, BPF_AND, R0, 1 << ARCH_SYSCALL_32_BIT);
	jump_if_imm(c, BPF_JEQ, R0, 0, native);
	alu_imm(c, BPF_ADD, PLACE, SYSCALL_NUMBERS);
	label_here(c, native);
	/* The place of a socketcall moves on to the call that its first argument chooses. */
	if (socketcall >= 0) {
		jump_if_imm(c, BPF_JNE, PLACE, SYSCALL_NUMBERS + socketcall, done);
		emit_registers(e);
		load(c, 4, R0, R3, offsets[0]);
		jump_if_imm(c, BPF_JGE, R0, SYSCALL_NUMBERS, done);
		lea(c, PLACE, R0, ABI_SOCKETCALL * SYSCALL_NUMBERS);
		label_here(c, done);
	}
}

static void emit_capture_begin(struct emitter *e, int row)
{
	struct code *c = &e->code;

	emit_registers(e);
	routine(c, "capture_begin", ARG_SCRATCH, ARG_WORD(FP, ROW_AT(e)), ARG_REGISTER(R3));
	jump_if_imm(c, BPF_JEQ, R0, false, e->out.unsent[LOSS_DATA]);
	load(c, 8, R1, FP, row);
	store(c, 2, RECORD, IN_CAPTURE(row), R1);
	emit_number(e, R1);
	store(c, 4, RECORD, IN_CAPTURE(number), R1);
}

int program_load_syscall_entry(const struct syscall_spec *spec, struct diag *d)
{
	struct emitter emitter = emitter_of_end(spec, false), *e = &emitter;
	struct code *c = &e->code;
	label untraced = label_new(c), is_hit = label_new(c), released = label_new(c);
	int row = frame_alloc(c, 8);

	/* A call that is not traced leaves at once. */
	emit_place(e, spec);
	constant_address(c, R1, spec->row_numbers, sizeof(spec->row_numbers));
	alu(c, BPF_ADD, R1, PLACE);
	alu(c, BPF_ADD, R1, PLACE);
	load(c, 2, R1, R1, 0);
	alu_imm(c, BPF_SUB, R1, 1);
	store(c, 8, FP, row, R1);
	emit_row_save(e, spec, untraced);
	if (!actions_follow_span(e->actions))
		emit_scope(e, true, untraced);
	hit_begin(e, untraced);
	hit_check_switch(e);
	hit_check_exclusion(e);

	hit_claim(e, 0);
	if (!spec->only_counts)
		emit_capture_begin(e, row);
	load_via(c, 1, R1, ROW_AT(e), IN_ROW(flags));
	jump_if_imm(c, BPF_JSET, R1, ROW_HITS_AT_ENTRY, is_hit);
	if (spec->any_returns) {
		if (spec->only_counts)
			emit_capture_begin(e, row);
		emit_identity(e, 0);
		load_via(c, 2, R1, ROW_AT(e), IN_ROW(open_id));
		store(c, 2, RECORD, IN_HEADER(id), R1);
		/* The key is the task itself, whose ids change when it execs from a thread. */
		call(c, BPF_FUNC_get_current_task);
		store(c, 8, RECORD, IN_SCRATCH(key), R0);
		c->linkage.span = e->maps->calls;
		emit_entry_add(e, e->out.unsent, released);
	}
	label_here(c, released);
	hit_release(e);
	jump(c, e->out.uncounted);

	label_here(c, is_hit);
	hit_check_cpu(e, released);
	hit_check_stop(e, released);
	emit_plans(e, spec, false);
	hit_end(e);
	label_here(c, untraced);
	return program_link(c, e->hook->result, &e->hook->kind, d);
}

int program_load_syscall_return(const struct syscall_spec *spec, struct diag *d)
{
	struct emitter emitter = emitter_of_end(spec, true), *e = &emitter;
	struct code *c = &e->code;
	label done = label_new(c);
	int key = frame_alloc(c, 8), entry = frame_alloc(c, 8);

	call(c, BPF_FUNC_get_current_task);
	store(c, 8, FP, key, R0);
	c->linkage.span = e->maps->calls;
	routine(c, "span_find", ARG_ADDRESS(FP, key));
	jump_if_imm(c, BPF_JEQ, R0, 0, done);
	/* The entry stays valid, since only its own task deletes it. */
	store(c, 8, FP, entry, R0);
	hit_begin(e, done);
	load(c, 8, R0, FP, entry);
	load(c, 2, R1, R0, IN_CAPTURE(row));
	emit_row_save(e, spec, e->out.uncounted);
	emit_registers(e);
	routine(c, "capture_is_stale", ARG_WORD(FP, entry), ARG_WORD(FP, ROW_AT(e)),
		ARG_REGISTER(R3));
	jump_if_imm(c, BPF_JNE, R0, false, e->out.uncounted);
	/* The scope was judged at the entry, but a process becomes a reader during its open. */
	hit_admit(e, true);

	hit_claim(e, 0);
	load(c, 8, R3, FP, entry);
	copy_word(c, 8, FP, e->entry + IN_ENTRY(start), R3, IN_HEADER(time_ns));
	routine(c, "capture_end", ARG_SCRATCH, ARG_WORD(FP, ROW_AT(e)), ARG_REGISTER(R3),
		ARG_WORD(CONTEXT, result_offsets[e->hook->kind.type]));
	jump_if_imm(c, BPF_JEQ, R0, false, e->out.unsent[LOSS_DATA]);
	copy_word(c, 8, FP, e->latency, RECORD, IN_CAPTURE(latency));
	emit_plans(e, spec, true);
	hit_end(e);

	c->linkage.span = e->maps->calls;
	c->live_registers = 0;
	routine(c, "span_end", ARG_ADDRESS(FP, key));
	label_here(c, done);
	return program_link(c, e->hook->result, &e->hook->kind, d);
}
