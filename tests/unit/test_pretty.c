// SPDX-License-Identifier: GPL-2.0-only
/* Values and tables as the .txt files show them. */
#include "base/escape.h"
#include "export_fixture.h"
#include "record/pretty.h"

#define SAMPLES 2000

static struct field field_typed(const char *type)
{
	struct field f = field_of_type(type_find(type), 8);

	f.name = "a";
	return f;
}

static void test_a_duration_has_three_digits_and_a_unit(void **state)
{
	static const struct {
		s64 ns;
		const char *brief, *exact;
	} rows[] = {
		{ 0, "0ns", "0ns" },
		{ 999, "999ns", "999ns" },
		{ 1000, "1us", "1us" },
		{ 1001, "1.00us", "1.001us" },
		{ 32768, "32.7us", "32.768us" },
		{ 999999, "999us", "999.999us" },
		{ -1500000, "-1.5ms", "-1.5ms" },
		{ 904650330, "904ms", "904.65033ms" },
		{ 59999999999, "59.9s", "59.999999999s" },
		{ 65000000000, "1min05s", "65s" },
		{ 3599999999999, "59min59s", "3599.999999999s" },
		{ 11100000000000, "3h05min", "11100s" },
		{ INT64_MIN, "-2562047h47min", "-9223372036.854775808s" },
	};
	struct text out = {};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		pretty_duration(rows[i].ns, false, &out);
		assert_string_equal(text_take(&out), rows[i].brief);
		pretty_duration(rows[i].ns, true, &out);
		assert_string_equal(text_take(&out), rows[i].exact);
	}
}

static void test_a_value_changes_only_as_its_type_allows(void **state)
{
	static const char *const rows[][3] = {
		{ "ip6", "::ffff:10.0.0.1", "a=10.0.0.1" },
		{ "ip6", "::ffff:0:1", "a=::ffff:0:1" },
		{ "sockaddr", "[::ffff:10.0.0.1]:80", "a=10.0.0.1:80" },
		{ "sockaddr", "[::ffff:10.0.0.1%2]:80", "a=[::ffff:10.0.0.1%2]:80" },
		{ "sockaddr", "abstract:::ffff:10.0.0.1", "a=abstract:::ffff:10.0.0.1" },
		{ "sockaddr", "tcp:[::ffff:1.2.3.4]:1->[::ffff:5.6.7.8]:2",
		  "a=tcp:1.2.3.4:1->5.6.7.8:2" },
		{ "string", "\"::ffff:10.0.0.1\"", "a=\"::ffff:10.0.0.1\"" },
		{ "string", "\"_ZN4shop4Cart3addEl\"", "a=\"_ZN4shop4Cart3addEl\"" },
		{ "usymbol", "_ZN4shop4Cart3addEl+0x1c", "a=shop::Cart::add+0x1c" },
		{ "symstr", "\"_RNvNtCs1234_5store4till5close\"", "a=\"store::till::close\"" },
		{ "usymbol", "_ZN4a\\x1bbcE", "a=_ZN4a\\x1bbcE" },
		{ "fd", "3</a\\x20b>", "a=3</a b>" },
		{ "fd", "3</a>\\x20ret\\x3d0>", "a=\"3</a> ret=0>\"" },
		{ "string", "\\x28other)", "a=\"(other)\"" },
		{ "string", "a\\x20", "a=\"a \"" },
		{ "string", "\"\\x5cx41\"...", "a=\"\\\\x41\"..." },
		{ "argv", "{a\\x2cb,c\\x20d}", "a={a\\x2cb,c d}" },
	};
	struct text out = {};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		struct field f = field_typed(rows[i][0]);

		pretty_field(&f, rows[i][1], 0, &out);
		assert_string_equal(text_take(&out), rows[i][2]);
	}
}

static void test_a_line_is_folded_between_its_fields(void **state)
{
	struct field f = field_typed("string");

	text_puts(&output, repeat("世", 45));
	pretty_field(&f, "1234567", 40, &output);
	pretty_field(&f, "1", 40, &output);
	pretty_field(&f, repeat("x", 68), 40, &output);
	pretty_field(&f, repeat("y", 200), 40, &output);
	assert_string_equal(text_string(&output),
			    format("%s a=1234567\n%40sa=1\n%30sa=%s\n    a=%s", repeat("世", 45),
				   "", "", repeat("x", 68), repeat("y", 200)));
}

/* Reads a string in quotes as C does. */
static const char *string_read(const char *s)
{
	struct text out = {};

	for (assert_int_equal(*s++, '"'); *s != '"'; s++) {
		assert_true((u8)*s >= ' ' && *s != 0x7f);
		if (*s != '\\') {
			text_putc(&out, *s);
		} else if (*++s == 'x') {
			text_putc(&out, (char)strtol(format("%.2s", s + 1), NULL, 16));
			s += 2;
		} else {
			text_putc(&out, *s == 'n' ? '\n' :
					*s == 't' ? '\t' :
					*s == 'r' ? '\r' :
						    *s);
		}
	}
	assert_string_equal(s, "\"");
	return text_take(&out);
}

