// SPDX-License-Identifier: GPL-2.0-only
/* Bytes written to ctl: split into lines, parsed, printed and resolved. */
#include "fake_kernel.h"
#include "fuzz.h"
#include "lang/lines.h"
#include "lang/scan.h"

/* Reading ctl must give commands that rebuild the same probe. */
static void reprint_check(const struct definition *def, struct arena *arena)
{
	struct text first = {}, second = {};
	struct definition *again;
	struct diag d;

	definition_print(def, &first);
	require(!strpbrk(text_string(&first), "\r\n"));
	require(!definition_parse(first.data, 0, arena, &again, &d));
	definition_print(again, &second);
	require(streq(first.data, text_string(&second)));
	text_free(&first);
	text_free(&second);
}

static void attachment_require(const struct attachment *a)
{
	const struct layout *l = &a->plan->layout;
	struct text text = {};

	require(a->site_count);
	require(l->size + sizeof(struct tracefs_record) <= TRACEFS_RECORD_MAX);
	for (const struct field *f = l->fields; f < l->fields + l->field_count; f++) {
		require(f->type && f->name && field_fixed_size(f));
		require(f->offset + field_fixed_size(f) <= l->size);
		require(f->status < l->size);
		require(f->shape != SHAPE_INTEGER || f->type->print);
	}
	layout_print(l, &text);
	site_print(a->sites, &text);
	text_free(&text);
}

static int line_try(const char *line, struct arena *arena, struct diag *d)
{
	static struct kernel *kernel;
	struct scan s = { line, line, arena, d };
	struct resolution result;
	struct definition *def;
	int ret = scan_check_characters(&s);

	ret = ret ?: definition_parse(line, 0, arena, &def, d);
	if (ret)
		return ret;
	reprint_check(def, arena);
	if (definition_needs_host(def))
		return 0;
	kernel = kernel ?: kernel_new(fake_kernel_create());
	ret = fake_resolve(def, kernel, arena, &result, d);
	for (size_t i = 0; !ret && i < result.attachment_count; i++)
		attachment_require(result.attachments[i]);
	return ret;
}

static void line_run(const char *text)
{
	/* A copy of its exact size, so that reading past its end is seen. */
	char *line = strdup(text);
	struct arena arena = {};
	struct diag d = {};
	int ret;

	require(line);
	ret = line_try(line, &arena, &d);
	if (ret)
		refusal_check(ret, &d, strlen(line));
	arena_free(&arena);
	free(line);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct lines lines = {};
	struct text whole = {};
	struct diag d;
	int ret = lines_feed(&lines, (const char *)data, size, &whole, &d);
	char *line;

	ret = ret ?: lines_feed(&lines, "\n", 1, &whole, &d);
	text_string(&whole);
	if (ret)
		refusal_check(ret, &d, 0);
	else
		for (char *rest = whole.data; (line = text_next_line(&rest));)
			line_run(line);
	lines_free(&lines);
	text_free(&whole);
	return 0;
}
