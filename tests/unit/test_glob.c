// SPDX-License-Identifier: GPL-2.0-only
/* The automaton of a ~ pattern, as the runtime steps it, against fnmatch(3). */
#include <fnmatch.h>

#include "lang/node.h"
#include "native_runtime.h"
#include "runtime/glob.bpf.c" /* NOLINT(bugprone-suspicious-include) */

static bool bytes_match(const char *pattern, const char *text, size_t size, u64 length)
{
	static struct scratch s;
	struct glob g = {};
	bool is_match;

	glob_compile(pattern, &g);
	memcpy(s.text, text, size);
	s.text_length = length;
	is_match = glob_match(&s, &g, LIMIT_STRING);
	assert_int_equal(glob_match_in_object(&s, &g, LIMIT_STRING), is_match);
	return is_match;
}

static bool matches(const char *pattern, const char *text)
{
	return bytes_match(pattern, text, strlen(text) + 1, ENDS_AT_NUL);
}

static const char *pieces(const char *list, u32 most)
{
	struct text out = {};

	for (u32 count = random_below(most + 1); count; count--)
		text_puts(&out, random_choice(list));
	return text_take(&out);
}

static void test_generated_patterns_agree_with_fnmatch(void **state)
{
	int matched = 0;

	for (int i = 0; i < 10000; i++) {
		const char *pattern =
			pieces("a|b|*|*|*|?|]|\xff|\\*|\\[|[ab]|[!a]|[a-c]|[]a]|[!]]|[a-]", 5);
		const char *text = pieces("a|a|b|b|c|*|[|]|-|\xff", 6);
		bool wanted = !fnmatch(pattern, text, 0);

		if (matches(pattern, text) != wanted)
			fail_with("\"%s\" ~ \"%s\" should be %d\n", text, pattern, wanted);
		matched += wanted;
	}
	assert_in_range(matched, 500, 9500);
}

static void test_states_carry_from_word_to_word(void **state)
{
	for (size_t length = 1; length <= 128; length++) {
		const char *pattern = repeat("?", length);

		assert_true(matches(pattern, repeat("x", length)));
		assert_false(matches(pattern, repeat("x", length - 1)));
		assert_false(matches(pattern, repeat("x", length + 1)));
		assert_true(matches(format("%s*", pattern + 1), repeat("x", 200)));
	}
}

static void test_unfinished_syntax_stands_for_itself(void **state)
{
	assert_true(matches("a[b", "a[b"));
	assert_true(matches("[!", "[!"));
	assert_true(matches("[]", "[]"));
	assert_true(matches("a\\", "a\\"));
}

static void test_bytes_end_at_their_length_and_not_at_a_nul(void **state)
{
	assert_true(bytes_match("a?b", "a\0bc", 4, 3));
	assert_false(bytes_match("a", "a\0bc", 4, 3));
	assert_true(matches("*y", format("%sy", repeat("x", LIMIT_STRING - 1))));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_generated_patterns_agree_with_fnmatch),
		TEST(test_states_carry_from_word_to_word),
		TEST(test_unfinished_syntax_stands_for_itself),
		TEST(test_bytes_end_at_their_length_and_not_at_a_nul),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
