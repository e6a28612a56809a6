// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mount.h>
#include <utlist.h>

#include "kernel/kernel.h"
#include "kernel/restrictions.h"
#include "kernel/types.h"

/* Each takes a grace period; after that many, the lists would have been cheaper. */
#define QUESTIONS_MAX 3

struct kernel {
	const char *root;
	int tracefs_fd;
	struct text modules; /* name, size and address of each */
	struct text tracepoints;
	struct ksyms *symbols;
	struct types *vmlinux, *module_types;

	struct restrictions restrictions;
	struct kernel_shortcuts *shortcuts;
	int questions; /* about plain functions */
};

/* A mount that is attached nowhere: nobody sees it, and it goes with its fd. */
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
	fd = fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) ?:
		     fsmount(context, FSMOUNT_CLOEXEC, 0);
	fd = fd < 0 ? -errno : fd;
	close(context);
	return fd;
}

int kernel_tracefs(struct kernel *k, struct diag *d)
{
	if (k->tracefs_fd < 0)
		k->tracefs_fd = filesystem_open(k, "tracefs", "/sys/kernel/tracing");
	if (k->tracefs_fd < 0)
		return diag_errno(
			d, k->tracefs_fd,
			"cannot open the kernel's tracefs, which needs root and CONFIG_FTRACE");
	return k->tracefs_fd;
}

struct text *kernel_tracepoint_cache(struct kernel *k)
{
	return &k->tracepoints;
}

bool kernel_has_kprobes(struct kernel *k)
{
	struct diag ignored;
	int dir = kernel_tracefs(k, &ignored);

	return dir >= 0 && !faccessat(dir, "kprobe_events", F_OK, 0);
}

/* Takes over fd, which may be a negative errno. */
static int symbols_read(struct kernel *k, int fd, enum ksyms_format format)
{
	int ret = fd < 0 ? fd : ksyms_read(fd, format, &k->symbols);

	fd_close(&fd);
	return ret;
}

static int symbols_load(struct kernel *k)
{
	char path[PATH_MAX];
	int fd;

	if (k->shortcuts &&
	    !symbols_read(k, k->shortcuts->symbols_open(k->shortcuts), KSYMS_PACKED))
		return 0;
	snprintf(path, sizeof(path), "%s/proc/kallsyms", k->root);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return symbols_read(k, fd < 0 ? -errno : fd, KSYMS_TEXT);
}

int kernel_symbols(struct kernel *k, struct ksyms **out, struct diag *d)
{
	int ret = k->symbols ? 0 : symbols_load(k);

	*out = k->symbols;
	return ret ? diag_errno(d, ret, "cannot read /proc/kallsyms") : 0;
}

static void ranges_read(struct kernel *k)
{
	int debugfs_fd = filesystem_open(k, "debugfs", "/sys/kernel/debug");

	restrictions_read_ranges(&k->restrictions, k->symbols, debugfs_fd);
	fd_close(&debugfs_fd);
}

/* Where the lists cannot be read, the kernel refuses for itself later. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol, enum certainty certainty)
{
	struct restrictions *r = &k->restrictions;
	struct diag ignored;
	const char *reason;

	if (!r->has_ranges)
		ranges_read(k);
	reason = restrictions_by_address(r, symbol->address);
	if (reason)
		return reason;
	if (!r->has_traceable && certainty == LIKELY && ksym_looks_hooked(symbol))
		return NULL;
	if (!r->has_traceable)
		restrictions_read_traceable(r, kernel_tracefs(k, &ignored));
	/* The list has only the first of an address's names. */
	symbol = ksyms_find(k->symbols, symbol->address) ?: symbol;
	return restrictions_by_name(r, symbol->name);
}

u64 kernel_plain_function(struct kernel *k, const char *name)
{
	if (!k->shortcuts || k->restrictions.has_traceable || k->questions == QUESTIONS_MAX ||
	    !kernel_function(k, NULL, name).btf_id)
		return 0;
	k->questions++;
	return k->shortcuts->plain_function(k->shortcuts, name);
}

static struct types *types_load(struct kernel *k, const char *name, struct types *base)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/sys/kernel/btf/%s", k->root, name);
	return types_read(path, name, base);
}

static struct types *kernel_types(struct kernel *k, const char *module)
{
	struct types *t;

	if (!k->vmlinux)
		k->vmlinux = types_load(k, "vmlinux", NULL);
	if (!module || !k->vmlinux)
		return k->vmlinux;
	LL_FOREACH(k->module_types, t)
		if (streq(t->module, module))
			return t;
	t = types_load(k, module, k->vmlinux);
	if (t)
		LL_PREPEND(k->module_types, t);
	return t;
}

const struct btf *kernel_btf(struct kernel *k, const char *module)
{
	struct types *t = kernel_types(k, module);

	return t ? t->btf : NULL;
}

struct function kernel_function(struct kernel *k, const char *module, const char *name)
{
	struct types *t = kernel_types(k, module);
	u32 id = types_function(t, name);

	if (!id)
		return (struct function){};
	return (struct function){ { .btf = t->btf, .id = btf__type_by_id(t->btf, id)->type }, id };
}

struct ctype kernel_struct(struct kernel *k, const char *name)
{
	struct types *t = kernel_types(k, NULL);

	return (struct ctype){ .btf = t ? t->btf : NULL, .id = types_struct(t, name) };
}

struct ctype kernel_scalar(struct kernel *k, const char *name)
{
	struct types *t = kernel_types(k, NULL);
	u32 id = types_scalar(t, name);

	return id ? (struct ctype){ .btf = t->btf, .id = id } : (struct ctype){};
}

int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d)
{
	struct member found;

	if (!ctype_member(kernel_struct(k, type), member, &found, NULL))
		return diag_fail(
			d, EOPNOTSUPP, 0,
			"this needs %s.%s from the kernel's BTF; use a kernel with CONFIG_DEBUG_INFO_BTF",
			type, member);
	return (int)found.bit_offset / 8;
}

/* /proc/modules without its use counts and states, which change all the time. */
static void modules_read(const struct kernel *k, struct text *out)
{
	struct text raw = {};
	char path[PATH_MAX];
	char *line;

	snprintf(path, sizeof(path), "%s/proc/modules", k->root);
	text_putc(out, '\n');
	if (!text_read_file(&raw, AT_FDCWD, path))
		for (char *rest = raw.data; (line = text_next_line(&rest));)
			text_printf(out, "%.*s %s\n", (int)strcspn(line, " "), line,
				    strstr(line, " 0x") ?: "");
	text_free(&raw);
}

bool kernel_module_is_loaded(struct kernel *k, const char *name)
{
	char entry[NAME_MAX];

	snprintf(entry, sizeof(entry), "\n%s ", name);
	return strstr(text_string(&k->modules), entry);
}

static void kernel_forget(struct kernel *k)
{
	struct types *t, *next;

	LL_FOREACH_SAFE(k->module_types, t, next)
		types_free(t);
	k->module_types = NULL;
	ksyms_put(k->symbols);
	k->symbols = NULL;
	restrictions_free(&k->restrictions);
	k->questions = 0;
	text_free(&k->tracepoints);
	text_free(&k->modules);
}

bool kernel_refresh(struct kernel *k)
{
	struct text now = {};

	modules_read(k, &now);
	if (streq(text_string(&now), text_string(&k->modules))) {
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
	k->root = root;
	k->tracefs_fd = -1;
	kernel_refresh(k);
	return k;
}

void kernel_use_shortcuts(struct kernel *k, struct kernel_shortcuts *shortcuts)
{
	k->shortcuts = shortcuts;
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
