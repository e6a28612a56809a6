// SPDX-License-Identifier: GPL-2.0-only
#include "record/buffer.h"

int buffer_type_set(struct buffer *b, struct ctype type, struct arena *arena, struct diag *d)
{
	const size_t most = BUFFER_DATA_MAX - sizeof(u64);
	const struct btf_type *t = ctype_bare(type);
	struct field tail = field_of_type(type_hex(1), 0);
	struct layout *l = b->typed;
	struct ctype element;
	const char *name;
	struct member last;

	if (ctype_size(type) > most)
		return diag_fail(d, E2BIG, 0, "%s is larger than the limit of %zu bytes",
				 b->struct_name, most);
	if (layout_of_type(l, type, "", arena, d))
		return diag_code(d);
	b->struct_size = l->size;
	if (!btf_is_struct(t) || !btf_vlen(t))
		return 0;
	name = ctype_member_at(type, btf_vlen(t) - 1, &last);
	element = ctype_element(last.type);
	if (!is_plain_name(name) || !element.btf || ctype_size(last.type) ||
	    last.bit_offset / 8 > b->struct_size)
		return 0;

	/* A flexible array's locator follows the struct, and its elements follow that. */
	if (field_from_ctype(&tail, element, arena) < 0)
		return diag_no_memory(d);
	tail.shape = SHAPE_LIST;
	if (ctype_is_char(element) && streq(ctype_name(element), "char"))
		tail = field_of_type(type_find("string"), 0);
	tail.name = arena_strdup(arena, name);
	tail.offset = TRACEFS_PADDED(l->size);
	if (!tail.name || !arena_push(arena, l->fields, l->field_count))
		return diag_no_memory(d);
	l->fields[l->field_count - 1] = tail;
	l->size = tail.offset + sizeof(u64);
	b->has_tail = true;
	b->tail_offset = last.bit_offset / 8;
	return 0;
}

static bool is_of_struct(const struct buffer *b, size_t size)
{
	/* perf pads the data so that, with the 32 bits that give its size, it fills whole words. */
	size_t padded = ALIGN(b->struct_size + sizeof(u32), sizeof(u64)) - sizeof(u32);

	if (!b->typed)
		return false;
	if (b->has_tail)
		return size >= b->tail_offset;
	if (b->is_inferred)
		return size == (b->is_perf ? padded : b->struct_size);
	return size >= b->struct_size;
}

bool buffer_record_make(const struct buffer *b, const void *data, size_t size,
			struct tracefs_record *out)
{
	bool is_typed = is_of_struct(b, size), has_tail = is_typed && b->has_tail;
	size_t fixed = is_typed ? b->typed->size : size;
	size_t tail = has_tail ? size - b->tail_offset : 0;
	u8 *to = (u8 *)(out + 1);

	if (fixed + tail > BUFFER_DATA_MAX)
		return false;
	out->size = sizeof(*out) + fixed + tail;
	out->id = is_typed ? b->typed->id : b->raw->id;
	memset(to, 0, TRACEFS_PADDED(fixed + tail));
	memcpy(to, data, has_tail ? b->tail_offset : fixed);
	if (!has_tail)
		return true;
	memcpy(to + fixed - sizeof(u64), &(struct locator){ fixed, tail }, sizeof(struct locator));
	memcpy(to + fixed, (const u8 *)data + b->tail_offset, tail);
	return true;
}
