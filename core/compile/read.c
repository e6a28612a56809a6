// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that reads memory and the current task. */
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

void emit_cgroup_entry(struct emitter *e, label unknown)
{
	struct code *c = &e->code;
	int id = frame_alloc(c, 8);

	store(c, 8, FP, id, R0);
	map_handle(c, R1, e->host->cgroups_fd);
	lea(c, R2, FP, id);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, unknown);
	frame_free(c, 8);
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
