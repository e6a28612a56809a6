// SPDX-License-Identifier: GPL-2.0-only
/* Checks what the scope is judged by: the task of "for", or the socket or the packet of "owner". */
#include "lang/checker.h"

/* Either is found before the hit has room for a record, which other expressions may need. */
static bool is_plain_fetch(const struct expr *e, bool of_task)
{
	while (e->kind == EXPR_ARROW || e->kind == EXPR_DOT || e->kind == EXPR_CAST ||
	       (e->kind == EXPR_DEREF && !of_task))
		e = e->left;
	if (e->kind == EXPR_VARIABLE)
		return skip_prefix(e->name, "arg") || (of_task && streq(e->name, "task"));
	return e->kind == EXPR_NAME || (e->kind == EXPR_REGISTER && !of_task);
}

static int member_read(struct checker *c, const struct expr *e, struct operand *o, const char *name)
{
	return member_follow(c, o, name, true, e->start) ?: type_default(c, o);
}

int task_check(struct checker *c, const struct expr *e)
{
	struct plan *plan = c->plan;
	struct operand pid = {}, cgroup;

	if (is_plain_fetch(e, true) && expr_check(c, e, &pid))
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
	return 0;
}

/* Most packets that are received have no socket, but a drop's tracepoint may name the receiver. */
static int receiver_find(struct checker *c, int column)
{
	int i = c->plan->uses_arguments ? parameter_find(c, "rx_sk") : -1;
	struct operand o;

	if (site_field_find(c->site, "rx_sk") < 0) {
		caveat_add(c, "here most received packets have no socket, and are in no scope");
		return 0;
	}
	caveat_add(c, "a received packet that has not reached a socket is in no scope");
	if (i >= 0 ? parameter_check(c, i, column, &o) : name_check(c, "rx_sk", column, &o))
		return diag_code(c->d);
	c->plan->receiver = operand_pointer(c, &o);
	return 0;
}

int owner_check(struct checker *c, const struct expr *e)
{
	struct plan *plan = c->plan;
	struct operand o = {};
	struct member flag;

	if (is_plain_fetch(e, false) && expr_check(c, e, &o))
		return diag_code(c->d);
	/* Tracepoints declare this field as a void pointer, which would be taken for a socket. */
	if (e->kind == EXPR_NAME && streq(e->name, "skbaddr"))
		o.ctype = ctype_pointer_to(kernel_struct(c->kernel, "sk_buff"));
	if (!o.node || o.is_literal || !(operand_is_socket(c, &o) || operand_is_packet(c, &o)))
		return check_fail(c, e->start,
				  "\"owner\" takes an argument, a field or a member that points to "
				  "a socket or to a struct sk_buff");
	if (sock_find(c, e->start, o, &plan->owned) ||
	    (operand_is_packet(c, &o) && receiver_find(c, e->start)) ||
	    kernel_offset(c->kernel, "sock", "sk_kern_sock", c->d) < 0)
		return diag_code(c->d);
	ctype_member(kernel_struct(c->kernel, "sock"), "sk_kern_sock", &flag, NULL);
	plan->kernel_sock_bit = flag.bit_offset;
	plan->task_cgroup = node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup));
	plan->task_cgroup_id =
		node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup_id));
	return 0;
}
