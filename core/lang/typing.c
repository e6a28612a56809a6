// SPDX-License-Identifier: GPL-2.0-only
/* Applies a ":type", which says what is read at the end of a fetch, by its shape and flags. */
#include <netinet/in.h>
#include <sys/un.h>

#include "bpf/traps.h"
#include "kernel/syscalls.h"
#include "lang/checker.h"
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "process/usyms.h"

#define FLOAT_REFUSAL "a float or a double can be read only from memory, as in +0(...):double"
#define ARRAY_REFUSAL "an array lies in memory; write +0(...):%s[%u]"
#define VECTOR_REFUSAL "a 32-bit program's strings are read one by one, as in +0(+4(...)):string"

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

/* Finds the address of the struct path that the current task has open under that number. */
static const struct node *descriptor_path_find(struct checker *c, const struct node *number)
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

/* Turns a native or 32-bit system call number into one that syscall_common_name() takes. */
static void syscall_number_unify(struct checker *c, struct operand *o)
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

/* Returns the length in bytes of a struct that is in memory and has its type. */
static const struct node *struct_length(struct checker *c, const struct operand *o)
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

/* Tells whether the type socket takes the operand for a descriptor, and not for a pointer. */
static bool socket_is_descriptor(const struct checker *c, const struct operand *o)
{
	bool is_integer = o->ctype.btf ? btf_is_int(ctype_bare(o->ctype)) :
					 field_is_number(&o->field);

	return is_integer && !operand_is_socket(c, o);
}

/* Turns a pointer into the memory that it points to. Bare memory, arrays and structs stay. */
static void contents_reach(struct checker *c, struct operand *o)
{
	const struct btf_type *type = ctype_bare(o->ctype);

	if (!o->in_memory || (o->is_variable && !btf_is_array(type) && !btf_is_composite(type)))
		operand_follow(c, o, 0, false);
	if (btf_is_array(type))
		o->max_length = min(ctype_size(o->ctype), LIMIT_STRING);
	o->is_variable = false;
	o->bits.width = 0;
}

static void contents_type(struct checker *c, const struct type *type, struct operand *o)
{
	contents_reach(c, o);
	o->field = field_of_type(type, 0);
}

/*
 * A struct that fits in a word, such as kuid_t, remains a number for all but its printing. So does
 * the first word of one that is passed in registers.
 */
static void parts_default(struct checker *c, struct operand *o)
{
	const struct layout *parts =
		parts_of(o->ctype, o->in_memory ? LIMIT_WHOLE : sizeof(u64), c->arena);
	const struct type *word = parts ? type_hex(parts->size) : NULL;

	if (!parts || !parts->field_count)
		return refuse(c, 0, "a value of this type cannot be decoded; give it another");
	o->field = field_of_type(word ?: type_hex(sizeof(u64)), 0);
	if (o->in_memory && (!word || ctype_element(o->ctype).btf)) {
		o->field = field_of_type(&type_whole, 0);
		o->field.count = parts->size;
	} else if (!word && parts->size) {
		o->node = node_bits(c->arena, o->node, 0, parts->size * 8, false);
	}
	o->field.parts = parts;
}

void type_default(struct checker *c, struct operand *o)
{
	struct ctype whole = o->ctype, element = ctype_element(whole);
	struct ctype pointee = ctype_pointee(whole);
	bool is_string = !o->is_raw && ctype_is_char(pointee) && ctype_is_const(pointee);
	size_t count = element.btf ? btf_array(ctype_bare(whole))->nelems : 0;
	int is_number;

	if (is_refused(c))
		*o = operand_of_literal(c, 0, false);
	if (o->field.type)
		return;
	if (is_string || ctype_is_char(element)) {
		contents_type(c, type_find("string"), o);
		o->ctype = whole;
		o->is_default_string = is_string;
		return;
	}
	o->field = field_of_type(type_hex(operand_word_size(c, o)), 0);
	o->may_be_int = !whole.btf && !o->in_memory && o->node->kind != NODE_CONSTANT;
	if (o->is_raw)
		return;
	is_number = field_from_scalar(&o->field, count ? element : whole, o->bits.width, c->arena);
	if (btf_is_float(ctype_bare(whole)) && !o->in_memory)
		return refuse(c, 0, FLOAT_REFUSAL);
	if (!is_number && btf_is_int(ctype_bare(whole)))
		return refuse(c, 0,
			      "an integer of %zu bits cannot be shown; for its low half "
			      "give it :x64",
			      ctype_size(whole) * 8);
	if (btf_is_composite(ctype_bare(whole)) || count > LIMIT_ARRAY ||
	    (!is_number && ctype_size(whole)))
		return parts_default(c, o);
	o->field.count = is_number ? count : 0;
	if (whole.btf)
		o->bits.is_signed = o->field.is_signed;
}

