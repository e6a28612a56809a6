// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "process/files.h"

/* The part of the memory limit that all symbols of user code may take. */
#define SYMBOLS_SHARE 4
#define VERSIONS_KEPT 8
/* Each file that hangs or kills the inspector costs the others a round. */
#define ROUNDS 4

struct version {
	struct version *next; /* the one before it */
	struct timespec stamp; /* the file's ctime */
	struct period known; /* from that change to the last look that found no other */
	struct binary binary;
};

struct file {
	UT_hash_handle hh;
	int refs;
	int looks; /* in progress */
	struct period wanted; /* the first and the last request that no look has met; or zeros */
	struct mapper wanter;
	struct jit_process jit;
	u64 looked_ns;
	char label[64]; /* for the inspector, since many files can have one path */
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
	file->wanted.to_ns = now_ns();
	file->wanted.from_ns = file->wanted.from_ns ?: file->wanted.to_ns;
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
	struct look look = { file, *by, .began_ns = now_ns(), .opened.facts.jit = file->jit };

	file->refs++;
	file->looks++;
	if (file->versions) {
		look.last_stamp = file->versions->stamp;
		look.last_known_ns = file->versions->known.to_ns;
	}
	return look;
}

size_t looks_begin_wanted(struct files *all, u64 time_ns, struct look *looks, bool *is_pending)
{
	size_t count = 0;

	*is_pending = false;
	for (struct file *file = all->by_name; file && count < OPENED_MAX; file = file->hh.next) {
		if (!file->wanted.from_ns || file->wanted.from_ns > time_ns)
			continue;
		if (file->looks)
			*is_pending = true;
		else
			looks[count++] = look_begin(file, &file->wanter);
	}
	return count;
}

static bool stamps_agree(const struct timespec *a, const struct timespec *b)
{
	return a->tv_sec == b->tv_sec && a->tv_nsec == b->tv_nsec;
}

/* Since when the file has had the contents that it has. */
static u64 version_start(const struct look *look)
{
	const struct stat *st = &look->opened.facts.st;

	if (file_is_jit(look->file))
		return look->opened.facts.jit.started_ns;
	if (st->st_nlink)
		return stamp_time(&st->st_ctim);
	/* Its last change was that it was deleted. */
	return max(stamp_time(&st->st_mtim), look->last_known_ns);
}

/* A version has no symbols if they are too large, so that the file is not read again and again. */
static void look_read(const struct files *all, struct look *look)
{
	const struct timespec *stamp = &look->opened.facts.st.st_ctim;
	size_t share = budget_limit() / SYMBOLS_SHARE;
	struct binary symbols = {};
	struct diag d;
	int ret;

	look->is_done = look->is_there = stamps_agree(stamp, &look->last_stamp);
	if (look->is_there)
		return;
	ret = opened_symbols(&look->opened, share - min(share, load_acquire(&all->symbol_bytes)),
			     &symbols, &d);
	look->is_done = ret != -EBADF;
	if (ret != -EBADF && ret != -ETIMEDOUT)
		look->fresh = calloc(1, sizeof(*look->fresh));
	if (ret || !look->fresh || !budget_allows(0, CLAIM_LASTING))
		binary_free(&symbols);
	if (look->fresh)
		*look->fresh =
			(struct version){ NULL, *stamp, { version_start(look), 0 }, symbols };
	look->is_there = look->fresh;
}

static void look_open(struct look *look, struct inspector *in, int number)
{
	const struct file_name *name = &look->file->name;
	struct diag ignored;

	look->opened.inspector = in;
	look->opened.number = number;
	look->opened.path = look->file->label;
	look->is_open = !look->is_done && name->path[0] == '/' &&
			!opened_find(&look->opened, name, &look->by, &ignored);
	look->is_done = !look->is_open;
}

void looks_run(const struct files *all, struct look *looks, size_t count, look_visitor *visit,
	       void *context)
{
	struct inspector in = {};

	for (int round = 0, losses = -1; round < ROUNDS && losses != in.losses; round++) {
		struct opened programs[OPENED_MAX];
		size_t program_count = 0;

		losses = in.losses;
		for (size_t i = 0; i < count; i++) {
			look_open(&looks[i], &in, (int)i);
			if (looks[i].is_open && !file_is_jit(looks[i].file))
				programs[program_count++] = looks[i].opened;
		}
		if (visit)
			visit(context, programs, program_count);
		for (size_t i = 0; i < count; i++)
			if (looks[i].is_open)
				look_read(all, &looks[i]);
		inspector_end(&in);
	}
}

/* A JIT's list only grows, so its latest version serves for all of the process's time. */
static void version_add(struct files *all, struct file *file, struct version *fresh)
{
	store_release(&all->symbol_bytes, all->symbol_bytes + binary_bytes(&fresh->binary));
	/* Another thread may have read the same one meanwhile. */
	if (file->versions && stamps_agree(&file->versions->stamp, &fresh->stamp)) {
		versions_trim(all, &fresh, 0);
		return;
	}
	LL_PREPEND(file->versions, fresh);
	versions_trim(all, &file->versions, file_is_jit(file) ? 1 : VERSIONS_KEPT);
}

void look_end(struct files *all, struct look *look)
{
	struct file *file = look->file;

	if (look->fresh)
		version_add(all, file, look->fresh);
	if (look->is_there && file->versions &&
	    stamps_agree(&file->versions->stamp, &look->opened.facts.st.st_ctim))
		file->versions->known.to_ns = max(file->versions->known.to_ns, look->began_ns);
	file->looked_ns = max(file->looked_ns, look->began_ns);
	file->jit = look->opened.facts.jit;
	file->looks--;
	if (file->wanted.to_ns <= look->began_ns)
		file->wanted = (struct period){};
	else
		file->wanted.from_ns = max(file->wanted.from_ns, look->began_ns);
	file_put(all, file);
}
