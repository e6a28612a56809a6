// SPDX-License-Identifier: GPL-2.0-only
/* Checks the socket or the packet that the action "owner" names, by which the scope is judged. */
#include "lang/checker.h"

/* The owner is found before the hit has room for a record, which a condition would need. */
static bool is_plain_fetch(const struct expr *e)
{
	while (e->kind == EXPR_ARROW || e->kind == EXPR_DOT || e->kind == EXPR_CAST ||
	       e->kind == EXPR_DEREF)
		e = e->left;
	return e->kind == EXPR_NAME || e->kind == EXPR_REGISTER ||
	       (e->kind == EXPR_VARIABLE && skip_prefix(e->name, "arg"));
}

/* Most packets that are received have no socket, but a drop's tracepoint may name the receiver. */
static int receiver_find(struct checker *c, int column)
{
	struct operand o = {};

	if (site_field_find(c->site, "rx_sk") < 0) {
		caveat_add(c, "here most received packets have no socket, and are in no scope");
		return 0;
	}
	caveat_add(c, "a received packet that has not reached a socket is in no scope");
	for (size_t i = 0; c->plan->uses_arguments && i < parameter_count(c); i++)
		if (streq(parameter_name(c, i), "rx_sk") && parameter_check(c, i, column, &o))
			return diag_code(c->d);
	if (!o.node && name_check(c, "rx_sk", column, &o))
		return diag_code(c->d);
	c->plan->receiver = operand_pointer(c, &o);
	return 0;
}

static const struct node *owner_word(struct checker *c, size_t offset)
{
	return node_new(c->arena, (struct node){ NODE_OWNER_WORD, .number = offset });
}

int owner_check(struct checker *c, const struct expr *e)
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
	struct operand o = {};
	struct member flag;

	if (is_plain_fetch(e) && expr_check(c, e, &o))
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
	    kernel_offsets(c->kernel, wanted, ARRAY_SIZE(wanted), c->d))
		return diag_code(c->d);
	ctype_member(kernel_struct(c->kernel, "sock"), "sk_kern_sock", &flag, NULL);
	at->kernel_bit = (int)flag.bit_offset;
	plan->task_cgroup = owner_word(c, offsetof(struct owner, cgroup));
	plan->task_cgroup_id = owner_word(c, offsetof(struct owner, cgroup_id));
	return cgroup_offsets_read(c);
}
