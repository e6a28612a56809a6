// SPDX-License-Identifier: GPL-2.0-only
/* Code that reads memory, and the current task. */
#include "compile/emitter.h"

#define CLEARED_BY_STORES 256

void emit_read(struct code *c, enum space space, bool str)
{
	int kernel = str ? BPF_FUNC_probe_read_kernel_str : BPF_FUNC_probe_read_kernel;
	int user = str ? BPF_FUNC_probe_read_user_str : BPF_FUNC_probe_read_user;
	label in_kernel, done;

	if (space != SPACE_BY_ADDRESS) {
		call(c, space == SPACE_USER ? user : kernel);
		return;
	}
	in_kernel = label_new(c);
	done = label_new(c);
	jump_if_imm(c, BPF_JSLT, R3, 0, in_kernel);
	call(c, user);
	jump(c, done);
	label_here(c, in_kernel);
	call(c, kernel);
	label_here(c, done);
}

void emit_clear(struct code *c, int offset, int size)
{
	if (size <= CLEARED_BY_STORES) {
		for (int at = 0; at < size; at += 8)
			store_imm(c, 8, RECORD, offset + at, 0);
		return;
	}
	/* A read that fails zeroes its destination. */
	lea(c, R1, RECORD, offset);
	set(c, R2, size);
	set(c, R3, 0);
	emit_read(c, SPACE_KERNEL, false);
}

void emit_read_word(struct emitter *e, enum space space, int size, label fault)
{
	struct code *c = &e->code;

	lea(c, R1, FP, e->word);
	set(c, R2, size);
	emit_read(c, space, false);
	if (space != SPACE_OWN)
		jump_if_imm(c, BPF_JNE, R0, 0, fault);
	load(c, size, R0, FP, e->word);
}

void emit_comm(struct emitter *e, enum reg base, int offset)
{
	const int size = sizeof(((struct tracefs_record *)0)->comm);
	struct code *c = &e->code;

	if (!e->host->task.comm) {
		lea(c, R1, base, offset);
		set(c, R2, size);
		call(c, BPF_FUNC_get_current_comm);
		return;
	}
	call(c, BPF_FUNC_get_current_task_btf);
	for (int at = 0; at < size; at += 8) {
		load(c, 8, R1, R0, e->host->task.comm + at);
		store(c, 8, base, offset + at, R1);
	}
}

/* Leaves it in R0: 0 for a process of another namespace than the daemon's own. */
static void emit_local_pid(struct emitter *e)
{
	struct code *c = &e->code;

	set(c, R1, e->host->pid_namespace.device);
	set(c, R2, e->host->pid_namespace.inode);
	lea(c, R3, FP, e->word);
	set(c, R4, sizeof(struct bpf_pidns_info));
	call(c, BPF_FUNC_get_ns_current_pid_tgid);
	load(c, 4, R0, FP, e->word + (int)offsetof(struct bpf_pidns_info, tgid));
}

void emit_program_mark(struct emitter *e)
{
	const struct host_maps *host = e->host;
	struct code *c = &e->code;

	if (!host->task.tgid) {
		set(c, R1, 0);
		return;
	}
	call(c, BPF_FUNC_get_current_task_btf);
	load(c, 8, R1, R0, host->task.leader);
	load(c, 8, R1, R1, host->task.start_time);
	load(c, 4, R2, R0, host->task.exec_count);
	alu(c, BPF_ADD, R1, R2);
}

void emit_process(struct emitter *e)
{
	const struct host_maps *host = e->host;
	struct code *c = &e->code;

	if (host->pid_namespace.inode) {
		emit_local_pid(e);
	} else {
		call(c, BPF_FUNC_get_current_pid_tgid);
		alu_imm(c, BPF_RSH, R0, 32);
	}
	if (actions_make_records(e->actions) || !host->task.tgid)
		return;
	store(c, 8, FP, e->word, R0);
	emit_program_mark(e);
	alu_imm(c, BPF_LSH, R1, 32);
	load(c, 8, R0, FP, e->word);
	alu(c, BPF_OR, R0, R1);
}
