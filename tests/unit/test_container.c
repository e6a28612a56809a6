// SPDX-License-Identifier: GPL-2.0-only
/* Each runtime's layout gives a container's name, and files that will not do give its short id. */
#include <ftw.h>
#include <pwd.h>
#include <sys/stat.h>

#include "check.h"
#include "process/container.h"

#define SHORT "0123456789ab"
#define ID SHORT "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define DOCKER "/var/lib/docker/containers/" ID "/config.v2.json"
#define BUNDLE "/run/containerd/io.containerd.runtime.v2.task/k8s.io/" ID
#define STORAGE "/var/lib/containers/storage/overlay-containers/"
#define PODMAN_LIST "[{'id':'other','names':['no']},{'id':'" ID "','names':['web','alias']}]"

static char top[64];

static int setup(void **state)
{
	snprintf(top, sizeof(top), "/tmp/tracefs-container-XXXXXX");
	return mkdtemp(top) ? check_setup(state) : -1;
}

static int entry_remove(const char *path, const struct stat *st, int type, struct FTW *walk)
{
	return walk->level ? remove(path) : 0;
}

static void top_empty(void)
{
	assert_int_equal(nftw(top, entry_remove, 16, FTW_DEPTH | FTW_PHYS), 0);
}

static int teardown(void **state)
{
	top_empty();
	rmdir(top);
	inspectors_stop();
	return check_teardown(state);
}

/* Writes a file under the top, with each ' as a ". Returns its whole path. */
static const char *file_make(const char *path, const char *json)
{
	char *whole = format("%s%s", top, path);
	FILE *file;

	for (char *slash = whole; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(whole, 0755);
	}
	file = fopen(whole, "w");
	assert_non_null(file);
	for (; *json; json++)
		fputc(*json == '\'' ? '"' : *json, file);
	fclose(file);
	return whole;
}

static struct container found;

static const char *name_of(const char *cgroup)
{
	struct inspector in = {};

	if (container_of_path(cgroup, &found) && *found.id)
		container_read(&in, top, cgroup, &found);
	inspector_end(&in);
	return found.name;
}

