// SPDX-License-Identifier: GPL-2.0-only
/* Expressions: how they group and print, and the types that they get in the made-up kernel. */
#include "check.h"
#include "fake_kernel.h"

static struct definition *def;
static struct resolution result;

static int resolve(const char *line, struct diag *d)
{
	struct kernel *kernel;
	int ret = definition_parse(line, 0, &scratch, &def, d);

	if (ret)
		return ret;
	kernel = kernel_new(fake_kernel_create());
	ret = fake_resolve(def, kernel, &scratch, &result, d);
	kernel_free(kernel);
	return ret;
}

#define refused(...) assert_refusal(resolve, __VA_ARGS__)

static const struct value *value_of(const char *expression)
{
	struct diag d;

	if (resolve(format("p vfs_read %s", expression), &d))
		fail_with("%s\ncolumn %d: %s\n", expression, d.column, d.text);
	return result.attachments[0]->plan->fields;
}

static s64 constant_of(const char *expression)
{
	const struct node *n = value_of(format("(%s)", expression))->node;

	assert_int_equal(n->kind, NODE_CONSTANT);
	return (s64)n->number;
}

static const char *type_of(const char *expression)
{
	return value_of(expression)->field.type->name;
}

static void test_operators_bind_as_the_manual_says(void **state)
{
	assert_int_equal(constant_of("1 + 2 * 3"), 7);
	assert_int_equal(constant_of("1 + 1 << 4"), 17);
	assert_int_equal(constant_of("8 | 6 & 3"), 10);
	assert_int_equal(constant_of("20 - 5 - 3"), 12);
	assert_int_equal(constant_of("~1 & 7"), 6);
	assert_int_equal(constant_of("-7 / 2"), -3);
	assert_int_equal(constant_of("-7 % 2"), -1);
	assert_int_equal(constant_of("1 << 64"), 0);
	assert_int_equal(constant_of("-8 >> 100"), -1);
	assert_int_equal(constant_of("2k + 1ms"), 1002048);
}

static void test_a_result_is_signed_if_either_side_is(void **state)
{
	assert_string_equal(type_of("(count / 1024)"), "u64");
	assert_string_equal(type_of("(count + file->f_inode->i_high)"), "s64");
	assert_string_equal(type_of("(-count)"), "s64");
	assert_string_equal(type_of("(count + 1):x16"), "x16");
}

static void test_only_what_can_fail_has_a_status(void **state)
{
	assert_false(value_of("(count / 2)")->field.can_fail);
	assert_true(value_of("(2 / count)")->field.can_fail);
	assert_true(value_of("(file->f_flags + 1)")->field.can_fail);
	assert_false(value_of("(file->f_flags > 1)")->field.can_fail);
}

static void test_constants_go_by_name(void **state)
{
	assert_int_equal(constant_of("MODE_AUTO + 0"), 7);
	assert_int_equal(constant_of("ENOENT + 0"), -2);
	assert_int_equal(constant_of("SIGKILL + 0"), 9);
	assert_int_equal(constant_of("O_CREAT | O_WRONLY"), 0101);
	refused("p vfs_read if count == ^-ENOENT", EINVAL, "negative already");
	refused("p vfs_read (count + ^MODE_AUTP)", ENOENT, "no argument \"MODE_AUTP\"");
}

static s64 offset_of(const char *fetch)
{
	s64 offset;

	node_base(node_uncast(value_of(fetch)->node, 1)->left, &offset);
	return offset;
}

static void test_casts_and_elements_find_their_offsets(void **state)
{
	assert_int_equal(offset_of("(inode)buf->i_whole"), 8);
	assert_int_equal(offset_of("(file,f_path.dentry)buf->f_inode"), 32 - 24);
	assert_int_equal(offset_of("(inode)(file->f_inode)->i_id[5]"), 24 + 5);
	assert_int_equal(offset_of("file[2].f_inode"), 2 * 40 + 32);
	refused("p vfs_read (^indoe)buf->i_ino", ENOENT, "did you mean \"inode\"?");
	refused("p vfs_read (file,f_path.^dentr)buf->f_flags", ENOENT, "did you mean \"dentry\"?");
	refused("p vfs_read file->f_inode->i_id[^6]", EINVAL, "numbered 0 to 5");
	refused("p vfs_read ^count[1]", EINVAL, "has no elements");
	refused("p vfs_read (^struct inode)buf->i_ino", EINVAL, "the struct's name alone");
}

