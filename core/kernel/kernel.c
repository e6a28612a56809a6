// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <utlist.h>

#include "base/mount_lock.h"
#include "kernel/kernel.h"
#include "kernel/types.h"

struct range {
	u64 start, end;
};

struct kernel {
	const char *root;
	pthread_mutex_t lock; /* guards all that follows */
	int tracefs_fd;
	struct text modules; /* from modules_list() */
	struct module_uses uses;
	struct text tracepoints;
	struct ksyms *symbols;
	struct types *vmlinux, *module_types;
	/* These are the kernel's lists of where a kprobe may go, and where it may not. */
	struct restrictions {
		bool has_ranges, has_traceable;
		struct range boot_code;
		vec(struct range) blacklist;
		struct text traceable_names;
		struct index traceable;
	} restrictions;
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
	char path[PATH_MAX];
	int context, fd;

	if (*k->root) {
		snprintf(path, sizeof(path), "%s%s", k->root, usual_place);
		fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		return fd < 0 ? -errno : fd;
	}
	context = fsopen(type, FSOPEN_CLOEXEC);
	if (context < 0)
		return -errno;
	fd = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0);
	if (!fd)
		fd = fsmount(context, FSMOUNT_CLOEXEC, 0);
	fd = fd < 0 ? -errno : fd;
	close(context);
	return fd;
}

int kernel_tracefs(struct kernel *k, struct diag *d)
{
	int fd;

	kernel_lock(k);
	if (k->tracefs_fd < 0)
		k->tracefs_fd = filesystem_open(k, "tracefs", "/sys/kernel/tracing");
	fd = k->tracefs_fd;
	kernel_unlock(k);
	if (fd >= 0)
		return fd;
	return diag_errno(d, fd,
			  "cannot open the kernel's tracefs, which needs root and CONFIG_FTRACE");
}

struct text *kernel_tracepoint_cache(struct kernel *k)
{
	assert(locks_held);
	return &k->tracepoints;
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
		int fd = k->readers->symbols_open(k);

		if (fd >= 0 && !ksyms_read(fd, KSYMS_PACKED, &k->symbols))
			k->readers->hooks_read(k, k->symbols);
		fd_close(&fd);
	}
	if (!k->symbols) {
		char path[PATH_MAX];
		int fd;

		snprintf(path, sizeof(path), "%s/proc/kallsyms", k->root);
		fd = open(path, O_RDONLY | O_CLOEXEC);
		ret = fd < 0 ? -errno : ksyms_read(fd, KSYMS_TEXT, &k->symbols);
		fd_close(&fd);
	}
	*out = k->symbols;
	return ret ? diag_errno(d, ret, "cannot read /proc/kallsyms") : 0;
}

static void ranges_read(struct kernel *k, struct restrictions *r)
{
	int debugfs_fd = filesystem_open(k, "debugfs", "/sys/kernel/debug");
	const struct ksym *start = ksyms_named(k->symbols, "_sinittext");
	const struct ksym *end = ksyms_named(k->symbols, "_einittext");
	struct text list = {};
	char *line;

	r->has_ranges = true;
	if (start && end)
		r->boot_code = (struct range){ start->address, end->address };
	if (debugfs_fd >= 0 && !text_read_file(&list, debugfs_fd, "kprobes/blacklist")) {
		for (char *rest = list.data; (line = text_next_line(&rest));) {
			struct range range = { .start = strtoull(line, &line, 16) };

			range.end = *line ? strtoull(line + 1, NULL, 16) : 0;
			vec_add(&r->blacklist, range);
		}
	}
	text_free(&list);
	fd_close(&debugfs_fd);
}

/* This takes far longer than ranges_read(). */
static void traceable_read(struct kernel *k, struct restrictions *r)
{
	struct text *names = &r->traceable_names;
	struct diag ignored;
	int tracefs_fd = kernel_tracefs(k, &ignored);
	size_t count = 0;
	char *rest, *line;

	r->has_traceable = true;
	if (tracefs_fd < 0 || text_read_file(names, tracefs_fd, "available_filter_functions"))
		return;
	for (rest = names->data; (rest = strchr(rest, '\n')); rest++)
		count++;
	if (!count || index_init(&r->traceable, count + 1))
		return;
	for (rest = names->data; (line = text_next_line(&rest));)
		index_add(&r->traceable, strsep(&line, " "), 1);
}

static bool is_traceable(struct kernel *k, const struct ksym *symbol)
{
	struct restrictions *r = &k->restrictions;

	if (k->symbols->knows_hooks)
		return ksym_is_hooked(symbol);
	if (!r->has_traceable)
		traceable_read(k, r);
	return !r->traceable.slots || index_find(&r->traceable, symbol->name);
}

/* If the lists cannot be read, this forbids nothing, and the kernel itself refuses later. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol)
{
	struct restrictions *r = &k->restrictions;

	assert(locks_held);
	if (!r->has_ranges)
		ranges_read(k, r);
	if (symbol->address >= r->boot_code.start && symbol->address < r->boot_code.end)
		return "ran only during boot, and the kernel has freed its code";
	vec_for_each(range, &r->blacklist)
		if (symbol->address >= range->start && symbol->address < range->end)
			return "is on the kernel's kprobe blacklist, since a probe there could crash it; probe its caller";
	/* The kernel's list has only the first of an address's names. */
	if (is_traceable(k, ksyms_find(k->symbols, symbol->address) ?: symbol))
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
	bool has;

	kernel_lock(k);
	has = kernel_btf(k, NULL);
	kernel_unlock(k);
	return has;
}

