// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "process/binary.h"
#include "process/usyms.h"

/* These bound the memory on a machine that never stops starting programs. */
#define EXITED_KEPT 8192
#define CHANGES_KEPT 1024
#define FORKS_FOLLOWED 16

enum file_state {
	FILE_UNREAD,
	FILE_WANTED,
	FILE_READING,
	FILE_READ
};

struct file {
	UT_hash_handle hh;
	int refs;
	enum file_state state;
	pid_t pid; /* one that mapped it, through whose root it can be opened */
	struct binary binary;
	u64 inode; /* with the path, the key */
	char path[];
};

/* A mapping, or with no file the start of a new address space. */
struct change {
	u64 time_ns, start, size, offset;
	struct file *file;
	pid_t parent; /* of a fork; 0 for an exec */
};

struct space {
	UT_hash_handle hh;
	pid_t pid;
	u64 exit_number; /* 0 while it lives */
	vec(struct change) changes; /* oldest first */
};

struct usyms {
	pthread_mutex_t lock;
	pthread_mutex_t loading; /* so that usyms_load() returns with all read */
	struct space *spaces;
	struct file *files;
	pid_t exited[EXITED_KEPT];
	u64 exits;
};

static struct file *file_get(struct usyms *u, pid_t pid, const struct mapping *m)
{
	size_t length = strlen(m->path), key = sizeof(u64) + length;
	struct file *fresh = calloc(1, sizeof(*fresh) + length + 1), *file;

	if (!fresh)
		return NULL;
	fresh->inode = m->inode;
	memcpy(fresh->path, m->path, length + 1);
	HASH_FIND(hh, u->files, &fresh->inode, key, file);
	if (!file)
		HASH_ADD_KEYPTR(hh, u->files, &fresh->inode, key, fresh);
	if (fresh->hh.tbl)
		file = fresh;
	else
		free(fresh);
	if (file) {
		file->refs++;
		file->pid = pid;
	}
	return file;
}

static void file_put(struct usyms *u, struct file *file)
{
	if (!file || --file->refs || !u->files)
		return;
	HASH_DEL(u->files, file);
	binary_free(&file->binary);
	free(file);
}

static struct space *space_find(struct usyms *u, pid_t pid)
{
	struct space *space;

	HASH_FIND_INT(u->spaces, &pid, space);
	return space;
}

static void space_free(struct usyms *u, struct space *space)
{
	HASH_DEL(u->spaces, space);
	vec_for_each(change, &space->changes)
		file_put(u, change->file);
	vec_free(&space->changes);
	free(space);
}

static struct space *space_need(struct usyms *u, pid_t pid)
{
	struct space *space = space_find(u, pid);

	if (space || !(space = calloc(1, sizeof(*space))))
		return space;
	space->pid = pid;
	HASH_ADD_INT(u->spaces, pid, space);
	if (space->hh.tbl)
		return space;
	free(space);
	return NULL;
}

static void change_add(struct usyms *u, pid_t pid, struct change change)
{
	struct space *space = space_need(u, pid);
	struct change *at = space ? vec_push(&space->changes) : NULL;

	if (!at) {
		file_put(u, change.file);
		return;
	}
	for (; at > space->changes.items && at[-1].time_ns > change.time_ns; at--)
		at[0] = at[-1];
	*at = change;
	if (change.parent && at == &space->changes.items[space->changes.count - 1])
		space->exit_number = 0;
	if (space->changes.count > CHANGES_KEPT) {
		/* From the middle: the first are the program and its libraries. */
		at = &space->changes.items[CHANGES_KEPT / 2];
		file_put(u, at->file);
		memmove(at, at + 1, (--space->changes.count - CHANGES_KEPT / 2) * sizeof(*at));
	}
}

void usyms_mapped(struct usyms *u, pid_t pid, const struct mapping *m)
{
	struct file *file;

	if (m->path[0] != '/' && !streq(m->path, "[vdso]"))
		return;
	pthread_mutex_lock(&u->lock);
	file = file_get(u, pid, m);
	if (file)
		change_add(u, pid,
			   (struct change){ m->time_ns, m->start, m->size, m->offset, file, 0 });
	pthread_mutex_unlock(&u->lock);
}

void usyms_forked(struct usyms *u, pid_t pid, pid_t parent, u64 time_ns)
{
	pthread_mutex_lock(&u->lock);
	change_add(u, pid, (struct change){ .time_ns = time_ns, .parent = parent });
	pthread_mutex_unlock(&u->lock);
}

void usyms_executed(struct usyms *u, pid_t pid, u64 time_ns)
{
	usyms_forked(u, pid, 0, time_ns);
}

void usyms_exited(struct usyms *u, pid_t pid)
{
	struct space *space;
	pid_t *slot;

	pthread_mutex_lock(&u->lock);
	slot = &u->exited[++u->exits % EXITED_KEPT];
	space = space_find(u, *slot);
	if (space && space->exit_number && space->exit_number + EXITED_KEPT <= u->exits)
		space_free(u, space);
	*slot = pid;
	space = space_need(u, pid);
	if (space)
		space->exit_number = u->exits;
	pthread_mutex_unlock(&u->lock);
}

