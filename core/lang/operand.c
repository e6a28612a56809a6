// SPDX-License-Identifier: GPL-2.0-only
/* Makes operands, follows them as pointers, and finally reads them. */
#include <assert.h>

#include "lang/checker.h"

/* A char array up to this size is stored in place, which is cheaper. */
#define CHARS_MAX 63

void caveat_add(struct checker *c, const char *text)
{
	if (arena_push(c->arena, c->plan->caveats, c->plan->caveat_count))
		c->plan->caveats[c->plan->caveat_count - 1] = text;
}

struct operand operand_of_number(const struct node *node, const struct type *type)
{
	return (struct operand){ .node = node, .field = field_of_type(type, sizeof(u64)) };
}

struct operand operand_of_decimal(const struct node *node, bool is_signed)
{
	return operand_of_number(node, type_decimal(sizeof(u64), is_signed));
}

struct operand operand_of_literal(struct checker *c, u64 number, bool is_signed)
{
	struct operand o = operand_of_decimal(node_constant(c->arena, number), is_signed);

	o.is_literal = true;
	return o;
}

struct operand operand_of_time(struct checker *c, enum node_kind kind)
{
	struct operand o = operand_of_decimal(node_leaf(c->arena, kind, 0), false);

	c->plan->uses_time |= kind == NODE_TIME;
	c->plan->uses_latency |= kind == NODE_LATENCY;
	c->plan->uses_span_latency |= kind == NODE_SPAN_LATENCY;
	o.field.is_time = true;
	o.field.is_duration = kind != NODE_TIME;
	return o;
}

struct operand operand_of_string(const struct node *address)
{
	return (struct operand){ address, .in_memory = true, .space = SPACE_OWN,
				 .field = field_of_type(type_find("string"), 0) };
}

struct operand operand_of_text(struct checker *c, const char *text)
{
	struct node copy = { NODE_TEXT, .text = arena_strdup(c->arena, text) ?: "" };
	struct operand o = operand_of_string(node_new(c->arena, copy));

	o.length = node_constant(c->arena, strlen(text) + 1);
	return o;
}

void cgroup_name_choose(struct checker *c, enum cgroup_name which, struct operand *o)
{
	o->field = field_of_type(&cgroup_types[which], 0);
	o->is_cgroup = false;
	c->plan->names_cgroups = true;
}

void operand_spell(struct checker *c, struct operand *o)
{
	static const size_t offsets[] = { offsetof(struct cgroup_entry, container),
					  offsetof(struct cgroup_entry, unit),
					  offsetof(struct cgroup_entry, path) };
	const struct type *type = o->field.type;

	if (type->flags & TYPE_CGROUP_NAME) {
		struct node name = { NODE_CGROUP_NAME, operand_number(c, o),
				     .number = offsets[type - cgroup_types] };

		c->plan->compares_cgroup_names = true;
		*o = operand_of_string(node_new(c->arena, name));
	} else if (type == &type_socket_descriptor && o->kept) {
		struct field path = field_path(o->kept);

		*o = operand_of_kept(c, &path, o->keeper);
		o->kept = arena_copy(c->arena, &path, sizeof(path));
	} else if (type == &type_socket_descriptor) {
		*o = (struct operand){ o->file ?: o->node, .in_memory = true, .space = SPACE_KERNEL,
				       .field = field_of_type(&type_file, 0) };
	}
}

/* A number is stored in the machine's byte order, but a later ":ip4" needs the declared one. */
void operand_set_stored(struct checker *c, struct operand *o, const struct node *stored)
{
	struct field *f = &o->field;

	o->node = stored;
	if (f->type->flags & TYPE_DECLARED)
		o->node = node_new(c->arena, (struct node){ NODE_SWAP, stored, .size = f->size });
	else if (f->type->flags & TYPE_BIG_ENDIAN)
		f->type = type_decimal(f->size, false);
}

static const struct node *kept_word(struct checker *c, enum keeper keeper, size_t at, size_t size)
{
	return node_new(c->arena, (struct node){ NODE_KEPT_WORD, .number = at, .size = size,
						 .keeper = keeper });
}

struct operand operand_of_kept(struct checker *c, const struct field *f, enum keeper keeper)
{
	struct arena *a = c->arena;
	const struct node *fields = node_new(a, (struct node){ NODE_KEPT, .keeper = keeper }), *bad;
	struct operand o = { .field = *f, .kept = f, .keeper = keeper, .space = SPACE_OWN };

	o.field.status = o.field.process = o.field.path = 0;
	o.is_variable = field_is_number(f);
	o.in_memory = !field_is_number(f);
	if (field_is_number(f)) {
		operand_set_stored(c, &o, kept_word(c, keeper, f->offset, f->size));
	} else if (shape_is_located(f->shape)) {
		o.node = node_sum(a, fields, kept_word(c, keeper, f->offset, 2));
		o.length = kept_word(c, keeper, f->offset + offsetof(struct locator, length), 2);
	} else {
		o.node = node_add(a, fields, f->offset);
	}
	/* A path was kept as its text. A socket or a packet was too, but is not shown as a string. */
	if (f->shape == SHAPE_PATH && !f->type->print)
		o.field = field_of_type(type_find("string"), 0);
	if (!f->can_fail)
		return o;

	/* The node is made to fail if the field had no value when it was kept. */
	static_assert(STATUS_FAULT == 1 && STATUS_NULL == 2 && STATUS_CUT == 3 &&
			      STATUS_UNSET == 5 && STATUS_UNAVAILABLE == 6,
		      "bit 1 of status + 1 is set only where there is no value");
	bad = node_bits(a, node_add(a, kept_word(c, keeper, f->status, 1), 1), 1, 1, false);
	o.node = node_sum(a, o.node, node_pair(a, NODE_BOUND, bad, node_constant(a, 1)));
	return o;
}

