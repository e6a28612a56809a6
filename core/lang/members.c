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

static int type_refuse(struct checker *c, struct ctype type, int column, const char *subject,
		       const char *fault)
{
	struct text name __cleanup(text_free) = {};

	ctype_print(type, "", &name);
	return check_fail(c, column, "%s is of type \"%s\", %s", subject, text_string(&name),
			  fault);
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

static int member_find(struct checker *c, struct ctype owner, const char *name, int column,
		       struct member *out)
{
	struct suggestion near = suggestion_for(name);
	struct trail trail = { .arena = c->arena };
	struct member_search list = { member_list, .context = c->d };
	struct member_search nested = { leads_to_wanted, name, .context = &trail };

	if (ctype_member(owner, name, out, &near))
		return 0;
	diag_set(c->d, ENOENT, column, "%s%s has no member \"%s\"; it has%s",
		 ctype_keyword(ctype_bare(owner)), *ctype_name(owner) ? ctype_name(owner) : "{...}",
		 name, btf_vlen(ctype_bare(owner)) ? "" : " none");
	members_search(&list, (struct member){ .type = owner });
	while (!trail.path && trail.steps_left++ < STEPS_MAX)
		members_search(&nested, (struct member){ .type = owner });
	if (trail.path)
		diag_append(c->d, "; there is \"%s\"", trail.path);
	return suggestion_add(&near, c->d);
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

int member_follow(struct checker *c, struct operand *o, const char *name, bool arrow, int column)
{
	struct ctype owner = arrow ? ctype_pointee(o->ctype) : o->ctype;
	const char *fault = member_fault(o, owner, arrow);
	struct member m;
	u32 unit;

	if (!o->ctype.btf)
		return check_fail(c, column,
				  "BTF gives no type for what comes before \"%s\"; cast it, as in "
				  "(STRUCT)fetch->%s, or use an offset, as in +8(...)",
				  name, name);
	if (fault)
		return type_refuse(c, o->ctype, column, "what comes before this", fault);
	if (member_find(c, owner, name, column, &m))
		return diag_code(c->d);
	if (m.bit_width && (!type_hex(ctype_size(m.type)) || m.bit_offset % 8 + m.bit_width > 64))
		return check_fail(c, column, "the bitfield %s does not lie within 64 bits", name);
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
	return 0;
}

int contents_follow(struct checker *c, const struct expr *e, struct operand *o)
{
	struct ctype pointee = ctype_pointee(o->ctype);

	operand_unfollow(o);
	if (!o->ctype.btf)
		return check_fail(c, e->left->start,
				  "BTF gives no type for this; cast it, as in *(STRUCT)fetch, "
				  "or use an offset, as in +0(...)");
	if (!ctype_size(pointee) && !btf_is_composite(ctype_bare(pointee)))
		return type_refuse(c, o->ctype, e->left->start, "this",
				   pointee.btf ? "so cast it: *(STRUCT)fetch" : "not a pointer");
	operand_follow(c, o, 0, false);
	variable_set(o, o->node, pointee);
	return 0;
}

int address_take(struct checker *c, const struct expr *e, struct operand *o)
{
	operand_unfollow(o);
	if (!o->in_memory || o->space == SPACE_OWN || o->bits.width)
		return check_fail(c, e->left->start, "this %s, so it has no address",
				  o->bits.width ? "is a bitfield" : "is not in traced memory");
	operand_set_variable(o, o->node, ctype_pointer_to(o->ctype));
	o->field = field_of_type(type_hex(sizeof(u64)), 0);
	return 0;
}

/* An index chooses among these elements. */
struct elements {
	const struct node *count; /* NULL if nothing bounds them */
	struct ctype ctype;
	struct field field; /* their type, if they have no C type */
};

/* Describes an array that has no C type: integers from a ":type" or a format, or a text's bytes. */
static bool elements_by_field(struct checker *c, const struct operand *o, struct elements *out)
{
	const struct field *f = &o->field;
	bool is_text = (f->shape == SHAPE_STRING && !f->count) || f->shape == SHAPE_BYTES;
	bool is_plain = f->shape == SHAPE_INTEGER || (f->shape == SHAPE_COPY && !f->parts);
	bool is_array = (is_plain && f->count && !f->bit_width) || f->shape == SHAPE_LIST;
	u32 count = is_text ? o->max_length : f->count;

	if (!o->in_memory || !(is_text || is_array))
		return false;
	if (is_text || f->type->count) {
		out->field = field_of_type(type_decimal(1, false), 0);
	} else {
		out->field = field_of_type(f->type, f->size);
		out->field.names = f->names;
	}
	if (count)
		out->count = node_constant(c->arena, count);
	else if (o->length)
		out->count = node_by(c->arena, BPF_DIV, o->length, out->field.size);
	return true;
}

int element_follow(struct checker *c, const struct expr *e, const struct operand *index,
		   struct operand *o)
{
	const struct node *n = operand_number(c, index);
	struct elements all = {};
	struct ctype whole;
	bool both_known;

	operand_unfollow(o);
	whole = o->ctype;
	if (btf_is_array(ctype_bare(whole)) && o->in_memory) {
		u32 count = btf_array(ctype_bare(whole))->nelems;

		all.ctype = ctype_element(whole);
		all.count = count ? node_constant(c->arena, count) : NULL;
	} else if (elements_by_field(c, o, &all)) {
		/* They have no C type. */
	} else if (btf_is_ptr(ctype_bare(whole))) {
		all.ctype = ctype_pointee(whole);
		operand_follow(c, o, 0, false);
	} else if (whole.btf) {
		return type_refuse(c, whole, e->left->start, "this", "which has no elements");
	} else {
		return check_fail(c, e->left->start,
				  "this is not known as an array or a pointer; "
				  "give it a type, as in (+0(...):u32[4])[1]");
	}
	if (all.ctype.btf && !ctype_size(all.ctype))
		return type_refuse(c, whole, e->left->start, "this", "whose elements have no size");
	both_known = all.count && all.count->kind == NODE_CONSTANT && n->kind == NODE_CONSTANT;
	if (both_known && n->number >= all.count->number)
		return check_fail(c, e->right->start, "the array's elements are numbered 0 to %llu",
				  all.count->number - 1);
	if (all.count && !both_known)
		n = node_pair(c->arena, NODE_BOUND, n, all.count);
	n = node_by(c->arena, BPF_MUL, n, all.ctype.btf ? ctype_size(all.ctype) : all.field.size);
	variable_set(o, node_sum(c->arena, o->node, n), all.ctype);
	o->field = all.field;
	return 0;
}

/* Adds up the offset of "a.b.c" in a struct. */
static int offset_find(struct checker *c, struct ctype owner, const char *path, int column,
		       u64 *offset)
{
	char *rest = arena_strdup(c->arena, path);
	struct member m = { .type = owner };

	if (!rest)
		return diag_no_memory(c->d);
	while (rest) {
		const char *name = strsep(&rest, ".");

		if (!*name)
			return check_fail(c, column, "the member's name is missing");
		if (!btf_is_composite(ctype_bare(m.type)))
			return type_refuse(c, m.type, column, "what comes before this",
					   "which has no members");
		if (member_find(c, m.type, name, column, &m))
			return diag_code(c->d);
		if (m.bit_width)
			return check_fail(c, column, "%s is a bitfield, so nothing points to it",
					  name);
		*offset += m.bit_offset / 8;
		column += (int)strlen(name) + 1;
	}
	return 0;
}

int cast_apply(struct checker *c, const struct expr *e, struct operand *o)
{
	struct ctype type = local_type(c, LOCAL_CAST, e->name);
	const struct btf_type *was = ctype_bare(o->ctype);
	/* A struct or an array stands for its address, as an array does in C. */
	bool is_place = o->in_memory && (btf_is_composite(was) || btf_is_array(was));
	int member_column = e->column + (int)strlen(e->name) + 1;
	u64 offset = 0;

	if (!type.btf)
		type = kernel_composite(c->kernel, c->site->module, e->name);
	if (!type.btf) {
		struct suggestion near = suggestion_for(e->name);

		type.btf = kernel_btf(c->kernel, NULL);
		if (!type.btf)
			return diag_fail(c->d, EOPNOTSUPP, e->column,
					 "a cast needs a kernel with CONFIG_DEBUG_INFO_BTF");
		for (u32 id = 1; id < btf__type_cnt(type.btf); id++)
			if (btf_is_composite(btf__type_by_id(type.btf, id)))
				suggestion_offer(&near, ctype_name(ctype_at(type, id)));
		diag_set(c->d, ENOENT, e->column,
			 "no struct \"%s\" in this kernel or its loaded modules", e->name);
		return suggestion_add(&near, c->d);
	}
	if ((e->member && offset_find(c, type, e->member, member_column, &offset)) ||
	    (!is_place && pointer_require(c, e->left, o)))
		return diag_code(c->d);
	operand_set_variable(
		o, node_add(c->arena, is_place ? o->node : operand_pointer(c, o), -offset),
		ctype_pointer_to(type));
	return 0;
}
