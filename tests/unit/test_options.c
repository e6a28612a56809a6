// SPDX-License-Identifier: GPL-2.0-only
/* The command line and the mount options. */
#include "check.h"
#include "options.h"

static struct options o;

static int parse(const char *line, struct diag *d)
{
	char *rest = format("%s", line), *argv[16] = { "tracefs" };
	int argc = 1;

	while (rest && *rest)
		argv[argc++] = strsep(&rest, " ");
	return options_parse(argc, argv, &o, d);
}

#define refused(...) assert_refusal(parse, __VA_ARGS__)

static void accepted(const char *line)
{
	struct diag d;

	if (parse(line, &d))
		fail_with("%s\n%s\n", line, d.text);
}

static void test_every_option_sets_its_value(void **state)
{
	accepted("-f -o transport=ringbuf,bufsize=64k,history=1.5m,overwrite "
		 "-oself,ro,pid=7,gid=12,init=/a=b /trace");
	assert_int_equal(o.settings.transport, TRANSPORT_RINGBUF);
	assert_int_equal(o.settings.ring_size, 64 << 10);
	assert_int_equal(o.settings.history_size, 3 << 19);
	assert_int_equal(o.settings.pid, 7);
	assert_int_equal(o.group, 12);
	assert_string_equal(o.init, "/a=b");
	assert_true(o.foreground && o.settings.overwrite && o.settings.self && o.read_only &&
		    o.has_group);
	accepted("-o cgroup=/a,gid=root /trace");
	assert_string_equal(o.settings.cgroup, "/a");
	assert_true(o.has_group && !o.group);
}

static void test_what_mount_and_fstab_add_is_ignored(void **state)
{
	accepted("none /trace -o rw,,nofail,x-systemd.after=a,comment=b,dev");
	assert_string_equal(o.source, "none");
	assert_string_equal(o.directory, "/trace");
	assert_int_equal(o.settings.transport, TRANSPORT_AUTO);
	assert_false(o.read_only || o.has_group);
}

static void test_only_a_mount_needs_a_directory(void **state)
{
	accepted("--check");
	assert_int_equal(o.asked, ASKED_CHECK);
	refused("-f", EINVAL, "the directory to mount on is missing");
	refused("a b c", EINVAL, "unexpected \"c\"");
	refused("/trace -x", EINVAL, "unexpected \"-x\"");
}

static void test_a_bad_option_says_what_would_work(void **state)
{
	refused("-o bufsise=1m /t", EINVAL, "did you mean \"bufsize\"?");
	refused("-o bufsize= /t", EINVAL, "needs a value: bufsize=SIZE");
	refused("-o bufsize=0 /t", EINVAL, "try 64k or 4m");
	refused("-o self=1 /t", EINVAL, "self takes no value");
	refused("-o transport=x /t", EINVAL, "try auto, module or ringbuf");
	refused("-o pid=-1 /t", EINVAL, "is not a process id");
	refused("-o pid=1 -o cgroup=/ /t", EINVAL, "one scope");
	refused("-o container=a,unit=b /t", EINVAL, "one scope");
	refused("-o remount /t", EINVAL, "umount it and mount it again");
}

static void test_sizes_stop_at_their_limits(void **state)
{
	accepted("-o bufsize=1g,history=64g /t");
	refused("-o bufsize=1025m /t", E2BIG, "limit of 1g");
	refused("-o history=65g /t", E2BIG, "limit of 64g");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_every_option_sets_its_value),
		TEST(test_what_mount_and_fstab_add_is_ignored),
		TEST(test_only_a_mount_needs_a_directory),
		TEST(test_a_bad_option_says_what_would_work),
		TEST(test_sizes_stop_at_their_limits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