static void test_a_type_error_points_at_the_operand(void **state)
{
	refused("p vfs_read (count + ^$comm * 2)", EINVAL, "this is a string");
	refused("p vfs_read (^$kstack - 1)", EINVAL, "this is a stack");
	refused("p vfs_read (1 + -^file->f_inode->i_id)", EINVAL, "this is an array");
	refused("p vfs_read (count / ^file->f_path)", EINVAL, "this is a struct");
	refused("p do_open (^filename + 1)", EINVAL, "give it :x64");
	refused("p vfs_read buf:bytes[^$comm]", EINVAL, "this is a string");
	refused("p vfs_read buf:^bytes", EINVAL, "needs a length");
}

static const char *expression_generate(int depth);

static const char *operand_generate(int depth)
{
	switch (random_below(depth ? 8 : 2)) {
	case 0:
		return random_choice("0|-2|0x1f|1.5ms|4k");
	case 1:
		return random_choice("%di|$arg2|a|a->b.c|@s+8|\\7|$time|a:s8|O_RDWR");
	case 2:
		return format("%s %s", random_choice("-|~"), operand_generate(depth - 1));
	case 3:
		return format("a[%s]", expression_generate(depth - 1));
	case 4:
		return format("(%s)(%s)->m", random_choice("s|s,t.u"),
			      expression_generate(depth - 1));
	case 5:
		return format("+8(%s):bytes[%s]", expression_generate(depth - 1),
			      expression_generate(depth - 1));
	default:
		return format("(%s%s)%s", random_choice("||!"), expression_generate(depth - 1),
			      random_choice("||:u16"));
	}
}

static const char *expression_generate(int depth)
{
	static const char *const operators[] = {
		"*", "/",  "%",	 "<<", ">>", "&", "+",	"-",  "|",
		"^", "==", "!=", "<",  "<=", ">", ">=", "&&", "||"
	};
	const char *text = operand_generate(depth);

	for (u32 more = random_below(3); more; more--)
		text = format("%s %s %s", text, operators[random_below(ARRAY_SIZE(operators))],
			      operand_generate(depth));
	return text;
}

static bool expr_same(const struct expr *a, const struct expr *b)
{
	if (!a || !b)
		return a == b;
	return a->kind == b->kind && a->op == b->op && a->number == b->number &&
	       streq(a->name ?: "", b->name ?: "") && streq(a->member ?: "", b->member ?: "") &&
	       streq(a->type.name ?: "", b->type.name ?: "") && expr_same(a->left, b->left) &&
	       expr_same(a->right, b->right);
}

static const struct definition *parsed(const char *line)
{
	struct diag d;

	if (definition_parse(line, 0, &scratch, &def, &d))
		fail_with("%s\ncolumn %d: %s\n", line, d.column, d.text);
	return def;
}

static void test_generated_expressions_print_as_the_same_tree(void **state)
{
	for (int i = 0; i < 3000; i++) {
		const char *line = format("p:a f v=(1 + %s) if %s", expression_generate(3),
					  expression_generate(3));
		const struct definition *first = parsed(line), *second;
		struct text out = {};
		const char *printed;

		definition_print(first, &out);
		printed = text_take(&out);
		second = parsed(printed);
		if (!expr_same(first->clauses.fields->expr, second->clauses.fields->expr) ||
		    !expr_same(first->clauses.filter, second->clauses.filter))
			fail_with("%s\nis printed as\n%s\n", line, printed);
		definition_print(second, &out);
		assert_string_equal(text_take(&out), printed);
		arena_free(&scratch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_operators_bind_as_the_manual_says),
		TEST(test_a_result_is_signed_if_either_side_is),
		TEST(test_only_what_can_fail_has_a_status),
		TEST(test_constants_go_by_name),
		TEST(test_casts_and_elements_find_their_offsets),
		TEST(test_a_type_error_points_at_the_operand),
		TEST(test_generated_expressions_print_as_the_same_tree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