static void as_string(struct checker *c, const struct type_spec *spec, const struct type *type,
		      struct operand *o)
{
	if (type->flags & TYPE_OF_FILE) {
		int path = member_offset(c, "file", "f_path");

		operand_follow(c, o, path + member_offset(c, "path", "dentry"), false);
	}
	if (type->flags & TYPE_DENTRY_NAME) {
		int name = member_offset(c, "dentry", "d_name");

		operand_follow(c, o, name + member_offset(c, "qstr", "name"), false);
		o->is_variable = true;
	}
	if (spec->count && !o->in_memory && !o->is_variable)
		return refuse(c, spec->column, ARRAY_REFUSAL, spec->name, spec->count);
	if (spec->count && site_is(c, SITE_OF_32_BITS))
		return refuse(c, spec->column, VECTOR_REFUSAL);
	contents_type(c, type_find("string"), o);
	if ((type->flags & TYPE_USER_MEMORY) && spec->count)
		o->user_strings = true;
	else if ((type->flags & TYPE_USER_MEMORY) && o->space != SPACE_OWN)
		o->space = SPACE_USER;
	o->field.count = spec->count;
}

static void as_bytes(struct checker *c, const struct type_spec *spec, const struct type *type,
		     const struct operand *length, struct operand *o)
{
	const struct node *n;

	if (!length)
		return refuse(c, spec->column, "\"%s\" needs a length, as in %s[count]", type->name,
			      type->name);
	n = operand_number(c, length);
	/* A negative length, as a failed call returns, is none at all. */
	if (length->field.is_signed)
		n = node_pair(c->arena, NODE_BOUND, n, node_constant(c->arena, 1ULL << 63));
	contents_type(c, type, o);
	o->ctype = (struct ctype){};
	o->length = n;
	o->max_length = 0;
}

static void as_network(struct checker *c, int column, const struct type *type, struct operand *o)
{
	bool is_socket = type->flags & TYPE_SOCKET;

	if (is_socket && !operand_is_socket(c, o))
		return refuse(c, column,
			      "\"socket\" needs a descriptor, or the kernel's pointer to a "
			      "struct sock, a struct socket or the like");
	if (!is_socket && !operand_is_packet(c, o) && (is_users(c, o) || !is_bare_address(o)))
		return refuse(c, column,
			      "\"packet\" needs the kernel's pointer to a struct sk_buff");
	*o = (struct operand){ is_socket ? sock_find(c, column, *o) : operand_pointer(c, o),
			       .in_memory = true, .space = SPACE_KERNEL,
			       .max_length = LIMIT_KEY_STRING, .field = field_of_type(type, 0) };
}

static void as_path(struct checker *c, const struct type_spec *spec, const struct type *type,
		    struct operand *o)
{
	struct ctype pointee = ctype_pointee(o->ctype);
	bool is_file = ctype_is_struct(pointee, "file");

	if (!is_file && !ctype_is_struct(pointee, "path") && !ctype_is_struct(o->ctype, "path"))
		return refuse(c, spec->column,
			      "\"path\" needs an argument or member that BTF knows as a "
			      "struct file * or struct path *");
	if (is_file)
		member_follow(c, o, "f_path", true, spec->column);
	contents_type(c, type, o);
}

static void as_integers(struct checker *c, const struct type_spec *spec, const struct type *type,
			struct operand *o)
{
	size_t size = o->field.type ? o->field.size : ctype_size(o->ctype);
	bool is_time = o->field.is_time;
	bool is_own_float = type->shape == SHAPE_COPY && type->size == ctype_size(o->ctype);

