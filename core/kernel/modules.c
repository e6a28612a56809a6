// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <libkmod.h>
#include <sys/utsname.h>
#include <tracefs/abi.h>

#include "kernel/modules.h"
#include "kernel/system.h"

#define PMU_DIR "/sys/bus/event_source/devices/" TRACEFS_MODULE_NAME

static struct kmod_ctx *context_new(void)
{
	/* Only modprobe's own functions look at modprobe.d, and we call none. */
	static const char *const no_configuration[] = { NULL };
	struct kmod_ctx *context = kmod_new(NULL, no_configuration);

	if (context)
		kmod_set_log_priority(context, 0);
	return context;
}

static struct kmod_module *installed_find(struct kmod_ctx *context, const char *name)
{
	struct kmod_module *module = NULL;

	if (!context || kmod_module_new_from_name(context, name, &module))
		return NULL;
	if (kmod_module_get_path(module))
		return module;
	kmod_module_unref(module);
	return NULL;
}

bool module_path(const char *name, char out[PATH_MAX])
{
	struct kmod_ctx *context = context_new();
	struct kmod_module *module = installed_find(context, name);
	bool found = module;

	if (found)
		snprintf(out, PATH_MAX, "%s", kmod_module_get_path(module));
	kmod_module_unref(module);
	kmod_unref(context);
	return found;
}

bool module_is_installed(const char *name)
{
	return module_path(name, (char[PATH_MAX]){ 0 });
}

bool module_is_builtin(const char *name)
{
	struct kmod_ctx *context = context_new();
	struct kmod_module *module = NULL;
	bool builtin = context && !kmod_module_new_from_name(context, name, &module) &&
		       kmod_module_get_initstate(module) == KMOD_MODULE_BUILTIN;

	kmod_module_unref(module);
	kmod_unref(context);
	return builtin;
}

bool module_is_loaded(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	return !access(path, F_OK);
}

static bool is_for_running_kernel(const struct kmod_module *module)
{
	struct kmod_list *info = NULL, *entry;
	struct utsname host;
	bool is_for = false;

	uname(&host);
	kmod_module_get_info(module, &info);
	kmod_list_foreach(entry, info) {
		const char *rest = skip_prefix(kmod_module_info_get_value(entry), host.release);

		is_for |= streq(kmod_module_info_get_key(entry), "vermagic") && rest &&
			  *rest == ' ';
	}
	kmod_module_info_free_list(info);
	return is_for;
}

/* A daemon that runs from its build folder takes the module built with it. */
static struct kmod_module *built_find(struct kmod_ctx *context)
{
	static const char beside[] = "/kmod/" TRACEFS_MODULE_NAME ".ko";
	struct kmod_module *module = NULL;
	char path[PATH_MAX] = "";

	if (!context || readlink("/proc/self/exe", path, sizeof(path) - sizeof(beside)) < 0)
		return NULL;
	memcpy(strrchr(path, '/'), beside, sizeof(beside));
	if (!kmod_module_new_from_path(context, path, &module) && is_for_running_kernel(module))
		return module;
	kmod_module_unref(module);
	return NULL;
}

static int insert_explain(int error, const char *path, struct diag *d)
{
	if (error == -EKEYREJECTED || error == -ENOKEY || (error == -EPERM && system_lockdown()))
		return diag_fail(
			d, EPERM, 0,
			"the kernel takes only signed modules (Secure Boot or lockdown); sign %s as tracefs(8) says",
			path);
	if (error == -ENOEXEC || error == -EINVAL)
		return diag_fail(d, ENOEXEC, 0,
				 "%s was built for another kernel; build it again for this one",
				 path);
	return diag_errno(d, error, "cannot load %s", path);
}

static int module_find(bool insert, struct diag *d)
{
	struct kmod_module *module;
	struct kmod_ctx *context;
	int ret = 0;

	if (access("/proc/modules", F_OK))
		return diag_fail(d, ENOSYS, 0,
				 "this kernel cannot load modules; that needs CONFIG_MODULES");
	context = context_new();
	module = built_find(context) ?: installed_find(context, TRACEFS_MODULE_NAME);
	if (!module)
		ret = diag_fail(
			d, ENOENT, 0,
			"the module %s is not installed for this kernel; on Linux 6.12 or later, install tracefs-dkms and the kernel's headers",
			TRACEFS_MODULE_NAME);
	else if (insert)
		ret = kmod_module_insert_module(module, 0, NULL);
	if (module && ret)
		ret = ret == -EEXIST ? 0 : insert_explain(ret, kmod_module_get_path(module), d);
	kmod_module_unref(module);
	kmod_unref(context);
	return ret;
}

static int loaded_check(struct diag *d)
{
	long abi = system_number(PMU_DIR "/abi");

	if (abi != TRACEFS_ABI_VERSION)
		return diag_fail(
			d, EPROTO, 0,
			"the loaded %s has ABI %ld and this daemon needs %d; rmmod it and install the matching one",
			TRACEFS_MODULE_NAME, abi, TRACEFS_ABI_VERSION);
	return (int)system_number(PMU_DIR "/type");
}

int module_prepare(struct diag *d)
{
	if (access(PMU_DIR, F_OK) && module_find(true, d))
		return diag_code(d);
	return loaded_check(d);
}

int module_check(struct diag *d)
{
	return access(PMU_DIR, F_OK) ? module_find(false, d) : min(loaded_check(d), 0);
}

u64 module_generation(const char *name)
{
	struct text list = {};
	char path[PATH_MAX], state[16];
	struct stat st;
	u64 generation;

	snprintf(path, sizeof(path), "/sys/module/%s/initstate", name);
	if (!system_read_start(path, state, sizeof(state)) && skip_prefix(state, "live"))
		return stat(path, &st) ? 0 : st.st_ino;
	/* A module that is held at the start of its load has no folder yet. */
	modules_list("", &list);
	generation = modules_list_find(text_string(&list), name);
	text_free(&list);
	return generation;
}

bool module_has_init_memory(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/initsize", name);
	return system_number(path) > 0;
}

void modules_list(const char *root, struct text *out)
{
	struct text raw = {};
	char path[PATH_MAX];
	struct stat st;
	char *line;

	snprintf(path, sizeof(path), "%s/proc/modules", root);
	text_putc(out, '\n');
	text_read_file(&raw, AT_FDCWD, path);
	for (char *rest = raw.data; (line = text_next_line(&rest));) {
		const char *name = strsep(&line, " ");

		if (!line || strstr(line, " Unloading "))
			continue;
		snprintf(path, sizeof(path), "%s/sys/module/%s/initstate", root, name);
		if (strstr(line, " Loading "))
			st.st_ino = MODULE_LOADING;
		else if (stat(path, &st))
			st.st_ino = 0;
		text_printf(out, "%s %llu %s\n", name, (u64)st.st_ino, strsep(&line, " "));
	}
	text_free(&raw);
}

u64 modules_list_find(const char *list, const char *name)
{
	char key[NAME_MAX];
	size_t length = snprintf(key, sizeof(key), "\n%s ", name);
	const char *entry = length < sizeof(key) ? strstr(list, key) : NULL;

	return entry ? strtoull(entry + length, NULL, 10) : 0;
}

bool module_uses_alike(const struct module_uses *a, const struct module_uses *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (!streq(a->of[i].name, b->of[i].name))
			return false;
	return a->count == b->count;
}
