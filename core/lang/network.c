// SPDX-License-Identifier: GPL-2.0-only
/* Checks the types socket and packet. */
#include "lang/checker.h"

/* A process chooses such a value, and must not be able to aim it at the kernel's memory. */
static bool is_users(const struct checker *c, const struct operand *o)
{
	return site_is(c, SITE_HAS_USER_POINTERS | SITE_IN_FILE) && !o->is_from_kernel;
}

/* Tells whether the operand may point to a struct of any kind, since its type does not say. */
static bool is_bare_address(const struct operand *o)
{
	const struct btf_type *type = ctype_bare(o->ctype);

	if (btf_is_ptr(type))
		return btf_is_void(ctype_bare(ctype_pointee(o->ctype)));
	if (o->ctype.btf)
		return btf_is_int(type) && type->size == sizeof(u64);
	return !o->field.type || (field_is_number(&o->field) && o->field.size == sizeof(u64));
}

static bool points_to(const struct operand *o, const char *name)
{
	struct member first = { .type = ctype_pointee(o->ctype) };

	/* Each kind of socket starts with a more general one. */
	while (!ctype_is_struct(first.type, name)) {
		if (!btf_is_struct(ctype_bare(first.type)) || !btf_vlen(ctype_bare(first.type)))
			return false;
		ctype_member_at(first.type, 0, &first);
	}
	return true;
}

bool operand_is_socket(const struct checker *c, const struct operand *o)
{
	return !is_users(c, o) &&
	       (is_bare_address(o) || points_to(o, "sock_common") || points_to(o, "socket"));
}

bool operand_is_packet(const struct checker *c, const struct operand *o)
{
	return !is_users(c, o) && points_to(o, "sk_buff");
}

int sock_find(struct checker *c, int column, struct operand o, const struct node **out)
{
	if ((points_to(&o, "socket") || points_to(&o, "sk_buff")) &&
	    member_follow(c, &o, "sk", true, column))
		return diag_code(c->d);
	*out = operand_pointer(c, &o);
	return socket_offsets_read(c->kernel, &c->plan->path.net, c->d);
}

static void spelling_set(struct operand *o, const struct node *address, const struct type *type)
{
	*o = (struct operand){ address, .in_memory = true, .space = SPACE_KERNEL,
			       .max_length = LIMIT_KEY_STRING, .field = field_of_type(type, 0) };
}

bool socket_is_descriptor(const struct checker *c, const struct operand *o)
{
	bool is_integer = o->ctype.btf ? btf_is_int(ctype_bare(o->ctype)) :
					 field_is_number(&o->field);

	return is_integer && !operand_is_socket(c, o);
}

int socket_apply(struct checker *c, int column, const struct type *type, struct operand *o)
{
	const struct node *sk;

	if (!operand_is_socket(c, o))
		return check_fail(c, column,
				  "\"socket\" needs a descriptor, or the kernel's pointer to a "
				  "struct sock, a struct socket or the like");
	if (sock_find(c, column, *o, &sk))
		return diag_code(c->d);
	spelling_set(o, sk, type);
	return path_offsets_read(c->kernel, &c->plan->path, c->d);
}

int packet_apply(struct checker *c, int column, const struct type *type, struct operand *o)
{
	struct net_offsets *at = &c->plan->path.net;
	const struct wanted_offset wanted[] = {
		{ &at->skb_head, "sk_buff", "head" },
		{ &at->skb_data, "sk_buff", "data" },
		{ &at->skb_tail, "sk_buff", "tail" },
		{ &at->skb_protocol, "sk_buff", "protocol" },
		{ &at->skb_link, "sk_buff", "mac_header" },
		{ &at->skb_network, "sk_buff", "network_header" },
	};

	if (!operand_is_packet(c, o) && (is_users(c, o) || !is_bare_address(o)))
		return check_fail(c, column,
				  "\"packet\" needs the kernel's pointer to a struct sk_buff");
	spelling_set(o, operand_pointer(c, o), type);
	return kernel_offsets(c->kernel, wanted, ARRAY_SIZE(wanted), c->d);
}

void socket_text_take(struct checker *c, struct operand *o)
{
	struct field *kept;

	if (o->field.type != &type_socket_descriptor)
		return;
	kept = o->kept ? arena_new(c->arena, struct field) : NULL;
	if (kept) {
		*kept = field_path(o->kept);
		*o = operand_of_kept(c, kept, o->keeper);
	} else {
		spelling_set(o, o->file ?: o->node, &type_file);
		o->max_length = 0;
	}
}
