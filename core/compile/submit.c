// SPDX-License-Identifier: GPL-2.0-only
/* Code that hands a record over: the only part that differs between the transports. */
#include "compile/emitter.h"

static void emit_cpu_state(struct emitter *e, enum reg to)
{
	load(&e->code, 8, to, FP, e->cpu_state);
}

void emit_cpu_count(struct emitter *e, int offset, int step)
{
	emit_cpu_state(e, R1);
	set(&e->code, R2, step);
	/* Only an atomic that fetches is a barrier on every processor, and the drain needs one. */
	atomic(&e->code, BPF_ADD | BPF_FETCH, R1, offset, R2);
}

/* What a user's program is told if the next step fails. */
static void emit_result(struct emitter *e, int error)
{
	if (e->result)
		store_imm(&e->code, 8, FP, e->result, error);
}

/* A kfunc returns an int, whose upper half is anybody's guess. */
static void emit_kfunc(struct emitter *e, u32 btf_id)
{
	struct code *c = &e->code;

	call_kfunc(c, btf_id);
	alu_imm(c, BPF_LSH, R0, 32);
	if (e->result) {
		alu_imm(c, BPF_ARSH, R0, 32);
		store(c, 8, FP, e->result, R0);
	}
}

void emit_extra_set(struct emitter *e, int at)
{
	const struct ring_access *rings = &e->instance->rings;
	struct code *c = &e->code;

	if (rings->by_kfunc) {
		load(c, 2, R1, RECORD, IN_HEADER(id));
		lea(c, R2, RECORD, at);
		alu(c, BPF_MOV, R3, R9);
		emit_kfunc(e, rings->extra_id);
		return;
	}
	emit_cpu_state(e, R1);
	load(c, 2, R2, RECORD, IN_HEADER(id));
	store(c, 4, R1, IN_CPU(extra.id), R2);
	store(c, 4, R1, IN_CPU(extra.size), R9);
	lea(c, R1, R1, IN_CPU(extra_data));
	alu(c, BPF_MOV, R2, R9);
	lea(c, R3, RECORD, at);
	emit_read(c, SPACE_OWN, false);
}

void emit_run_clear(struct emitter *e)
{
	struct code *c = &e->code;

	emit_cpu_state(e, R1);
	store_imm(c, 8, R1, IN_CPU(dropped), 0);
	store_imm(c, 8, R1, IN_CPU(extra), 0);
	if (!e->instance->rings.by_kfunc)
		return;
	store_imm(c, 8, FP, e->word, 0);
	set(c, R1, 0);
	lea(c, R2, FP, e->word);
	set(c, R3, 0);
	call_kfunc(c, e->instance->rings.extra_id);
}

/* Zeroes the padding behind the R9 bytes of the record; leaves their end in R1. */
static void emit_padding(struct code *c)
{
	alu(c, BPF_MOV, R1, RECORD);
	alu(c, BPF_ADD, R1, R9);
	store_imm(c, 8, R1, 0, 0);
}

static void emit_round_up(struct code *c, enum reg reg)
{
	alu_imm(c, BPF_ADD, reg, 7);
	alu_imm(c, BPF_AND, reg, -8);
}

static void emit_extra_join(struct emitter *e)
{
	struct code *c = &e->code;
	label none = label_new(c);

	emit_cpu_state(e, R3);
	load(c, 4, R2, R3, IN_CPU(extra.size));
	jump_if_imm(c, BPF_JEQ, R2, 0, none);
	jump_if_imm(c, BPF_JGT, R2, TRACEFS_EXTRA_MAX, none);
	emit_round_up(c, R9);
	alu(c, BPF_MOV, R1, RECORD);
	alu(c, BPF_ADD, R1, R9);
	alu_imm(c, BPF_ADD, R2, sizeof(struct tracefs_extra));
	alu(c, BPF_ADD, R9, R2);
	lea(c, R3, R3, IN_CPU(extra));
	emit_read(c, SPACE_KERNEL, false);
	emit_padding(c);
	label_here(c, none);
}