	if (btf_is_float(ctype_bare(o->ctype)) && !is_own_float && !(type->flags & TYPE_HEX))
		return refuse(c, spec->column,
			      "a float is not converted; x64 or x32 shows its bits");
	if (type->shape == SHAPE_COPY && (!o->in_memory || o->bits.width))
		return refuse(c, spec->column, FLOAT_REFUSAL);
	if (spec->count && !o->in_memory)
		return refuse(c, spec->column, ARRAY_REFUSAL, spec->name, spec->count);
	/* This size serves a type, such as errno, that has none of its own. */
	if (!type_decimal(size, false) || o->may_be_int)
		size = sizeof(int);
	if (type->count)
		contents_reach(c, o);
	if (type == type_find("errno") && btf_is_ptr(ctype_bare(o->ctype)))
		type = &type_error_pointer;
	o->field = field_of_type(type, size);
	o->field.is_time = is_time;
	o->may_be_int = o->is_raw = false;
	o->field.count = spec->count ?: type->count;
	if (o->field.count) {
		o->bits.width = 0;
		o->ctype = (struct ctype){};
	}
	if (o->ctype.btf)
		o->bits.is_signed = o->field.is_signed && ctype_is_signed(o->ctype);
	if (type->flags & TYPE_DESCRIPTOR)
		o->file = descriptor_path_find(c, operand_number(c, o));
	if (type->flags & TYPE_SYSCALL_NUMBER)
		syscall_number_unify(c, o);
}

/* A duration is a decimal number of the value's own width and sign, or else a u64. */
static void as_duration(struct checker *c, const struct type_spec *spec, struct operand *o)
{
	bool is_number = o->field.type && field_is_number(&o->field);
	const struct type *own =
		is_number ? type_decimal(o->field.size, o->field.is_signed) :
			    type_decimal(ctype_size(o->ctype), ctype_is_signed(o->ctype));

	as_integers(c, spec, own ?: type_decimal(sizeof(u64), false), o);
	o->field.is_time = o->field.is_duration = true;
}

static void as_bitfield(struct checker *c, const struct type_spec *spec, struct operand *o)
{
	size_t size = spec->container_bits / 8;

	as_integers(c, spec, type_decimal(size, false), o);
	if (spec->count) {
		/* An array is copied whole, so there the daemon cuts out the bits. */
		o->field.bit_offset = spec->bit_offset;
		o->field.bit_width = spec->bit_width;
	} else if (o->in_memory) {
		o->bits = (typeof(o->bits)){ size, spec->bit_offset, spec->bit_width, false };
	} else {
		o->node = node_bits(c->arena, o->node, spec->bit_offset, spec->bit_width, false);
	}
}

/* $comm, a constant text, a site's name, a stack, a socket and a packet can take no other type. */
static bool has_fixed_type(const struct operand *o)
{
	enum node_kind kind = o->node->kind;

	return !field_is_number(&o->field) &&
	       (kind == NODE_COMM || kind == NODE_TEXT || kind == NODE_TRAP_NAME ||
		shape_is_stack(o->field.shape) ||
		(o->field.type->flags & (TYPE_SOCKET | TYPE_PACKET)));
}

static void as_demangled(struct checker *c, const struct type_spec *spec, struct operand *o)
{
	bool has_symbols = shape_is_stack(o->field.shape) || o->field.type == &type_function ||
			   o->field.type == &type_user_caller;
	struct node name = *o->node;
	struct demangled buffer;

	if (spec->count || (!has_symbols && name.kind != NODE_TRAP_NAME && name.kind != NODE_TEXT))
		return refuse(c, spec->column, "only a stack or $func can be demangled");
	if (has_symbols) {
		o->field.demangles = true;
	} else if (name.kind == NODE_TRAP_NAME) {
		name.number = offsetof(struct trap, demangled);
		o->node = node_new(c->arena, name);
	} else {
		*o = operand_of_text(c, demangle(name.text, false, &buffer));
	}
}

static void as_frames(struct checker *c, const struct type_spec *spec, const struct type *type,
		      struct operand *o)
{
	struct message unsent = {};
	struct diag why;

	if (spec->count || !shape_is_stack(o->field.shape))
		return refuse(c, spec->column, "only a stack has %s", type->name);
	o->field.frame_style = type->flags & TYPE_FRAME_LINES ? FRAME_LINE : FRAME_OFFSET;
	if (o->field.frame_style == FRAME_LINE && o->field.shape == SHAPE_KSTACK &&
	    dwarf_kernel_ask(NULL, &unsent, &why))
		caveat_add(c, arena_printf(c->arena, "frames have no lines: %s", why.text) ?: "");
	message_free(&unsent);
}

