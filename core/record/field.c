// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "process/cgroup_names.h"
#include "record/record.h"
#include "record/tree.h"

static void integer_print(struct sink *sink, const struct field *f, const void *at)
{
	u64 value = field_integer(f, at);

	/* The program swaps the bytes of a number, but it copies an array or a struct as it is. */
	if ((f->count || f->is_part) && (f->type->flags & TYPE_BIG_ENDIAN))
		value = __builtin_bswap64(value) >> (64 - 8 * f->size);
	if (f->names && names_print(f->names, value, size_mask(f->size), sink_word_begin(sink)))
		sink_word_end(sink);
	else
		f->type->print(sink, f, value);
}

/* Takes one of {}[] as JSON has them. Text has braces for arrays too. */
static void bracket_print(struct sink *sink, char bracket)
{
	text_putc(sink->out, sink_is_json(sink) ? bracket : "{}"[bracket == ']' || bracket == '}']);
}

/* Prints a list of integers, or the strings of an argv. */
static void list_print(struct sink *sink, const struct field *f, struct bytes b)
{
	bool is_argv = f->shape == SHAPE_ARGV;

	bracket_print(sink, '[');
	for (size_t at = 0, size; at + (is_argv ? 1 : f->size) <= b.size; at += size) {
		size = is_argv ? strnlen(b.data + at, b.size - at) + 1 : f->size;
		if (at)
			text_putc(sink->out, ',');
		if (is_argv)
			sink_string(sink, b.data + at, size - 1);
		else
			integer_print(sink, f, b.data + at);
	}
	bracket_print(sink, ']');
}

struct bytes field_bytes(const struct field *f, const u8 *data, size_t size)
{
	struct locator l;

	if (!shape_is_located(f->shape))
		return (struct bytes){ (const char *)data + f->offset, field_fixed_size(f) };
	memcpy(&l, data + f->offset, sizeof(l));
	if (l.offset + l.length > size)
		return (struct bytes){ "", 0 };
	return (struct bytes){ (const char *)data + l.offset, l.length };
}

static void ellipsis_print(struct sink *sink, const struct field *f)
{
	sink->cut = true;
	text_puts(sink->out, sink_is_json(sink) || shape_is_stack(f->shape) ? "" : "...");
}

static void parts_print(struct sink *sink, const struct layout *parts, struct bytes whole)
{
	bool is_first = true;

	for (const struct field *f = parts->fields; f != fields_end(parts); f++) {
		bool is_end = f->bracket == '}' || f->bracket == ']';

		text_puts(sink->out, is_first || is_end ? "" : ",");
		is_first = f->bracket && !is_end;
		if (f->name && sink_is_json(sink))
			escape_json(sink->out, f->name, strlen(f->name));
		else if (f->name)
			text_puts(sink->out, f->name);
		if (f->name)
			text_putc(sink->out, sink_is_json(sink) ? ':' : '=');
		if (f->bracket)
			bracket_print(sink, f->bracket);
		else
			field_print(sink, f, (const u8 *)whole.data, whole.size);
	}
}

static void value_print(struct sink *sink, const struct field *f, struct bytes b,
			enum status status)
{
	static const char *const absences[] = {
		[STATUS_FAULT] = "(fault)",
		[STATUS_NULL] = "(null)",
		[STATUS_UNSET] = "(unset)",
		[STATUS_UNAVAILABLE] = "(unavailable)",
	};

	if (f->shape == SHAPE_STRUCT && status == STATUS_OK && b.size < sizeof(u16))
		status = STATUS_UNSET;
	if (status < ARRAY_SIZE(absences) && absences[status]) {
		sink->fault |= status == STATUS_FAULT;
		text_puts(sink->out, sink_is_json(sink) ? "null" : absences[status]);
		return;
	}
	if (f->parts)
		parts_print(sink, f->parts, b);
	else if (f->shape == SHAPE_STRUCT || (f->shape == SHAPE_PATH && f->type->print))
		f->type->print(sink, f, (u64)&b);
	else if (f->shape == SHAPE_BYTES)
		sink_string(sink, b.data, b.size);
	else if (shape_is_text(f->shape))
		sink_string(sink, b.data, strnlen(b.data, b.size));
	else if (shape_is_stack(f->shape))
		stack_print(sink, f, b, status == STATUS_CUT);
	else if (f->shape == SHAPE_TREE)
		cause_print(sink, b);
	else if (f->type->count)
		f->type->print(sink, f, (u64)b.data);
	else if (f->count || f->shape == SHAPE_LIST || f->shape == SHAPE_ARGV)
		list_print(sink, f, b);
	else
		integer_print(sink, f, b.data);
	if (status == STATUS_CUT || (f->parts && f->parts->is_cut))
		ellipsis_print(sink, f);
}