int register_read_check(struct checker *c, u32 offset, int column, struct operand *out)
{
	c->plan->registers |= REGISTER_BIT(offset);
	*out = (struct operand){ .node = node_context_word(c->arena, offset, 8) };
	return c->site->register_find ? c->site->register_find(c, offset, column, &out->node) : 0;
}

struct operand operand_in_context(struct checker *c, size_t offset)
{
	return (struct operand){ node_add(c->arena, node_leaf(c->arena, NODE_CONTEXT, 0), offset),
				 .in_memory = true, .space = SPACE_OWN };
}

/* Returns the operand's bits before any cast. It reads size bytes, unless it is a bitfield. */
static const struct node *operand_read(struct checker *c, const struct operand *o, size_t size)
{
	if (!o->in_memory)
		return o->node;
	if (!o->bits.width)
		return node_load(c->arena, o->node, size, o->space);
	return node_bits(c->arena, node_load(c->arena, o->node, o->bits.size, o->space),
			 o->bits.offset, o->bits.width, o->bits.is_signed);
}

const struct node *operand_number(struct checker *c, const struct operand *o)
{
	const struct field *f = &o->field;
	const struct node *n = operand_read(c, o, f->size);

	if (f->type->flags & TYPE_BIG_ENDIAN)
		n = node_new(c->arena, (struct node){ NODE_SWAP, n, .size = f->size });
	return node_cast(c->arena, n, f->size, f->is_signed);
}

const struct node *operand_pointer(struct checker *c, const struct operand *o)
{
	size_t size = operand_word_size(c, o);

	/* A narrow variable must not take its neighbour's bytes along. */
	if (btf_is_int(ctype_bare(o->ctype)))
		size = min(ctype_size(o->ctype), size);
	else if (o->is_variable && !o->ctype.btf && o->field.type)
		size = o->field.size;
	return operand_read(c, o, size);
}

void operand_follow(struct checker *c, struct operand *o, u64 offset, bool user)
{
	bool is_user = user || (site_is(c, SITE_HAS_USER_POINTERS) && !o->is_from_kernel);
	const struct node *address = node_add(c->arena, operand_pointer(c, o), offset);

	if (is_user && site_is(c, SITE_AFTER_EXEC)) {
		caveat_add(c, "a pointer is followed at the return, when an exec has replaced the "
			      "memory, so that gives (fault); name the argument alone");
		address = node_new(c->arena, (struct node){ NODE_FAULT, .can_fail = true });
	}
	c->plan->reads_user_memory |= is_user;
	*o = (struct operand){ address, .in_memory = true,
			       .space = is_user ? SPACE_USER : SPACE_BY_ADDRESS,
			       .is_from_kernel = o->is_from_kernel };
}

void operand_set_variable(struct operand *o, const struct node *value, struct ctype type)
{
	*o = (struct operand){ value, .ctype = type, .is_variable = true,
			       .is_from_kernel = o->is_from_kernel };
}

void operand_unfollow(struct operand *o)
{
	if (o->undecoded)
		*o = (struct operand){ o->undecoded,
				       .field = field_of_type(type_hex(sizeof(u64)), 0),
				       .is_variable = true };
	else if (o->is_default_string)
		operand_set_variable(o, o->node, o->ctype);
}

void pointer_require(struct checker *c, const struct expr *e, struct operand *o)
{
	operand_unfollow(o);
	if (!field_is_number(&o->field))
		refuse(c, e->start, "this is not an address, so nothing can be read through it");
}

struct value operand_value(struct checker *c, const struct operand *o)
{
	struct value v = { .field = o->field,
			   .node = o->node,
			   .file = o->file,
			   .keeper = o->keeper,
			   .max_length = o->max_length,
			   .user_strings = o->user_strings };
	struct field *f = &v.field;
	bool reads_foreign_memory = !field_is_number(f) && o->space != SPACE_OWN;
	/* A number that was kept with its process or its path is still shown with that. */
	bool has_companion = o->kept && ((o->kept->process && f->type == o->kept->type) ||
					 (o->kept->path && (f->type->flags & TYPE_DESCRIPTOR)));

	if (field_is_number(f))
		v.node = operand_number(c, o);
	else
		v.space = o->space;
	if (f->shape == SHAPE_BYTES || f->shape == SHAPE_LIST || f->shape == SHAPE_STRUCT)
		v.length = o->length;
	if (f->shape == SHAPE_STRING && !f->count && v.max_length && v.max_length <= CHARS_MAX) {
		f->shape = SHAPE_CHARS;
		f->count = v.max_length + 1;
	}
	if (o->kept && (shape_is_located(f->shape) || has_companion))
		v.kept = o->kept;
	f->can_fail = shape_is_located(f->shape) || v.node->can_fail || v.node->is_unavailable ||
		      reads_foreign_memory;
	return v;
}

const struct node *argument_save(struct checker *c, u32 slot, const struct node *node)
{
	struct plan *plan = c->plan;
	size_t i = 0;

	while (i < plan->saved_count && !node_same(plan->saved[i].node, node))
		i++;
	if (i == plan->saved_count && arena_push(c->arena, plan->saved, plan->saved_count))
		plan->saved[i] = (struct saved_argument){ slot, node };
	return node_leaf(c->arena, NODE_SAVED, i);
}