static void test_any_string_can_be_read_back(void **state)
{
	struct field f = field_typed("string");

	for (int i = 0; i < SAMPLES; i++) {
		struct text bytes = {}, word = {}, out = {};

		for (u32 count = random_below(8); count; count--) {
			text_putc(&bytes, (char)(1 + random_below(255)));
			text_puts(&bytes, random_choice(" |\n|\"|\\|\\x41|\\n|世|\u202e"));
		}
		text_putc(&word, '"');
		escape_quoted(&word, text_string(&bytes), bytes.length);
		text_putc(&word, '"');
		pretty_value(&f, text_take(&word), &out);
		assert_null(strstr(text_string(&out), "\u202e"));
		assert_string_equal(string_read(text_take(&out)), text_take(&bytes));
	}
}

/* This takes the place of the library's, so that the tests' rows need not be packed. */
const struct row *rows_at(const struct rows *rows, size_t i)
{
	return &rows->current[i];
}

static void assert_table(struct table_format shape, const char *keys, struct row *items,
			 size_t count, const char *wanted)
{
	struct layout layout = {};
	struct rows rows = { &shape, .count = count, .current = items };

	layout_fill(&layout, "p", keys);
	shape.keys = &layout;
	rows.lost[LOSS_TABLE] = *wanted == '@';
	rows_print_pretty(&rows, &output);
	assert_string_equal(text_take(&output), wanted);
}

#define KEYS(...) .keys = ((const char *[]){ __VA_ARGS__ })

static void test_a_table_has_aligned_columns_under_its_losses(void **state)
{
	struct row rows[] = {
		{ KEYS("日本語", "7"), .count = 123456, 9000000000, 1500, 2000000 },
		{ KEYS("a\\x20b", "12345"), .count = 2, 30, 10, 20 },
		{ KEYS("(other)", "(other)"), .overflow = true, .count = 1, 5, 5, 5 },
	};

	assert_table((struct table_format){ AGGREGATE_STATS, .is_duration = true },
		     "comm:string pid:u32", rows, ARRAY_SIZE(rows),
		     "@lost 1 hit: the kernel could not allocate a key\n"
		     " COUNT    MIN    MEAN   MAX  TOTAL  COMM       PID\n"
		     "123456  1.5us  72.9us   2ms     9s  日本語       7\n"
		     "     2   10ns    15ns  20ns   30ns  a b      12345\n"
		     "     1    5ns     5ns   5ns    5ns  (other)\n");
}

static void test_stacks_have_the_leaf_first(void **state)
{
	struct row rows[] = {
		{ KEYS("...;main;_ZN4shop4Cart3addEl;a\\x3bb", "ksys_read;vfs_read"), .count = 3 },
		{ KEYS("(other)", "(other)"), .overflow = true, .count = 2 },
		{ KEYS("\"\"", "idle"), .count = 1 },
	};
	const struct table_format format = { .aggregate = AGGREGATE_COUNT };

	assert_table(format, "u:ustack", rows, 2,
		     "COUNT  U\n"
		     "    3  a;b\n       shop::Cart::add\n       main\n       ...\n\n"
		     "    2  (other)\n");
	assert_table(format, "u:ustack k:kstack", rows, 3,
		     "COUNT\n"
		     "    3\n    k: vfs_read\n       ksys_read\n"
		     "    u: a;b\n       shop::Cart::add\n       main\n       ...\n\n"
		     "    2  (other)\n\n"
		     "    1\n    k: idle\n    u: -\n");
}

static void test_each_key_has_a_histogram_whose_bounds_differ(void **state)
{
	struct bucket steps[] = { { 5000000, 5000999, 3200 },
				  { 5001000, 5001999, 0 },
				  { 5002000, 5002999, 1 } };
	struct bucket ones[] = { { 3, 3, 1 } }, powers[] = { { 1024, 2047, 1 } };
	struct row rows[] = {
		{ KEYS("dd"), .buckets = { steps, 3 } },
		{ KEYS("(other)"), .overflow = true, .buckets = { powers, 1 } },
		{ .buckets = { ones, 1 } },
	};
	const char *full = repeat("█", 40);

	assert_table((struct table_format){ AGGREGATE_HIST, .is_duration = true, .step = 1000 },
		     "comm:string", rows, 2,
		     format("comm=dd\n"
			    "    LOW     HIGH  COUNT\n"
			    "    5ms  5.001ms   3200  %s\n"
			    "5.001ms  5.002ms      0\n"
			    "5.002ms  5.003ms      1  ▏\n\n"
			    "(other)\n"
			    "    LOW     HIGH  COUNT\n"
			    " 1.02us   2.04us      1  %s\n",
			    full, full));
	assert_table((struct table_format){ AGGREGATE_HIST, .step = 1 }, "", rows + 2, 1,
		     format("VALUE  COUNT\n    3      1  %s\n", full));
}

#define PRETTY_TEST(name) cmocka_unit_test_setup_teardown(name, check_setup, export_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_duration_has_three_digits_and_a_unit),
		TEST(test_a_value_changes_only_as_its_type_allows),
		PRETTY_TEST(test_a_line_is_folded_between_its_fields),
		TEST(test_any_string_can_be_read_back),
		TEST(test_a_table_has_aligned_columns_under_its_losses),
		TEST(test_stacks_have_the_leaf_first),
		TEST(test_each_key_has_a_histogram_whose_bounds_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
