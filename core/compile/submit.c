// SPDX-License-Identifier: GPL-2.0-only
/* A program's last step: the only one that differs between the transports. */
#include "compile/emitter.h"

void emit_cpu_count(struct emitter *e, int offset)
{
	emit_cpu_state(e, R1);
	set(&e->code, R2, 1);
	atomic(&e->code, BPF_ADD, R1, offset, R2);
}

void emit_run_clear(struct emitter *e)
{
	struct code *c = &e->code;

	emit_cpu_state(e, R1);
	store_imm(c, 8, R1, IN_CPU(dropped), 0);
	store_imm(c, 8, R1, IN_CPU(extra), 0);
	if (!e->mount->outlet.kfunc)
		return;
	store_imm(c, 8, FP, e->word, 0);
	set(c, R1, 0);
	lea(c, R2, FP, e->word);
	set(c, R3, 0);
	call_kfunc(c, e->mount->outlet.extra_id);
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

static void emit_header_fill(struct emitter *e)
{
	struct code *c = &e->code;

	store(c, 2, RECORD, IN_HEADER(size), R9);
	emit_comm(e, RECORD, IN_HEADER(comm));
	if (e->mount->task.comm) {
		load(c, 4, R1, R0, e->mount->task.pid);
		store(c, 4, RECORD, IN_HEADER(tid), R1);
		load(c, 4, R1, R0, e->mount->task.tgid);
		store(c, 4, RECORD, IN_HEADER(pid), R1);
	} else {
		call(c, BPF_FUNC_get_current_pid_tgid);
		store(c, 8, RECORD, IN_HEADER(tid), R0);
	}
	call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, RECORD, IN_HEADER(time_ns), R0);
}

static void emit_ringbuf_write(struct emitter *e, label lost)
{
	const struct outlet *outlet = &e->mount->outlet;
	struct code *c = &e->code;
	label quiet = label_new(c);

	emit_header_fill(e);
	map_handle(c, R1, outlet->rings_fd);
	lea(c, R2, FP, e->cpu);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, lost);
	alu(c, BPF_MOV, R1, R0);
	alu(c, BPF_MOV, R3, R9);
	if (e->in_slot)
		emit_round_up(c, R3);

	emit_cpu_state(e, R9);
	set(c, R2, 1);
	atomic(c, BPF_XCHG, R9, IN_CPU(busy), R2);
	jump_if_imm(c, BPF_JNE, R2, 0, lost);
	set(c, R4, BPF_RB_NO_WAKEUP);
	load(c, 8, R2, R9, IN_CPU(credit));
	alu(c, BPF_SUB, R2, R3);
	jump_if_imm(c, BPF_JSGE, R2, 0, quiet);
	set(c, R2, outlet->ring_size / 4);
	set(c, R4, BPF_RB_FORCE_WAKEUP);
	label_here(c, quiet);
	store(c, 8, R9, IN_CPU(credit), R2);
	alu(c, BPF_MOV, R2, RECORD);
	call(c, BPF_FUNC_ringbuf_output);
	store_imm(c, 8, R9, IN_CPU(busy), 0);
}

/* Writes the R9 bytes of the record, and falls through if they arrived. */
static void emit_write(struct emitter *e, u16 id, bool extra, label lost)
{
	const struct outlet *outlet = &e->mount->outlet;
	struct code *c = &e->code;

	store_imm(c, 4, RECORD, 0, (s32)((u32)id << 16));
	load(c, 4, R1, COUNTS, COUNT_LOST * 8);
	store(c, 4, RECORD, IN_HEADER(lost), R1);
	emit_cpu_count(e, IN_CPU(entered));
	if (outlet->kfunc) {
		set(c, R1, outlet->key);
		set(c, R2, extra ? TRACEFS_OUTPUT_EXTRA : 0);
		alu(c, BPF_MOV, R3, RECORD);
		alu(c, BPF_MOV, R4, R9);
		call_kfunc(c, outlet->output_id);
		/* It returns an int, whose upper half is anybody's guess. */
		alu_imm(c, BPF_LSH, R0, 32);
	} else {
		if (e->in_slot)
			emit_padding(c);
		if (extra)
			emit_extra_join(e);
		emit_ringbuf_write(e, lost);
	}
	jump_if_imm(c, BPF_JNE, R0, 0, lost);
}

void emit_doorbell(struct emitter *e)
{
	struct code *c = &e->code;
	label lost = label_new(c), done = label_new(c);

	store_imm(c, 8, RECORD, IN_HEADER(site), 0);
	set(c, R9, HEADER);
	emit_write(e, TRACEFS_ID_DOORBELL, false, lost);
	jump(c, done);
	label_here(c, lost);
	emit_cpu_count(e, IN_CPU(lost));
	label_here(c, done);
}

void emit_submit(struct emitter *e, label lost)
{
	const struct layout *layout = &e->plan->layout;
	struct code *c = &e->code;
	label bounded = label_new(c);

	if (e->in_slot) {
		load(c, 8, R9, RECORD, IN_SLOT(cursor));
		jump_if_imm(c, BPF_JLE, R9, e->capacity, bounded);
		set(c, R9, e->capacity);
		label_here(c, bounded);
		if (layout->takes_extra)
			store(c, 8, RECORD, HEADER + layout->size - 8, R9);
		alu_imm(c, BPF_ADD, R9, HEADER);
	} else {
		set(c, R9, HEADER + layout->size);
	}
	emit_write(e, layout->id, layout->takes_extra, lost);
}
