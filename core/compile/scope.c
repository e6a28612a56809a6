// SPDX-License-Identifier: GPL-2.0-only
/* Emits code that decides whose hits count. */
#include "compile/emitter.h"

void emit_pid_test(struct code *c, const struct shared *pids, label inside)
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
	load(c, 8, R1, R1, 0);
	jump_if(c, BPF_JSET, R1, R2, inside);
}

void emit_current_pid(struct emitter *e)
{
	if (e->host->task.tgid) {
		call(&e->code, BPF_FUNC_get_current_task_btf);
		load(&e->code, 4, R9, R0, e->host->task.tgid);
		return;
	}
	call(&e->code, BPF_FUNC_get_current_pid_tgid);
	alu_imm(&e->code, BPF_RSH, R0, 32);
	alu(&e->code, BPF_MOV, R9, R0);
}

void emit_owner(struct emitter *e)
{
	const struct node *choices[] = { e->plan->receiver, e->plan->owned };
	struct code *c = &e->code;
	label found = label_new(c);

	for (size_t i = !choices[0]; i < ARRAY_SIZE(choices); i++) {
		label none = label_new(c);

		emit_value(e, choices[i], none);
		jump_if_imm(c, BPF_JNE, R0, 0, found);
		label_here(c, none);
	}
	set(c, R0, 0);
	label_here(c, found);
	e->owner = frame_alloc(c, sizeof(struct owner));
	routine(c, "owner_find", ARG_REGISTER(R0), ARG_ADDRESS(FP, e->owner),
		ARG_NUMBER(e->plan->kernel_sock_bit));
}

/*
 * Leaves in R0 the id of the cgroup of the task of "for", or of the owner. Given a scope's maps, it
 * leaves 1 if that cgroup is under the scope's instead. It keeps R9.
 */
static void emit_judged_cgroup(struct emitter *e, const struct scope_maps *maps, label fault)
{
	const struct plan *plan = e->plan;
	struct code *c = &e->code;
	int pid = frame_alloc(c, 8);

	store(c, 8, FP, pid, R9);
	emit_value(e, maps ? plan->task_cgroup : plan->task_cgroup_id, fault);
	if (maps)
		routine(c, "cgroup_is_in_scope", ARG_REGISTER(R0), ARG_MEMORY(maps->pids.fd));
	load(c, 8, R9, FP, pid);
	frame_free(c, 8);
}

/* Falls through if the scope by name does not have the hit's cgroup. */
static void emit_name_test(struct emitter *e, const struct scope_maps *maps, label inside,
			   label outside)
{
	struct code *c = &e->code;
	label unknown = label_new(c);

	if (e->actions->task || e->owner)
		emit_judged_cgroup(e, NULL, outside);
	else
		call(c, BPF_FUNC_get_current_cgroup_id);
	emit_cgroup_entry(e, unknown);
	map_address(c, R1, maps->pids.fd, offsetof(struct scope_state, slot));
	load(c, 8, R1, R1, 0);
	alu_imm(c, BPF_AND, R1, CHOICE_SLOTS - 1);
	alu(c, BPF_ADD, R0, R1);
	load(c, 1, R0, R0, offsetof(struct cgroup_entry, is_chosen));
	jump_if_imm(c, BPF_JNE, R0, 0, inside);
	jump(c, outside);
	label_here(c, unknown);
	/* A call's entry is no hit. It is kept, and its return is judged. */
	if (e->only_keeps_entry)
		jump(c, inside);
	else
		routine(c, "hit_miss", ARG_MEMORY(e->maps->state_fd),
			ARG_MEMORY(e->instance->shared.fd));
}

/* Jumps to one of the two labels. */
static void emit_scope_test(struct emitter *e, enum scope_kind chosen, label inside, label outside)
{
	const struct scope_maps *maps = chosen == SCOPE_MOUNT ? e->host->mount_scope :
								e->instance->scope;
	enum scope_kind kind = chosen == SCOPE_MOUNT ? e->host->mount_scope_kind : chosen;
	struct code *c = &e->code;

	if (kind == SCOPE_PID) {
		if (e->owner) {
			routine(c, "owner_process",
				ARG_WORD(FP, e->owner + (int)offsetof(struct owner, sock)));
			jump_if_imm(c, BPF_JEQ, R0, 0, outside);
			jump_if_imm(c, BPF_JSLT, R0, 0, e->out.early[COUNT_MISSED]);
			alu(c, BPF_MOV, R9, R0);
		}
		emit_pid_test(c, &maps->pids, inside);
	} else if (kind == SCOPE_NAMED) {
		emit_name_test(e, maps, inside, outside);
	} else if (e->actions->task || e->owner) {
		emit_judged_cgroup(e, maps, outside);
		jump_if_imm(c, BPF_JEQ, R0, 1, inside);
	} else {
		map_handle(c, R1, maps->cgroup_fd);
		set(c, R2, 0);
		call(c, BPF_FUNC_current_task_under_cgroup);
		jump_if_imm(c, BPF_JEQ, R0, 1, inside);
	}
	jump(c, outside);
}

void emit_scope(struct emitter *e, bool unless_stopped, label outside)
{
	struct code *c = &e->code;
	label inside = label_new(c), in_mount = label_new(c);
	static const enum scope_kind kinds[] = { SCOPE_MOUNT, SCOPE_PID, SCOPE_NAMED };
	bool may_choose_mount = e->host->mount_scope && !e->instance->confined;

	if (e->host->mount_scope && e->instance->confined)
		emit_scope_test(e, SCOPE_MOUNT, in_mount, outside);
	label_here(c, in_mount);
	map_address(c, R1, e->instance->shared.fd, 0);
	if (unless_stopped) {
		/* One load tests both words, since an instance usually runs and has no scope. */
		load(c, 8, R2, R1, offsetof(struct instance_state, stopped));
		jump_if_imm(c, BPF_JEQ, R2, 0, inside);
		load(c, 4, R2, R1, offsetof(struct instance_state, stopped));
		jump_if_imm(c, BPF_JNE, R2, 0, outside);
	}
	load(c, 4, R1, R1, offsetof(struct instance_state, scope));
	jump_if_imm(c, BPF_JEQ, R1, SCOPE_ALL, inside);
	for (size_t i = !may_choose_mount; i < ARRAY_SIZE(kinds); i++) {
		label other = label_new(c);

		jump_if_imm(c, BPF_JNE, R1, kinds[i], other);
		emit_scope_test(e, kinds[i], inside, outside);
		label_here(c, other);
	}
	emit_scope_test(e, SCOPE_CGROUP, inside, outside);
	label_here(c, inside);
}
