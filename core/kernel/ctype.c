// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ctype.h"

/* A user's object may hold types that refer to themselves. */
#define DEPTH_MAX 32
/* Its members may also branch without end, so a search reads at most so many bytes of names. */
#define SEARCH_COST_MAX (8 << 20)

static const struct btf_type *ctype_raw(struct ctype t)
{
	static const struct btf_type nothing, pointer = { .info = BTF_KIND_PTR << 24 };

	if (!t.btf)
		return &nothing;
	if (t.stars)
		return &pointer;
	return btf__type_by_id(t.btf, t.id) ?: &nothing;
}

static const char *string_at(struct ctype t, u32 offset)
{
	if (!t.btf)
		return "";
	return btf__name_by_offset(t.btf, offset) ?: "";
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

	return t.stars ? sizeof(void *) : (size_t)max(size, 0);
}

struct ctype ctype_pointee(struct ctype t)
{
	const struct btf_type *type = ctype_bare(t);

	if (t.stars) {
		t.stars--;
		return t;
	}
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
	return btf_is_int(type) && type->size == 1 && strstr(string_at(t, type->name_off), "char");
}

bool ctype_is_signed(struct ctype t)
{
	const struct btf_type *type = ctype_bare(t);

	if (btf_is_int(type))
		return btf_int_encoding(type) & BTF_INT_SIGNED;
	return btf_is_any_enum(type) && btf_kflag(type);
}

bool ctype_is_const(struct ctype t)
{
	const struct btf_type *type = ctype_raw(t);

	for (int i = 0; i < DEPTH_MAX && btf_is_mod(type) && !btf_is_const(type); i++)
		type = ctype_raw(ctype_at(t, type->type));
	return btf_is_const(type) || (t.is_const && !t.stars);
}

bool ctype_is_struct(struct ctype t, const char *name)
{
	return btf_is_struct(ctype_bare(t)) && streq(ctype_name(t), name);
}

const char *ctype_enumerator_at(struct ctype t, int i, u64 *value)
{
	const struct btf_type *type = ctype_bare(t);

	if (btf_is_enum64(type)) {
		*value = btf_enum64_value(btf_enum64(type) + i);
		return string_at(t, btf_enum64(type)[i].name_off);
	}
	*value = (u64)btf_enum(type)[i].val;
	if (!ctype_is_signed(t))
		*value = (u32)*value;
	return string_at(t, btf_enum(type)[i].name_off);
}

bool ctype_enumerator(struct ctype t, const char *name, u64 *value)
{
	for (int i = 0; i < btf_vlen(ctype_bare(t)); i++)
		if (streq(ctype_enumerator_at(t, i, value), name))
			return true;
	return false;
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

bool members_search(struct member_search *s, struct member outer)
{
	const struct btf_type *type = ctype_bare(outer.type);
	bool found = false;

	if (!btf_is_composite(type) || s->depth == DEPTH_MAX)
		return false;
	s->depth++;
	for (int i = 0; !found && i < btf_vlen(type) && s->cost < SEARCH_COST_MAX; i++) {
		struct member m;
		const char *name = ctype_member_at(outer.type, i, &m);

		m.bit_offset += outer.bit_offset;
		s->cost += 1 + strlen(name);
		if (s->near)
			suggestion_offer(s->near, name);
		found = *name ? s->test(s, name, &m) : members_search(s, m);
	}
	s->depth--;
	return found;
}

static bool is_wanted(struct member_search *s, const char *name, const struct member *m)
{
	if (streq(name, s->wanted))
		*(struct member *)s->context = *m;
	return streq(name, s->wanted);
}

bool ctype_member(struct ctype t, const char *name, struct member *out, struct suggestion *near)
{
	return members_search(&(struct member_search){ is_wanted, name, out, .near = near },
			      (struct member){ .type = t });
}

struct ctype ctype_variable(const struct btf *btf, const char *name, bool is_per_cpu)
{
	u32 first = btf && btf__base_btf(btf) ? btf__type_cnt(btf__base_btf(btf)) : 1, matches = 0;
	struct ctype found = {};

	for (u32 id = btf ? btf__type_cnt(btf) - 1 : 0; id >= first; id--) {
		const struct btf_type *section = btf__type_by_id(btf, id);

		if (!btf_is_datasec(section) ||
		    is_per_cpu != streq(declared_name(btf, section), ".data..percpu"))
			continue;
		for (int i = 0; i < btf_vlen(section); i++) {
			struct ctype variable = { btf, .id = btf_var_secinfos(section)[i].type };

			if (streq(ctype_name(variable), name))
				found = matches++ ? (struct ctype){} : variable;
		}
		/* There is only one such section, and it comes near the end. */
		if (is_per_cpu)
			break;
	}
	return found;
}

static void parameters_print(struct ctype t, struct text *out)
{
	const struct btf_type *proto = ctype_raw(t);

	text_puts(out, btf_vlen(proto) ? "(" : "(void");
	for (int i = 0; i < btf_vlen(proto); i++) {
		const struct btf_param *p = btf_params(proto) + i;

		text_puts(out, i ? ", " : "");
		if (p->type && !btf_is_func_proto(ctype_raw(ctype_at(t, p->type))))
			ctype_print(ctype_at(t, p->type), string_at(t, p->name_off), out);
		else
			text_puts(out, "...");
	}
	text_putc(out, ')');
}

const char *ctype_keyword(const struct btf_type *type)
{
	if (btf_is_struct(type) || btf_is_fwd(type))
		return "struct ";
	if (btf_is_union(type))
		return "union ";
	return btf_is_any_enum(type) ? "enum " : "";
}

static void base_print(struct ctype t, int depth, struct text *out)
{
	const struct btf_type *type = ctype_raw(t);
	struct ctype inner = t.stars ? ctype_pointee(t) : ctype_at(t, type->type);
	const char *name = string_at(t, type->name_off);

	if (depth > DEPTH_MAX) {
		text_puts(out, "... ");
	} else if (btf_is_ptr(type) && btf_is_func_proto(ctype_raw(inner))) {
		text_puts(out, "function *");
	} else if (btf_is_ptr(type)) {
		base_print(inner, depth + 1, out);
		text_putc(out, '*');
	} else if (btf_is_mod(type)) {
		if (btf_is_const(type) && !btf_is_ptr(ctype_raw(inner)))
			text_puts(out, "const ");
		base_print(inner, depth + 1, out);
	} else if (btf_is_array(type)) {
		base_print(ctype_element(t), depth + 1, out);
		text_printf(out, "[%u] ", btf_array(type)->nelems);
	} else if (btf_is_void(type)) {
		text_puts(out, "void ");
	} else {
		text_printf(out, "%s%s ", ctype_keyword(type), *name ? name : "{...}");
	}
}

void ctype_print(struct ctype t, const char *name, struct text *out)
{
	const struct btf_type *type = ctype_raw(t);
	bool function = btf_is_func_proto(type);

	base_print(function ? ctype_at(t, type->type) : t, 0, out);
	text_puts(out, name);
	if (function)
		parameters_print(t, out);
	else if (!out->failed && out->data[out->length - 1] == ' ')
		out->length--;
}
