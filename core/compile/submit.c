// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that hands a record over. Only this part differs between the transports. */
#include "compile/emitter.h"

void emit_cpu_count(struct emitter *e, int offset, int step)
{
	load(&e->code, 8, R1, FP, e->cpu_state);
	set(&e->code, R2, step);
	/* Only an atomic that fetches is a barrier on every processor, and the drain needs one. */
	atomic(&e->code, BPF_ADD | BPF_FETCH, R1, offset, R2);
}

/* A kfunc returns an int, so the upper half of R0 is undefined. */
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
	load(c, 8, R1, FP, e->cpu_state);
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

	load(c, 8, R1, FP, e->cpu_state);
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

	load(c, 8, R3, FP, e->cpu_state);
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
	/* This stores the id, and a size of 0 that the transport fills in. */
	store_imm(&e->code, 4, RECORD, IN_HEADER(size), (s32)((u32)id << 16));
	if (e->hook->site_in_record)
		emit_put(e, RECORD, IN_HEADER(site), e->hook->site, NO_LABEL);
	else
		store_imm(&e->code, 8, RECORD, IN_HEADER(site), 0);
}

void emit_stamp(struct emitter *e)
{
	struct code *c = &e->code;

	emit_comm(e, RECORD, IN_HEADER(comm));
	if (e->host->task.comm) {
		copy_word(c, 4, RECORD, IN_HEADER(tid), R0, e->host->task.pid);
		copy_word(c, 4, RECORD, IN_HEADER(pid), R0, e->host->task.tgid);
	} else {
		call(c, BPF_FUNC_get_current_pid_tgid);
		store(c, 8, RECORD, IN_HEADER(tid), R0);
	}
	call(c, BPF_FUNC_ktime_get_ns);
	store(c, 8, RECORD, IN_HEADER(time_ns), R0);
}

void emit_write(struct emitter *e, bool with_extra, label refused)
{
	struct code *c = &e->code;

	copy_word(c, 4, RECORD, IN_HEADER(lost), COUNTS, COUNT_LOST * 8);
	emit_cpu_count(e, IN_CPU(entered), 1);
	if (e->instance->rings.by_kfunc) {
		set(c, R1, e->instance->rings.key);
		set(c, R2, with_extra ? TRACEFS_OUTPUT_EXTRA : 0);
		alu(c, BPF_MOV, R3, RECORD);
		alu(c, BPF_MOV, R4, R9);
		emit_kfunc(e, e->instance->rings.output_id);
	} else {
		if (e->in_scratch)
			emit_padding(c);
		if (with_extra)
			emit_extra_join(e);
		store(c, 2, RECORD, IN_HEADER(size), R9);
		emit_stamp(e);
		if (e->in_scratch)
			emit_round_up(c, R9);
		routine(c, "ringbuf_write", ARG_REGISTER(RECORD), ARG_REGISTER(R9),
			ARG_WORD(FP, e->cpu_state), ARG_ADDRESS(FP, e->cpu));
		if (e->result)
			store(c, 8, FP, e->result, R0);
	}
	jump_if_imm(c, BPF_JNE, R0, 0, refused);
}
