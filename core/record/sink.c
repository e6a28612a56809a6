// SPDX-License-Identifier: GPL-2.0-only
#include "base/number.h"
#include "base/escape.h"
#include "record/sink.h"

void sink_word(struct sink *sink, const char *s, size_t length)
{
	if (sink_is_json(sink))
		escape_json(sink->out, s, length);
	else
		escape_word(sink->out, s, length);
}

void sink_string(struct sink *sink, const char *s, size_t length)
{
	if (sink->style != STYLE_TEXT) {
		sink_word(sink, s, length);
		return;
	}
	text_putc(sink->out, '"');
	escape_quoted(sink->out, s, length);
	text_putc(sink->out, '"');
}

void sink_number(struct sink *sink, u64 value, bool is_signed)
{
	char *to = text_reserve(sink->out, NUMBER_TEXT_MAX + 2);
	bool negative = is_signed && (s64)value < 0;
	u64 magnitude = negative ? -value : value;
	bool quote = magnitude > JSON_EXACT_MAX && sink_is_json(sink);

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

void json_form_print(enum json_form form, const char *word, struct text *out)
{
	if (form != JSON_FRAMES) {
		text_printf(out, form == JSON_QUOTED ? "\"%s\"" : "%s", word);
		return;
	}
	text_putc(out, '[');
	for (const char *end; *word; word = end + !!*end) {
		end = strchrnul(word, ';');
		text_putc(out, '"');
		text_add(out, word, end - word);
		text_puts(out, *end ? "\"," : "\"");
	}
	text_putc(out, ']');
}
