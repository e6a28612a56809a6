// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <stdio.h>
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
	pid_t pid; /* one that mapped it, through whose root it can be opened */
	u64 looked_ns;
	struct version *versions;
	u64 inode; /* with the path, the key */
	char path[];
};

struct file *file_get(struct files *all, pid_t pid, u64 inode, const char *path)
{
	size_t length = strlen(path), key = sizeof(u64) + length;
	struct file *fresh = calloc(1, sizeof(*fresh) + length + 1), *file;

	if (!fresh)
		return NULL;
	fresh->inode = inode;
	memcpy(fresh->path, path, length + 1);
	HASH_FIND(hh, all->by_name, &fresh->inode, key, file);
	if (!file)
		HASH_ADD_KEYPTR(hh, all->by_name, &fresh->inode, key, fresh);
	if (fresh->hh.tbl) {
		file = fresh;
		all->bytes += sizeof(*file) + length;
		budget_take(sizeof(*file) + length, CLAIM_NEEDED);
	} else {
		free(fresh);
	}
	if (file) {
		file->refs++;
		file->pid = pid;
	}
	return file;
}

/* Frees those of a list that come after the first few. */
static void versions_trim(struct files *all, struct version **list, int kept)
{
	struct version *v, *next;

	while (*list && kept--)
		list = &(*list)->next;
	LL_FOREACH_SAFE(*list, v, next) {
		all->symbol_bytes -= binary_bytes(&v->binary);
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
	all->bytes -= sizeof(*file) + strlen(file->path);
	budget_give(sizeof(*file) + strlen(file->path));
	free(file);
}

const char *file_path(const struct file *file)
{
	return file->path;
}

bool file_is_known(struct file *file, u64 mapped_ns)
{
	bool is_known = file->looked_ns && mapped_ns <= file->looked_ns;

	file->is_wanted |= !is_known;
	return is_known;
}

const struct binary *file_symbols(const struct file *file, u64 mapped_ns)
{
	const struct version *v;

	LL_FOREACH(file->versions, v)
		if (v->known.from_ns <= mapped_ns && mapped_ns <= v->known.to_ns)
			return &v->binary;
	return NULL;
}

bool file_look_begin(struct files *all, struct look *look)
{
	size_t share = budget_limit() / SYMBOLS_SHARE;
	struct file *file = all->by_name;

	while (file && !file->is_wanted)
		file = file->hh.next;
	if (!file)
		return false;
	file->refs++;
	*look = (struct look){ .file = file,
			       .pid = file->pid,
			       .room = share - min(share, all->symbol_bytes),
			       .began_ns = now_ns() };
	if (file->versions)
		look->stamp = file->versions->stamp;
	return true;
}

static bool stamp_is(const struct stat *st, const struct timespec *stamp)
{
	return st->st_ctim.tv_sec == stamp->tv_sec && st->st_ctim.tv_nsec == stamp->tv_nsec;
}

/* In the records' time. A stamp from the future says nothing of when. */
static u64 stamp_time(const struct timespec *stamp)
{
	u64 age_ns = clock_ns(CLOCK_REALTIME) - (stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec);
	u64 now = now_ns();

	return now - min(age_ns, now);
}

/* One with no symbols if they are too large, so that the file is not read again and again. */
static struct version *version_read(const struct look *look, int fd)
{
	struct version *v = calloc(1, sizeof(*v));
	struct diag ignored;
	struct elf_file elf;
	struct stat st;
	bool failed;

	if (!v)
		return NULL;
	v->stamp = look->stamp;
	v->known.from_ns = stamp_time(&v->stamp);
	failed = elf_file_open(&elf, fd, look->room, "", &ignored) ||
		 binary_read(&v->binary, &elf, "", &ignored);
	elf_file_close(&elf);
	if (failed || binary_bytes(&v->binary) > look->room || !budget_allows(0, CLAIM_LASTING) ||
	    fstat(fd, &st) || !stamp_is(&st, &v->stamp))
		binary_free(&v->binary);
	return v;
}

static void look_under(struct look *look, const char *root)
{
	char path[PATH_MAX + 64];
	struct diag ignored;
	struct stat st;
	int fd;

	snprintf(path, sizeof(path), "%s%s", root, look->file->path);
	fd = regular_file_open(path, &ignored);
	/* Another file of that name would give wrong names, which is worse than none. */
	look->is_there = fd >= 0 && !fstat(fd, &st) && st.st_ino == look->file->inode;
	if (look->is_there && !stamp_is(&st, &look->stamp)) {
		look->stamp = st.st_ctim;
		look->fresh = version_read(look, fd);
		look->is_there = look->fresh;
	}
	fd_close(&fd);
}

void file_look(struct look *look)
{
	char root[64];

	if (look->file->path[0] != '/')
		return;
	snprintf(root, sizeof(root), "/proc/%d/root", look->pid);
	look_under(look, "");
	if (!look->is_there)
		look_under(look, root);
}

void file_look_end(struct files *all, struct look *look)
{
	struct file *file = look->file;

	if (look->fresh) {
		all->symbol_bytes += binary_bytes(&look->fresh->binary);
		LL_PREPEND(file->versions, look->fresh);
		versions_trim(all, &file->versions, VERSIONS_KEPT);
	}
	if (look->is_there && file->versions)
		file->versions->known.to_ns = look->began_ns;
	file->looked_ns = look->began_ns;
	file->is_wanted = false;
	file_put(all, file);
}
