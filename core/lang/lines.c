// SPDX-License-Identifier: GPL-2.0-only
#include "lang/lines.h"

#define BOM "\xef\xbb\xbf"
#define BOM_SIZE (sizeof(BOM) - 1)
#define SHOWN_OF_BAD_LINE 60

static bool is_line_end(char c)
{
	return c == '\n' || c == '\r';
}

static int line_extend(struct text *line, const char *data, size_t size, struct diag *d)
{
	bool has_utf16_bom;

	text_add(line, data, min(size, LIMIT_LINE + BOM_SIZE + 1));
	/* Any line may start with a byte order mark, since files get joined with cat. */
	if (line->length >= BOM_SIZE && !memcmp(line->data, BOM, BOM_SIZE)) {
		line->length -= BOM_SIZE;
		memmove(line->data, line->data + BOM_SIZE, line->length);
	}
	if (line->failed)
		return diag_no_memory(d);
	if (!line->length)
		return 0;
	has_utf16_bom = line->length >= 2 &&
			(!memcmp(line->data, "\xff\xfe", 2) || !memcmp(line->data, "\xfe\xff", 2));
	if (has_utf16_bom || memchr(line->data, '\0', line->length))
		return diag_fail(
			d, EINVAL, 0,
			"this is UTF-16 or binary data; save it as UTF-8, or use iconv -f utf-16");
	if (line->length > LIMIT_LINE)
		return diag_fail(d, E2BIG, 0, "the line is longer than the limit of %d bytes",
				 LIMIT_LINE);
	return 0;
}

int lines_feed(struct lines *l, const char *data, size_t size, struct text *out, struct diag *d)
{
	const char *end = data + size;
	int ret = 0;

	while (!ret && data < end) {
		const char *stop = data;

		while (stop < end && !is_line_end(*stop))
			stop++;
		ret = line_extend(&l->partial, data, stop - data, d);
		if (!ret && l->broken && l->partial.length)
			ret = diag_fail(d, EINVAL, 0,
					"this is the rest of a line whose start was refused");
		if (ret || stop == end)
			break;
		text_add(out, l->partial.data, l->partial.length);
		text_putc(out, '\n');
		l->partial.length = 0;
		l->broken = false;
		data = stop + 1;
	}
	if (!ret)
		return out->failed ? diag_no_memory(d) : 0;
	out->length = 0;
	text_add(out, l->partial.data, min(l->partial.length, SHOWN_OF_BAD_LINE));
	text_free(&l->partial);
	l->broken = !is_line_end(end[-1]);
	return ret;
}

void lines_refuse(struct lines *l)
{
	l->broken |= l->partial.length > 0;
	l->partial.length = 0;
}

void lines_free(struct lines *l)
{
	text_free(&l->partial);
}
