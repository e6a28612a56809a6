// SPDX-License-Identifier: GPL-2.0-only
/* The automaton of a ~ pattern, against fnmatch(3). */
#include <fnmatch.h>

#include "check.h"
#include "lang/glob.h"

/* Steps the automaton as the emitted program does. */
static bool matches(const char *pattern, const char *text)
{
	u64 state[GLOB_WORDS] = { 1 };
	struct glob g = {};

	glob_compile(pattern, &g);
	for (; *text; text++) {
		u64 carry = 0;

		for (int i = 0; i < GLOB_WORDS; i++) {
			u64 old = state[i];

			state[i] = ((old << 1 | carry) & g.accepts[(u8)*text][i]) |
				   (old & g.stars[i]);
			carry = old >> 63;
		}
	}
	return state[g.length / 64] >> g.length % 64 & 1;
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_generated_patterns_agree_with_fnmatch),
		TEST(test_states_carry_from_word_to_word),
		TEST(test_unfinished_syntax_stands_for_itself),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
