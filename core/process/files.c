// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#include <utlist.h>

#include "process/dwarf/lines.h"
#include "process/files.h"
#include "process/notes.h"

/* The symbols of all user code may take the memory limit divided by this. */
#define SYMBOLS_SHARE 4
#define VERSIONS_KEPT 8
/* A file that hangs or kills the inspector makes the other files need a further round. */
#define ROUNDS 4

u64 lists_due_ns;

/* Where each process has a struct file of its own, they share the symbols of one stamp. */
struct symbols {
	UT_hash_handle hh;
	struct stamp stamp;
	int refs;
	struct binary binary;
};

struct version {
	struct version *next; /* the previous version */
	struct period known; /* from its ctime to the last refresh that found no other */
	struct symbols *symbols;
};

struct file {
	UT_hash_handle hh;
	int refs;
	int refreshes; /* how many are in progress */
	struct period wanted; /* the first and last request that no refresh has met, or zeros */
	struct mapper wanted_by;
	struct jit_process jit;
	u64 refreshed_ns, ended_ns; /* when the latest refresh began, and ended */
	char label[64]; /* the inspector's name for it, since many files can have one path */
	struct version *versions;
	struct file_name name; /* the key; last, since its path follows */
};

struct file *file_get(struct files *all, const struct file_name *name, const char *path)
{
	size_t length = strlen(path), key = sizeof(struct file_name) + length;
	struct file *fresh = calloc(1, sizeof(*fresh) + length + 1), *file;