void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size)
{
	enum status status = f->status ? data[f->status] : STATUS_OK;

	if (f->process)
		sink->pid = *(const pid_t *)(data + f->process);
	if (f->path && status == STATUS_OK) {
		const struct field file = field_path(f);
		struct bytes path = field_bytes(&file, data, size);
		bool is_socket = data[file.status] == STATUS_SOCKET;
		bool is_cut = data[file.status] == STATUS_CUT;
		bool is_open = is_socket || is_cut || data[file.status] == STATUS_OK;
		size_t length = strnlen(path.data, path.size);

		if (is_socket && (f->type->flags & TYPE_SOCKET))
			sink_word(sink, path.data, length);
		else
			descriptor_print(sink, (s32)field_integer(f, data + f->offset),
					 is_open ? path.data : NULL, length);
		if (is_cut)
			ellipsis_print(sink, f);
	} else if (f->shape == SHAPE_STRING && f->count) {
		bracket_print(sink, '[');
		for (struct field one = *f; one.count--; one.offset += sizeof(struct locator)) {
			text_puts(sink->out, one.offset == f->offset ? "" : ",");
			value_print(sink, f, field_bytes(&one, data, size), data[one.status++]);
		}
		bracket_print(sink, ']');
	} else {
		value_print(sink, f, field_bytes(f, data, size), status);
	}
}

bool fields_ready(const struct sink *sink, const struct layout *l, const u8 *data, size_t size,
		  struct period when)
{
	bool ready = true;

	/* Every address is asked about, since asking also queues its file to be read. */
	for (const struct field *f = l->fields; sink->usyms && f != fields_end(l); f++) {
		if (f->type->flags & TYPE_CGROUP_NAME)
			ready &= cgroup_names_ready(field_integer(f, data + f->offset));
		if (shape_is_stack(f->shape))
			ready &= stack_ready(sink, f, field_bytes(f, data, size), when);
		for (size_t at = 0; f->process && at < field_fixed_size(f); at += f->size)
			ready &= usyms_ready(sink->usyms, *(const pid_t *)(data + f->process), when,
					     field_integer(f, data + f->offset + at));
	}
	return ready;
}

void record_comm_print(const struct tracefs_record *r, bool json, struct text *out)
{
	if (record_has_comm(r))
		(json ? escape_json : escape_word)(out, r->comm, strnlen(r->comm, sizeof(r->comm)));
	else
		text_puts(out, json ? "null" : "-");
}

void record_visit(struct layout *const *layouts, const struct tracefs_record *r,
		  field_visitor *visit, void *context)
{
	const struct layout *l = layouts[r->id];
	size_t size = r->size - sizeof(*r);
	const u8 *data = record_data(r);
	const struct tracefs_extra *extra;
	size_t at;

	for (size_t i = 0; i < l->field_count; i++)
		visit(context, &l->fields[i], data, size);
	/* The last word of the fixed part says where the probe's own data ends. */
	at = l->takes_extra ? TRACEFS_PADDED(record_word(r, l->size - 8) & 0xffff) : size;
	if (at + sizeof(*extra) > size)
		return;
	extra = (const void *)(data + at);
	size -= at + sizeof(*extra);
	l = layouts[(u16)extra->id];
	for (size_t i = 0; l && l->is_extra && l->size <= size && i < l->field_count; i++)
		visit(context, &l->fields[i], (const u8 *)(extra + 1), size);
}
