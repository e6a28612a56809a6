// SPDX-License-Identifier: GPL-2.0-only
/* Checks the types that need the kernel's structs: path, fd, syscall, sockaddr, socket, packet. */
#include <netinet/in.h>
#include <sys/un.h>

#include "kernel/syscalls.h"
#include "lang/checker.h"

int member_offset(struct checker *c, const char *type, const char *member)
{
	int offset = kernel_offset(c->kernel, type, member, c->d);

	check_result(c, offset);
	return offset;
}

/* Loads a member of the struct of that type to which n points. */
static const struct node *member_load(struct checker *c, const struct node *n, const char *type,
				      const char *member, size_t size)
{
	n = node_add(c->arena, n, member_offset(c, type, member));
	return node_load(c->arena, n, size, SPACE_KERNEL);
}

const struct node *descriptor_path_find(struct checker *c, const struct node *number)
{
	struct arena *a = c->arena;
	const struct node *n = node_leaf(a, NODE_HELPER, BPF_FUNC_get_current_task);
	int path = member_offset(c, "file", "f_path");

	n = member_load(c, n, "task_struct", "files", sizeof(u64));
	n = member_load(c, n, "files_struct", "fdt", sizeof(u64));
	number = node_pair(a, NODE_BOUND, node_cast(a, number, sizeof(u32), false),
			   member_load(c, n, "fdtable", "max_fds", sizeof(u32)));
	n = member_load(c, n, "fdtable", "fd", sizeof(u64));
	n = node_sum(a, n, node_by(a, BPF_MUL, number, sizeof(u64)));
	return node_add(a, node_load(a, n, sizeof(u64), SPACE_KERNEL), path);
}

void syscall_number_unify(struct checker *c, struct operand *o)
{
	struct arena *a = c->arena;
	const struct node *number = operand_number(c, o), *index, *distance;
	const struct node *is_32 = node_leaf(a, NODE_HELPER, BPF_FUNC_get_current_task);
	const struct node distances = { NODE_TABLE, .table = syscall_32_distances(),
					.number = (1 + SYSCALL_NUMBERS) * sizeof(s16) };

	/* A task starts with its thread_info. */
	is_32 = member_load(c, is_32, "thread_info", ARCH_SYSCALL_32_MEMBER, sizeof(u32));
	is_32 = node_bits(a, is_32, ARCH_SYSCALL_32_BIT, 1, false);
	index = node_arithmetic(a, BPF_MUL, false, node_test(a, BPF_JLT, number, SYSCALL_NUMBERS),
				is_32);
	index = node_arithmetic(a, BPF_MUL, false, index, node_add(a, number, 1));
	index = node_cast(a, node_by(a, BPF_MUL, index, sizeof(s16)), 2, false);
	distance = node_load(a, node_sum(a, node_new(a, distances), index), sizeof(s16), SPACE_OWN);
	distance = node_cast(a, distance, sizeof(s16), true);
	*o = operand_of_number(node_sum(a, number, distance), o->field.type);
}

const struct node *struct_length(struct checker *c, const struct operand *o)
{
	static const u16 more[][2] = {
		{ AF_INET, offsetof(struct sockaddr_in, sin_zero) - sizeof(sa_family_t) },
		{ AF_INET6, sizeof(struct sockaddr_in6) - sizeof(sa_family_t) },
		{ AF_UNIX, sizeof(struct sockaddr_un) - sizeof(sa_family_t) },
	};
	const struct node *family, *length = node_constant(c->arena, sizeof(sa_family_t));

	if (!(o->field.type->flags & TYPE_SOCKET_ADDRESS))
		return node_constant(c->arena, 2 * operand_word_size(c, o));
	family = node_load(c->arena, o->node, sizeof(sa_family_t), o->space);
	for (size_t i = 0; i < ARRAY_SIZE(more); i++) {
		const struct node *is_it = node_test(c->arena, BPF_JEQ, family, more[i][0]);

		length = node_sum(c->arena, length, node_by(c->arena, BPF_MUL, is_it, more[i][1]));
	}
	return length;
}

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

const struct node *sock_find(struct checker *c, int column, struct operand o)
{
	if (points_to(&o, "socket") || points_to(&o, "sk_buff"))
		member_follow(c, &o, "sk", true, column);
	return operand_pointer(c, &o);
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

void socket_apply(struct checker *c, int column, const struct type *type, struct operand *o)
{
	if (!operand_is_socket(c, o))
		return refuse(c, column,
			      "\"socket\" needs a descriptor, or the kernel's pointer to a "
			      "struct sock, a struct socket or the like");
	spelling_set(o, sock_find(c, column, *o), type);
}

void packet_apply(struct checker *c, int column, const struct type *type, struct operand *o)
{
	if (!operand_is_packet(c, o) && (is_users(c, o) || !is_bare_address(o)))
		return refuse(c, column,
			      "\"packet\" needs the kernel's pointer to a struct sk_buff");
	spelling_set(o, operand_pointer(c, o), type);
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
