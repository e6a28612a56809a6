// SPDX-License-Identifier: GPL-2.0-only
#include <libkmod.h>
#include <sys/utsname.h>
#include <tracefs/abi.h>

#include "kernel/modules.h"
#include "kernel/system.h"

#define PMU_DIR "/sys/bus/event_source/devices/" TRACEFS_MODULE_NAME

static void module_put(struct kmod_module **module)
{
	kmod_module_unref(*module);
}

/* Makes a module from its name or its path. Returns NULL if it cannot, which libkmod accepts. */
static struct kmod_module *module_get(typeof(kmod_module_new_from_name) *make, const char *word)
{
	/* Only modprobe's own functions look at modprobe.d, and we call none. */
	static const char *const no_configuration[] = { NULL };
	struct kmod_ctx *context = kmod_new(NULL, no_configuration);
	struct kmod_module *module = NULL;

	if (context)
		kmod_set_log_priority(context, 0);
	make(context, word, &module);
	/* The module has a reference of its own to the context. */
	kmod_unref(context);
	return module;
}

bool module_path(const char *name, char out[PATH_MAX])
{
	struct kmod_module *m __cleanup(module_put) = module_get(kmod_module_new_from_name, name);
	const char *path = kmod_module_get_path(m);

	if (path)
		snprintf(out, PATH_MAX, "%s", path);
	return path;
}

bool module_is_installed(const char *name)
{
	return module_path(name, (char[PATH_MAX]){ 0 });
}

bool module_is_builtin(const char *name)
{
	struct kmod_module *m __cleanup(module_put) = module_get(kmod_module_new_from_name, name);

	return kmod_module_get_initstate(m) == KMOD_MODULE_BUILTIN;
}

bool module_is_loaded(const char *name)
{
	return !access(path_format("/sys/module/%s/initstate", name), F_OK);
}

/* A daemon that runs from its build folder takes the module built with it, if that fits the kernel. */
static struct kmod_module *own_module_get(void)
{
	static const char beside[] = "/kmod/" TRACEFS_MODULE_NAME ".ko";
	struct kmod_module *built __cleanup(module_put) = NULL;
	struct kmod_list *info = NULL, *entry;
	char path[PATH_MAX] = "";
	struct utsname host;
	bool fits = false;

	if (readlink("/proc/self/exe", path, sizeof(path) - sizeof(beside)) > 0) {
		memcpy(strrchr(path, '/'), beside, sizeof(beside));
		built = module_get(kmod_module_new_from_path, path);
	}

	uname(&host);
	kmod_module_get_info(built, &info);
	kmod_list_foreach(entry, info)
		fits |= streq(kmod_module_info_get_key(entry), "vermagic") &&
			skip_prefix(kmod_module_info_get_value(entry),
				    path_format("%s ", host.release));
	kmod_module_info_free_list(info);
	return fits ? kmod_module_ref(built) :
		      module_get(kmod_module_new_from_name, TRACEFS_MODULE_NAME);
}

static int module_find(bool insert, struct diag *d)
{
	struct kmod_module *module __cleanup(module_put) = own_module_get();
	const char *path = kmod_module_get_path(module);
	int ret;

	if (access("/proc/modules", F_OK))
		return diag_fail(d, ENOSYS, 0,
				 "this kernel cannot load modules; that needs CONFIG_MODULES");
	if (!path)
		return diag_fail(
			d, ENOENT, 0,
			"the module %s is not installed for this kernel; on Linux 6.12 or later, install tracefs-dkms and the kernel's headers",
			TRACEFS_MODULE_NAME);

	ret = insert ? kmod_module_insert_module(module, 0, NULL) : 0;
	if (ret == -EKEYREJECTED || ret == -ENOKEY || (ret == -EPERM && system_lockdown()))
		return diag_fail(
			d, EPERM, 0,
			"the kernel takes only signed modules (Secure Boot or lockdown); sign %s as tracefs(8) says",
			path);
	if (ret == -ENOEXEC || ret == -EINVAL)
		return diag_fail(d, ENOEXEC, 0,
				 "%s was built for another kernel; build it again for this one",
				 path);
	return ret && ret != -EEXIST ? diag_errno(d, ret, "cannot load %s", path) : 0;
}

int module_prepare(struct diag *d)
{
	long abi;

	if (access(PMU_DIR, F_OK) && module_find(true, d))
		return diag_code(d);
	abi = system_number(PMU_DIR "/abi");
	if (abi != TRACEFS_ABI_VERSION)
		return diag_fail(
			d, EPROTO, 0,
			"the loaded %s has ABI %ld and this daemon needs %d; rmmod it and install the matching one",
			TRACEFS_MODULE_NAME, abi, TRACEFS_ABI_VERSION);
	return (int)system_number(PMU_DIR "/type");
}

int module_check(struct diag *d)
{
	return access(PMU_DIR, F_OK) ? module_find(false, d) : min(module_prepare(d), 0);
}

u64 module_generation(const char *name)
{
	const char *path = path_format("/sys/module/%s/initstate", name);
	struct text list __cleanup(text_free) = {};
	char state[16];
	struct stat st;

	if (!system_read_start(path, state, sizeof(state)) && skip_prefix(state, "live"))
		return stat(path, &st) ? 0 : st.st_ino;
	/* A module that is held at the start of its load has no folder yet. */
	modules_list("", &list);
	return modules_list_find(text_string(&list), name);
}

bool module_has_init_memory(const char *name)
{
	return system_number(path_format("/sys/module/%s/initsize", name)) > 0;
}

void modules_list(const char *root, struct text *out)
{
	struct text raw __cleanup(text_free) = {};
	struct stat st;

	text_putc(out, '\n');
	text_read_file(&raw, AT_FDCWD, path_format("%s/proc/modules", root));
	for (char *line, *rest = raw.data; (line = text_next_line(&rest));) {
		const char *name = strsep(&line, " ");

		if (!line || strstr(line, " Unloading "))
			continue;
		if (strstr(line, " Loading "))
			st.st_ino = MODULE_LOADING;
		else if (stat(path_format("%s/sys/module/%s/initstate", root, name), &st))
			st.st_ino = 0;
		text_printf(out, "%s %llu %s\n", name, (u64)st.st_ino, strsep(&line, " "));
	}
}

u64 modules_list_find(const char *list, const char *name)
{
	const char *entry = name ? strstr(list, path_format("\n%s ", name)) : NULL;

	return entry ? strtoull(strchr(entry, ' '), NULL, 10) : 0;
}

bool module_uses_alike(const struct module_uses *a, const struct module_uses *b)
{
	for (size_t i = 0; i < a->count && i < b->count; i++)
		if (!streq(a->of[i].name, b->of[i].name))
			return false;
	return a->count == b->count;
}
