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

static void cgroup_offsets_read(struct checker *c)
{
	struct plan *plan = c->plan;
	const struct wanted_offset wanted[] = {
		/* A cgroup starts with its cgroup_subsys_state. */
		{ &plan->cgroup_offsets.parent, "cgroup_subsys_state", "parent" },
		{ &plan->cgroup_offsets.node, "cgroup", "kn" },
		{ &plan->cgroup_offsets.id, "kernfs_node", "id" },
	};

	check_result(c, kernel_offsets(c->kernel, wanted, ARRAY_SIZE(wanted), c->d));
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
	cgroup_offsets_read(c);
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
	struct net_offsets *at = &plan->path.net;
	const struct wanted_offset wanted[] = {
		{ &at->listener, "sock_common", "skc_listener" },
		/* This member starts with the cgroup. */
		{ &at->sock_cgroup, "sock", "sk_cgrp_data" },
		{ &at->cgroup_node, "cgroup", "kn" },
		{ &at->node_id, "kernfs_node", "id" },
		{ &at->kernel_bit, "sock", "sk_kern_sock" },
	};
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
	check_result(c, kernel_offsets(c->kernel, wanted, ARRAY_SIZE(wanted), c->d));
	ctype_member(kernel_struct(c->kernel, "sock"), "sk_kern_sock", &flag, NULL);
	at->kernel_bit = (int)flag.bit_offset;
	plan->task_cgroup = node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup));
	plan->task_cgroup_id =
		node_leaf(c->arena, NODE_OWNER_WORD, offsetof(struct owner, cgroup_id));
	cgroup_offsets_read(c);
}
