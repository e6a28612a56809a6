// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "process/cgroup_names.h"
#include "record/field.h"
#include "record/stack.h"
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

static void integers_print(struct sink *sink, const struct field *f, struct bytes b)
{
	bracket_print(sink, '[');
	for (size_t at = 0; at + f->size <= b.size; at += f->size) {
		if (at)
			text_putc(sink->out, ',');
		integer_print(sink, f, b.data + at);
	}
	bracket_print(sink, ']');
}

static void argv_print(struct sink *sink, struct bytes b)
{
	bracket_print(sink, '[');
	for (size_t at = 0, length; at < b.size; at += length + 1) {
		if (at)
			text_putc(sink->out, ',');
		length = strnlen(b.data + at, b.size - at);
		sink_string(sink, b.data + at, length);
	}
	bracket_print(sink, ']');
}

static struct bytes locate(const u8 *at, const u8 *data, size_t size)
{
	struct locator l;

	memcpy(&l, at, sizeof(l));
	if (l.offset + l.length > size)
		return (struct bytes){ "", 0 };
	return (struct bytes){ (const char *)data + l.offset, l.length };
}

static void ellipsis_print(struct sink *sink, const struct field *f)
{
	sink->cut = true;
	text_puts(sink->out, sink_is_json(sink) || shape_is_stack(f->shape) ? "" : "...");
}

static void value_print(struct sink *sink, const struct field *f, struct bytes b,
			enum status status);

static void parts_print(struct sink *sink, const struct layout *parts, const char *data)
{
	bool is_first = true;

	for (const struct field *f = parts->fields; f < parts->fields + parts->field_count; f++) {
		struct bytes value = { data + f->offset, field_fixed_size(f) };
		bool is_end = f->bracket == '}' || f->bracket == ']';

		text_puts(sink->out, is_first || is_end ? "" : ",");
		is_first = f->bracket && !is_end;
		if (f->name && sink_is_json(sink))
			escape_json(sink->out, f->name, strlen(f->name));
		else if (f->name)
			text_puts(sink->out, f->name);
		text_puts(sink->out, !f->name ? "" : sink_is_json(sink) ? ":" : "=");
		if (f->bracket)
			bracket_print(sink, f->bracket);
		else
			value_print(sink, f, value, STATUS_OK);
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
		parts_print(sink, f->parts, b.data);
	else if (f->shape == SHAPE_STRUCT || (f->shape == SHAPE_PATH && f->type->print))
		f->type->print(sink, f, (u64)&b);
	else if (f->shape == SHAPE_BYTES)
		sink_string(sink, b.data, b.size);
	else if (shape_is_text(f->shape))
		sink_string(sink, b.data, strnlen(b.data, b.size));
	else if (f->shape == SHAPE_ARGV)
		argv_print(sink, b);
	else if (shape_is_stack(f->shape))
		stack_print(sink, f, (const u8 *)b.data, b.size, status == STATUS_CUT);
	else if (f->shape == SHAPE_TREE)
		cause_print(sink, b);
	else if (f->type->count)
		f->type->print(sink, f, (u64)b.data);
	else if (f->count || f->shape == SHAPE_LIST)
		integers_print(sink, f, b);
	else
		integer_print(sink, f, b.data);
	if (status == STATUS_CUT || (f->parts && f->parts->is_cut))
		ellipsis_print(sink, f);
}

struct bytes field_bytes(const struct field *f, const u8 *data, size_t size)
{
	return locate(data + f->offset, data, size);
}

static pid_t process_of_field(const struct field *f, const u8 *data)
{
	return (pid_t) * (const u64 *)(data + f->process);
}

void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size)
{
	enum status status = f->status ? data[f->status] : STATUS_OK;
	const u8 *at = data + f->offset;

	if (f->process)
		sink->pid = process_of_field(f, data);
	if (f->path && status == STATUS_OK) {
		enum status path_status = data[f->path + offsetof(struct reference, status)];
		struct bytes path = locate(data + f->path, data, size);
		bool is_socket = path_status == STATUS_SOCKET;
		bool is_open = is_socket || path_status == STATUS_OK || path_status == STATUS_CUT;
		size_t length = strnlen(path.data, path.size);

		if (is_socket && (f->type->flags & TYPE_SOCKET))
			sink_word(sink, path.data, length);
		else
			descriptor_print(sink, (s32)field_integer(f, at),
					 is_open ? path.data : NULL, length);
		if (path_status == STATUS_CUT)
			ellipsis_print(sink, f);
	} else if (!shape_is_located(f->shape)) {
		value_print(sink, f, (struct bytes){ (const char *)at, field_fixed_size(f) },
			    status);
	} else if (f->shape != SHAPE_STRING || !f->count) {
		value_print(sink, f, locate(at, data, size), status);
	} else {
		bracket_print(sink, '[');
		for (size_t i = 0; i < f->count; i++) {
			text_puts(sink->out, i ? "," : "");
			value_print(sink, f, locate(at + i * sizeof(struct locator), data, size),
				    data[f->status + i]);
		}
		bracket_print(sink, ']');
	}
}

bool fields_ready(const struct sink *sink, const struct layout *l, const u8 *data, size_t size,
		  struct period when)
{
	bool ready = true;

	/* Every address is asked about, since asking also queues its file to be read. */
	for (size_t i = 0; sink->usyms && i < l->field_count; i++) {
		const struct field *f = &l->fields[i];

		if (f->type->flags & TYPE_CGROUP_NAME)
			ready &= cgroup_names_ready(field_integer(f, data + f->offset));
		if (shape_is_stack(f->shape)) {
			struct bytes b = field_bytes(f, data, size);

			ready &= stack_ready(sink, f, (const u8 *)b.data, b.size, when);
		}
		for (size_t at = 0; f->process && at < field_fixed_size(f); at += f->size)
			ready &= usyms_ready(sink->usyms, process_of_field(f, data), when,
					     field_integer(f, data + f->offset + at));
	}
	return ready;
}
