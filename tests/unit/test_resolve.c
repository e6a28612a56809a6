// SPDX-License-Identifier: GPL-2.0-only
/* Names, looked up in the made-up kernel. */
#include "check.h"
#include "fake_kernel.h"

static const char *root;
static struct resolution result;

/* The kernel goes at once, since a plan must keep no pointer into it. */
static int resolve(const char *line, struct diag *d)
{
	struct kernel *kernel = kernel_new(root);
	struct definition *def;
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

/* For each place in memory on the way to that one: "+OFFSET", with a "u" if it is the user's. */
static void address_describe(const struct node *address, enum space space, struct text *out)
{
	s64 offset;

	address = node_base(address, &offset);
	if (address->kind == NODE_LOAD)
		address_describe(address->left, address->space, out);
	text_printf(out, "+%s%lld", space == SPACE_USER ? "u" : "", offset);
}

/* For each field: NAME:TYPE[COUNT], the offsets of its loads, and bWIDTH@OFFSET. */
static const char *fields_of(const char *line)
{
	const struct plan *plan = plan_of(line);
	struct text out = {};

	for (size_t i = 0; i < plan->layout.field_count; i++) {
		const struct value *v = &plan->stored[i];
		const struct node *n = v->node;

		text_printf(&out, "%s%s:%s", i ? " " : "", v->field.name, v->field.type->name);
		if (v->field.count)
			text_printf(&out, "[%u]", v->field.count);
		while (n->kind == NODE_BITS)
			n = n->left;
		if (!field_is_number(&v->field))
			address_describe(n, v->space, &out);
		else if (n->kind == NODE_LOAD)
			address_describe(n->left, n->space, &out);
		if (v->node->bit_width % 8)
			text_printf(&out, "/b%u@%u", v->node->bit_width, v->node->bit_offset);
	}
	return text_take(&out);
}

/* The sites, with "|" between plans. */
static const char *sites_of(const char *line)
{
	struct text out = {};

	plan_of(line);
	for (size_t i = 0; i < result.attachment_count; i++) {
		const struct attachment *a = result.attachments[i];

		text_puts(&out, i ? "|" : "");
		for (size_t n = 0; n < a->site_count; n++) {
			text_puts(&out, n ? " " : "");
			site_print(&a->sites[n], &out);
		}
	}
	return text_take(&out);
}

static void assert_remark(const char *text)
{
	for (size_t i = 0; i < result.remark_count; i++)
		if (strstr(result.remarks[i], text))
			return;
	fail_with("no remark has \"%s\"\n", text);
}

static void test_arguments_take_their_types_from_btf(void **state)
{
	assert_string_equal(fields_of("p vfs_read $arg*"), "file:x64 buf:x64 count:u64");
	assert_string_equal(fields_of("r do_open $arg1 filename a=$arg1 $retval"),
			    "dfd:s32 filename:string+0 a:x64 arg4:s32");
	assert_string_equal(fields_of("p widget:widget_poll file->f_flags"), "arg1:u32+0");
}

static void test_a_struct_by_value_moves_later_arguments(void **state)
{
	const struct node *after = node_uncast(plan_of("p by_value after")->fields->node, 4);

	assert_int_equal(after->number, arch_argument_offset(2));
	/* A large one goes on the stack, and takes no register. */
	after = node_uncast(plan_of("p by_value hidden")->fields->node, 4);
	assert_int_equal(after->number, arch_argument_offset(3));
	assert_int_equal(plan_of("p by_value pair.len")->fields->field.size, 4);
}

static void test_members_are_found_through_anonymous_unions(void **state)
{
	assert_string_equal(fields_of("p vfs_read a=file->f_inode->i_high "
				      "b=file->f_path.dentry->d_name.name"),
			    "a:s32+32+12 b:string+24+40+0");
}

static void test_bitfields_keep_their_place_and_sign(void **state)
{
	assert_string_equal(fields_of("p vfs_read a=file->f_inode->i_dirty "
				      "b=file->f_inode->i_bias"),
			    "a:u32+32+16/b1@0 b:s32+32+16/b5@11");
	assert_false(result.attachments[0]->plan->fields[0].node->is_signed);
	assert_true(result.attachments[0]->plan->fields[1].node->is_signed);
}

static void test_char_arrays_are_strings_and_u8_arrays_are_not(void **state)
{
	assert_string_equal(fields_of("p vfs_read a=file->f_inode->i_id "
				      "b=file->f_inode->i_label c=$task->comm"),
			    "a:u8[6]+32+24 b:string+32+32 c:string[17]+24");
}

static void test_types_add_the_steps_that_they_need(void **state)
{
	assert_string_equal(fields_of("p vfs_read a=file:%pD b=file:path c=buf:ustring $ppid"),
			    "a:string+24+40+0 b:path+16 c:string+u0 ppid:s32+8+4");
}

static void test_enums_have_names_in_fields_and_filters(void **state)
{
	const struct plan *p = plan_of("p set_mode mode if mode == MODE_AUTO");

	assert_int_equal(p->fields->field.names->count, 3);
	assert_string_equal(p->fields->field.names->items[1].name, "MODE_ON");
	assert_int_equal(p->filter->right->number, 7);
	p = plan_of("r do_open if $retval == ENOENT");
	assert_int_equal(p->filter->right->number, -ENOENT);
}

static void test_a_clone_stands_in_for_its_original(void **state)
{
	assert_string_equal(sites_of("p helper"), "helper.isra.0");
	assert_remark("may have moved its arguments");
	refused("p helper ^n", EINVAL, "moved or dropped");
	refused("p helper ^$arg1", EINVAL, "moved or dropped");
	refused("f ^helper", EINVAL, "has no BTF of its own");
	refused("p ^helper.cold", EINVAL, "the cold part");
}

static void test_functions_of_one_name_are_all_probed(void **state)
{
	const struct site *sites;

	plan_of("p twin");
	sites = result.attachments[0]->sites;
	assert_int_equal(result.attachments[0]->site_count, 2);
	assert_true(sites[0].by_address && sites[1].by_address);
	assert_int_equal(sites[1].address - sites[0].address, 0x100);
}

static void test_a_glob_groups_like_sites_and_notes_the_rest(void **state)
{
	assert_string_equal(sites_of("p vfs_* file"), "vfs_open|vfs_read vfs_write");
	assert_remark("skipped vfs_fragile vfs_fragile is on the kernel's");
	assert_remark("skipped vfs_untraced vfs_untraced is notrace");
	assert_string_equal(sites_of("p vfs_* count"), "vfs_read vfs_write");
	assert_remark("skipped vfs_open vfs_open has no argument \"count\"");
}

static void test_addresses_and_offsets_stay_in_their_function(void **state)
{
	assert_string_equal(sites_of("p 0xffffffff81000110"), "vfs_write+0x10");
	refused("p ^vfs_read+0x100", EINVAL, "only 0x100 bytes long");
	refused("r ^0xffffffff81000110", EINVAL, "inside vfs_write");
	refused("p ^0x1000", EINVAL, "no function is at 0x1000");
	refused("p vfs_read+16 ^count", EINVAL, "only at a function's entry");
}

static void test_each_kind_of_absence_has_its_message(void **state)
{
	refused("p ^jiffies", EINVAL, "is data, not a function");
	refused("p ^widget:vfs_read", ENOENT, "it is in the kernel proper");
	refused("p ^folded", ENOENT, "folded was inlined");
	refused("p ^inlined", ENOENT, "inlined was inlined");
	refused("p ^elsewhere", ENOENT, "(write MODULE:elsewhere)");
	refused("p ^zz*", ENOENT, "no function matches \"zz*\"");
}

static void test_near_misses_get_a_suggestion(void **state)
{
	refused("p ^vfs_raed", ENOENT, "did you mean \"vfs_read\"?");
	refused("p vfs_read ^cuont", ENOENT, "it has file buf count; did you mean \"count\"?");
	refused("p vfs_read file->f_inode->^i_hihg", ENOENT, "did you mean \"i_high\"?");
	refused("p vfs_read buf:^strng", EINVAL, "did you mean \"string\"?");
	refused("p vfs_read ^$agr1", EINVAL, "did you mean \"$arg1\"?");
	refused("r vfs_read ^retval", ENOENT, "did you mean \"$retval\"?");
	refused("p vfs_read ^@jifies", ENOENT, "did you mean \"jiffies\"?");
	refused("t ^sched_swich", ENOENT, "did you mean \"sched_switch\"?");
}

static void test_plain_mistakes_are_refused(void **state)
{
	refused("p vfs_read ^$arg4", EINVAL, "has 3 arguments");
	refused("p vfs_read ^$retval", EINVAL, "only in a return probe");
	refused("r set_mode ^$retval", EINVAL, "set_mode returns nothing");
	refused("p vfs_read file.^f_flags", EINVAL, "a pointer; use \"->\"");
	refused("p vfs_read a=%di ^a=%si", EINVAL, "two fields are named");
	refused("p vfs_read count:^path", EINVAL, "struct file *");
	refused("p no_types ^$arg*", EINVAL, "needs BTF");
	refused("f vfs_read ^%di", EINVAL, "has no registers");
	refused("p vfs_read if count ^~ 'x'", EINVAL, "~ matches strings");
	refused("p vfs_read if $comm == ^1", EINVAL, "one in quotes");
	refused("p vfs_read do sum ^$comm", EINVAL, "needs a number");
}

static void test_a_record_stops_at_16_kib(void **state)
{
	const char *array = " @1:u64[64]";

	assert_in_range(plan_of(format("p vfs_read%s", repeat(array, 30)))->layout.size, 30 * 512,
			16384);
	refused(format("p vfs_read%s", repeat(array, 32)), E2BIG, "limit of 16384 bytes");
	/* This one's size is past what 16 bits hold. */
	refused(format("p vfs_read%s", repeat(array, 128)), E2BIG, "limit of 16384 bytes");
}

static void test_arguments_and_stack_words_have_limits(void **state)
{
	plan_of("p printk $arg32 $stack2048");
	refused("p printk ^$arg33", E2BIG, "limit of 32 arguments");
	refused("p printk ^$stack2049", E2BIG, "limit of $stack2048");
	refused(format("p vfs_read%s ^$arg*", repeat(" %di", 126)), E2BIG, "limit of 128");
}

static void test_a_tracepoint_has_all_its_fields_by_default(void **state)
{
	assert_string_equal(fields_of("t packet"), "saddr:ip4+8 saddr6:ip6[16]+12 state:s32 "
						   "caller:function mark:x16+41");
	assert_int_equal(result.attachments[0]->sites->id, 102);
	assert_string_equal(result.attachments[0]->plan->fields[2].field.names->items->name,
			    "OPEN");
	assert_string_equal(fields_of("t sys_enter_openat dfd filename"),
			    "dfd:s32 filename:string+u0");
}

static void test_dynamic_fields_go_through_their_locators(void **state)
{
	const struct value *v = plan_of("t sched_exec")->fields;

	/* The one counts from the context, and the other from the end of its locator. */
	assert_int_equal(v[0].node->left->kind, NODE_CONTEXT);
	assert_int_equal(v[0].node->right->number, 8);
	assert_int_equal(v[0].field.shape, SHAPE_STRING);
	assert_int_equal(v[1].node->left->right->number, 16);
	assert_int_equal(v[1].node->right->number, 12);
	assert_int_equal(v[1].field.shape, SHAPE_STRING);
	assert_int_equal(v[2].field.shape, SHAPE_LIST);
	assert_int_equal(v[2].field.size, 4);
}

static void test_flags_take_their_names_from_the_print_format(void **state)
{
	const struct names *names = plan_of("t sched_switch prev_state")->fields->field.names;

	assert_true(names->flags);
	assert_int_equal(names->count, 2);
	assert_string_equal(names->items[1].name, "D");
	assert_string_equal(names->none, "R");
	assert_string_equal(names->suffix.name, "+");
	assert_int_equal(names->suffix.value, 256);
}

static void test_tracepoint_globs_leave_out_dynamic_events(void **state)
{
	assert_string_equal(sites_of("t s*:*_[se]*"), "sched:sched_switch|sched:sched_exec|"
						      "syscalls:sys_enter_openat");
	refused("t ^kprobes:theirs", ENOENT, "no tracepoint");
}

static void test_without_kprobes_the_alternatives_are_named(void **state)
{
	fake_kernel_remove("sys/kernel/tracing/kprobe_events");
	refused("p vfs_read", EOPNOTSUPP, "the nearest is a tracepoint");
	plan_of("f vfs_read");
	assert_ptr_equal(result.attachments[0]->def->source, &source_fentry);
}

static void test_without_btf_registers_still_work(void **state)
{
	fake_kernel_remove("sys/kernel/btf/vmlinux");
	assert_string_equal(fields_of("p vfs_read $arg5 %di"), "arg1:x64 arg2:x64");
	refused("p vfs_read ^count", ENOENT, "use $arg1 or a register");
	refused("p vfs_read %di:%pd", EOPNOTSUPP, "CONFIG_DEBUG_INFO_BTF");
}

static void test_hidden_addresses_are_explained(void **state)
{
	fake_kernel_write("proc/kallsyms", "0000000000000000 T vfs_read\n");
	refused("p vfs_read", EPERM, "kernel.kptr_restrict");
}

static void test_a_glob_stops_at_2048_sites(void **state)
{
	struct text symbols = {};

	for (u64 i = 0; i < 2049; i++)
		text_printf(&symbols, "%llx T %c%llu\n", FAKE_TEXT + i * 16, i ? 'f' : 'g', i);
	fake_kernel_write("proc/kallsyms", text_take(&symbols));
	fake_kernel_remove("sys/kernel/debug/kprobes/blacklist");
	fake_kernel_remove("sys/kernel/tracing/available_filter_functions");
	plan_of("p f*");
	assert_int_equal(result.attachments[0]->site_count, 2048);
	refused("p ^*", E2BIG, "2049 sites, more than the limit of 2048");
}

static int setup(void **state)
{
	root = fake_kernel_create();
	return 0;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, setup, check_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		CASE(test_arguments_take_their_types_from_btf),
		CASE(test_a_struct_by_value_moves_later_arguments),
		CASE(test_members_are_found_through_anonymous_unions),
		CASE(test_bitfields_keep_their_place_and_sign),
		CASE(test_char_arrays_are_strings_and_u8_arrays_are_not),
		CASE(test_types_add_the_steps_that_they_need),
		CASE(test_enums_have_names_in_fields_and_filters),
		CASE(test_a_clone_stands_in_for_its_original),
		CASE(test_functions_of_one_name_are_all_probed),
		CASE(test_a_glob_groups_like_sites_and_notes_the_rest),
		CASE(test_addresses_and_offsets_stay_in_their_function),
		CASE(test_each_kind_of_absence_has_its_message),
		CASE(test_near_misses_get_a_suggestion),
		CASE(test_plain_mistakes_are_refused),
		CASE(test_a_record_stops_at_16_kib),
		CASE(test_arguments_and_stack_words_have_limits),
		CASE(test_a_tracepoint_has_all_its_fields_by_default),
		CASE(test_dynamic_fields_go_through_their_locators),
		CASE(test_flags_take_their_names_from_the_print_format),
		CASE(test_tracepoint_globs_leave_out_dynamic_events),
		CASE(test_without_kprobes_the_alternatives_are_named),
		CASE(test_without_btf_registers_still_work),
		CASE(test_hidden_addresses_are_explained),
		CASE(test_a_glob_stops_at_2048_sites),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
