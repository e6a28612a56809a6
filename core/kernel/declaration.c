// SPDX-License-Identifier: GPL-2.0-only
/* Prints the kernel's types as C. libbpf spells the declarators, but gives no offsets. */
#include "kernel/modules.h"
#include "kernel/types.h"

#define INDENT 4
#define COMMENT_COLUMN 60

/* This is the top of an FNV-1a hash. */
u64 type_name_hash(const char *name)
{
	u64 hash = 0xcbf29ce484222325;

	for (; *name; name++)
		hash = (hash ^ (u8)*name) * 0x100000001b3;
	return hash >> 19;
}

static __printf(2, 0) void dumped_print(void *out, const char *format, va_list args)
{
	char piece[1024];

	vsnprintf(piece, sizeof(piece), format, args);
	text_puts(out, piece);
}

/* Ends a declaration. A bitfield's place is that of a word of its type, and a bit in that. */
static void place_print(struct member m, struct text *out)
{
	u32 unit = m.bit_width ? max(ctype_size(m.type), 1) : 1;
	const char *line;

	text_printf(out, m.bit_width ? ":%u;" : ";", m.bit_width);
	line = strrchr(text_string(out), '\n') ?: "";
	text_printf(out, "%*s /* %5u", max(COMMENT_COLUMN - (int)strlen(line), 0), "",
		    m.bit_offset / 8 / unit * unit);
	text_printf(out, m.bit_width ? ":%-2u" : "   ", m.bit_offset % (8 * unit));
	text_printf(out, " %5zu */\n", ctype_size(m.type));
}

/* A member's type is written out only if it has no name, also where it is that of its elements. */
static void declaration_print(struct btf_dump *dump, struct member m, const char *name, int depth,
			      struct text *out)
{
	const struct btf_type *type = btf__type_by_id(m.type.btf, m.type.id);
	struct ctype t = btf_is_array(type) ? ctype_element(m.type) : m.type;
	const struct btf_type *body = btf__type_by_id(t.btf, t.id);
	bool is_spelt = (btf_is_composite(body) || btf_is_any_enum(body)) &&
			(!depth || !body->name_off);
	LIBBPF_OPTS(btf_dump_emit_type_decl_opts, options, .field_name = name);

	if (is_spelt)
		text_printf(out, "%s%s%s{\n", ctype_keyword(body), ctype_name(t),
			    body->name_off ? " " : "");
	else
		btf_dump__emit_type_decl(dump, m.type.id, &options);
	for (int i = 0; is_spelt && i < btf_vlen(body); i++) {
		struct member inner;
		const char *own;
		u64 value;

		text_printf(out, "%*s", (depth + 1) * INDENT, "");
		if (btf_is_any_enum(body)) {
			own = ctype_enumerator_at(t, i, &value);
			text_printf(out, btf_kflag(body) ? "%s = %lld,\n" : "%s = %llu,\n", own,
				    value);
		} else {
			own = ctype_member_at(t, i, &inner);
			inner.bit_offset += m.bit_offset;
			declaration_print(dump, inner, own, depth + 1, out);
		}
	}
	if (is_spelt)
		text_printf(out, "%*s}%s%s", depth * INDENT, "", *name ? " " : "", name);
	if (is_spelt && btf_is_array(type))
		text_printf(out, "[%u]", btf_array(type)->nelems);
	place_print(m, out);
}

static void namesakes_print(const struct types *t, u64 name_hash, struct text *out)
{
	for (u32 id = t ? t->first_id : 0; t && id < btf__type_cnt(t->btf); id++) {
		const struct btf_type *type = btf__type_by_id(t->btf, id);
		bool is_typedef = btf_is_typedef(type);
		struct member m = { .type = { t->btf, .id = is_typedef ? type->type : id } };
		struct btf_dump *dump;

		if (!(is_typedef || btf_is_composite(type) || btf_is_any_enum(type)) ||
		    type_name_hash(declared_name(t->btf, type)) != name_hash)
			continue;
		text_printf(out, "/* From %s. Comments give the offset and the size. */\n%s",
			    t->module, is_typedef ? "typedef " : "");
		dump = btf_dump__new(t->btf, dumped_print, out, NULL);
		out->failed |= !dump;
		if (dump)
			declaration_print(dump, m, is_typedef ? declared_name(t->btf, type) : "", 0,
					  out);
		btf_dump__free(dump);
	}
}

int declarations_print(const char *root, u64 name_hash, struct text *out)
{
	struct types *base = types_read(root, "vmlinux", NULL);
	struct text modules __cleanup(text_free) = {};

	namesakes_print(base, name_hash, out);
	if (base && !out->length)
		modules_list(root, &modules);
	for (char *line, *rest = (char *)text_string(&modules); (line = text_next_line(&rest));) {
		struct types *own = *line ? types_read(root, strsep(&line, " "), base) : NULL;

		namesakes_print(own, name_hash, out);
		types_free(own);
	}
	out->failed |= modules.failed;
	types_free(base);
	return out->length || out->failed ? 0 : -ENOENT;
}
