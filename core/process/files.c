// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "process/files.h"

/* The symbols of all user code may take the memory limit divided by this. */
#define SYMBOLS_SHARE 4
#define VERSIONS_KEPT 8
/* A file that hangs or kills the inspector makes the other files need a further round. */
#define ROUNDS 4

struct version {
	struct version *next; /* the previous version */
	struct timespec stamp; /* the file's ctime */
	struct period known; /* from that change to the last refresh that found no other */
	struct binary binary;
};

struct file {
	UT_hash_handle hh;
	int refs;
	int refreshes; /* how many are in progress */
	struct period wanted; /* the first and last request that no refresh has met, or zeros */
	struct mapper wanted_by;
	struct jit_process jit;
	u64 refreshed_ns;
	char label[64]; /* the inspector's name for it, since many files can have one path */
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
	snprintf(fresh->label, sizeof(fresh->label), "inode %llu of device %llu", inode, device);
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

/* Frees all but the first "kept" versions of a list. */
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
	return file->refreshed_ns && time_ns <= file->refreshed_ns;
}

void file_want(struct file *file, const struct mapper *by)
{
	file->wanted.to_ns = now_ns();
	file->wanted.from_ns = file->wanted.from_ns ?: file->wanted.to_ns;
	file->wanted_by = *by;
}

const struct binary *file_symbols(const struct file *file, u64 time_ns)
{
	const struct version *v;

	LL_FOREACH(file->versions, v)
		if (v->known.from_ns <= time_ns && time_ns <= v->known.to_ns)
			return &v->binary;
	return NULL;
}

struct refresh refresh_begin(struct file *file, const struct mapper *by)
{
	struct refresh refresh = { file, *by, .began_ns = now_ns(), .opened.facts.jit = file->jit };

	file->refs++;
	file->refreshes++;
	if (file->versions) {
		refresh.last_stamp = file->versions->stamp;
		refresh.last_known_ns = file->versions->known.to_ns;
	}
	return refresh;
}

size_t refreshes_begin_wanted(struct files *all, u64 time_ns, struct refresh *refreshes,
			      bool *is_pending)
{
	size_t count = 0;

	*is_pending = false;
	for (struct file *file = all->by_name; file && count < OPENED_MAX; file = file->hh.next) {
		if (!file->wanted.from_ns || file->wanted.from_ns > time_ns)
			continue;
		if (file->refreshes)
			*is_pending = true;
		else
			refreshes[count++] = refresh_begin(file, &file->wanted_by);
	}
	return count;
}

static bool stamps_agree(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

/* Returns the time since which the file has had its present contents. */
static u64 version_start(const struct refresh *refresh)
{
	const struct stat *st = &refresh->opened.facts.st;

	if (file_is_jit(refresh->file))
		return refresh->opened.facts.jit.started_ns;
	if (st->st_nlink)
		return stamp_time(&st->st_ctim);
	/* A deletion changes the ctime, but not the contents. */
	return max(stamp_time(&st->st_mtim), refresh->last_known_ns);
}

/* A version has no symbols if they are too large, so that the file is not read again and again. */
static void refresh_read(const struct files *all, struct refresh *refresh)
{
	const struct timespec *stamp = &refresh->opened.facts.st.st_ctim;
	size_t share = budget_limit() / SYMBOLS_SHARE;
	struct binary symbols = {};
	struct diag d;
	int ret;

	refresh->state = REFRESH_DONE;
	if (stamps_agree(stamp, &refresh->last_stamp))
		return;
	ret = opened_symbols(&refresh->opened, share - min(share, load_acquire(&all->symbol_bytes)),
			     &symbols, &d);
	if (ret != -EBADF && ret != -ETIMEDOUT)
		refresh->fresh = calloc(1, sizeof(*refresh->fresh));
	if (ret || !refresh->fresh || !budget_allows(0, CLAIM_LASTING))
		binary_free(&symbols);
	if (refresh->fresh)
		*refresh->fresh =
			(struct version){ NULL, *stamp, { version_start(refresh), 0 }, symbols };
	else
		refresh->state = ret == -EBADF ? REFRESH_PENDING : REFRESH_FAILED;
}

static void refresh_open(struct refresh *refresh, struct inspector *in, int number)
{
	const struct file_name *name = &refresh->file->name;
	struct diag ignored;

	refresh->opened.inspector = in;
	refresh->opened.number = number;
	refresh->opened.path = refresh->file->label;
	if (name->path[0] == '/' && !opened_find(&refresh->opened, name, &refresh->by, &ignored))
		refresh->state = REFRESH_OPEN;
	else
		refresh->state = REFRESH_FAILED;
}

void refreshes_run(const struct files *all, struct refresh *refreshes, size_t count,
		   refresh_visitor *visit, void *context)
{
	struct inspector in = {};

	for (int round = 0, losses = -1; round < ROUNDS && losses != in.losses; round++) {
		struct opened programs[OPENED_MAX];
		size_t program_count = 0;

		losses = in.losses;
		for (size_t i = 0; i < count; i++) {
			if (refreshes[i].state == REFRESH_PENDING)
				refresh_open(&refreshes[i], &in, (int)i);
			if (refreshes[i].state == REFRESH_OPEN && !file_is_jit(refreshes[i].file))
				programs[program_count++] = refreshes[i].opened;
		}
		if (visit)
			visit(context, programs, program_count);
		for (size_t i = 0; i < count; i++)
			if (refreshes[i].state == REFRESH_OPEN)
				refresh_read(all, &refreshes[i]);
		inspector_end(&in);
	}
}

/* A JIT's list only grows, so its latest version serves for all of the process's time. */
static void version_add(struct files *all, struct file *file, struct version *fresh)
{
	store_release(&all->symbol_bytes, all->symbol_bytes + binary_bytes(&fresh->binary));
	/* Another thread may have read the same version meanwhile. */
	if (file->versions && stamps_agree(&file->versions->stamp, &fresh->stamp)) {
		versions_trim(all, &fresh, 0);
		return;
	}
	LL_PREPEND(file->versions, fresh);
	versions_trim(all, &file->versions, file_is_jit(file) ? 1 : VERSIONS_KEPT);
}

void refresh_end(struct files *all, struct refresh *refresh)
{
	struct file *file = refresh->file;

	if (refresh->fresh)
		version_add(all, file, refresh->fresh);
	if (refresh->state == REFRESH_DONE && file->versions &&
	    stamps_agree(&file->versions->stamp, &refresh->opened.facts.st.st_ctim))
		file->versions->known.to_ns = max(file->versions->known.to_ns, refresh->began_ns);
	file->refreshed_ns = max(file->refreshed_ns, refresh->began_ns);
	file->jit = refresh->opened.facts.jit;
	file->refreshes--;
	if (file->wanted.to_ns <= refresh->began_ns)
		file->wanted = (struct period){};
	else
		file->wanted.from_ns = max(file->wanted.from_ns, refresh->began_ns);
	file_put(all, file);
}
