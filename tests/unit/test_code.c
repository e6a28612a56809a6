// SPDX-License-Identifier: GPL-2.0-only
/* The assembler's refusals. */
#include "bpf/code.h"
#include "check.h"

static void assert_refused(struct code *c, int code, const char *text)
{
	struct diag d;

	leave(c, 0);
	assert_int_equal(code_finish(c, &d), -code);
	assert_non_null(strstr(d.text, text));
	code_free(c);
}

static void test_a_jump_gets_the_distance_to_its_label(void **state)
{
	struct code c = {};
	label end = label_new(&c);
	struct diag d;

	jump_if_imm(&c, BPF_JEQ, R1, 0, end);
	store_imm(&c, 8, R1, 0, 1);
	store_imm(&c, 8, R1, 8, 2);
	label_here(&c, end);
	leave(&c, 0);
	assert_int_equal(code_finish(&c, &d), 0);
	assert_int_equal(c.insns.items[0].off, 2);
	code_free(&c);
}

static void test_a_label_must_be_placed_once(void **state)
{
	struct code never = {}, twice = {};
	label l = label_new(&twice);

	jump(&never, label_new(&never));
	assert_refused(&never, EINVAL, "not placed once");
	label_here(&twice, l);
	label_here(&twice, l);
	assert_refused(&twice, EINVAL, "not placed once");
}

static void test_the_frame_is_judged_at_its_deepest(void **state)
{
	struct code full = {}, over = {};
	struct diag d;

	assert_int_equal(frame_alloc(&full, FRAME_MAX), -FRAME_MAX);
	leave(&full, 0);
	assert_int_equal(code_finish(&full, &d), 0);
	code_free(&full);
	frame_alloc(&over, FRAME_MAX);
	frame_alloc(&over, 8);
	frame_free(&over, 8);
	assert_refused(&over, E2BIG, "520 bytes of stack");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_jump_gets_the_distance_to_its_label),
		TEST(test_a_label_must_be_placed_once),
		TEST(test_the_frame_is_judged_at_its_deepest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