void emit_identity(struct emitter *e, u16 id)
{
	struct code *c = &e->code;

	/* The id, and a size of 0 that the transport fills in. */
	store_imm(c, 4, RECORD, IN_HEADER(size), (s32)((u32)id << 16));
	if (e->hook->site_in_record) {
		emit_value(e, e->hook->site, NO_LABEL);
		store(c, 8, RECORD, IN_HEADER(site), R0);
	} else {
		store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	}
}

void emit_stamp(struct emitter *e)
{
	struct code *c = &e->code;

	emit_comm(e, RECORD, IN_HEADER(comm));
	if (e->host->task.comm) {
		load(c, 4, R1, R0, e->host->task.pid);
		store(c, 4, RECORD, IN_HEADER(tid), R1);
		load(c, 4, R1, R0, e->host->task.tgid);
		store(c, 4, RECORD, IN_HEADER(pid), R1);
	} else {
		call(c, BPF_FUNC_get_current_pid_tgid);
		store(c, 8, RECORD, IN_HEADER(tid), R0);
	}
	call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, RECORD, IN_HEADER(time_ns), R0);
}

/* Leaves in R4 whether a record of R3 bytes is to wake the daemon. */
static void emit_wakeup_choice(struct emitter *e)
{
	struct code *c = &e->code;
	label quiet = label_new(c);

	set(c, R4, BPF_RB_NO_WAKEUP);
	emit_cpu_state(e, R5);
	load(c, 8, R2, R5, IN_CPU(credit));
	alu(c, BPF_SUB, R2, R3);
	jump_if_imm(c, BPF_JSGE, R2, 0, quiet);
	set(c, R2, e->instance->rings.ring_size / 4);
	set(c, R4, BPF_RB_FORCE_WAKEUP);
	label_here(c, quiet);
	store(c, 8, R5, IN_CPU(credit), R2);
}

static void emit_ringbuf_write(struct emitter *e, bool with_extra, label refused)
{
	struct code *c = &e->code;
	label unwritten = label_new(c), written = label_new(c);

	if (e->in_scratch)
		emit_padding(c);
	if (with_extra)
		emit_extra_join(e);
	store(c, 2, RECORD, IN_HEADER(size), R9);
	emit_stamp(e);
	emit_result(e, -EBUSY);
	emit_guard_take(e, refused);
	map_handle(c, R1, e->instance->rings.rings_fd);
	lea(c, R2, FP, e->cpu);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, unwritten);
	alu(c, BPF_MOV, R1, R0);
	alu(c, BPF_MOV, R3, R9);
	if (e->in_scratch)
		emit_round_up(c, R3);

	emit_result(e, -ENOSPC);
	emit_wakeup_choice(e);
	alu(c, BPF_MOV, R2, RECORD);
	call(c, BPF_FUNC_ringbuf_output);
	jump_if_imm(c, BPF_JEQ, R0, 0, written);
	/* It may have used up the wake-up, which the next record then has to make. */
	emit_cpu_state(e, R1);
	store_imm(c, 8, R1, IN_CPU(credit), 0);
	label_here(c, unwritten);
	emit_guard_give(e);
	jump(c, refused);
	label_here(c, written);
	emit_guard_end(e);
	emit_result(e, 0);
}

static void emit_module_write(struct emitter *e, bool with_extra, label refused)
{
	struct code *c = &e->code;

	set(c, R1, e->instance->rings.key);
	set(c, R2, with_extra ? TRACEFS_OUTPUT_EXTRA : 0);
	alu(c, BPF_MOV, R3, RECORD);
	alu(c, BPF_MOV, R4, R9);
	emit_kfunc(e, e->instance->rings.output_id);
	jump_if_imm(c, BPF_JNE, R0, 0, refused);
}

void emit_write(struct emitter *e, bool with_extra, label refused)
{
	struct code *c = &e->code;

	load(c, 4, R1, COUNTS, COUNT_LOST * 8);
	store(c, 4, RECORD, IN_HEADER(lost), R1);
	emit_cpu_count(e, IN_CPU(entered), 1);
	if (e->instance->rings.by_kfunc)
		emit_module_write(e, with_extra, refused);
	else
		emit_ringbuf_write(e, with_extra, refused);
}