	if (!fresh)
		return NULL;
	fresh->name = *name;
	memcpy(fresh->name.path, path, length + 1);
	snprintf(fresh->label, sizeof(fresh->label), "inode %llu of device %llu", name->inode,
		 name->device);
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

static void symbols_put(struct files *all, struct symbols *s)
{
	if (--s->refs)
		return;
	if (s->hh.tbl && all->by_stamp)
		HASH_DEL(all->by_stamp, s);
	store_release(&all->symbol_bytes, all->symbol_bytes - binary_bytes(&s->binary));
	binary_free(&s->binary);
	free(s);
}

/* Frees all but the first "kept" versions of a list. */
static void versions_trim(struct files *all, struct version **list, int kept)
{
	struct version *v, *next;

	while (*list && kept--)
		list = &(*list)->next;
	LL_FOREACH_SAFE(*list, v, next) {
		symbols_put(all, v->symbols);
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

bool files_look_alike(const struct file *a, const struct file *b)
{
	return a->name.device == b->name.device && a->name.inode == b->name.inode &&
	       streq(a->name.path, b->name.path);
}

bool file_is_known(const struct file *file, u64 time_ns)
{
	if (file_is_jit(file) && !file->jit.has_ended &&
	    file->ended_ns < load_acquire(&lists_due_ns))
		return false;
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
			return &v->symbols->binary;
	if (file_is_jit(file) && file->refreshed_ns)
		stack_note_jit((pid_t)file->name.inode, &file->jit);
	return NULL;
}

bool file_lines(const struct file *file, u64 time_ns, const struct mapper *by, u64 offset,
		struct text *out)
{
	const struct binary *binary = file_is_jit(file) ? NULL : file_symbols(file, time_ns);

	return !binary ||
	       file_lines_print(&file->name, &container_of(binary, struct symbols, binary)->stamp,
				by, offset, out);
}

struct refresh refresh_begin(struct file *file, const struct mapper *by)
{
	struct refresh refresh = { file, *by, .began_ns = now_ns(), .opened.facts.jit = file->jit };

	file->refs++;
	file->refreshes++;
	if (file->versions) {
		refresh.last_stamp = file->versions->symbols->stamp;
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

static struct stamp stamp_of(const struct refresh *refresh)
{
	const struct stat *st = &refresh->opened.facts.st;

	return (struct stamp){ st->st_dev, st->st_ino, st->st_ctim };
}

static bool stamps_agree(struct stamp a, struct stamp b)
{
	return !memcmp(&a, &b, sizeof(a));
}

/* Returns the time since which the file has had its present contents. */
static u64 version_start(const struct refresh *refresh)
{
	const struct stat *st = &refresh->opened.facts.st;

	if (file_is_jit(refresh->file))
		return refresh->opened.facts.jit.started_ns;
	/* A file of another subvolume may be older than the one that had the name before. */
	if (st->st_nlink && refresh->file->name.process && st->st_dev != refresh->last_stamp.device)
		return max(stamp_time(&st->st_ctim), refresh->last_known_ns);
	if (st->st_nlink)
		return stamp_time(&st->st_ctim);
	/* A deletion changes the ctime, but not the contents. */
	return max(stamp_time(&st->st_mtim), refresh->last_known_ns);
}

/*
 * Returns a reference to the symbols with the refresh's stamp, or NULL. If there are none yet and a
 * binary is given, they become that. It frees a binary that it does not need.
 */
static struct symbols *symbols_get(struct files *all, pthread_mutex_t *lock,
				   const struct refresh *refresh, struct binary *binary)
{
	bool is_shared = refresh->file->name.process;
	struct stamp stamp = stamp_of(refresh);
	struct symbols *s = NULL;

	pthread_mutex_lock(lock);
	if (is_shared)
		HASH_FIND(hh, all->by_stamp, &stamp, sizeof(stamp), s);
	if (!s && binary && (s = calloc(1, sizeof(*s)))) {
		*s = (struct symbols){ .stamp = stamp, .binary = *binary };
		store_release(&all->symbol_bytes, all->symbol_bytes + binary_bytes(binary));
		if (is_shared)
			HASH_ADD(hh, all->by_stamp, stamp, sizeof(stamp), s);
	} else if (binary) {
		binary_free(binary);
	}
	if (s)
		s->refs++;
	pthread_mutex_unlock(lock);
	return s;
}

/* A version has no symbols if they are too large, so that the file is not read again and again. */
static int symbols_read(struct files *all, pthread_mutex_t *lock, const struct refresh *refresh,
			struct symbols **out)
{
	size_t share = budget_limit() / SYMBOLS_SHARE;
	struct binary binary = {};
	struct diag d;
	int ret;

	*out = symbols_get(all, lock, refresh, NULL);
	if (*out)
		return 0;
	ret = opened_symbols(&refresh->opened, share - min(share, load_acquire(&all->symbol_bytes)),
			     &binary, &d);
	ret = ret ?: (budget_allows(0, CLAIM_LASTING) ? 0 : -ENOMEM);
	if (ret)
		binary_free(&binary);
	stack_note_room(basename(refresh->file->name.path), "names", ret == -ENOMEM);
	if (ret == -EBADF || ret == -ETIMEDOUT)
		return ret;
	*out = symbols_get(all, lock, refresh, &binary);
	return *out ? 0 : -ENOMEM;
}

static void refresh_read(struct files *all, pthread_mutex_t *lock, struct refresh *refresh)
{
	struct version *fresh;
	int ret;

	refresh->state = REFRESH_DONE;
	if (stamps_agree(stamp_of(refresh), refresh->last_stamp))
		return;
	fresh = calloc(1, sizeof(*fresh));
	ret = fresh ? symbols_read(all, lock, refresh, &fresh->symbols) : -ENOMEM;
	if (ret) {
		free(fresh);
		refresh->state = ret == -EBADF ? REFRESH_PENDING : REFRESH_FAILED;
		return;
	}
	fresh->known.from_ns = version_start(refresh);
	refresh->fresh = fresh;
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

void refreshes_run(struct files *all, pthread_mutex_t *lock, struct refresh *refreshes,
		   size_t count, refresh_visitor *visit, void *context)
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
				refresh_read(all, lock, &refreshes[i]);
		inspector_end(&in);
	}
}

/* A JIT's list only grows, so its latest version serves for all of the process's time. */
static void version_add(struct files *all, struct file *file, struct version *fresh)
{
	/* Another thread may have read the same version meanwhile. */
	if (file->versions && stamps_agree(file->versions->symbols->stamp, fresh->symbols->stamp)) {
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
	    stamps_agree(file->versions->symbols->stamp, stamp_of(refresh)))
		file->versions->known.to_ns = max(file->versions->known.to_ns, refresh->began_ns);
	file->refreshed_ns = max(file->refreshed_ns, refresh->began_ns);
	file->jit = refresh->opened.facts.jit;
	file->ended_ns = now_ns();
	/* Other programs get the note only once a frame is seen to lie in such code. */
	if (file->jit.runtime || file->jit.has_had_list)
		stack_note_jit((pid_t)file->name.inode, &file->jit);
	file->refreshes--;
	if (file->wanted.to_ns <= refresh->began_ns)
		file->wanted = (struct period){};
	else
		file->wanted.from_ns = max(file->wanted.from_ns, refresh->began_ns);
	file_put(all, file);
}