static void maps_line_add(struct usyms *u, pid_t pid, char *line)
{
	struct mapping m = {};
	char *column[5];

	for (size_t i = 0; i < ARRAY_SIZE(column); i++)
		column[i] = strsep(&line, " ");
	if (!line || !strchr(column[1], 'x'))
		return;
	m.start = strtoull(column[0], &column[0], 16);
	m.size = strtoull(column[0] + 1, NULL, 16) - m.start;
	m.offset = strtoull(column[2], NULL, 16);
	m.inode = strtoull(column[4], NULL, 10);
	m.path = line + strspn(line, " ");
	usyms_mapped(u, pid, &m);
}

void usyms_scan(struct usyms *u, pid_t pid)
{
	struct text maps = {};
	char path[64], *line;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	if (!text_read_file(&maps, AT_FDCWD, path))
		for (char *rest = maps.data; (line = text_next_line(&rest));)
			maps_line_add(u, pid, line);
	text_free(&maps);
}

static const struct change *mapping_find(struct usyms *u, pid_t pid, u64 time_ns, u64 address,
					 int forks)
{
	struct space *space = space_find(u, pid);

	for (size_t i = space ? space->changes.count : 0; i--;) {
		const struct change *c = &space->changes.items[i];

		if (c->time_ns > time_ns)
			continue;
		if (c->file && address - c->start < c->size)
			return c;
		if (c->parent && forks < FORKS_FOLLOWED)
			return mapping_find(u, c->parent, c->time_ns, address, forks + 1);
		if (!c->file && time_ns != USYMS_ANY_TIME)
			break;
	}
	return NULL;
}

bool usyms_ready(struct usyms *u, pid_t pid, u64 time_ns, u64 address)
{
	const struct change *c;
	bool ready;

	pthread_mutex_lock(&u->lock);
	c = mapping_find(u, pid, time_ns, address, 0);
	ready = !c || c->file->state == FILE_READ;
	if (c && c->file->state == FILE_UNREAD)
		c->file->state = FILE_WANTED;
	pthread_mutex_unlock(&u->lock);
	return ready;
}

static bool file_read_at(const struct file *file, const char *root, struct binary *out)
{
	char path[PATH_MAX + 64];
	struct diag ignored;
	struct stat st;
	bool same;
	int fd;

	snprintf(path, sizeof(path), "%s%s", root, file->path);
	fd = file->path[0] == '/' ? regular_file_open(path, &ignored) : -1;
	/* Another file of that name would give wrong names, which is worse than none. */
	same = fd >= 0 && !fstat(fd, &st) && st.st_ino == file->inode;
	if (same)
		binary_read(out, fd, path, &ignored);
	fd_close(&fd);
	return same;
}

static struct file *file_wanted(struct usyms *u)
{
	struct file *file = u->files;

	while (file && file->state != FILE_WANTED)
		file = file->hh.next;
	return file;
}

void usyms_load(struct usyms *u)
{
	struct file *file;

	pthread_mutex_lock(&u->loading);
	pthread_mutex_lock(&u->lock);
	while ((file = file_wanted(u))) {
		struct binary binary = {};
		char root[64];

		snprintf(root, sizeof(root), "/proc/%d/root", file->pid);
		file->state = FILE_READING;
		file->refs++;
		pthread_mutex_unlock(&u->lock);
		if (!file_read_at(file, "", &binary))
			file_read_at(file, root, &binary);
		pthread_mutex_lock(&u->lock);
		file->binary = binary;
		file->state = FILE_READ;
		file_put(u, file);
	}
	pthread_mutex_unlock(&u->lock);
	pthread_mutex_unlock(&u->loading);
}

void usyms_name(struct usyms *u, pid_t pid, u64 time_ns, u64 address, struct text *out)
{
	const struct binary_symbol *symbol;
	const struct change *c;
	u64 offset;

	pthread_mutex_lock(&u->lock);
	c = mapping_find(u, pid, time_ns, address, 0);
	offset = c ? address - c->start + c->offset : 0;
	symbol = c ? binary_find(&c->file->binary, offset) : NULL;
	if (symbol)
		text_puts(out, symbol->name);
	else if (c && time_ns == USYMS_ANY_TIME) /* one row, whatever the offset */
		text_printf(out, c->file->inode ? "[%s]" : "%s", basename(c->file->path));
	else if (c)
		text_printf(out, "%s+0x%llx", basename(c->file->path), offset);
	else
		text_printf(out, "0x%llx", address);
	pthread_mutex_unlock(&u->lock);
}

struct usyms *usyms_new(void)
{
	struct usyms *u = calloc(1, sizeof(*u));

	if (u) {
		pthread_mutex_init(&u->lock, NULL);
		pthread_mutex_init(&u->loading, NULL);
	}
	return u;
}

void usyms_free(struct usyms *u)
{
	if (!u)
		return;
	/* The analyser cannot tell that uthash's first item has no "prev". */
	while (u->spaces)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc) */
		space_free(u, u->spaces);
	free(u);
}
