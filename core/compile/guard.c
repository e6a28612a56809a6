// SPDX-License-Identifier: GPL-2.0-only
/*
 * The guard around every helper that takes one of the kernel's locks: a write to a BPF ring buffer,
 * and an update or a deletion in a hash map.
 *
 * A probe can hit while such a lock is held, on a function that the helper calls or in an NMI. If
 * its program took a lock too, it could wait for its own CPU, or for another CPU that waits for
 * this one. So a program marks its CPU, task and context for the length of the call, and a program
 * that finds that mark takes no lock. The kernel holds these locks with interrupts off, so neither
 * an interrupt nor another task can be inside one, and they have marks of their own.
 *
 * All mounts share the marks, since one mount's program can hit inside another's.
 */
#include "compile/emitter.h"

void emit_guard_take(struct emitter *e, label nested)
{
	struct code *c = &e->code;

	e->guard = frame_alloc(c, 8);
	emit_context(e);
	alu_imm(c, BPF_MUL, R0, GUARD_TASKS);
	store(c, 8, FP, e->guard, R0);
	call(c, BPF_FUNC_get_current_pid_tgid);
	alu_imm(c, BPF_AND, R0, GUARD_TASKS - 1);
	load(c, 8, R1, FP, e->guard);
	alu(c, BPF_ADD, R1, R0);
	store(c, 8, FP, e->guard, R1);
	call(c, BPF_FUNC_get_smp_processor_id);
	jump_if_imm(c, BPF_JGE, R0, e->host->cpu_count, nested);
	alu_imm(c, BPF_MUL, R0, GUARD_BYTES);
	map_address(c, R1, e->host->guards_fd, 0);
	alu(c, BPF_ADD, R1, R0);
	load(c, 8, R0, FP, e->guard);
	alu(c, BPF_ADD, R1, R0);
	load(c, 1, R0, R1, 0);
	jump_if_imm(c, BPF_JNE, R0, false, nested);
	store_imm(c, 1, R1, 0, true);
	store(c, 8, FP, e->guard, R1);
}

void emit_guard_give(struct emitter *e)
{
	load(&e->code, 8, R1, FP, e->guard);
	store_imm(&e->code, 1, R1, 0, false);
}

void emit_guard_end(struct emitter *e)
{
	emit_guard_give(e);
	frame_free(&e->code, 8);
}

/* The flag keeps the ring from filling before the sentry has answered. */
void emit_alarm(struct emitter *e)
{
	struct code *c = &e->code;
	label done = label_new(c);

	map_address(c, R1, e->host->state.fd, offsetof(struct host_state, alarmed));
	set(c, R2, true);
	atomic(c, BPF_XCHG, R1, 0, R2);
	jump_if_imm(c, BPF_JNE, R2, 0, done);
	store_imm(c, 8, FP, e->word, 0);
	map_handle(c, R1, e->host->alarm_fd);
	lea(c, R2, FP, e->word);
	set(c, R3, 8);
	set(c, R4, BPF_RB_FORCE_WAKEUP);
	call(c, BPF_FUNC_ringbuf_output);
	label_here(c, done);
}
