// SPDX-License-Identifier: GPL-2.0-only
/* Code that decides whose hits count, and the programs that keep that known. */
#include "compile/emitter.h"

void emit_pid_bit(struct code *c, const struct mount_maps *mount, size_t bitmap)
{
	map_address(c, R1, mount->shared.fd, bitmap);
	alu(c, BPF_MOV, R2, R9);
	alu_imm(c, BPF_RSH, R2, 3);
	alu_imm(c, BPF_AND, R2, (PID_WORDS - 1) * 8);
	alu(c, BPF_ADD, R1, R2);
	set(c, R2, 1);
	/* The count is taken modulo 64. In R4 it is where x86 wants it. */
	alu(c, BPF_MOV, R4, R9);
	alu(c, BPF_LSH, R2, R4);
}

static void emit_current_pid(struct code *c, const struct mount_maps *mount)
{
	if (mount->task.tgid) {
		call(c, BPF_FUNC_get_current_task_btf);
		load(c, 4, R9, R0, mount->task.tgid);
		return;
	}
	call(c, BPF_FUNC_get_current_pid_tgid);
	alu_imm(c, BPF_RSH, R0, 32);
	alu(c, BPF_MOV, R9, R0);
}

void emit_scope(struct code *c, const struct mount_maps *mount, bool unless_stopped, label outside)
{
	label inside = label_new(c), cgroup = label_new(c);

	emit_current_pid(c, mount);
	map_address(c, R1, mount->shared.fd, 0);
	if (unless_stopped) {
		/* Both words at once: usually it runs, and has no scope. */
		load(c, 8, R2, R1, offsetof(struct mount_state, stopped));
		jump_if_imm(c, BPF_JEQ, R2, 0, inside);
		load(c, 4, R2, R1, offsetof(struct mount_state, stopped));
		jump_if_imm(c, BPF_JNE, R2, 0, outside);
	}
	load(c, 4, R1, R1, offsetof(struct mount_state, scope));
	jump_if_imm(c, BPF_JEQ, R1, SCOPE_ALL, inside);
	jump_if_imm(c, BPF_JEQ, R1, SCOPE_CGROUP, cgroup);
	emit_pid_bit(c, mount, offsetof(struct mount_state, in_scope));
	load(c, 8, R1, R1, 0);
	jump_if(c, BPF_JSET, R1, R2, inside);
	jump(c, outside);
	label_here(c, cgroup);
	map_handle(c, R1, mount->cgroup_fd);
	set(c, R2, 0);
	call(c, BPF_FUNC_current_task_under_cgroup);
	jump_if_imm(c, BPF_JNE, R0, 1, outside);
	label_here(c, inside);
}

/* Copies the int at that offset of the task in R3 to the stack. */
static void emit_task_int(struct code *c, int word, int offset)
{
	lea(c, R1, FP, word);
	set(c, R2, 4);
	lea(c, R3, R3, offset);
	emit_read(c, SPACE_KERNEL, false);
}

int program_load_fork(const struct mount_maps *mount, struct kernel *kernel, struct diag *d)
{
	const size_t in_scope = offsetof(struct mount_state, in_scope);
	struct program_kind kind = { .name = "tracefs_fork", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	int tgid = kernel_offset(kernel, "task_struct", "tgid", d);
	struct code code = {}, *c = &code;
	label inside;
	int word;

	if (tgid < 0)
		return tgid;
	inside = label_new(c);
	word = frame_alloc(c, 8);
	load(c, 8, R3, R1, 8); /* the child; for a thread this changes nothing */
	emit_task_int(c, word, tgid);
	emit_current_pid(c, mount);
	emit_pid_bit(c, mount, in_scope);
	load(c, 8, R6, R1, 0);
	alu(c, BPF_AND, R6, R2);
	load(c, 4, R0, FP, word);
	jump_if(c, BPF_JNE, R0, R9, inside);
	leave(c, 0);
	label_here(c, inside);

	inside = label_new(c);
	alu(c, BPF_MOV, R9, R0);
	emit_pid_bit(c, mount, in_scope);
	jump_if_imm(c, BPF_JNE, R6, 0, inside);
	/* The pid's last owner may have been in the scope. */
	alu_imm(c, BPF_XOR, R2, -1);
	atomic(c, BPF_AND, R1, 0, R2);
	leave(c, 0);
	label_here(c, inside);
	atomic(c, BPF_OR, R1, 0, R2);
	leave(c, 0);
	return code_load(c, &kind, d);
}

int program_load_global_pid(struct kernel *kernel, struct diag *d)
{
	struct program_kind kind = {
		.name = "tracefs_pid",
		.type = BPF_PROG_TYPE_TRACING,
		.attach_type = BPF_TRACE_ITER,
		.attach_btf_id = kernel_function(kernel, NULL, "bpf_iter_task").btf_id,
	};
	int tgid = kernel_offset(kernel, "task_struct", "tgid", d);
	struct code code = {}, *c = &code;
	label done;
	int word;

	if (tgid < 0)
		return tgid;
	done = label_new(c);
	word = frame_alloc(c, 8);
	/* The context is { meta, task }, and meta starts with the output file. */
	load(c, 8, R6, R1, 0);
	load(c, 8, R3, R1, 8);
	jump_if_imm(c, BPF_JEQ, R3, 0, done);
	emit_task_int(c, word, tgid);
	load(c, 8, R1, R6, 0);
	lea(c, R2, FP, word);
	set(c, R3, 4);
	call(c, BPF_FUNC_seq_write);
	label_here(c, done);
	leave(c, 0);
	return code_load(c, &kind, d);
}
