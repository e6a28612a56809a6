// SPDX-License-Identifier: GPL-2.0-only
#include "base/number.h"
#include "check.h"

static u64 parsed(bool (*parse)(const char *, u64 *), const char *text)
{
	u64 value;

	if (!parse(text, &value))
		fail_with("\"%s\" was refused\n", text);
	return value;
}

static void test_numbers_are_written_as_in_c(void **state)
{
	assert_int_equal(parsed(number_parse, "0x1F"), 31);
	assert_int_equal(parsed(number_parse, "+010"), 8);
	assert_int_equal(parsed(number_parse, "-2"), -2);
	assert_int_equal(parsed(number_parse, "18446744073709551615"), ~0ULL);
	assert_int_equal(parsed(number_parse, "-9223372036854775808"), 1ULL << 63);
}

static void test_units_scale_fractions_exactly(void **state)
{
	assert_int_equal(parsed(number_parse_size, "1.5k"), 1536);
	assert_int_equal(parsed(number_parse_size, "2G"), 2ULL << 30);
	assert_int_equal(parsed(number_parse_duration, "0.000000001s"), 1);
	assert_int_equal(parsed(number_parse_duration, "0.5min"), 30 * NSEC_PER_SEC);
	assert_int_equal(parsed(number_parse_scaled, "-3us"), -3000);
}

static void test_junk_and_overflow_are_refused(void **state)
{
	char list[] = "|-| 1|1 |--1|0x|08|1.5|1.k|1kb|1e3|18446744073709551616|"
		      "-9223372036854775809|17179869184g|18446744074s";
	u64 value;

	for (char *rest = list, *text; (text = strsep(&rest, "|"));)
		if (number_parse_scaled(text, &value))
			fail_with("\"%s\" was taken\n", text);
}

static void test_a_unit_must_be_of_the_right_kind(void **state)
{
	u64 value;

	assert_false(number_parse("1k", &value));
	assert_false(number_parse_size("1ms", &value));
	assert_false(number_parse_size("-1", &value));
	assert_false(number_parse_duration("1m", &value));
	assert_false(number_parse_duration("5", &value));
}

static void put_check(u64 value)
{
	char text[NUMBER_TEXT_MAX];
	u32 ns = value % NSEC_PER_SEC;

	*number_put(text, value) = '\0';
	assert_string_equal(text, format("%llu", value));
	*number_put_hex(text, value) = '\0';
	assert_string_equal(text, format("0x%llx", value));
	*number_put_nanoseconds(text, ns) = '\0';
	assert_string_equal(text, format("%09u", ns));
}

static void test_printing_agrees_with_printf(void **state)
{
	u64 power = 1;

	for (int bit = 0; bit < 64; bit++, power *= 10) {
		for (int near = -1; near <= 1; near++) {
			put_check(power + near);
			put_check(-power + near);
			put_check((1ULL << bit) + near);
		}
	}
	for (int i = 0; i < 10000; i++)
		put_check(random_u64() >> random_below(64));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_numbers_are_written_as_in_c),
		TEST(test_units_scale_fractions_exactly),
		TEST(test_junk_and_overflow_are_refused),
		TEST(test_a_unit_must_be_of_the_right_kind),
		TEST(test_printing_agrees_with_printf),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
