// SPDX-License-Identifier: GPL-2.0-only
/* TYPE: what is read at the end of a fetch. */
#include "base/limits.h"
#include "lang/resolver.h"

/* A char array up to this size is stored in place, which is cheaper. */
#define CHARS_MAX 63

void place_set_integer(struct place *p, const struct type *type, size_t size)
{
	struct value *v = &p->value;

	v->field.type = type;
	v->field.shape = SHAPE_INTEGER;
	v->field.size = size;
	v->field.is_signed = type->flags & TYPE_SIGNED;
	v->field.names = NULL;
	if (!v->bit_width || !v->load_size)
		v->load_size = size;
}

void place_set_text(struct place *p, const char *text)
{
	p->value = (struct value){
		.source = SOURCE_TEXT,
		.text = text,
		.field = { .type = type_find("string"), .shape = SHAPE_STRING },
	};
}

/* Makes the last step lead to what a pointer points at, or to an array itself. */
static int address_take(struct resolver *r, struct place *p)
{
	const struct btf_type *t = ctype_bare(p->ctype);
	bool in_place = p->value.step_count &&
			(!p->named || btf_is_array(t) || btf_is_composite(t));

	p->named = false;
	return in_place ? 0 : step_add(r, p, 0, false);
}

static int shape_set(struct resolver *r, struct place *p, const struct type *type)
{
	bool done = p->value.field.shape == SHAPE_STRING;
	int ret = done ? 0 : address_take(r, p);

	if (btf_is_array(ctype_bare(p->ctype)))
		p->value.max_length = min(ctype_size(p->ctype), LIMIT_STRING);
	p->value.field = (struct field){ .type = type, .shape = type->shape };
	return ret;
}

static int default_type_set(struct resolver *r, struct place *p)
{
	struct ctype element = ctype_element(p->ctype), pointee = ctype_pointee(p->ctype);
	struct field f = { .type = type_find("x64"), .size = 8 };
	size_t count = element.btf ? btf_array(ctype_bare(p->ctype))->nelems : 0;

	p->string_by_default = !p->raw && ctype_is_char(pointee) && ctype_is_const(pointee);
	if (p->string_by_default || ctype_is_char(element))
		return shape_set(r, p, type_find("string"));
	if (!p->raw && field_from_ctype(&f, count ? element : p->ctype, r->arena) < 0)
		return diag_no_memory(r->d);
	place_set_integer(p, f.type, f.size);
	p->value.field.names = f.names;
	p->value.bits_signed = f.is_signed;
	if (count && f.size == ctype_size(element))
		p->value.field.count = min(count, LIMIT_ARRAY);
	return 0;
}

static int as_string(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	struct value *v = &p->value;
	int ret = shape_set(r, p, type_find("string"));

	if (!ret && spec->name[0] == 'u' && v->steps[v->step_count - 1].space != SPACE_KERNEL) {
		s64 offset = v->steps[--v->step_count].offset;

		ret = step_add(r, p, offset, true);
	}
	v->field.count = spec->count;
	return ret;
}

static int members_follow(struct resolver *r, struct place *p, const char *type, const char *first,
			  const char *second)
{
	int outer = kernel_offset(r->kernel, type, first, r->d);
	struct member m = {};
	int inner;

	if (outer < 0)
		return outer;
	ctype_member(kernel_struct(r->kernel, type), first, &m, NULL);
	inner = kernel_offset(r->kernel, ctype_name(m.type), second, r->d);
	return inner < 0 ? inner : step_add(r, p, outer + inner, false);
}

static int as_dentry_name(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	int ret = spec->name[2] == 'D' ? members_follow(r, p, "file", "f_path", "dentry") : 0;

	ret = ret ?: members_follow(r, p, "dentry", "d_name", "name");
	p->ctype = (struct ctype){};
	p->named = true;
	p->value.field = (struct field){};
	return ret ?: shape_set(r, p, type_find("string"));
}

static int as_argv(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	return shape_set(r, p, type_find("argv"));
}

