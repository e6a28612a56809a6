// SPDX-License-Identifier: GPL-2.0-only
/* Fetches that need a C type: members, elements and casts. */
#include "lang/checker.h"

/* A refusal lists this many bytes of members' names. */
#define LISTED_MAX 1200
/* A missing member is sought this far from its owner. A "." is one step, and a "->" is more. */
#define STEPS_MAX 7
#define ARROW_STEPS 4

struct trail {
	struct arena *arena;
	int steps_left;
	const char *path; /* from the owner to the member, once that is found */
};

static void type_refuse(struct checker *c, struct ctype type, int column, const char *subject,
			const char *fault)
{
	struct text name __cleanup(text_free) = {};

	ctype_print(type, "", &name);
	refuse(c, column, "%s is of type \"%s\", %s", subject, text_string(&name), fault);
}

static bool member_list(struct member_search *s, const char *name, const struct member *m)
{
	struct diag *d = s->context;
	bool is_full = strlen(d->text) > LISTED_MAX;

	diag_append(d, " %.80s", is_full ? "..." : name);
	return is_full;
}

static bool leads_to_wanted(struct member_search *s, const char *name, const struct member *m)
{
	struct trail *t = s->context;
	struct ctype pointee = ctype_pointee(m->type);
	int steps = pointee.btf ? ARROW_STEPS : 1;

	t->steps_left -= steps;
	if (streq(name, s->wanted))
		t->path = name;
	else if (t->steps_left >= 0 &&
		 members_search(s, (struct member){ .type = pointee.btf ? pointee : m->type }))
		t->path = arena_printf(t->arena, "%s%s%s", name, pointee.btf ? "->" : ".", t->path);
	t->steps_left += steps;
	return t->path;
}

static struct member member_find(struct checker *c, struct ctype owner, const char *name,
				 int column)
{
	struct member found = {};
	struct suggestion near = suggestion_for(name);
	struct trail trail = { .arena = c->arena };
	struct member_search list = { member_list, .context = c->d };
	struct member_search nested = { leads_to_wanted, name, .context = &trail };

	if (ctype_member(owner, name, &found, &near))
		return found;
	diag_set(c->d, ENOENT, column, "%s%s has no member \"%s\"; it has%s",
		 ctype_keyword(ctype_bare(owner)), *ctype_name(owner) ? ctype_name(owner) : "{...}",
		 name, btf_vlen(ctype_bare(owner)) ? "" : " none");
	members_search(&list, (struct member){ .type = owner });
	while (!trail.path && trail.steps_left++ < STEPS_MAX)
		members_search(&nested, (struct member){ .type = owner });
	if (trail.path)
		diag_append(c->d, "; there is \"%s\"", trail.path);
	check_result(c, suggestion_add(&near, c->d));
	return found;
}

/* Makes the operand the variable of that type at the address, in the same address space. */
static void variable_set(struct operand *o, const struct node *address, struct ctype type)
{
	*o = (struct operand){
		address,       .in_memory = true,   .space = o->space,
		.ctype = type, .is_variable = true, .is_from_kernel = o->is_from_kernel
	};
}

/* Says why "->" or "." cannot reach the owner's members from this operand, or returns NULL. */
static const char *member_fault(const struct operand *o, struct ctype owner, bool arrow)
{
	const struct btf_type *type = ctype_bare(o->ctype);
	bool is_reachable = arrow || o->in_memory || o->by_value.is_argument;

	if (btf_is_composite(ctype_bare(owner)))
		return is_reachable ? NULL : "passed in registers, where members cannot be reached";
	if (btf_is_composite(type))
		return "not a pointer; use \".\"";
	if (btf_is_ptr(type) && arrow)
		return "which has no members; cast it, as in (STRUCT)fetch->member";
	return btf_is_ptr(type) ? "a pointer; use \"->\"" : "which has no members";
}

