// SPDX-License-Identifier: GPL-2.0-only
/* Whole structs and floats: their syntax, their refusals, and types that no compiler would make. */
#include <math.h>

#include "check.h"
#include "fake_kernel.h"
#include "kernel/types.h"
#include "record/sink.h"
#include "record/pretty.h"

static const char *root;
static struct btf *btf;
static int byte, word, letter;
static struct definition *def;
static struct resolution result;

static int setup(void **state)
{
	btf = btf__new_empty();
	byte = btf__add_int(btf, "unsigned char", 1, 0);
	word = btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
	letter = btf__add_int(btf, "char", 1, BTF_INT_SIGNED);
	return check_setup(state);
}

static int teardown(void **state)
{
	btf__free(btf);
	return check_teardown(state);
}

static int resolve(const char *line, struct diag *d)
{
	struct kernel *kernel = kernel_new(root);
	int ret = definition_parse(line, 0, &scratch, &def, d);

	ret = ret ?: fake_resolve(def, kernel, &scratch, &result, d);
	kernel_free(kernel);
	return ret;
}

#define refused(...) assert_refusal(resolve, __VA_ARGS__)

static const struct plan *plan_of(const char *line)
{
	struct diag d;

	if (resolve(line, &d))
		fail_with("%s\ncolumn %d: %s\n", line, d.column, d.text);
	return result.attachments[0]->plan;
}

static struct field field_of(int id)
{
	struct field f = field_of_type(&type_whole, 0);

	f.name = "s";
	f.parts = parts_of((struct ctype){ .btf = btf, .id = id }, LIMIT_WHOLE, &scratch);
	f.count = f.parts->size;
	return f;
}

/* The bytes are copied to a block of their own, so that a sanitizer sees any read past them. */
static const char *shown(struct field f, const void *bytes, enum style style)
{
	size_t size = field_fixed_size(&f);
	struct text out = {};
	struct sink sink = { .out = &out, .style = style };
	u8 *data = calloc(1, size);

	if (bytes)
		memcpy(data, bytes, size);
	field_print(&sink, &f, data, size);
	text_free(&sink.scratch);
	free(data);
	return text_take(&out);
}

static void test_stars_and_ampersands_read_back(void **state)
{
	static const char *const lines[] = {
		"p:a vfs_read *file a=&file->f_path b=**&file->f_inode:x8 c=(*file).f_flags",
		"p:a vfs_read if *buf * *buf & &file->f_flags && &*buf != -*buf",
		"p:a vfs_read do sum *buf by *(path)buf,k=&buf[1]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		struct text out = {};

		plan_of(lines[i]);
		definition_print(def, &out);
		assert_string_equal(text_take(&out), lines[i]);
	}
	refused("p vfs_read if ^& 3", EINVAL, "the left side is missing");
	refused(format("p vfs_read %s^file", repeat("*", 33)), E2BIG, "nested deeper");
}

static void test_what_cannot_be_followed_or_computed_is_refused(void **state)
{
	refused("p vfs_read *^count", EINVAL, "not a pointer");
	refused("p vfs_read *^%sp", EINVAL, "*(STRUCT)fetch");
	refused("p vfs_read &^count", EINVAL, "has no address");
	refused("t sched_switch &^prev_comm", EINVAL, "has no address");
	refused("p vfs_read &^file->f_inode->i_dirty", EINVAL, "a bitfield");
	refused("p vfs_read if ^*file == 1", EINVAL, "this is a struct");
	refused("p vfs_read if ^+0(buf):double > 1", EINVAL, "floating-point");
	refused("p vfs_read do sum ^+0(buf):float", EINVAL, "needs a number");
	refused("p vfs_read count:^double", EINVAL, "only from memory");
	refused("p vfs_read ^@jiffies.low", EINVAL, "(STRUCT)(&@jiffies)->low");
}

