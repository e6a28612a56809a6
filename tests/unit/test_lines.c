// SPDX-License-Identifier: GPL-2.0-only
/* Command files give the same lines however they were saved and written. */
#include "check.h"
#include "lang/lines.h"

#define BOM "\xef\xbb\xbf"

/* A first write of some size, the rest in pieces, and the newline of a close. */
static int feed(const char *data, size_t size, size_t first, size_t piece, char **result,
		struct diag *d)
{
	struct lines lines = {};
	struct text out = {};
	int ret = lines_feed(&lines, data, first, &out, d);

	for (size_t at = first; !ret && at < size; at += piece)
		ret = lines_feed(&lines, data + at, min(piece, size - at), &out, d);
	ret = ret ?: lines_feed(&lines, "\n", 1, &out, d);
	lines_free(&lines);
	*result = text_take(&out);
	return ret;
}

/* The lines that are not empty, each followed by "|". */
static const char *commands(const char *file, size_t first, size_t piece)
{
	struct text joined = {};
	char *rest, *line;
	struct diag d;

	assert_int_equal(feed(file, strlen(file), first, piece, &rest, &d), 0);
	while ((line = text_next_line(&rest)))
		if (*line)
			text_printf(&joined, "%s|", line);
	return text_take(&joined);
}

static void test_any_line_ending_split_anywhere_is_the_same(void **state)
{
	static const char *const files[] = {
		"p:a f\nmark \u00e9\n",	      "p:a f\nmark \u00e9",
		"p:a f\r\nmark \u00e9\r\n",   "p:a f\rmark \u00e9\r",
		BOM "p:a f\n\n\nmark \u00e9", BOM "p:a f\r\n" BOM "mark \u00e9\r\n",
	};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		for (size_t at = 0; at <= strlen(files[i]); at++) {
			assert_string_equal(commands(files[i], at, 100), "p:a f|mark \u00e9|");
			assert_string_equal(commands(files[i], at, 1), "p:a f|mark \u00e9|");
		}
	}
}

static void test_utf16_is_named_however_it_is_split(void **state)
{
	static const char files[][6] = { "\xff\xfep\0\n", "\xfe\xff\0p\0\n", "p\0 \0f" };
	struct diag d;
	char *shown;

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		for (size_t at = 0; at <= 6; at++) {
			assert_int_equal(feed(files[i], 6, at, 6, &shown, &d), -EINVAL);
			assert_non_null(strstr(d.text, "UTF-16"));
		}
	}
}

static void test_a_line_stops_at_4096_bytes_without_its_bom(void **state)
{
	const char *line = format(BOM "%s", repeat("x", 4096));
	struct diag d;
	char *shown;

	assert_int_equal(strlen(commands(line, 1, 5000)), 4096 + 1);
	line = format("%sx", line);
	assert_int_equal(feed(line, strlen(line), 0, 5000, &shown, &d), -E2BIG);
	assert_non_null(strstr(d.text, "limit of 4096 bytes"));
}

static void test_an_endless_line_is_refused_before_its_end(void **state)
{
	const char *flood = repeat("x", 1 << 16);
	struct lines lines = {};
	struct text out = {};
	struct diag d;

	assert_int_equal(lines_feed(&lines, flood, 1 << 16, &out, &d), -E2BIG);
	assert_in_range(lines.partial.capacity + out.length, 1, 100);
	lines_free(&lines);
	text_free(&out);
}

static void test_the_rest_of_a_refused_line_never_runs(void **state)
{
	struct lines lines = {};
	struct text out = {};
	struct diag d;

	assert_int_equal(lines_feed(&lines, "bad\nmark ", 9, &out, &d), 0);
	lines_refuse(&lines);
	assert_int_equal(lines_feed(&lines, "clear\n", 6, &out, &d), -EINVAL);
	assert_non_null(strstr(d.text, "whose start was refused"));
	text_free(&out);
	assert_int_equal(lines_feed(&lines, "stop\n", 5, &out, &d), 0);
	assert_string_equal(text_take(&out), "stop\n");
	lines_free(&lines);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_any_line_ending_split_anywhere_is_the_same),
		TEST(test_utf16_is_named_however_it_is_split),
		TEST(test_a_line_stops_at_4096_bytes_without_its_bom),
		TEST(test_an_endless_line_is_refused_before_its_end),
		TEST(test_the_rest_of_a_refused_line_never_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