void member_follow(struct checker *c, struct operand *o, const char *name, bool arrow, int column)
{
	struct ctype owner = arrow ? ctype_pointee(o->ctype) : o->ctype;
	const char *fault = member_fault(o, owner, arrow);
	struct member m;
	u32 unit;

	if (!o->ctype.btf)
		return refuse(c, column,
			      "BTF gives no type for what comes before \"%s\"; cast it, as in "
			      "(STRUCT)fetch->%s, or use an offset, as in +8(...)",
			      name, name);
	if (fault)
		return type_refuse(c, o->ctype, column, "what comes before this", fault);
	m = member_find(c, owner, name, column);
	if (m.bit_width && (!type_hex(ctype_size(m.type)) || m.bit_offset % 8 + m.bit_width > 64))
		return refuse(c, column, "the bitfield %s does not lie within 64 bits", name);
	if (!arrow && !o->in_memory)
		return argument_member_take(c, o, &m, column);
	if (arrow)
		operand_follow(c, o, 0, false);
	unit = m.bit_width ? ctype_size(m.type) * 8 : 8;
	/* In a packed struct a bitfield may straddle its type's unit. */
	if (m.bit_offset % unit + m.bit_width > unit)
		unit = 8;
	variable_set(o, node_add(c->arena, o->node, m.bit_offset / unit * unit / 8), m.type);
	o->bits.offset = m.bit_offset % unit;
	o->bits.width = m.bit_width;
	o->bits.size = o->bits.offset + m.bit_width > unit ? 8 : unit / 8;
}

void contents_follow(struct checker *c, const struct expr *e, struct operand *o)
{
	struct ctype pointee = ctype_pointee(o->ctype);

	operand_unfollow(o);
	if (!o->ctype.btf)
		return refuse(c, e->left->start,
			      "BTF gives no type for this; cast it, as in *(STRUCT)fetch, "
			      "or use an offset, as in +0(...)");
	if (!ctype_size(pointee) && !btf_is_composite(ctype_bare(pointee)))
		return type_refuse(c, o->ctype, e->left->start, "this",
				   pointee.btf ? "so cast it: *(STRUCT)fetch" : "not a pointer");
	operand_follow(c, o, 0, false);
	variable_set(o, o->node, pointee);
}

void address_take(struct checker *c, const struct expr *e, struct operand *o)
{
	operand_unfollow(o);
	if (!o->in_memory || o->space == SPACE_OWN || o->bits.width)
		return refuse(c, e->left->start, "this %s, so it has no address",
			      o->bits.width ? "is a bitfield" : "is not in traced memory");
	operand_set_variable(o, o->node, ctype_pointer_to(o->ctype));
	o->field = field_of_type(type_hex(sizeof(u64)), 0);
}

/*
 * Returns the element of an array that has no C type: integers from a ":type" or a format, or a
 * text's bytes. For anything else it has no type. *count is left alone if nothing bounds them.
 */
static struct field element_by_field(struct checker *c, const struct operand *o,
				     const struct node **count)
{
	const struct field *f = &o->field;
	bool is_text = (f->shape == SHAPE_STRING && !f->count) || f->shape == SHAPE_BYTES;
	bool is_plain = f->shape == SHAPE_INTEGER || (f->shape == SHAPE_COPY && !f->parts);
	bool is_array = (is_plain && f->count && !f->bit_width) || f->shape == SHAPE_LIST;
	struct field element = field_of_type(type_decimal(1, false), 0);
	u32 known = is_text ? o->max_length : f->count;

	if (!o->in_memory || !(is_text || is_array))
		return (struct field){};
	if (!is_text && !f->type->count) {
		element = field_of_type(f->type, f->size);
		element.names = f->names;
	}
	if (known)
		*count = node_constant(c->arena, known);
	else if (o->length)
		*count = node_by(c->arena, BPF_DIV, o->length, element.size);
	return element;
}

void element_follow(struct checker *c, const struct expr *e, const struct operand *index,
		    struct operand *o)
{
	const struct node *n = operand_number(c, index), *count = NULL;
	struct ctype whole, element = {};
	struct field field = {};

