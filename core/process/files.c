// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "process/files.h"

/* The part of the memory limit that all symbols of user code may take. */
#define SYMBOLS_SHARE 4
#define VERSIONS_KEPT 8

struct version {
	struct version *next; /* the one before it */
	struct timespec stamp; /* the file's ctime */
	struct period known; /* from that change to the last look that found no other */
	struct binary binary;
};

struct file {
	UT_hash_handle hh;
	int refs;
	bool is_wanted;
	struct mapper wanter;
	struct jit_process jit;
	u64 looked_ns;
	struct version *versions;
	struct file_name name; /* the key; last, since its path follows */
};

struct file *file_get(struct files *all, u64 device, u64 inode, const char *path)
{
	size_t length = strlen(path), key = sizeof(struct file_name) + length;
	struct file *fresh = calloc(1, sizeof(*fresh) + length + 1), *file;

	if (!fresh)
		return NULL;
	fresh->name.device = device;
	fresh->name.inode = inode;
	memcpy(fresh->name.path, path, length + 1);
	HASH_FIND(hh, all->by_name, &fresh->name, key, file);
	if (!file)
		HASH_ADD_KEYPTR(hh, all->by_name, &fresh->name, key, fresh);
	if (fresh->hh.tbl) {
		file = fresh;
		all->bytes += sizeof(*file) + length;
		budget_take(sizeof(*file) + length, CLAIM_NEEDED);
	} else {
		free(fresh);
	}
	if (file)
		file->refs++;
	return file;
}

/* Frees those of a list that come after the first few. */
static void versions_trim(struct files *all, struct version **list, int kept)
{
	struct version *v, *next;

	while (*list && kept--)
		list = &(*list)->next;
	LL_FOREACH_SAFE(*list, v, next) {
		store_release(&all->symbol_bytes, all->symbol_bytes - binary_bytes(&v->binary));
		binary_free(&v->binary);
		free(v);
	}
	*list = NULL;
}

void file_put(struct files *all, struct file *file)
{
	if (!file || --file->refs || !all->by_name)
		return;
	HASH_DEL(all->by_name, file);
	versions_trim(all, &file->versions, 0);
	all->bytes -= sizeof(*file) + strlen(file->name.path);
	budget_give(sizeof(*file) + strlen(file->name.path));
	free(file);
}

const char *file_path(const struct file *file)
{
	return file->name.path;
}

bool file_is_jit(const struct file *file)
{
	return streq(file->name.path, ANONYMOUS_PATH);
}

bool file_is_known(const struct file *file, u64 time_ns)
{
	return file->looked_ns && time_ns <= file->looked_ns;
}

void file_want(struct file *file, const struct mapper *by)
{
	file->is_wanted = true;
	file->wanter = *by;
}

const struct binary *file_symbols(const struct file *file, u64 time_ns)
{
	const struct version *v;

	LL_FOREACH(file->versions, v)
		if (v->known.from_ns <= time_ns && time_ns <= v->known.to_ns)
			return &v->binary;
	return NULL;
}

struct look look_begin(struct file *file, const struct mapper *by)
{
	file->refs++;
	return (struct look){ file, *by, .began_ns = now_ns(), .jit = file->jit, .fd = -1 };
}

bool look_begin_wanted(struct files *all, struct look *look)
{
	struct file *file = all->by_name;

	while (file && !file->is_wanted)
		file = file->hh.next;
	if (!file)
		return false;
	file->is_wanted = false;
	*look = look_begin(file, &file->wanter);
	return true;
}

void look_open(struct look *look)
{
	const struct file_name *name = &look->file->name;

	if (file_is_jit(look->file))
		look->fd = jit_list_open((pid_t)name->inode, look->by.time_ns, &look->jit);
	else if (name->path[0] == '/')
		look->fd = mapped_file_open(name, &look->by, look->root);
}

static bool stamp_is(const struct stat *st, const struct timespec *stamp)
{
	return st->st_ctim.tv_sec == stamp->tv_sec && st->st_ctim.tv_nsec == stamp->tv_nsec;
}

static bool elf_symbols_read(const struct look *look, size_t room, struct version *v)
{
	struct diag ignored;
	struct elf_file elf;
	struct stat st;
	bool failed = elf_file_open(&elf, look->fd, room, "", &ignored) ||
		      binary_read(&v->binary, &elf, look->root, file_path(look->file), &ignored);

	elf_file_close(&elf);
	return !failed && !fstat(look->fd, &st) && stamp_is(&st, &v->stamp);
}

/* Since when the file has had the contents that it has. */
static u64 version_start(const struct look *look, const struct stat *st)
{
	const struct version *before = look->file->versions;

	if (file_is_jit(look->file))
		return look->jit.started_ns;
	if (st->st_nlink)
		return stamp_time(&st->st_ctim);
	/* Its last change was that it was deleted. */
	return max(stamp_time(&st->st_mtim), before ? before->known.to_ns : 0);
}

/* One with no symbols if they are too large, so that the file is not read again and again. */
static struct version *version_read(const struct look *look, const struct stat *st, size_t room)
{
	struct version *v = calloc(1, sizeof(*v));
	bool is_read;

	if (!v)
		return NULL;
	v->stamp = st->st_ctim;
	v->known.from_ns = version_start(look, st);
	if (file_is_jit(look->file))
		is_read = !jit_list_read(&v->binary, look->fd, room);
	else
		is_read = elf_symbols_read(look, room, v);
	if (!is_read || binary_bytes(&v->binary) > room || !budget_allows(0, CLAIM_LASTING))
		binary_free(&v->binary);
	return v;
}

void look_read(const struct files *all, struct look *look)
{
	size_t share = budget_limit() / SYMBOLS_SHARE;
	const struct version *last = look->file->versions;
	struct stat st;

	look->is_there = look->fd >= 0 && !fstat(look->fd, &st);
	if (look->is_there && !(last && stamp_is(&st, &last->stamp))) {
		look->fresh = version_read(look, &st,
					   share - min(share, load_acquire(&all->symbol_bytes)));
		look->is_there = look->fresh;
	}
	fd_close(&look->fd);
}

/* A JIT's list only grows, so its latest version serves for all of the process's time. */
static void version_add(struct files *all, struct file *file, struct version *fresh)
{
	store_release(&all->symbol_bytes, all->symbol_bytes + binary_bytes(&fresh->binary));
	LL_PREPEND(file->versions, fresh);
	versions_trim(all, &file->versions, file_is_jit(file) ? 1 : VERSIONS_KEPT);
}

void look_end(struct files *all, struct look *look)
{
	struct file *file = look->file;

	if (look->fresh)
		version_add(all, file, look->fresh);
	if (look->is_there && file->versions)
		file->versions->known.to_ns = max(file->versions->known.to_ns, look->began_ns);
	file->looked_ns = max(file->looked_ns, look->began_ns);
	file->jit = look->jit;
	file_put(all, file);
}