/* Returns the unknown type if the id is 0. */
static struct ctype ctype_in(const struct types *t, u32 id)
{
	return id ? (struct ctype){ .btf = t->btf, .id = id } : (struct ctype){};
}

static struct function function_of(struct ctype declared)
{
	if (!declared.btf)
		return (struct function){};
	return (struct function){ ctype_at(declared, ctype_bare(declared)->type),
				  .btf_id = declared.id };
}

struct function kernel_function(struct kernel *k, const char *module, const char *name)
{
	struct types *t = kernel_types(k, module);

	return function_of(ctype_in(t, types_function(t, name)));
}

u32 kernel_function_id(struct kernel *k, const char *name)
{
	u32 id;

	kernel_lock(k);
	id = kernel_function(k, NULL, name).btf_id;
	kernel_unlock(k);
	return id;
}

struct ctype kernel_struct(struct kernel *k, const char *name)
{
	struct types *t = kernel_types(k, NULL);

	return ctype_in(t, types_struct(t, name));
}

struct ctype kernel_scalar(struct kernel *k, const char *name)
{
	struct types *t = kernel_types(k, NULL);

	return ctype_in(t, types_scalar(t, name));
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

/* Returns the first answer of find() that is not 0, and in *where the BTF that gave it. */
static s64 types_search(struct kernel *k, const char *module, const char *name,
			s64 (*find)(struct types *t, const char *name), struct types **where)
{
	const char *next = text_string(&k->modules);
	s64 found;

	*where = kernel_types(k, module);
	found = *where ? find(*where, name) : 0;
	if (!found && module && (*where = kernel_types(k, NULL)))
		found = find(*where, name);
	while (!found && (next = strchr(next, '\n')) && *++next) {
		char other[NAME_MAX];

		snprintf(other, sizeof(other), "%.*s", (int)strcspn(next, " "), next);
		*where = kernel_types(k, other);
		found = *where ? find(*where, name) : 0;
	}
	if (found <= 0 || *where == k->vmlinux)
		return found;
	kernel_use_add(k, (*where)->module);
	/* Another load of the named module may have a type of its own by this name. */
	if (module)
		kernel_use_add(k, module);
	return found;
}

struct function kernel_function_anywhere(struct kernel *k, const char *name)
{
	struct types *t;
	u32 id = types_search(k, NULL, name, types_function, &t);
	struct function f = function_of(ctype_in(t, id));

	f.module = id && t != k->vmlinux ? t->module : NULL;
	return f;
}

static s64 composite_find(struct types *t, const char *name)
{
	u32 id = types_struct(t, name) ?: types_scalar(t, name);

	return btf_is_composite(ctype_bare(ctype_in(t, id))) ? id : 0;
}

struct ctype kernel_composite(struct kernel *k, const char *module, const char *name)
{
	struct types *t;
	u32 id = types_search(k, module, name, composite_find, &t);

	return ctype_in(t, id);
}

int kernel_enumerator(struct kernel *k, const char *module, const char *name, u64 *value,
		      bool *is_negative)
{
	struct types *t;
	s64 id = types_search(k, module, name, types_enum_with, &t);

	if (id <= 0)
		return id ? (int)id : -ENOENT;
	ctype_enumerator(ctype_in(t, id), name, value);
	*is_negative = ctype_is_signed(ctype_in(t, id)) && (s64)*value < 0;
	return 0;
}

int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d)
{
	struct member found;
	bool has;

	kernel_lock(k);
	has = ctype_member(kernel_struct(k, type), member, &found, NULL);
	kernel_unlock(k);
	if (!has)
		return diag_fail(
			d, EOPNOTSUPP, 0,
			"this needs %s.%s from the kernel's BTF; use a kernel with CONFIG_DEBUG_INFO_BTF",
			type, member);
	return (int)found.bit_offset / 8;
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
	kernel_lock(k);
	id = ctype_variable(kernel_btf(k, NULL), variable, true).id;
	if (!id) {
		id = ctype_variable(kernel_btf(k, NULL), ARCH_PREEMPT_STRUCT, true).id;
		*offset = kernel_offset(k, ARCH_PREEMPT_STRUCT, "preempt_count", &ignored);
	}
	kernel_unlock(k);
	return *offset < 0 ? 0 : id;
}

bool kernel_module_is_loaded(struct kernel *k, const char *name)
{
	char entry[NAME_MAX];
	bool loaded;

	snprintf(entry, sizeof(entry), "\n%s ", name);
	kernel_lock(k);
	loaded = strstr(text_string(&k->modules), entry);
	kernel_unlock(k);
	return loaded;
}

static void kernel_forget(struct kernel *k)
{
	struct types *t, *next;

	LL_FOREACH_SAFE(k->module_types, t, next)
		types_free(t);
	k->module_types = NULL;
	ksyms_put(k->symbols);
	k->symbols = NULL;
	index_free(&k->restrictions.traceable);
	text_free(&k->restrictions.traceable_names);
	vec_free(&k->restrictions.blacklist);
	k->restrictions = (struct restrictions){};
	text_free(&k->tracepoints);
	text_free(&k->modules);
}

bool kernel_refresh(struct kernel *k, bool surely_changed)
{
	struct text now = {};
	bool changed;

	kernel_lock(k);
	modules_list(k->root, &now);
	changed = surely_changed || !streq(text_string(&now), text_string(&k->modules));
	if (changed) {
		kernel_forget(k);
		k->modules = now;
	} else {
		text_free(&now);
	}
	kernel_unlock(k);
	return changed;
}

struct kernel *kernel_new(const char *root)
{
	struct kernel *k = calloc(1, sizeof(*k));

	if (!k)
		return NULL;
	k->root = root;
	k->lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	k->tracefs_fd = -1;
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