static void test_a_wrong_member_gets_the_list_and_the_way(void **state)
{
	refused("p vfs_read file->^dentry", ENOENT,
		"it has f_flags f_path f_inode; there is \"f_path.dentry\"");
	refused("p vfs_read file->^i_low", ENOENT, "there is \"f_inode->i_low\"");
	refused("p vfs_read file->f_inode->^x", ENOENT,
		"it has i_ino i_whole i_low i_high i_dirty");
}

static void test_a_struct_in_registers_shows_its_first_word(void **state)
{
	assert_string_equal(shown(plan_of("p by_value pair")->layout.fields[0], NULL, STYLE_TEXT),
			    "{len=0}...");
}

static void test_sites_share_a_plan_only_if_their_structs_are_alike(void **state)
{
	struct field a, b;

	btf__add_struct(btf, "a", 16);
	btf__add_field(btf, "x", word, 0, 0);
	a = field_of((int)btf__type_cnt(btf) - 1);
	btf__add_struct(btf, "a", 16);
	btf__add_field(btf, "x", word, 64, 0);
	b = field_of((int)btf__type_cnt(btf) - 1);
	assert_false(parts_same(a.parts, b.parts));
	assert_true(parts_same(a.parts, layout_copy(a.parts, &scratch)));
}

static void test_floats_have_the_digits_that_they_need(void **state)
{
	struct field wide = field_of_type(type_find("double"), 0);
	struct field single = field_of_type(type_find("float"), 0);

	assert_string_equal(shown(wide, &(double){ 0.1 + 0.2 }, STYLE_JSON), "0.30000000000000004");
	assert_string_equal(shown(wide, &(double){ 100 }, STYLE_TEXT), "100");
	assert_string_equal(shown(wide, &(double){ -INFINITY }, STYLE_JSON), "\"-inf\"");
	assert_string_equal(shown(single, &(float){ 16777215 }, STYLE_TEXT), "16777215");
	assert_string_equal(shown(single, &(float){ NAN }, STYLE_TEXT), "nan");
}

static void test_arrays_nest_and_a_bitfield_may_touch_nine_bytes(void **state)
{
	int grid = btf__add_array(btf, word, btf__add_array(btf, word, byte, 2), 2);
	int names = btf__add_array(btf, word, btf__add_array(btf, word, letter, 2), 2);
	int id = btf__add_struct(btf, "s", 17);

	btf__add_field(btf, "grid", grid, 0, 0);
	btf__add_field(btf, "names", names, 32, 0);
	btf__add_field(btf, "wide", word, 68, 62);
	assert_string_equal(shown(field_of(id), "\1\2\3\4abc\0\x1f\0\0\0\0\0\0\0\xfd", STYLE_JSON),
			    "{\"grid\":[[1,2],[3,4]],\"names\":[\"ab\",\"c\"],"
			    "\"wide\":\"1152921504606846977\"}");
}

static void test_names_of_members_stay_text(void **state)
{
	int id = btf__add_struct(btf, "s", 2);
	struct text out = {};
	struct field f;

	btf__add_field(btf, "a=1,} \"\n\xff", byte, 0, 0);
	btf__add_field(btf, "größe", byte, 8, 0);
	f = field_of(id);
	assert_string_equal(shown(f, NULL, STYLE_TEXT),
			    "{a\\x3d1\\x2c\\x7d\\x20\\x22\\x0a\\xff=0,größe=0}");
	assert_string_equal(
		shown(f, NULL, STYLE_JSON),
		"{\"a\\u005cx3d1\\u005cx2c\\u005cx7d\\u005cx20\\u005cx22\\u005cx0a\\u005cxff\":0,"
		"\"größe\":0}");
	pretty_stack(&f, shown(f, NULL, STYLE_TEXT), &out);
	assert_string_equal(text_take(&out),
			    "    s: {\n        \"a=1,} \\\"\\n\\xff\"=0,\n        größe=0\n    }");
}

