// SPDX-License-Identifier: GPL-2.0-only
/* Code that decides whose hits count, and the programs that keep that known. */
#include "bpf/trees.h"
#include "compile/emitter.h"
#include "compile/scope.h"

/* In the kernel's preempt_count. */
#define SERVING_SOFTIRQ 0x100
#define DEPTH_BITS 4

/* Leaves in R1 the address of the word that holds the bit of process R9, and in R2 that bit. */
static void emit_pid_bit(struct code *c, const struct shared *pids)
{
	map_address(c, R1, pids->fd, 0);
	alu(c, BPF_MOV, R2, R9);
	alu_imm(c, BPF_RSH, R2, 3);
	alu_imm(c, BPF_AND, R2, (PID_WORDS - 1) * 8);
	alu(c, BPF_ADD, R1, R2);
	set(c, R2, 1);
	/* A shift counts modulo 64. R4 is the register that x86 shifts by, which spares a move. */
	alu(c, BPF_MOV, R4, R9);
	alu(c, BPF_LSH, R2, R4);
}

void emit_pid_test(struct code *c, const struct shared *pids, label inside)
{
	emit_pid_bit(c, pids);
	load(c, 8, R1, R1, 0);
	jump_if(c, BPF_JSET, R1, R2, inside);
}

void emit_current_pid(struct code *c, const struct host_maps *host)
{
	if (host->task.tgid) {
		call(c, BPF_FUNC_get_current_task_btf);
		load(c, 4, R9, R0, host->task.tgid);
		return;
	}
	call(c, BPF_FUNC_get_current_pid_tgid);
	alu_imm(c, BPF_RSH, R0, 32);
	alu(c, BPF_MOV, R9, R0);
}

/* Jumps either way. */
static void emit_scope_test(struct code *c, enum scope_kind kind, const struct scope_maps *maps,
			    label inside, label outside)
{
	if (kind == SCOPE_PID) {
		emit_pid_test(c, &maps->pids, inside);
	} else {
		map_handle(c, R1, maps->cgroup_fd);
		set(c, R2, 0);
		call(c, BPF_FUNC_current_task_under_cgroup);
		jump_if_imm(c, BPF_JEQ, R0, 1, inside);
	}
	jump(c, outside);
}

/* If the instance's scope, in R1, is chosen: jumps as a scope of that kind in those maps says. */
static void emit_scope_case(struct code *c, enum scope_kind chosen, enum scope_kind kind,
			    const struct scope_maps *maps, label inside, label outside)
{
	label other = label_new(c);

	jump_if_imm(c, BPF_JNE, R1, chosen, other);
	emit_scope_test(c, kind, maps, inside, outside);
	label_here(c, other);
}

void emit_scope_of(struct emitter *e, bool unless_stopped, label outside)
{
	const struct host_maps *host = e->host;
	struct code *c = &e->code;
	label inside = label_new(c), in_mount = label_new(c);

	if (host->mount_scope && e->instance->confined)
		emit_scope_test(c, host->mount_scope_kind, host->mount_scope, in_mount, outside);
	label_here(c, in_mount);
	map_address(c, R1, e->instance->shared.fd, 0);
	if (unless_stopped) {
		/* Both words at once: usually it runs, and has no scope. */
		load(c, 8, R2, R1, offsetof(struct instance_state, stopped));
		jump_if_imm(c, BPF_JEQ, R2, 0, inside);
		load(c, 4, R2, R1, offsetof(struct instance_state, stopped));
		jump_if_imm(c, BPF_JNE, R2, 0, outside);
	}
	load(c, 4, R1, R1, offsetof(struct instance_state, scope));
	jump_if_imm(c, BPF_JEQ, R1, SCOPE_ALL, inside);
	if (host->mount_scope && !e->instance->confined)
		emit_scope_case(c, SCOPE_MOUNT, host->mount_scope_kind, host->mount_scope, inside,
				outside);
	emit_scope_case(c, SCOPE_PID, SCOPE_PID, e->instance->scope, inside, outside);
	emit_scope_test(c, SCOPE_CGROUP, e->instance->scope, inside, outside);
	label_here(c, inside);
}

void emit_scope(struct emitter *e, bool unless_stopped, label outside)
{
	emit_current_pid(&e->code, e->host);
	emit_scope_of(e, unless_stopped, outside);
}

/* Leaves it in R0. */
static void emit_preempt_count(struct emitter *e, label unknown)
{
	struct code *c = &e->code;

	if (e->host->task.preempt_count) {
		call(c, BPF_FUNC_get_current_task_btf);
		load(c, 4, R0, R0, e->host->task.preempt_count);
		return;
	}
	call(c, BPF_FUNC_get_smp_processor_id);
	jump_if_imm(c, BPF_JGE, R0, e->host->cpu_count, unknown);
	alu_imm(c, BPF_LSH, R0, 3);
	map_address(c, R1, e->host->state.fd, offsetof(struct host_state, preempt_counts));
	alu(c, BPF_ADD, R1, R0);
	load(c, 8, R3, R1, 0);
	emit_read_word(e, SPACE_KERNEL, 4, unknown);
}

/* By the count in R0. A kprobe's breakpoint counts as an NMI, and each NMI as an interrupt. */
static void emit_hardirq_test(struct emitter *e, label inside)
{
	struct code *c = &e->code;

	alu(c, BPF_MOV, R1, R0);
	alu(c, BPF_MOV, R2, R0);
	bits_take(c, R1, e->host->hardirq_shift, DEPTH_BITS, false);
	bits_take(c, R2, e->host->hardirq_shift + DEPTH_BITS, DEPTH_BITS, false);
	jump_if(c, BPF_JGT, R1, R2, inside);
}

