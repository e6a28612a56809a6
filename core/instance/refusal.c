// SPDX-License-Identifier: GPL-2.0-only
/* A refusal as a compiler would show it. */
#include "base/escape.h"
#include "instance/commands.h"

/* Appends the line up to length, safe for a terminal. Returns its width. */
static size_t line_print(const char *line, size_t length, struct text *out)
{
	size_t start = out->length, width = 0;

	while (length) {
		size_t run = min(strcspn(line, "\t"), length);

		escape_message(out, line, run);
		if (run < length) {
			text_putc(out, ' ');
			run++;
		}
		line += run;
		length -= run;
	}
	for (size_t i = start; i < out->length; i++)
		width += ((u8)out->data[i] & 0xc0) != 0x80;
	return width;
}

void refusal_print(const char *line, const struct diag *d, struct text *out)
{
	if (line) {
		size_t length = strlen(line),
		       before = d->column ? min((size_t)d->column - 1, length) : 0;
		size_t width = line_print(line, before, out);

		line_print(line + before, length - before, out);
		text_printf(out, "\n%*s\n", (int)width + 1, "^");
	}
	for (const char *at = d->text; *at; at += !!*at) {
		size_t length = strcspn(at, "\n");

		line_print(at, length, out);
		text_putc(out, '\n');
		at += length;
	}
}