/* Tells whether a kept field has that type already. A new fetch would read memory as it is now. */
static bool is_kept_as(const struct operand *o, const struct type *type)
{
	if (o->undecoded && type->shape == SHAPE_STRING)
		return o->field.shape == SHAPE_STRING && !(type->flags & TYPE_DENTRY_NAME);
	if (o->kept && o->kept->path && (type->flags & TYPE_DESCRIPTOR))
		return true;
	return o->kept && o->field.type == type && o->undecoded;
}

/* Reads the operand anew, as a type that says what is fetched. */
static void as_shape(struct checker *c, const struct type_spec *spec, const struct type *type,
		     const struct operand *length, struct operand *o)
{
	const unsigned int computed = TYPE_BIG_ENDIAN | TYPE_DENTRY_NAME | TYPE_DESCRIPTOR |
				      TYPE_SYSCALL_NUMBER | TYPE_DURATION;
	bool is_located = shape_is_located(type->shape);

	if (spec->count && (type->count || (type->flags & computed) ||
			    (is_located && type->shape != SHAPE_STRING)))
		return refuse(c, spec->column, "there are no arrays of %s", type->name);
	if (type->flags & TYPE_DURATION)
		return as_duration(c, spec, o);
	if (!is_located)
		return as_integers(c, spec, type, o);
	if (type->shape == SHAPE_STRING)
		return as_string(c, spec, type, o);
	if (type->shape == SHAPE_BYTES)
		return as_bytes(c, spec, type, length, o);
	if (type->flags & (TYPE_SOCKET | TYPE_PACKET))
		return as_network(c, spec->column, type, o);
	if (type->shape == SHAPE_PATH)
		return as_path(c, spec, type, o);
	if (type->shape != SHAPE_STRUCT && site_is(c, SITE_OF_32_BITS))
		return refuse(c, spec->column, VECTOR_REFUSAL);
	contents_type(c, type, o);
	if (type->shape == SHAPE_STRUCT) {
		o->ctype = (struct ctype){};
		o->length = length ? operand_number(c, length) : struct_length(c, o);
		o->max_length = LIMIT_STRUCT;
	}
}

void type_apply(struct checker *c, const struct type_spec *spec, const struct operand *length,
		struct operand *o)
{
	const struct type *type = spec ? type_find(spec->name) : NULL;
	unsigned int flags = type ? type->flags : 0;
	bool is_string = type && type == type_find("string") && !spec->count;
	bool is_name = o->field.type && (o->field.type->flags & TYPE_CGROUP_NAME);

	if (!spec || is_refused(c) || (is_name && is_string))
		return type_default(c, o);
	if (is_name)
		return refuse(c, spec->column, "this is a string, and can have no other type");
	if (o->is_cgroup && streq(spec->name, "path") && !spec->count)
		return cgroup_name_choose(c, CGROUP_PATH, o);
	o->is_cgroup = false;
	if (flags & TYPE_DEMANGLES)
		return as_demangled(c, spec, o);
	if (flags & (TYPE_FRAME_OFFSETS | TYPE_FRAME_LINES))
		return as_frames(c, spec, type, o);
	if ((flags & TYPE_SOCKET) && socket_is_descriptor(c, o))
		type = &type_socket_descriptor;
	if (type && !spec->count && !length && is_kept_as(o, type)) {
		if (type->flags & TYPE_DESCRIPTOR)
			o->field.type = type;
		return;
	}
	operand_unfollow(o);
	o->is_literal = o->is_errno = false;
	o->file = NULL;
	if (!type && !spec->bit_width) {
		struct suggestion near = suggestion_for(spec->name);

		diag_set(c->d, EINVAL, spec->column, "\"%s\" is not one of the types", spec->name);
		for (type = types; type->name; type++)
			name_list(c, type->name, &near);
		return check_result(c, suggestion_add(&near, c->d));
	}
	if (!has_fixed_type(o)) {
		o->kept = NULL;
		return type ? as_shape(c, spec, type, length, o) : as_bitfield(c, spec, o);
	}
	if ((is_string || (type == o->field.type && !spec->count)) && shape_is_text(o->field.shape))
		return;
	refuse(c, spec->column, "this is a %s, and can have no other type", o->field.type->name);
}
