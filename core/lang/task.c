// SPDX-License-Identifier: GPL-2.0-only
/* Checks the task that the action "for" names, by which the scope is judged. */
#include "lang/checker.h"

/* The task is found before the hit has room for a record, which other expressions may need. */
static bool is_member_chain(const struct expr *e)
{
	while (e->kind == EXPR_ARROW || e->kind == EXPR_DOT || e->kind == EXPR_CAST)
		e = e->left;
	return e->kind == EXPR_NAME || (e->kind == EXPR_VARIABLE &&
					(streq(e->name, "task") || skip_prefix(e->name, "arg")));
}

static int member_read(struct checker *c, const struct expr *e, struct operand *o, const char *name)
{
	return member_follow(c, o, name, true, e->start) ?: type_default(c, o);
}

int cgroup_offsets_read(struct checker *c)
{
	struct plan *plan = c->plan;
	const struct wanted_offset wanted[] = {
		/* A cgroup starts with its cgroup_subsys_state. */
		{ &plan->cgroup_offsets.parent, "cgroup_subsys_state", "parent" },
		{ &plan->cgroup_offsets.node, "cgroup", "kn" },
		{ &plan->cgroup_offsets.id, "kernfs_node", "id" },
	};

	return kernel_offsets(c->kernel, wanted, ARRAY_SIZE(wanted), c->d);
}

int task_check(struct checker *c, const struct expr *e)
{
	struct plan *plan = c->plan;
	struct operand pid = {}, cgroup;

	if (is_member_chain(e) && expr_check(c, e, &pid))
		return diag_code(c->d);
	if (!pid.ctype.btf || !ctype_is_struct(ctype_pointee(pid.ctype), "task_struct"))
		return check_fail(
			c, e->start,
			"\"for\" takes an argument or a member that points to a task_struct");
	cgroup = pid;
	if (member_read(c, e, &pid, "tgid") || member_read(c, e, &cgroup, "cgroups") ||
	    member_read(c, e, &cgroup, "dfl_cgrp"))
		return diag_code(c->d);
	plan->task_pid = operand_number(c, &pid);
	plan->task_cgroup = operand_number(c, &cgroup);
	if (member_read(c, e, &cgroup, "kn") || member_read(c, e, &cgroup, "id"))
		return diag_code(c->d);
	plan->task_cgroup_id = operand_number(c, &cgroup);
	return cgroup_offsets_read(c);
}
