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

/* Follows a pointer to its member, and returns the member's value. */
static const struct node *member_read(struct checker *c, const struct expr *e, struct operand *o,
				      const char *name)
{
	member_follow(c, o, name, true, e->start);
	type_default(c, o);
	return operand_number(c, o);
}

void task_check(struct checker *c, const struct expr *e)
{
	struct operand task = is_plain_fetch(e, true) ? expr_check(c, e) : (struct operand){};
	struct operand cgroup = task;

	if (!ctype_is_struct(ctype_pointee(task.ctype), "task_struct"))
		return refuse(c, e->start,
			      "\"for\" takes an argument or a member that points to a task_struct");
	c->plan->task_pid = member_read(c, e, &task, "tgid");
	member_read(c, e, &cgroup, "cgroups");
	c->plan->task_cgroup = member_read(c, e, &cgroup, "dfl_cgrp");
	member_read(c, e, &cgroup, "kn");
	c->plan->task_cgroup_id = member_read(c, e, &cgroup, "id");
}

/* Most packets that are received have no socket, but a drop's tracepoint may name the receiver. */
static void receiver_find(struct checker *c, int column)
{
	int i = c->plan->uses_arguments ? parameter_find(c, "rx_sk") : -1;
	struct operand o;

	if (site_field_find(c->site, "rx_sk") < 0)
		return caveat_add(c,
				  "here most received packets have no socket, and are in no scope");
	caveat_add(c, "a received packet that has not reached a socket is in no scope");
	if (i >= 0)
		parameter_check(c, i, column, &o);
	else
		name_check(c, "rx_sk", column, &o);
	c->plan->receiver = is_refused(c) ? NULL : operand_pointer(c, &o);
}

void owner_check(struct checker *c, const struct expr *e)
{
	struct plan *plan = c->plan;
	struct operand o = is_plain_fetch(e, false) ? expr_check(c, e) : (struct operand){};
	struct member flag = {};

	/* Tracepoints declare this field as a void pointer, which would be taken for a socket. */
	if (e->kind == EXPR_NAME && streq(e->name, "skbaddr"))
		o.ctype = ctype_pointer_to(kernel_struct(c->kernel, "sk_buff"));
	if (!o.node || o.is_literal || !(operand_is_socket(c, &o) || operand_is_packet(c, &o)))
		return refuse(c, e->start,
			      "\"owner\" takes an argument, a field or a member that points to "
			      "a socket or to a struct sk_buff");
	plan->owned = sock_find(c, e->start, o);
	if (operand_is_packet(c, &o))
		receiver_find(c, e->start);
	member_offset(c, "sock", "sk_kern_sock");
	ctype_member(kernel_struct(c->kernel, "sock"), "sk_kern_sock", &flag, NULL);
	plan->kernel_sock_bit = flag.bit_offset;
	plan->task_cgroup = node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup));
	plan->task_cgroup_id =
		node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup_id));
}