	operand_unfollow(o);
	whole = o->ctype;
	if (btf_is_array(ctype_bare(whole)) && o->in_memory) {
		element = ctype_element(whole);
		if (btf_array(ctype_bare(whole))->nelems)
			count = node_constant(c->arena, btf_array(ctype_bare(whole))->nelems);
	} else if ((field = element_by_field(c, o, &count)).type) {
		/* The elements have no C type. */
	} else if (btf_is_ptr(ctype_bare(whole))) {
		element = ctype_pointee(whole);
		operand_follow(c, o, 0, false);
	} else if (whole.btf) {
		type_refuse(c, whole, e->left->start, "this", "which has no elements");
	} else {
		refuse(c, e->left->start,
		       "this is not known as an array or a pointer; "
		       "give it a type, as in (+0(...):u32[4])[1]");
	}
	if (element.btf && !ctype_size(element))
		type_refuse(c, whole, e->left->start, "this", "whose elements have no size");
	if (count && (count->kind != NODE_CONSTANT || n->kind != NODE_CONSTANT))
		n = node_pair(c->arena, NODE_BOUND, n, count);
	else if (count && n->number >= count->number)
		refuse(c, e->right->start, "the array's elements are numbered 0 to %llu",
		       count->number - 1);
	n = node_by(c->arena, BPF_MUL, n, element.btf ? ctype_size(element) : field.size);
	variable_set(o, node_sum(c->arena, o->node, n), element);
	o->field = field;
}

/* Adds up the offset of "a.b.c" in a struct. */
static u64 offset_find(struct checker *c, struct ctype owner, const char *path, int column)
{
	char *rest = arena_strdup(c->arena, path);
	struct member m = { .type = owner };
	u64 offset = 0;

	for (const char *name; (name = strsep(&rest, ".")); column += (int)strlen(name) + 1) {
		if (!*name)
			refuse(c, column, "the member's name is missing");
		if (!btf_is_composite(ctype_bare(m.type)))
			type_refuse(c, m.type, column, "what comes before this",
				    "which has no members");
		m = member_find(c, m.type, name, column);
		if (m.bit_width)
			refuse(c, column, "%s is a bitfield, so nothing points to it", name);
		offset += m.bit_offset / 8;
	}
	return offset;
}

void cast_apply(struct checker *c, const struct expr *e, struct operand *o)
{
	struct ctype type = local_type(c, LOCAL_CAST, e->name);
	const struct btf_type *was = ctype_bare(o->ctype);
	/* A struct or an array stands for its address, as an array does in C. */
	bool is_place = o->in_memory && (btf_is_composite(was) || btf_is_array(was));
	u64 offset = 0;

	if (!type.btf)
		type = kernel_composite(c->kernel, c->site->module, e->name);
	if (!type.btf) {
		struct suggestion near = suggestion_for(e->name);

		type.btf = kernel_btf(c->kernel, NULL);
		if (!type.btf)
			return refuse_as(c, EOPNOTSUPP, e->column,
					 "a cast needs a kernel with CONFIG_DEBUG_INFO_BTF");
		for (u32 id = 1; id < btf__type_cnt(type.btf); id++)
			if (btf_is_composite(btf__type_by_id(type.btf, id)))
				suggestion_offer(&near, ctype_name(ctype_at(type, id)));
		diag_set(c->d, ENOENT, e->column,
			 "no struct \"%s\" in this kernel or its loaded modules", e->name);
		return check_result(c, suggestion_add(&near, c->d));
	}
	if (e->member)
		offset = offset_find(c, type, e->member, e->column + (int)strlen(e->name) + 1);
	if (!is_place) {
		pointer_require(c, e->left, o);
		o->node = operand_pointer(c, o);
	}
	operand_set_variable(o, node_add(c->arena, o->node, -offset), ctype_pointer_to(type));
}
