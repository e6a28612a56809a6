// SPDX-License-Identifier: GPL-2.0-only
/* Definitions: what they mean, how they print, and why they are refused. */
#include "check.h"
#include "source/source.h"

static struct definition *def;

static int parse(const char *line, struct diag *d)
{
	struct scan s = { line, line, &scratch, d };

	return scan_check_characters(&s) ?: definition_parse(line, 0, &scratch, &def, d);
}

#define refused(...) assert_refusal(parse, __VA_ARGS__)

static const char *printed(const char *line)
{
	struct text out = {};
	struct diag d;

	if (parse(line, &d))
		fail_with("%s\ncolumn %d: %s\n", line, d.column, d.text);
	definition_print(def, &out);
	return text_take(&out);
}

static void test_spellings_of_one_meaning_print_alike(void **state)
{
	static const char *const rows[][2] = {
		{ "p:a f%return", "r:a f" },
		{ " r8:g.a\tf  # why", "r8:g/a f" },
		{ "p:a m:f+16", "p:a m:f+0x10" },
		{ "t:a sched/x", "t:a sched:x" },
		{ "c:a 0x63HZ", "c:a 99hz" },
		{ "p:a /b\\x20c:16%return(8)", "r:a /b\\x20c:0x10(0x8)" },
		{ "p:a f +-8(-u0x10(@16))", "p:a f -8(-u16(@0x10))" },
		{ "p:a f if ((a==1))&&!b<'x y'", "p:a f if a == 1 && !(b < \"x\\x20y\")" },
		{ "p:a f if 1<a", "p:a f if 1 < a" },
		{ "p:a f if a&&b", "p:a f if a && b" },
		{ "p:a f do stop do count by a , b do every 1k",
		  "p:a f do every 1024 do count by a,b do stop" },
		{ "p:a f do hist n by k step 1k", "p:a f do hist n step 1024 by k" },
		{ "p:a f do begin t by a , b sum n do end s by (a+1)",
		  "p:a f do end s by (a + 1) do begin t by a,b sum n" },
		{ "p:a f do count do owner (s)a->b", "p:a f do owner (s)a->b do count" },
		{ "p:a f do outside s by a do for a->b", "p:a f do for a->b do outside s by a" },
		{ "p:a f do unfinished do sum b do end s by a",
		  "p:a f do end s by a do sum b do unfinished" },
		{ "p:a f if a do count do within s by a if s.b>1",
		  "p:a f if a do within s by a if s.b > 1 do count" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		assert_string_equal(printed(rows[i][0]), rows[i][1]);
}

static void test_default_names_are_the_kernels(void **state)
{
	assert_string_equal(printed("p f+8"), "p:p_f_8 f+0x8");
	assert_string_equal(printed("r:g/ f.isra.0"), "r:g/r_f_isra_0_0 f.isra.0");
	assert_string_equal(printed("t a:b*"), "t:t_a_b_ a:b*");
	printed(format("p %s", repeat("f", 100)));
	assert_int_equal(strlen(def->name), 63);
}

static void test_and_binds_tighter_than_or(void **state)
{
	printed("p f if a == 1 || b == 2 && c > 1.5ms");
	assert_string_equal(def->clauses.filter->op->text, "||");
	assert_string_equal(def->clauses.filter->right->op->text, "&&");
	assert_int_equal(def->clauses.filter->right->right->right->number, 1500000);
}

static void test_keywords_and_comments_are_whole_words(void **state)
{
	assert_string_equal(printed("p:a f iface done if=%di \\\"x #y\" #z"),
			    "p:a f iface done if=%di \\\"x #y\"");
}

static void test_what_is_taken_can_be_read_back(void **state)
{
	const char *dash = "p:a /x\\xe2\\x80\\x93y:f";

	assert_string_equal(printed(dash), dash);
	refused("p ^do%return", EINVAL, "the function's name is missing");
	refused("p ^5+0", EINVAL, "the function's name is missing");
	refused("p f do=%di if ^do==1", EINVAL, "\"do\" begins an action");
	refused("p f if (a==^do)", EINVAL, "\"do\" begins an action");
}

static void test_a_bad_head_is_refused(void **state)
{
	refused("^x f", EINVAL, "starts with p, r, f, t, s, g, u, c, w or b");
	refused("p^robe f", EINVAL, "unexpected \"robe\"");
	refused("p^5 f", EINVAL, "only an r probe takes MAXACTIVE");
	refused("r^0 f", EINVAL, "MAXACTIVE is from 1");
	refused("p:^ f", EINVAL, "the name after \":\" is missing");
	refused("p:^/a f", EINVAL, "the group after \":\" is missing");
	refused("p:g/a^-b f", EINVAL, "\"a-b\" cannot name a probe");
	refused("p:^1g/a f", EINVAL, "\"1g\" cannot name a group");
}

static void test_a_bad_target_is_refused(void **state)
{
	refused("p:vfs_read^", EINVAL, "write \"p:vfs_read vfs_read [FIELD");
	refused("p:a ^x=%di", EINVAL, "the target is missing");
	refused("p ^f%ret", EINVAL, "only %return can follow");
	refused("p ^f+x", EINVAL, "\"x\" is not an offset");
	refused("r ^f+8", EINVAL, "drop the offset");
	refused("p ^f*+8", EINVAL, "on one function takes an offset");
	refused("p ^m:", EINVAL, "the function's name is missing");
	refused("f ^0x10", EINVAL, "name the function");
	refused("p ^bin/sh:main", EINVAL, "with an absolute path");
	refused("p ^/a:b(x)", EINVAL, "the semaphore");
	refused("t ^a:b:c", EINVAL, "a tracepoint is [SYSTEM:]EVENT");
	refused("t ^a/\"", EINVAL, "takes no quotes");
	refused("t ^a:\"b\"", EINVAL, "takes no quotes");
	refused("u ^/a:\"b\"", EINVAL, "takes no quotes");
	refused("u ^/a:\"b, /c:\"d\"", EINVAL, "takes no quotes");
	refused("u ^/a:\"b/c:d e\"", EINVAL, "takes no quotes");
	refused("p ^/a:b\"c", EINVAL, "takes no quotes");
	refused("f ^\"f\"", EINVAL, "takes no quotes");
	refused("c ^99", EINVAL, "such as 99hz");
	refused("b ^x.o", EINVAL, "$PWD/x.o");
}

static void test_a_bad_field_is_refused(void **state)
{
	refused("p f a=^", EINVAL, "if the shell ate a $");
	refused("p f +0(^):string", EINVAL, "if the shell ate a $");
	refused("p f a ^= %di", EINVAL, "no blanks go around it");
	refused("p f ^1a=%di", EINVAL, "\"1a\" cannot name a field");
	refused("p f ^(%di)", EINVAL, "write +0(...)");
	refused("p f ^5", EINVAL, "a constant is written \\5");
	refused("p f +8^", EINVAL, "an offset needs an address");
	refused("p f +8(%di^", EINVAL, "a \")\" is missing");
	refused("p f +8(%di)^)", EINVAL, "unexpected \")\"");
	refused("p f a->^", EINVAL, "the member's name is missing");
	refused("p f \\^\"a", EINVAL, "never closed");
	refused("p f %di:^", EINVAL, "the type after \":\" is missing");
	refused("p f %di:^b1@0/12", EINVAL, "SIZE is 8, 16, 32 or 64");
	refused("p f %di:^b4@5/8", EINVAL, "4 bits at offset 5 do not fit");
	refused("p f @1:u8[2^", EINVAL, "a \"]\" is missing");
}

static void test_a_bad_filter_is_refused(void **state)
{
	refused("p f if^", EINVAL, "a condition is missing");
	refused("p f if ^> 1", EINVAL, "if the shell ate a $");
	refused("p f if a ^= 1", EINVAL, "compare with \"==\"");
	refused("p f if a == ^do stop", EINVAL, "after \"==\" is missing");
	refused("p f if a ~ ^x*", EINVAL, "put the string in quotes");
	refused("p f if a > ^1h", EINVAL, "the units are");
	refused("p f if a == ^\"\\x00\"", EINVAL, "\\x00 cannot be part");
	refused("p f if ^(a == 1", EINVAL, "this \"(\" is never closed");
	refused("p f if a == 1 ^and b == 2", EINVAL, "joined with && or ||");
}

static void test_a_bad_action_is_refused(void **state)
{
	refused("p f do ^cuont", EINVAL, "did you mean \"count\"?");
	refused("p f do hist ^by a", EINVAL, "write \"do hist VALUE");
	refused("p f do count by a,^", EINVAL, "something is missing");
	refused("p f do count do sum^ a", EINVAL, "a probe has one table");
	refused("p f do stop do stop^", EINVAL, "\"stop\" is given twice");
	refused("p f do every ^0", EINVAL, "from 1 to 2147483647");
	refused("p f do rate ^2g", EINVAL, "from 1 to 2147483647");
	refused("p f do run ^x.o:p", EINVAL, "with an absolute path");
	refused("p f do stop ^if a == 1", EINVAL, "comes before the actions");
}

static void test_a_word_processors_characters_are_named(void **state)
{
	refused("p f if a == ^\u201cx\u201d", EINVAL, "a curly quote (U+201C)");
	refused("p^\u00a0f", EINVAL, "a non-breaking space (U+00A0)");
	refused("p^\xa0x", EINVAL, "a non-breaking space (U+00A0)");
	refused("p f a^\u2013>b", EINVAL, "a typographic dash");
	refused("p f^\u200b", EINVAL, "an invisible character");
	assert_string_equal(printed("p:a f if a == \"\u201c\" # \u00a0"),
			    "p:a f if a == \"\u201c\"");
}

/* The limit's worth of a piece is taken, and with one more the line is not. */
static void limit_check(const char *head, const char *piece, size_t limit, const char *good_tail,
			const char *bad_tail)
{
	const char *start = format("%s%s", head, repeat(piece, limit));
	const char *good = printed(format("%s%s", start, good_tail));

	assert_string_equal(printed(good), good);
	refused(format("%s%s", start, bad_tail), E2BIG, format("limit of %zu", limit));
}

static void test_fields_and_keys_stop_at_128(void **state)
{
	limit_check("p f", " %di", 128, "", " ^%di");
	printed(format("p f do count by %sa", repeat("a,", 127)));
	refused(format("p f do count by %s^a", repeat("a,", 128)), E2BIG,
		"more keys than the limit of 128");
}

static void test_nesting_stops_at_32(void **state)
{
	const char *close = repeat(")", 32);

	limit_check("p f ", "+0(", 32, format("%%di%s", close), "+0(^%di");
	limit_check("p f a", "->b", 32, "", "->^b");
	limit_check("p f if ", "(", 32, format("a == 1%s", close), "(^a == 1");
	limit_check("p f if ", "!", 32, "a == 1", "!^a == 1");
}

static void test_names_and_patterns_stop_at_their_limits(void **state)
{
	printed(format("p:%s f %s=a if a ~ '%s'", repeat("n", 63), repeat("f", 32),
		       repeat("\\x41", 128)));
	refused(format("p:^%s f", repeat("n", 64)), E2BIG, "limit of 63");
	refused(format("p f ^%s=a", repeat("f", 33)), E2BIG, "limit of 32");
	refused(format("p f if a ~ ^'%s'", repeat("?", 129)), E2BIG, "limit of 128");
}

static void test_counts_stop_at_their_limits(void **state)
{
	printed("r4096 f @1:u8[64]");
	printed("c 100000hz");
	refused("r^4097 f", E2BIG, "limit of 4096");
	refused("p f @1:u8[^65]", E2BIG, "limit of 64");
	refused("c ^100001hz", EINVAL, "limit of 100000hz");
}

/* The generator writes each definition in the spelling that printing gives. */
static const char *fetch_generate(int depth)
{
	switch (random_below(depth ? 6 : 3)) {
	case 0:
		return random_choice("%di|$arg2|$retval|$stack3|file|_x9");
	case 1:
		return format("@0x%llx", random_u64());
	case 2:
		return format("\\%lld", (s64)random_u64() >> random_below(64));
	case 3:
		return format("%s%s%u(%s)", random_choice("+|-"), random_choice("|u"),
			      1 + random_below(4096), fetch_generate(depth - 1));
	case 4:
		return format("%s%s", fetch_generate(depth - 1),
			      random_choice("->a|->b.c|->if|.do"));
	default:
		return random_choice("@s+8|@s.1-4|@+0x10|\\\"a b\"|\\\"=,#'\"");
	}
}

static const char *operand_generate(void)
{
	return format("%s%s", fetch_generate(4),
		      random_choice("||:u8|:string[3]|:%pD|:b3@5/16|:b1@0/8[2]"));
}

static const char *comparison_generate(void)
{
	const char *string =
		random_choice("\"\"|\"*.c\"|\"a\\x20#b\"|\"\\x22'\\x5c\"|\"\\xff\u00e9\"");
	const char *right[] = { string, operand_generate(), random_choice("0|-2|0x1f|1.5ms|4k") };

	if (!random_below(5))
		return format("%s ~ %s", operand_generate(), string);
	return format("%s %s %s", operand_generate(), random_choice("==|!=|<|<=|>|>=|&"),
		      right[random_below(3)]);
}

enum {
	FILTER_OR,
	FILTER_AND,
	FILTER_NOT,
	FILTER_EQ
};

/* outer is the operator that it is an operand of, or -1. */
static const char *filter_generate(int depth, int outer)
{
	int op = depth ? (int)random_below(FILTER_EQ + 1) : FILTER_EQ;
	const char *text;

	if (op == FILTER_EQ)
		return comparison_generate();
	if (op == FILTER_NOT)
		return format("!(%s)", filter_generate(depth - 1, -1));
	text = filter_generate(depth - 1, op);
	for (int more = 1 + (int)random_below(2); more; more--)
		text = format("%s %s %s", text, op == FILTER_OR ? "||" : "&&",
			      filter_generate(depth - 1, op));
	return op <= outer ? format("(%s)", text) : text;
}

static void actions_generate(struct text *out)
{
	text_puts(out, random_choice("|| do cpu 0| do cpu 7"));
	text_puts(out, random_choice("|| do run /a\\x20b:c.o:main"));
	text_puts(out, random_choice("| do every 3| do rate 9 do limit 1"));
	if (random_below(2)) {
		text_printf(out, " do %s %s", random_choice("sum|stats|hist"), operand_generate());
		for (u32 i = 0, keys = random_below(4); i < keys; i++)
			text_printf(out, "%s%s%s", i ? "," : " by ", random_choice("|k="),
				    operand_generate());
	}
	text_puts(out, random_choice("| do stop"));
}

static void test_generated_definitions_round_trip(void **state)
{
	for (int i = 0; i < 2000; i++) {
		struct text out = {};
		const char *line;

		text_puts(&out, random_choice("p:a f|p:g-1/a m:f.isra.0+0x8|r9:a v*|"
					      "p:a 0xffff|f:a f%return|t:a s:e|"
					      "r:a /x:y\\x09:f(0x8)|c:a 9hz|b:a /o"));
		for (u32 fields = random_below(5); fields; fields--)
			text_printf(&out, " %s%s", random_choice("|n=|do="), operand_generate());
		if (random_below(2))
			text_printf(&out, " if %s", filter_generate(3, -1));
		actions_generate(&out);
		line = text_take(&out);
		assert_string_equal(printed(line), line);
		arena_free(&scratch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_spellings_of_one_meaning_print_alike),
		TEST(test_default_names_are_the_kernels),
		TEST(test_and_binds_tighter_than_or),
		TEST(test_keywords_and_comments_are_whole_words),
		TEST(test_what_is_taken_can_be_read_back),
		TEST(test_a_bad_head_is_refused),
		TEST(test_a_bad_target_is_refused),
		TEST(test_a_bad_field_is_refused),
		TEST(test_a_bad_filter_is_refused),
		TEST(test_a_bad_action_is_refused),
		TEST(test_a_word_processors_characters_are_named),
		TEST(test_fields_and_keys_stop_at_128),
		TEST(test_nesting_stops_at_32),
		TEST(test_names_and_patterns_stop_at_their_limits),
		TEST(test_counts_stop_at_their_limits),
		TEST(test_generated_definitions_round_trip),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
