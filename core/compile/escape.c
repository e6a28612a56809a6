// SPDX-License-Identifier: GPL-2.0-only
/* The program that notices when an exec takes a process of a scope from its perf events. */
#include "compile/emitter.h"
#include "compile/scope.h"

/* As in <linux/binfmts.h>. */
#define BINPRM_FLAGS_ENFORCE_NONDUMP 1

/* Leaves in R0 the member at that offset of what R9 points to. */
static void emit_member(struct emitter *e, int offset, int size, label fault)
{
	lea(&e->code, R3, R9, offset);
	emit_read_word(e, SPACE_KERNEL, size, fault);
}

/* The kernel drops a task's perf events if its ids differ, or if it may not read its program. */
int program_load_escape(const struct host_maps *host, const struct shared *pids, struct diag *d)
{
	static const char *const members[][2] = { { "linux_binprm", "interp_flags" },
						  { "task_struct", "cred" },
						  { "cred", "uid" },
						  { "cred", "euid" } };
	struct program_kind kind = { .name = "tracefs_exec", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct emitter e = { .host = host };
	int offsets[ARRAY_SIZE(members)];
	struct code *c = &e.code;
	label inside, escapes, done;

	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		if ((offsets[i] = kernel_offset(host->kernel, members[i][0], members[i][1], d)) < 0)
			return offsets[i];
	inside = label_new(c);
	escapes = label_new(c);
	done = label_new(c);
	e.word = frame_alloc(c, 8);
	/* The tracepoint's arguments are the task, its former id and the linux_binprm. */
	alu(c, BPF_MOV, CONTEXT, R1);
	emit_current_pid(c, host);
	emit_pid_test(c, pids, inside);
	jump(c, done);
	label_here(c, inside);
	load(c, 8, R9, CONTEXT, 16);
	emit_member(&e, offsets[0], sizeof(int), done);
	jump_if_imm(c, BPF_JSET, R0, BINPRM_FLAGS_ENFORCE_NONDUMP, escapes);
	load(c, 8, R9, CONTEXT, 0);
	emit_member(&e, offsets[1], sizeof(void *), done);
	alu(c, BPF_MOV, R9, R0);
	/* Each user id is followed by its group id. */
	emit_member(&e, offsets[2], 2 * sizeof(uid_t), done);
	alu(c, BPF_MOV, R7, R0);
	emit_member(&e, offsets[3], 2 * sizeof(uid_t), done);
	jump_if(c, BPF_JEQ, R0, R7, done);
	label_here(c, escapes);
	emit_add(c, host->state.fd, offsetof(struct host_state, escapes), 1);
	emit_guard_take(&e, done);
	emit_alarm(&e);
	emit_guard_end(&e);
	label_here(c, done);
	leave(c, 0);
	return code_load(c, &kind, d);
}