static void test_a_type_that_contains_itself_is_cut(void **state)
{
	int id = btf__add_union(btf, "s", 8);
	struct ctype loop = { .btf = btf };
	struct text out = {};
	struct member m;

	btf__add_field(btf, NULL, id, 0, 0);
	btf__add_field(btf, NULL, id, 0, 0);
	btf__add_field(btf, "self", id, 0, 0);
	assert_true(field_of(id).parts->is_cut);
	assert_false(ctype_member((struct ctype){ .btf = btf, .id = id }, "none", &m, NULL));
	loop.id = btf__add_ptr(btf, (int)btf__type_cnt(btf));
	ctype_print(loop, "", &out);
	assert_in_range(strlen(text_take(&out)), 1, 100);
}

static u32 random_size(void)
{
	static const u32 sizes[] = { 0, 1, 2, 3, 4, 8, 16, 100, LIMIT_WHOLE, 1 << 20, ~0U };

	return sizes[random_below(ARRAY_SIZE(sizes))];
}

static void random_type_add(int first)
{
	int other = 1 + (int)random_below(first + 14), kind = (int)random_below(8);

	if (kind == 0)
		btf__add_array(btf, word, other, random_size());
	else if (kind == 1)
		btf__add_typedef(btf, random_choice("__be16|__be64|t"), other);
	else if (kind == 2)
		btf__add_float(btf, "f", 2 << random_below(4));
	else if (kind == 3 && btf__add_enum(btf, "e", 1 << random_below(4)) > 0)
		btf__add_enum_value(btf, "A,B", 0);
	else
		btf__add_struct(btf, "s", random_size());
	for (u32 left = kind > 3 ? random_below(6) : 0; left; left--)
		btf__add_field(btf, random_choice("|a|name|}"), 1 + (int)random_below(first + 14),
			       random_below(2) ? 8 * random_below(20) : random_size() & 0xffffff,
			       random_below(3) ? 0 : random_below(80));
}

static void test_any_types_give_a_bounded_word_with_its_braces_paired(void **state)
{
	for (int round = 0; round < 300; round++) {
		teardown(state);
		btf = btf__new_empty();
		btf__add_int(btf, "char", 1, 0);
		word = btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
		for (int i = 0; i < 12; i++)
			random_type_add(2);
		for (int id = 3; id < (int)btf__type_cnt(btf); id++) {
			struct field f = field_of(id);
			const char *text = shown(f, NULL, STYLE_TEXT);
			int depth = 0;

			for (const char *s = text; *s; s++)
				assert_true((depth += (*s == '{') - (*s == '}')) >= 0);
			assert_int_equal(depth, 0);
			assert_in_range(strlen(text), 0, 256 << 10);
			for (size_t i = 0; i < f.parts->field_count; i++)
				assert_in_range(f.parts->fields[i].offset, 0, f.parts->size);
		}
	}
}

static void test_types_are_printed_as_c(void **state)
{
	struct text out = {};

	assert_int_equal(declarations_print(root, type_name_hash("nothing"), &out), -ENOENT);
	assert_int_equal(declarations_print(root, type_name_hash("inode"), &out), 0);
	assert_non_null(strstr(text_string(&out), "    union {\n        size_t i_whole; "));
	assert_non_null(strstr(text_take(&out), " /*    16:11     4 */\n    enum mode i_mode; "));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_stars_and_ampersands_read_back),
		FIXTURE_TEST(test_what_cannot_be_followed_or_computed_is_refused),
		FIXTURE_TEST(test_a_wrong_member_gets_the_list_and_the_way),
		FIXTURE_TEST(test_a_struct_in_registers_shows_its_first_word),
		FIXTURE_TEST(test_sites_share_a_plan_only_if_their_structs_are_alike),
		FIXTURE_TEST(test_floats_have_the_digits_that_they_need),
		FIXTURE_TEST(test_arrays_nest_and_a_bitfield_may_touch_nine_bytes),
		FIXTURE_TEST(test_names_of_members_stay_text),
		FIXTURE_TEST(test_a_type_that_contains_itself_is_cut),
		FIXTURE_TEST(test_any_types_give_a_bounded_word_with_its_braces_paired),
		FIXTURE_TEST(test_types_are_printed_as_c),
	};

	root = fake_kernel_create();
	return cmocka_run_group_tests(tests, NULL, NULL);
}
