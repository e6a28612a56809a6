// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ctype.h"

/* A user's object may hold types that refer to themselves. */
#define DEPTH_MAX 32

static const struct btf_type *ctype_raw(struct ctype t)
{
	static const struct btf_type nothing;

	return (t.btf ? btf__type_by_id(t.btf, t.id) : NULL) ?: &nothing;
}

static const char *string_at(struct ctype t, u32 offset)
{
	return (t.btf ? btf__name_by_offset(t.btf, offset) : NULL) ?: "";
}

const struct btf_type *ctype_bare(struct ctype t)
{
	const struct btf_type *type = ctype_raw(t);

	for (int i = 0; i < DEPTH_MAX && (btf_is_mod(type) || btf_is_typedef(type)); i++)
		type = ctype_raw(ctype_at(t, type->type));
	return type;
}

const char *ctype_name(struct ctype t)
{
	return string_at(t, ctype_bare(t)->name_off);
}

size_t ctype_size(struct ctype t)
{
	s64 size = t.btf ? btf__resolve_size(t.btf, t.id) : 0;

	return max(size, 0);
}

struct ctype ctype_pointee(struct ctype t)
{
	const struct btf_type *type = ctype_bare(t);

	return btf_is_ptr(type) ? ctype_at(t, type->type) : (struct ctype){};
}

struct ctype ctype_element(struct ctype t)
{
	const struct btf_type *type = ctype_bare(t);

	return btf_is_array(type) ? ctype_at(t, btf_array(type)->type) : (struct ctype){};
}

bool ctype_is_char(struct ctype t)
{
	const struct btf_type *type = ctype_raw(t);

	for (int i = 0; i < DEPTH_MAX && btf_is_mod(type); i++)
		type = ctype_raw(ctype_at(t, type->type));
	return btf_is_int(type) && strstr(string_at(t, type->name_off), "char");
}

bool ctype_is_const(struct ctype t)
{
	const struct btf_type *type = ctype_raw(t);

	for (int i = 0; i < DEPTH_MAX && btf_is_mod(type) && !btf_is_const(type); i++)
		type = ctype_raw(ctype_at(t, type->type));
	return btf_is_const(type);
}

bool ctype_is_struct(struct ctype t, const char *name)
{
	return btf_is_struct(ctype_bare(t)) && streq(ctype_name(t), name);
}

const char *ctype_member_at(struct ctype t, int i, struct member *out)
{
	const struct btf_type *type = ctype_bare(t);
	const struct btf_member *member = btf_members(type) + i;

	*out = (struct member){
		.type = ctype_at(t, member->type),
		.bit_offset = btf_member_bit_offset(type, i),
		.bit_width = btf_member_bitfield_size(type, i),
	};
	return string_at(t, member->name_off);
}

bool ctype_member(struct ctype t, const char *name, struct member *out, struct suggestion *near)
{
	const struct btf_type *type = ctype_bare(t);

	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		struct member member;
		const char *own = ctype_member_at(t, i, &member);

		if (streq(own, name)) {
			*out = member;
			return true;
		}
		if (!*own && ctype_member(member.type, name, out, near)) {
			out->bit_offset += member.bit_offset;
			return true;
		}
		if (near)
			suggestion_offer(near, own);
	}
	return false;
}

static void parameters_print(struct ctype t, struct text *out)
{
	const struct btf_type *proto = ctype_raw(t);

	text_puts(out, btf_vlen(proto) ? "(" : "(void");
	for (int i = 0; i < btf_vlen(proto); i++) {
		const struct btf_param *p = btf_params(proto) + i;

		text_puts(out, i ? ", " : "");
		if (p->type)
			ctype_print(ctype_at(t, p->type), string_at(t, p->name_off), out);
		else
			text_puts(out, "...");
	}
	text_putc(out, ')');
}

static void base_print(struct ctype t, struct text *out)
{
	const struct btf_type *type = ctype_raw(t);
	struct ctype inner = ctype_at(t, type->type);
	const char *name = string_at(t, type->name_off);

	if (btf_is_ptr(type) && btf_is_func_proto(ctype_raw(inner))) {
		text_puts(out, "function *");
	} else if (btf_is_ptr(type)) {
		base_print(inner, out);
		text_putc(out, '*');
	} else if (btf_is_mod(type)) {
		if (btf_is_const(type) && !btf_is_ptr(ctype_raw(inner)))
			text_puts(out, "const ");
		base_print(inner, out);
	} else if (btf_is_array(type)) {
		base_print(ctype_element(t), out);
		text_printf(out, "[%u] ", btf_array(type)->nelems);
	} else {
		text_printf(out, "%s%s ",
			    btf_is_struct(type) || btf_is_fwd(type) ? "struct " :
			    btf_is_union(type)			    ? "union " :
			    btf_is_any_enum(type)		    ? "enum " :
								      "",
			    *name	      ? name :
			    btf_is_void(type) ? "void" :
						"{...}");
	}
}

void ctype_print(struct ctype t, const char *name, struct text *out)
{
	const struct btf_type *type = ctype_raw(t);
	bool function = btf_is_func_proto(type);

	base_print(function ? ctype_at(t, type->type) : t, out);
	text_puts(out, name);
	if (function)
		parameters_print(t, out);
	else if (!out->failed && out->data[out->length - 1] == ' ')
		out->length--;
}
