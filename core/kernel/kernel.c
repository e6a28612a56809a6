// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <utlist.h>

#include "base/events.h"
#include "kernel/kernel.h"
#include "kernel/types.h"

/* A kprobe may not go in such a range. */
struct range {
	u64 start, end;
	const char *why;
};

struct kernel {
	const char *root;
	pthread_mutex_t lock; /* guards all that follows */
	int tracefs_fd;
	struct text modules; /* from modules_list() */
	struct module_uses uses;
	struct ksyms *symbols;
	struct types *vmlinux, *module_types;
	vec(struct range) forbidden; /* empty until the first kernel_forbids() */
	const struct symbol_readers *readers;
	struct kernel_answer answers[KERNEL_ANSWERS];
};

/* This counts how deep the thread is in kernel_lock(). */
static __thread int locks_held;

void kernel_lock(struct kernel *k)
{
	assert(!mount_lock_is_held());
	pthread_mutex_lock(&k->lock);
	locks_held++;
}

void kernel_unlock(struct kernel *k)
{
	locks_held--;
	pthread_mutex_unlock(&k->lock);
}

/* Makes a mount that is attached nowhere, so nobody sees it and it goes with its descriptor. */
static int filesystem_open(const struct kernel *k, const char *type, const char *usual_place)
{
	int context __cleanup(fd_close) = *k->root ? -1 : fsopen(type, FSOPEN_CLOEXEC);
	int fd = -1;

	if (*k->root)
		fd = open(path_format("%s%s", k->root, usual_place),
			  O_PATH | O_DIRECTORY | O_CLOEXEC);
	else if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		fd = fsmount(context, FSMOUNT_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

int kernel_tracefs(struct kernel *k, struct diag *d)
{
	hold_kernel(k);
	if (k->tracefs_fd < 0)
		k->tracefs_fd = filesystem_open(k, "tracefs", "/sys/kernel/tracing");
	if (k->tracefs_fd >= 0)
		return k->tracefs_fd;
	return diag_errno(d, k->tracefs_fd,
			  "cannot open the kernel's tracefs, which needs root and CONFIG_FTRACE");
}

struct kernel_answer *kernel_answers(struct kernel *k)
{
	assert(locks_held);
	return k->answers;
}

int kernel_symbols(struct kernel *k, struct ksyms **out, struct diag *d)
{
	int ret = 0;

	assert(locks_held);
	if (!k->symbols && k->readers) {
		int fd __cleanup(fd_close) = k->readers->symbols_open(k);

		if (fd >= 0 && !ksyms_read(fd, KSYMS_PACKED, &k->symbols))
			k->readers->hooks_read(k, k->symbols);
	}
	if (!k->symbols) {
		const char *path = path_format("%s/proc/kallsyms", k->root);
		int fd __cleanup(fd_close) = open(path, O_RDONLY | O_CLOEXEC);

		ret = fd < 0 ? -errno : ksyms_read(fd, KSYMS_TEXT, &k->symbols);
	}
	*out = k->symbols;
	return ret ? diag_errno(d, ret, "cannot read /proc/kallsyms") : 0;
}

static void ranges_read(struct kernel *k)
{
	int debugfs_fd __cleanup(fd_close) = filesystem_open(k, "debugfs", "/sys/kernel/debug");
	const struct ksym *start = ksyms_named(k->symbols, "_sinittext");
	const struct ksym *end = ksyms_named(k->symbols, "_einittext");
	struct range range = { .why = "ran only during boot, and the kernel has freed its code" };
	struct text list __cleanup(text_free) = {};

	if (start && end)
		range = (struct range){ start->address, end->address, range.why };
	vec_add(&k->forbidden, range);
	range.why =
		"is on the kernel's kprobe blacklist, since a probe there could crash it; probe its caller";
	if (debugfs_fd < 0 || text_read_file(&list, debugfs_fd, "kprobes/blacklist"))
		return;
	for (char *line, *rest = list.data; (line = text_next_line(&rest));) {
		range.start = strtoull(line, &line, 16);
		range.end = *line ? strtoull(line + 1, NULL, 16) : 0;
		vec_add(&k->forbidden, range);
	}
}

/* Marks the hooked functions by their names. This takes far longer than ranges_read(). */
static void hooks_read(struct kernel *k)
{
	struct text names __cleanup(text_free) = {};
	struct index hooked __cleanup(index_free) = {};
	int tracefs_fd = kernel_tracefs(k, &(struct diag){});
	size_t count = 0;

	if (tracefs_fd >= 0 && !text_read_file(&names, tracefs_fd, "available_filter_functions"))
		for (const char *at = names.data; (at = strchr(at, '\n')); at++)
			count++;
	if (count && !index_init(&hooked, count + 1))
		for (char *line, *rest = names.data; (line = text_next_line(&rest));)
			index_add(&hooked, strsep(&line, " "), 1);
	vec_for_each(symbol, &k->symbols->symbols)
		ksym_traits(symbol)->is_hooked = !hooked.slots || index_find(&hooked, symbol->name);
	k->symbols->knows_hooks = true;
}

/* If the lists cannot be read, this forbids nothing, and the kernel itself refuses later. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol)
{
	assert(locks_held);
	if (!k->forbidden.count)
		ranges_read(k);
	vec_for_each(range, &k->forbidden)
		if (symbol->address >= range->start && symbol->address < range->end)
			return range->why;
	if (!k->symbols->knows_hooks)
		hooks_read(k);
	/* The kernel's list has only the first of an address's names. */
	if (ksym_is_hooked(ksyms_find(k->symbols, symbol->address) ?: symbol))
		return NULL;
	return "is notrace: it was built without the hook that probes need; probe its caller";
}

static struct types *kernel_types(struct kernel *k, const char *module)
{
	struct types *t;

	assert(locks_held);
	if (!k->vmlinux)
		k->vmlinux = types_read(k->root, "vmlinux", NULL);
	if (!module || !k->vmlinux)
		return k->vmlinux;
	LL_FOREACH(k->module_types, t)
		if (streq(t->module, module))
			return t;
	t = types_read(k->root, module, k->vmlinux);
	if (t)
		LL_PREPEND(k->module_types, t);
	return t;
}

const struct btf *kernel_btf(struct kernel *k, const char *module)
{
	struct types *t = kernel_types(k, module);

	return t ? t->btf : NULL;
}

bool kernel_has_btf(struct kernel *k)
{
	hold_kernel(k);
	return kernel_btf(k, NULL);
}

static struct function function_of(struct type_match found)
{
	struct ctype proto = ctype_at(found.type, ctype_bare(found.type)->type);

	return (struct function){ proto, found.type.id, found.module };
}

struct function kernel_function(struct kernel *k, const char *module, const char *name)
{
	return function_of(types_find(kernel_types(k, module), FIND_FUNCTION, name));
}

u32 kernel_function_id(struct kernel *k, const char *name)
{
	hold_kernel(k);
	return kernel_function(k, NULL, name).btf_id;
}

struct ctype kernel_struct(struct kernel *k, const char *name)
{
	return types_find(kernel_types(k, NULL), FIND_STRUCT, name).type;
}

struct ctype kernel_scalar(struct kernel *k, const char *name)
{
	return types_find(kernel_types(k, NULL), FIND_SCALAR, name).type;
}

const char *kernel_modules(struct kernel *k)
{
	assert(locks_held);
	return text_string(&k->modules);
}

struct module_uses *kernel_uses(struct kernel *k)
{
	assert(locks_held);
	return &k->uses;
}

void kernel_use_add(struct kernel *k, const char *module)
{
	struct module_uses *uses = kernel_uses(k);
	struct module_use *use;

	for (size_t i = 0; i < min(uses->count, MODULE_USES_MAX); i++)
		if (streq(uses->of[i].name, module))
			return;
	if (uses->count++ >= MODULE_USES_MAX)
		return;
	use = &uses->of[uses->count - 1];
	*use = (struct module_use){ .generation = modules_list_find(kernel_modules(k), module) };
	snprintf(use->name, sizeof(use->name), "%s", module);
}

/* Returns the first answer of types_find() that is not -ENOENT. */
static struct type_match types_search(struct kernel *k, const char *module, enum type_search what,
				      const char *name)
{
	struct type_match found = types_find(kernel_types(k, module), what, name);
	const char *next = kernel_modules(k);

	if (found.error == -ENOENT && module)
		found = types_find(kernel_types(k, NULL), what, name);
	while (found.error == -ENOENT && (next = strchr(next, '\n')) && *++next) {
		const char *other = path_format("%.*s", (int)strcspn(next, " "), next);

		found = types_find(kernel_types(k, other), what, name);
	}
	if (found.module)
		kernel_use_add(k, found.module);
	/* Another load of the named module may have a type of its own by this name. */
	if (found.module && module)
		kernel_use_add(k, module);
	return found;
}

struct function kernel_function_anywhere(struct kernel *k, const char *name)
{
	return function_of(types_search(k, NULL, FIND_FUNCTION, name));
}

struct ctype kernel_composite(struct kernel *k, const char *module, const char *name)
{
	return types_search(k, module, FIND_COMPOSITE, name).type;
}

int kernel_enumerator(struct kernel *k, const char *module, const char *name, u64 *value,
		      bool *is_negative)
{
	struct type_match found = types_search(k, module, FIND_ENUM, name);

	if (ctype_enumerator(found.type, name, value))
		*is_negative = ctype_is_signed(found.type) && (s64)*value < 0;
	return found.error;
}

int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d)
{
	hold_kernel(k);
	struct member found = { .type = kernel_struct(k, type) };
	int offset = 0;

	for (char *rest = path_format("%s", member); rest; offset += (int)found.bit_offset / 8)
		if (!ctype_member(found.type, strsep(&rest, "."), &found, NULL))
			return diag_fail(
				d, EOPNOTSUPP, 0,
				"this needs %s.%s from the kernel's BTF; use a kernel with CONFIG_DEBUG_INFO_BTF",
				type, member);
	return offset;
}

