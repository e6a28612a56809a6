// SPDX-License-Identifier: GPL-2.0-only
/* The assembler's refusals, and what it simplifies. */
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

static void test_a_constant_decides_its_jump_and_joins_its_user(void **state)
{
	struct code c = {};
	label end = label_new(&c);
	struct diag d;

	set(&c, R2, 5);
	jump_if_imm(&c, BPF_JEQ, R2, 0, end);
	store(&c, 8, FP, -8, R1);
	alu(&c, BPF_ADD, R1, R2);
	jump_if_imm(&c, BPF_JNE, R2, 0, end);
	call(&c, BPF_FUNC_ktime_get_ns);
	label_here(&c, end);
	assert_int_equal(code_finish(&c, &d), 0);
	assert_int_equal(c.insns.count, 3);
	assert_int_equal(c.insns.items[1].code, BPF_ALU64 | BPF_ADD | BPF_K);
	assert_int_equal(c.insns.items[1].imm, 5);
	code_free(&c);
}

static void test_a_loops_counter_is_no_constant(void **state)
{
	struct code c = {};
	label again = label_new(&c);
	struct diag d;

	set(&c, R1, 0);
	label_here(&c, again);
	alu_imm(&c, BPF_ADD, R1, 1);
	jump_if_imm(&c, BPF_JLT, R1, 9, again);
	assert_int_equal(code_finish(&c, &d), 0);
	assert_int_equal(c.insns.count, 3);
	assert_int_equal(c.insns.items[1].code, BPF_ALU64 | BPF_ADD | BPF_K);
	assert_int_equal(c.insns.items[2].code, BPF_JMP | BPF_JLT | BPF_K);
	code_free(&c);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_jump_gets_the_distance_to_its_label),
		TEST(test_a_constant_decides_its_jump_and_joins_its_user),
		TEST(test_a_loops_counter_is_no_constant),
		TEST(test_a_label_must_be_placed_once),
		TEST(test_the_frame_is_judged_at_its_deepest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