void emit_context(struct emitter *e)
{
	struct code *c = &e->code;
	label in_task = label_new(c), done = label_new(c);

	emit_preempt_count(e, in_task);
	set(c, R3, IN_INTERRUPT);
	emit_hardirq_test(e, done);
	set(c, R3, IN_SOFTIRQ);
	jump_if_imm(c, BPF_JSET, R0, SERVING_SOFTIRQ, done);
	label_here(c, in_task);
	set(c, R3, IN_TASK);
	label_here(c, done);
	alu(c, BPF_MOV, R0, R3);
}

void emit_interrupt_test(struct emitter *e, label unrelated)
{
	struct code *c = &e->code;
	label related = label_new(c);

	emit_preempt_count(e, related);
	/* A reader's own writes can raise a softirq, but a table gives it nothing more to write. */
	if (!actions_make_records(e->actions))
		jump_if_imm(c, BPF_JSET, R0, SERVING_SOFTIRQ, unrelated);
	emit_hardirq_test(e, unrelated);
	label_here(c, related);
}

int program_load_preempt_counts(const struct host_maps *host, u32 variable, int offset,
				struct diag *d)
{
	struct program_kind kind = { .name = "tracefs_cpus", .type = BPF_PROG_TYPE_SYSCALL };
	struct code code = {}, *c = &code;
	label again = label_new(c), next = label_new(c);

	set(c, R6, 0);
	map_address(c, R7, host->state.fd, offsetof(struct host_state, preempt_counts));
	label_here(c, again);
	variable_address(c, R1, variable);
	alu(c, BPF_MOV, R2, R6);
	call(c, BPF_FUNC_per_cpu_ptr);
	jump_if_imm(c, BPF_JEQ, R0, 0, next);
	/* Through the map, where the verifier forgets that it is a pointer. */
	store(c, 8, R7, 0, R0);
	load(c, 8, R0, R7, 0);
	alu_imm(c, BPF_ADD, R0, offset);
	store(c, 8, R7, 0, R0);
	label_here(c, next);
	alu_imm(c, BPF_ADD, R7, 8);
	alu_imm(c, BPF_ADD, R6, 1);
	jump_if_imm(c, BPF_JLT, R6, host->cpu_count, again);
	leave(c, 0);
	return code_load(c, &kind, d);
}

/* Copies the int at that offset of the task in R3 to the stack. */
static void emit_task_int(struct code *c, int word, int offset)
{
	lea(c, R1, FP, word);
	set(c, R2, 4);
	lea(c, R3, R3, offset);
	emit_read(c, SPACE_KERNEL, false);
}

/* A child joins the set if its parent is in it; or with a spawner, if that is its parent. */
static void emit_fork(struct code *c, const struct host_maps *host, const struct shared *pids,
		      int tgid_offset, pid_t spawner)
{
	label inherits = label_new(c), done = label_new(c);
	int child = frame_alloc(c, 8);

	/* The tracepoint's arguments are the parent and the child. */
	load(c, 8, R3, R1, 8);
	emit_task_int(c, child, tgid_offset);
	emit_current_pid(c, host);
	emit_pid_bit(c, pids);
	load(c, 8, R6, R1, 0);
	alu(c, BPF_AND, R6, R2);
	if (spawner)
		alu(c, BPF_MOV, R6, R9);
	load(c, 4, R0, FP, child);
	/* A new thread changes nothing. */
	jump_if(c, BPF_JEQ, R0, R9, done);

	alu(c, BPF_MOV, R9, R0);
	emit_pid_bit(c, pids);
	jump_if_imm(c, spawner ? BPF_JEQ : BPF_JNE, R6, spawner, inherits);
	/* The pid's last owner may have been in the scope. */
	alu_imm(c, BPF_XOR, R2, -1);
	atomic(c, BPF_AND, R1, 0, R2);
	jump(c, done);
	label_here(c, inherits);
	atomic(c, BPF_OR, R1, 0, R2);
	label_here(c, done);
	leave(c, 0);
}

int program_load_fork(const struct host_maps *host, const struct shared *pids,
		      struct kernel *kernel, struct diag *d)
{
	struct program_kind kind = { .name = "tracefs_fork", .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	int tgid = kernel_offset(kernel, "task_struct", "tgid", d);
	struct code code = {};

	if (tgid < 0)
		return tgid;
	emit_fork(&code, host, pids, tgid, 0);
	return code_load(&code, &kind, d);
}

int program_load_spawns(const struct host_maps *host, pid_t spawner, struct diag *d)
{
	struct program_kind kind = { .name = "tracefs_spawns",
				     .type = BPF_PROG_TYPE_RAW_TRACEPOINT };
	struct code code = {};

	emit_fork(&code, host, &host->excluded, host->task.tgid, spawner);
	return code_load(&code, &kind, d);
}

int program_load_global_pid(struct kernel *kernel, struct diag *d)
{
	struct program_kind kind = {
		.name = "tracefs_pid",
		.type = BPF_PROG_TYPE_TRACING,
		.attach_type = BPF_TRACE_ITER,
		.attach_btf_id = kernel_function_id(kernel, "bpf_iter_task"),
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