int kernel_offsets(struct kernel *k, const struct wanted_offset *wanted, size_t count,
		   struct diag *d)
{
	for (const struct wanted_offset *w = wanted; w < wanted + count; w++) {
		*w->offset = kernel_offset(k, w->type, w->member, d);
		if (*w->offset < 0)
			return *w->offset;
	}
	return 0;
}

u32 kernel_preempt_count(struct kernel *k, int *offset)
{
	const char *variable = ARCH_PREEMPT_VARIABLE;
	struct diag ignored;
	u32 id;

	*offset = 0;
	if (!variable)
		return 0;
	hold_kernel(k);
	id = ctype_variable(kernel_btf(k, NULL), variable, true).id;
	if (!id) {
		id = ctype_variable(kernel_btf(k, NULL), ARCH_PREEMPT_STRUCT, true).id;
		*offset = kernel_offset(k, ARCH_PREEMPT_STRUCT, "preempt_count", &ignored);
	}
	return *offset < 0 ? 0 : id;
}

bool kernel_module_is_loaded(struct kernel *k, const char *name)
{
	hold_kernel(k);
	return strstr(kernel_modules(k), path_format("\n%s ", name));
}

static void kernel_forget(struct kernel *k)
{
	struct types *t, *next;

	LL_FOREACH_SAFE(k->module_types, t, next)
		types_free(t);
	k->module_types = NULL;
	ksyms_put(k->symbols);
	k->symbols = NULL;
	vec_free(&k->forbidden);
	text_free(&k->modules);
}

bool kernel_refresh(struct kernel *k, bool surely_changed)
{
	struct text now = {};

	hold_kernel(k);
	modules_list(k->root, &now);
	if (!surely_changed && streq(text_string(&now), kernel_modules(k))) {
		text_free(&now);
		return false;
	}
	kernel_forget(k);
	k->modules = now;
	return true;
}

struct kernel *kernel_new(const char *root)
{
	struct kernel *k = calloc(1, sizeof(*k));

	if (!k)
		return NULL;
	*k = (struct kernel){ root, PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, .tracefs_fd = -1 };
	kernel_refresh(k, false);
	return k;
}

void kernel_use_readers(struct kernel *k, const struct symbol_readers *readers)
{
	k->readers = readers;
}

void kernel_free(struct kernel *k)
{
	if (!k)
		return;
	kernel_forget(k);
	types_free(k->vmlinux);
	fd_close(&k->tracefs_fd);
	free(k);
}