static void test_each_runtime_gives_its_name(void **state)
{
	static const char *const cases[][4] = {
		{ "/system.slice/docker-" ID ".scope", DOCKER, "{'Name':'/web'}", "web" },
		{ "/docker/" ID "/inner", DOCKER, "{'Name':'/web'}", "web" },
		{ "/docker/" ID, "/var/lib/docker/100.100/containers/" ID "/config.v2.json",
		  "{'Name':'/remapped'}", "remapped" },
		{ "/kubepods/pod1/" ID, DOCKER,
		  "{'Name':'/k8s_app','Config':{'Labels':{'io.kubernetes.pod.namespace':'n',"
		  "'io.kubernetes.pod.name':'p','io.kubernetes.container.name':'app'}}}",
		  "n/p/app" },
		{ "/kubepods.slice/cri-containerd-" ID ".scope", BUNDLE "/config.json",
		  "{'annotations':{'io.kubernetes.cri.sandbox-namespace':'n',"
		  "'io.kubernetes.cri.sandbox-name':'p','io.kubernetes.cri.container-name':'app'}}",
		  "n/p/app" },
		{ "/system.slice/pod1.slice:cri-containerd:" ID, BUNDLE "/config.json",
		  "{'annotations':{'io.kubernetes.cri.sandbox-namespace':'n',"
		  "'io.kubernetes.cri.sandbox-name':'p'}}",
		  "n/p/POD" },
		{ "/default/" ID, BUNDLE "/config.json", "{'annotations':{'nerdctl/name':'db'}}",
		  "db" },
		{ "/kubepods.slice/crio-" ID ".scope/container",
		  "/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
		  "{'annotations':{'io.kubernetes.pod.namespace':'n','io.kubernetes.pod.name':'p',"
		  "'io.kubernetes.container.name':'app'}}",
		  "n/p/app" },
		{ "/machine.slice/libpod-" ID ".scope", STORAGE "containers.json", PODMAN_LIST,
		  "web" },
		{ "/libpod_parent/libpod-" ID, STORAGE "volatile-containers.json", PODMAN_LIST,
		  "web" },
		{ "/lxc.payload.box/docker/" ID, DOCKER, "{'Name':'/inner'}", "box" },
		{ "/lxc.monitor.box", DOCKER, "{}", "" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", STORAGE "containers.json",
		  PODMAN_LIST, "" },
		{ "/docker/f" ID, DOCKER, "{'Name':'/web'}", "" },
		{ "/", DOCKER, "{'Name':'/web'}", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		file_make(cases[i][1], cases[i][2]);
		assert_string_equal(name_of(cases[i][0]), cases[i][3]);
		top_empty();
	}
}

static void test_docker_has_its_data_root_and_a_bundle_its_root(void **state)
{
	file_make("/etc/docker/daemon.json", "{'data-root':'/srv/d'}");
	file_make("/srv/d/containers/" ID "/config.v2.json", "{'Name':'/moved'}");
	file_make(BUNDLE "/config.json", "{'root':{'path':'rootfs'}}");
	assert_string_equal(name_of("/docker/" ID), "moved");
	assert_string_equal(found.root, format("%s" BUNDLE "/rootfs", top));
}

static void test_a_users_container_is_named_only_by_that_users_file(void **state)
{
	const struct passwd *user = getuid() ? getpwuid(getuid()) : getpwnam("nobody");
	const char *cgroup = format("/user.slice/user-%u.slice/libpod-" ID ".scope", user->pw_uid);
	const char *file = file_make(
		format("%s/.local/share/containers/storage/vfs-containers/containers.json",
		       user->pw_dir),
		PODMAN_LIST);

	if (!getuid())
		assert_string_equal(name_of(cgroup), SHORT);
	assert_int_equal(chown(file, user->pw_uid, -1), 0);
	assert_string_equal(name_of(cgroup), "web");
	assert_string_equal(name_of("/libpod-" ID), SHORT);
}

static void test_files_that_will_not_do_give_the_short_id(void **state)
{
	const char *const damaged[] = {
		"",
		"{'Name':'/web'",
		"{'Name':7}",
		"{'Name':'/'}",
		"{'Name':'/a\\u0000b'}",
		"['Name']",
		format("[{'id':'%s','names':[]},7]", ID),
		format("[{'id':'%s','names':'web'}]", ID),
		repeat("[", 100000),
		format("{'Name':'%s'}", repeat("n", LIMIT_CONTAINER_NAME + 1)),
		format("{'Name':'/web'}%s", repeat(" ", LIMIT_RUNTIME_FILE)),
	};
	const char *file;

	assert_string_equal(name_of("/docker/" ID), SHORT);
	for (size_t i = 0; i < ARRAY_SIZE(damaged); i++) {
		file_make(DOCKER, damaged[i]);
		file_make(BUNDLE "/config.json", damaged[i]);
		file_make(STORAGE "containers.json", damaged[i]);
		assert_string_equal(name_of("/docker/" ID), SHORT);
	}
	file = file_make(DOCKER, "{'Name':'/web'}");
	assert_string_equal(name_of("/docker/" ID), "web");
	assert_int_equal(truncate(file, 1LL << 40), 0);
	assert_string_equal(name_of("/docker/" ID), SHORT);
	assert_int_equal(unlink(file) || mkfifo(file, 0600), 0);
	assert_string_equal(name_of("/docker/" ID), SHORT);
}

static void test_units_come_from_the_outside_in(void **state)
{
	const char *path = "/user.slice/user@1.service/app.slice/_cpu.scope/a\\x2db.mount/service";
	struct text all = {};
	char unit[NAME_MAX + 1];

	while (unit_next(&path, unit))
		text_printf(&all, "%s|", unit);
	assert_string_equal(text_take(&all), "user@1.service|cpu.scope|a\\x2db.mount|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_each_runtime_gives_its_name),
		FIXTURE_TEST(test_docker_has_its_data_root_and_a_bundle_its_root),
		FIXTURE_TEST(test_a_users_container_is_named_only_by_that_users_file),
		FIXTURE_TEST(test_files_that_will_not_do_give_the_short_id),
		TEST(test_units_come_from_the_outside_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