static int path_offsets_find(struct resolver *r)
{
	struct path_offsets *o = &r->plan->path;
	const struct {
		int *offset;
		const char *type, *member;
	} wanted[] = {
		{ &o->path_mnt, "path", "mnt" },
		{ &o->path_dentry, "path", "dentry" },
		{ &o->dentry_parent, "dentry", "d_parent" },
		{ &o->dentry_name, "dentry", "d_name" },
		{ &o->qstr_len, "qstr", "len" },
		{ &o->qstr_name, "qstr", "name" },
		{ &o->mount_mnt, "mount", "mnt" },
		{ &o->mount_parent, "mount", "mnt_parent" },
		{ &o->mount_point, "mount", "mnt_mountpoint" },
		{ &o->mnt_root, "vfsmount", "mnt_root" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		*wanted[i].offset =
			kernel_offset(r->kernel, wanted[i].type, wanted[i].member, r->d);
		if (*wanted[i].offset < 0)
			return *wanted[i].offset;
	}
	return 0;
}

static int as_path(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	struct ctype pointee = ctype_pointee(p->ctype);
	int ret = 0;

	if (ctype_is_struct(pointee, "file"))
		ret = member_follow(r, p, "f_path", true, spec->column);
	else if (!ctype_is_struct(pointee, "path") && !ctype_is_struct(p->ctype, "path"))
		return resolve_fail(
			r, spec->column,
			"\"path\" needs an argument or member that BTF knows as a struct file * or struct path *");
	return ret ?: path_offsets_find(r) ?: shape_set(r, p, type_find("path"));
}

static int as_integers(struct resolver *r, const struct type_spec *spec, struct place *p,
		       const struct type *type)
{
	struct value *v = &p->value;
	size_t natural = v->field.type ? v->field.size : ctype_size(p->ctype);
	size_t count = spec->count ?: type->count;
	int ret = 0;

	if (count && !v->step_count && !type->count)
		return resolve_fail(r, spec->column,
				    "an array lies in memory; write +0(...):%s[%zu]", spec->name,
				    count);
	if (type->count)
		ret = address_take(r, p);
	v->field = (struct field){ .count = count };
	if (count)
		v->bit_width = 0;
	place_set_integer(p, type, type->size ?: type_decimal(natural, false) ? natural : 4);
	v->big_endian = skip_prefix(type->name, "be");
	if (count && v->big_endian)
		return resolve_fail(r, spec->column, "there are no arrays of %s", type->name);
	return ret;
}

static int as_bitfield(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	struct value *v = &p->value;
	int ret;

	if (!spec->count)
		v->bit_width = 0;
	ret = as_integers(r, spec, p, type_decimal(spec->container_bits / 8, false));
	/* An array is copied whole, so there the daemon cuts out the bits. */
	*(spec->count ? &v->field.bit_offset : &v->bit_offset) = spec->bit_offset;
	*(spec->count ? &v->field.bit_width : &v->bit_width) = spec->bit_width;
	v->bits_signed = false;
	return ret;
}

/* The types that change what is fetched. All others are plain integers. */
static const struct {
	const char *name;
	int (*apply)(struct resolver *r, const struct type_spec *spec, struct place *p);
	bool has_arrays;
} fetching_types[] = {
	{ "string", as_string, true },	  { "ustring", as_string, true },
	{ "%pd", as_dentry_name, false }, { "%pD", as_dentry_name, false },
	{ "argv", as_argv, false },	  { "path", as_path, false },
	{ "b", as_bitfield, true },
};

static int type_unknown(struct resolver *r, const struct type_spec *spec)
{
	struct suggestion near = suggestion_for(spec->name);

	diag_set(r->d, EINVAL, spec->column, "\"%s\" is not one of the types", spec->name);
	for (const struct type *type = types; type->name; type++) {
		diag_append(r->d, " %s", type->name);
		suggestion_offer(&near, type->name);
	}
	return suggestion_add(&near, r->d);
}

static int type_apply(struct resolver *r, const struct type_spec *spec, struct place *p)
{
	const struct type *type = type_find(spec->name);
	enum source source = p->value.source;
	bool text = source == SOURCE_COMM || source == SOURCE_TEXT;

	string_untype(p);
	if (!type && !spec->bit_width)
		return type_unknown(r, spec);
	if (text && streq(spec->name, "string") && !spec->count)
		return 0;
	if (text || source == SOURCE_STACK_TRACE)
		return resolve_fail(r, spec->column, "this is a %s, and can have no other type",
				    p->value.field.type->name);
	if (spec->count && type && type->shape == SHAPE_STRING && !p->value.step_count && !p->named)
		return resolve_fail(r, spec->column,
				    "an array lies in memory; write +0(...):%s[%u]", spec->name,
				    spec->count);
	for (size_t i = 0; i < ARRAY_SIZE(fetching_types); i++)
		if (streq(spec->name, fetching_types[i].name) &&
		    (!spec->count || fetching_types[i].has_arrays))
			return fetching_types[i].apply(r, spec, p);
	if (!type || type->shape != SHAPE_INTEGER || (spec->count && type->count))
		return resolve_fail(r, spec->column, "there are no arrays of %s", spec->name);
	return as_integers(r, spec, p, type);
}

int operand_resolve(struct resolver *r, const struct field_spec *spec, struct place *p)
{
	struct value *v = &p->value;
	int ret = fetch_resolve(r, spec->fetch, p);

	if (!ret && spec->type.name)
		ret = type_apply(r, &spec->type, p);
	else if (!ret && !v->field.type)
		ret = default_type_set(r, p);
	if (!ret && v->field.shape == SHAPE_STRING && !v->field.count && v->max_length &&
	    v->max_length <= CHARS_MAX) {
		v->field.shape = SHAPE_CHARS;
		v->field.count = v->max_length + 1;
	}
	return ret;
}

int value_text_max(const struct value *v)
{
	if (v->field.shape == SHAPE_CHARS)
		return v->field.count;
	return v->text ? (int)strlen(v->text) : v->max_length ?: LIMIT_STRING;
}

bool value_can_fail(const struct value *v)
{
	/* A tracepoint's own data is always there. */
	return v->step_count > (v->source == SOURCE_CONTEXT) || v->field.shape > SHAPE_CHARS;
}
