// SPDX-License-Identifier: GPL-2.0-only
/* Names for user addresses, as mappings come and go. */
#include "check.h"
#include "process/mappings.h"

#define START 0x10000

static struct usyms *u;

/* A file that is not there, so that frames show which mapping they are in. */
static void map(pid_t pid, u64 time_ns, const char *name)
{
	usyms_mapped(u, pid,
		     &(struct mapping){ time_ns, START, 0x1000, 0x200, 1,
					format("/nonexistent/%s", name), 0, 0 });
}

static const char *name_during(pid_t pid, struct period when, u64 address)
{
	struct text out = {};

	if (!usyms_ready(u, pid, when, address))
		usyms_load(u);
	assert_true(usyms_ready(u, pid, when, address));
	usyms_name(u, pid, when, address, FRAME_NAME, &out);
	return text_take(&out);
}

/* As for a record. */
static const char *name_at(pid_t pid, u64 time_ns, u64 address)
{
	return name_during(pid, moment(time_ns), address);
}

/* As for a table's key, which was first hit at that time. */
static const char *name_since(pid_t pid, u64 time_ns, u64 address)
{
	return name_during(pid, (struct period){ time_ns, FOREVER }, address);
}

static void test_a_running_program_has_its_functions_named(void **state)
{
	u64 now;

	mappings_scan(u, getpid());
	now = now_ns();
	assert_false(usyms_ready(u, getpid(), moment(now), (u64)mappings_scan));
	assert_string_equal(name_at(getpid(), now, (u64)mappings_scan + 1), "mappings_scan");
	assert_string_equal(name_at(getpid(), 1, (u64)mappings_scan), format("%p", mappings_scan));
}

static void test_without_symbols_a_file_and_offset_are_shown(void **state)
{
	map(1, 10, "a");
	assert_string_equal(name_at(1, 10, START + 0xfff), "a+0x11ff");
	assert_string_equal(name_since(1, 10, START), "[a]");
	assert_string_equal(name_at(1, 10, START + 0x1000), "0x11000");
	assert_string_equal(name_at(1, 9, START), "0x10000");
	assert_string_equal(name_at(2, 10, START), "0x10000");
}

static void test_another_file_of_that_name_gives_no_symbols(void **state)
{
	const char *self = "/proc/self/exe";

	usyms_mapped(u, 1, &(struct mapping){ 0, 0, 1 << 30, 0, ~0ULL, self, 0, 0 });
	for (u64 at = 0; at < 1 << 18; at += 0x1000)
		assert_string_equal(name_at(1, 1, at), format("exe+0x%llx", at));
}

static void test_exec_ends_mappings_in_any_order_of_reports(void **state)
{
	map(1, 30, "new");
	usyms_began(u, 1, 0, 20);
	map(1, 10, "old");
	assert_string_equal(name_at(1, 15, START), "old+0x200");
	assert_string_equal(name_at(1, 25, START), "0x10000");
	assert_string_equal(name_at(1, 35, START), "new+0x200");
}

static void test_a_child_has_what_its_parent_had_at_the_fork(void **state)
{
	map(1, 10, "before");
	usyms_began(u, 2, 1, 20);
	usyms_began(u, 3, 2, 25);
	map(1, 30, "after");
	usyms_exited(u, 1);
	assert_string_equal(name_at(3, 40, START), "before+0x200");
}

static void test_a_loop_of_forks_ends(void **state)
{
	usyms_began(u, 1, 2, 10);
	usyms_began(u, 2, 1, 10);
	assert_string_equal(name_at(1, 20, START), "0x10000");
}

static void test_old_exits_are_forgotten_but_not_a_reused_pid(void **state)
{
	map(1, 10, "gone");
	usyms_exited(u, 1);
	usyms_exited(u, 2);
	usyms_began(u, 2, 99, 20);
	map(2, 30, "reused");
	assert_string_equal(name_at(1, 40, START), "gone+0x200");
	for (pid_t pid = 100; pid < 10000; pid++)
		usyms_exited(u, pid);
	assert_string_equal(name_at(1, 40, START), "0x10000");
	assert_string_equal(name_at(2, 40, START), "reused+0x200");
}

static void test_a_key_is_not_named_after_a_later_program(void **state)
{
	map(1, 10, "first");
	usyms_exited(u, 1);
	usyms_began(u, 1, 99, 20);
	assert_string_equal(name_since(1, 15, START), "[first]");
	map(1, 30, "second");
	assert_string_equal(name_since(1, 15, START), "0x10000");
	assert_string_equal(name_since(1, 35, START), "[second]");
	assert_string_equal(name_at(1, 15, START), "first+0x200");
}

static void test_anonymous_code_hides_the_file_that_was_there(void **state)
{
	map(1, 10, "a");
	usyms_mapped(u, 1, &(struct mapping){ 20, START, 0x1000, 0, 0, "//anon", 0, 0 });
	assert_string_equal(name_at(1, 25, START), "0x10000");
}

static void test_a_forgotten_mapping_does_not_bring_back_an_older_one(void **state)
{
	map(1, 10, "old");
	for (u64 i = 0; i < 5000; i++) {
		usyms_mapped(u, 1,
			     &(struct mapping){ 20 + i, 0x900000, 0x1000, 0, 0, "//anon", 0, 0 });
		if (i == 600)
			map(1, 20 + i, "new");
	}
	assert_string_equal(name_at(1, 15, START), "old+0x200");
	assert_string_equal(name_at(1, 9000, START), "0x10000");
}

static void test_after_lost_reports_there_are_addresses(void **state)
{
	map(1, 10, "a");
	usyms_lost(u, 20);
	assert_string_equal(name_at(1, 15, START), "a+0x200");
	assert_string_equal(name_at(1, 25, START), "0x10000");
}

static int setup(void **state)
{
	u = usyms_new();
	return !u;
}

static int teardown(void **state)
{
	usyms_free(u);
	return check_teardown(state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_a_running_program_has_its_functions_named),
		FIXTURE_TEST(test_without_symbols_a_file_and_offset_are_shown),
		FIXTURE_TEST(test_another_file_of_that_name_gives_no_symbols),
		FIXTURE_TEST(test_exec_ends_mappings_in_any_order_of_reports),
		FIXTURE_TEST(test_a_child_has_what_its_parent_had_at_the_fork),
		FIXTURE_TEST(test_a_loop_of_forks_ends),
		FIXTURE_TEST(test_old_exits_are_forgotten_but_not_a_reused_pid),
		FIXTURE_TEST(test_a_key_is_not_named_after_a_later_program),
		FIXTURE_TEST(test_anonymous_code_hides_the_file_that_was_there),
		FIXTURE_TEST(test_a_forgotten_mapping_does_not_bring_back_an_older_one),
		FIXTURE_TEST(test_after_lost_reports_there_are_addresses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
