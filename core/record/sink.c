// SPDX-License-Identifier: GPL-2.0-only
#include "base/digits.h"
#include "base/escape.h"
#include "record/sink.h"

struct bytes {
	const char *data;
	size_t size;
};

static bool is_json(const struct sink *sink)
{
	return sink->style == STYLE_JSON;
}

void sink_word(struct sink *sink, const char *s, size_t length)
{
	if (is_json(sink))
		escape_json(sink->out, s, length);
	else
		escape_word(sink->out, s, length);
}

void sink_number(struct sink *sink, u64 value, bool is_signed)
{
	char *to = text_reserve(sink->out, NUMBER_TEXT_MAX + 2);
	bool negative = is_signed && (s64)value < 0;
	u64 magnitude = negative ? -value : value;
	bool quote = magnitude > JSON_EXACT_MAX && is_json(sink);

	if (!to)
		return;
	if (quote)
		*to++ = '"';
	if (negative)
		*to++ = '-';
	to = number_put(to, magnitude);
	*to = '"';
	text_commit(sink->out, to + quote);
}

static void string_print(struct sink *sink, const char *s, size_t length)
{
	if (sink->style != STYLE_TEXT) {
		sink_word(sink, s, length);
		return;
	}
	text_putc(sink->out, '"');
	escape_quoted(sink->out, s, length);
	text_putc(sink->out, '"');
}

static void flags_name(const struct names *names, u64 value, struct text *out)
{
	u64 suffix = value & names->suffix.value;

	value &= ~suffix;
	for (size_t i = 0; i < names->count; i++) {
		const struct named *flag = &names->items[i];

		if (!flag->value || (value & flag->value) != flag->value)
			continue;
		text_puts(out, out->length ? "|" : "");
		text_puts(out, flag->name);
		value &= ~flag->value;
	}
	if (value)
		text_printf(out, "%s0x%llx", out->length ? "|" : "", value);
	if (!out->length)
		text_puts(out, names->none ?: "0");
	if (suffix)
		text_puts(out, names->suffix.name);
}

static bool names_print(struct sink *sink, const struct field *f, u64 value)
{
	u64 mask = f->size < 8 ? (1ULL << f->size * 8) - 1 : ~0ULL;

	if (f->names->flags) {
		sink->scratch.length = 0;
		flags_name(f->names, value & mask, &sink->scratch);
		sink_word(sink, sink->scratch.data, sink->scratch.length);
		return true;
	}
	for (size_t i = 0; i < f->names->count; i++) {
		const struct named *named = &f->names->items[i];

		if (!((named->value ^ value) & mask)) {
			sink_word(sink, named->name, strlen(named->name));
			return true;
		}
	}
	return false;
}

static void integer_print(struct sink *sink, const struct field *f, const void *at)
{
	u64 value = field_integer(f, at);

	if (!f->names || !names_print(sink, f, value))
		f->type->print(sink, f, value);
}

static void array_open(struct sink *sink)
{
	text_putc(sink->out, is_json(sink) ? '[' : '{');
}

static void array_close(struct sink *sink)
{
	text_putc(sink->out, is_json(sink) ? ']' : '}');
}

static void integers_print(struct sink *sink, const struct field *f, struct bytes b)
{
	array_open(sink);
	for (size_t at = 0; at + f->size <= b.size; at += f->size) {
		if (at)
			text_putc(sink->out, ',');
		integer_print(sink, f, b.data + at);
	}
	array_close(sink);
}

static void argv_print(struct sink *sink, struct bytes b)
{
	array_open(sink);
	for (size_t at = 0, length; at < b.size; at += length + 1) {
		if (at)
			text_putc(sink->out, ',');
		length = strnlen(b.data + at, b.size - at);
		string_print(sink, b.data + at, length);
	}
	array_close(sink);
}

static struct bytes locate(const u8 *at, const u8 *data, size_t size)
{
	struct locator l;

	memcpy(&l, at, sizeof(l));
	if (l.offset + l.length > size)
		return (struct bytes){ "", 0 };
	return (struct bytes){ (const char *)data + l.offset, l.length };
}

static void value_print(struct sink *sink, const struct field *f, struct bytes b,
			enum status status)
{
	if (status == STATUS_FAULT || status == STATUS_NULL) {
		sink->fault |= status == STATUS_FAULT;
		text_puts(sink->out, is_json(sink)	   ? "null" :
				     status == STATUS_NULL ? "(null)" :
							     "(fault)");
		return;
	}
	if (shape_is_text(f->shape))
		string_print(sink, b.data, strnlen(b.data, b.size));
	else if (f->shape == SHAPE_ARGV)
		argv_print(sink, b);
	else if (f->shape >= SHAPE_KSTACK)
		stack_print(sink, f->shape, (const u8 *)b.data, b.size);
	else if (f->type->count)
		f->type->print(sink, f, (u64)b.data);
	else if (f->count || f->shape == SHAPE_LIST)
		integers_print(sink, f, b);
	else
		integer_print(sink, f, b.data);
	if (status == STATUS_CUT) {
		sink->cut = true;
		text_puts(sink->out, is_json(sink) ? "" : "...");
	}
}

void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size)
{
	enum status status = f->status ? data[f->status] : STATUS_OK;
	const u8 *at = data + f->offset;

	if (f->shape <= SHAPE_CHARS) {
		value_print(sink, f, (struct bytes){ (const char *)at, field_fixed_size(f) },
			    status);
	} else if (f->shape != SHAPE_STRING || !f->count) {
		value_print(sink, f, locate(at, data, size), status);
	} else {
		array_open(sink);
		for (size_t i = 0; i < f->count; i++) {
			text_puts(sink->out, i ? "," : "");
			value_print(sink, f, locate(at + i * sizeof(struct locator), data, size),
				    data[f->status + i]);
		}
		array_close(sink);
	}
}

bool fields_ready(struct usyms *usyms, const struct layout *l, const u8 *data, size_t size,
		  u64 time_ns)
{
	bool ready = true;

	for (size_t i = 0; usyms && i < l->field_count; i++)
		if (l->fields[i].shape == SHAPE_USTACK) {
			struct bytes b = locate(data + l->fields[i].offset, data, size);

			ready &= stack_ready(usyms, (const u8 *)b.data, b.size, time_ns);
		}
	return ready;
}
