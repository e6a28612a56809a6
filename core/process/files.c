// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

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
	while (*list && kept--)
		list = &(*list)->next;
	for (struct version *v; (v = *list); free(v)) {
		*list = v->next;
		symbols_put(all, v->symbols);
	}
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

void file_want(struct file *file, struct mapper by)
{
	file->wanted.to_ns = now_ns();
	file->wanted.from_ns = file->wanted.from_ns ?: file->wanted.to_ns;
	file->wanted_by = by;
}

const struct binary *file_symbols(const struct file *file, u64 time_ns)
{
	for (const struct version *v = file->versions; v; v = v->next)
		if (v->known.from_ns <= time_ns && time_ns <= v->known.to_ns)
			return &v->symbols->binary;
	if (file_is_jit(file) && file->refreshed_ns)
		stack_note_jit((pid_t)file->name.inode, &file->jit);
	return NULL;
}

bool file_lines(const struct file *file, u64 time_ns, struct mapper by, u64 offset,
		struct text *out)
{
	const struct binary *binary = file_is_jit(file) ? NULL : file_symbols(file, time_ns);

	return !binary ||
	       file_lines_print(&file->name, &container_of(binary, struct symbols, binary)->stamp,
				by, offset, out);
}

struct refresh refresh_begin(struct file *file, struct mapper by)
{
	struct refresh refresh = { file, by, .began_ns = now_ns(), .opened.facts.jit = file->jit };

	file->refs++;
	file->refreshes++;
	if (file->versions) {
		refresh.last_stamp = file->versions->symbols->stamp;
		refresh.last_known_ns = file->versions->known.to_ns;
	}
	return refresh;
}

static struct stamp stamp_of(const struct refresh *refresh)
{
	const struct stat *st = &refresh->opened.facts.st;

	return (struct stamp){ st->st_dev, st->st_ino, st->st_ctim };
}

static bool has_stamp(const struct refresh *refresh, const struct stamp *stamp)
{
	struct stamp own = stamp_of(refresh);

	return !memcmp(&own, stamp, sizeof(own));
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
static struct symbols *symbols_get(struct files *all, const struct refresh *refresh,
				   struct binary *binary)
{
	bool is_shared = refresh->file->name.process;
	struct stamp stamp = stamp_of(refresh);
	struct symbols *s = NULL;

	hold_mutex(&all->lock);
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
	return s;
}

/* A version has no symbols if they are too large, so that the file is not read again and again. */
static void refresh_read(struct files *all, struct refresh *refresh)
{
	size_t share = budget_limit() / SYMBOLS_SHARE;
	struct binary binary = {};
	struct diag d;
	int ret;

	refresh->state = REFRESH_DONE;
	if (has_stamp(refresh, &refresh->last_stamp))
		return;
	refresh->fresh = symbols_get(all, refresh, NULL);
	if (refresh->fresh)
		return;
	ret = opened_symbols(&refresh->opened, share - min(share, load_acquire(&all->symbol_bytes)),
			     &binary, &d);
	ret = ret ?: (budget_allows(0, CLAIM_LASTING) ? 0 : -ENOMEM);
	if (ret)
		binary_free(&binary);
	stack_note_room(basename(refresh->file->name.path), "names", ret == -ENOMEM);
	if (ret != -EBADF && ret != -ETIMEDOUT)
		refresh->fresh = symbols_get(all, refresh, &binary);
	if (!refresh->fresh)
		refresh->state = ret == -EBADF ? REFRESH_PENDING : REFRESH_FAILED;
}

static void refresh_end(struct files *all, struct refresh *refresh)
{
	struct file *file = refresh->file;
	struct version *v = file->versions;

	/* Another thread may have read the same version meanwhile. */
	if (v && !has_stamp(refresh, &v->symbols->stamp))
		v = NULL;
	if (refresh->fresh && !v && (v = malloc(sizeof(*v)))) {
		*v = (struct version){ file->versions,
				       { version_start(refresh), 0 },
				       refresh->fresh };
		file->versions = v;
	} else if (refresh->fresh) {
		symbols_put(all, refresh->fresh);
	}
	if (v && refresh->state == REFRESH_DONE)
		v->known.to_ns = max(v->known.to_ns, refresh->began_ns);
	/* A JIT's list only grows, so its latest version serves for all of the process's time. */
	versions_trim(all, &file->versions, file_is_jit(file) ? 1 : VERSIONS_KEPT);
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

static void refresh_open(struct refresh *r, struct inspector *in, int number)
{
	const struct file_name *name = &r->file->name;
	struct diag ignored;

	r->opened = (struct opened){ in, r->file->label, number, r->opened.facts };
	r->state = REFRESH_OPEN;
	if (*name->path != '/' || opened_find(&r->opened, name, r->by, &ignored))
		r->state = REFRESH_FAILED;
}

void refreshes_run(struct files *all, struct refresh *refreshes, size_t count,
		   refresh_visitor *visit, void *context)
{
	struct refresh *end = refreshes + count, *r;
	struct inspector in = {};

	for (int round = 0, losses = -1; round < ROUNDS && losses != in.losses; round++) {
		struct opened programs[OPENED_MAX];
		size_t program_count = 0;

		losses = in.losses;
		for (r = refreshes; r < end; r++) {
			if (r->state == REFRESH_PENDING)
				refresh_open(r, &in, (int)(r - refreshes));
			if (r->state == REFRESH_OPEN && !file_is_jit(r->file))
				programs[program_count++] = r->opened;
		}
		if (visit)
			visit(context, programs, program_count);
		for (r = refreshes; r < end; r++)
			if (r->state == REFRESH_OPEN)
				refresh_read(all, r);
		inspector_end(&in);
	}
	hold_mutex(&all->lock);
	for (r = refreshes; r < end; r++)
		refresh_end(all, r);
	pthread_cond_broadcast(&all->refreshes_ended);
}

/* This waits for other threads' refreshes, which may have a file open that has since gone. */
static size_t wanted_begin(struct files *all, u64 time_ns, struct refresh *refreshes)
{
	hold_mutex(&all->lock);
	for (;;) {
		bool is_pending = false;
		size_t count = 0;

		for (struct file *f = all->by_name; f && count < OPENED_MAX; f = f->hh.next) {
			if (!f->wanted.from_ns || f->wanted.from_ns > time_ns)
				continue;
			is_pending |= f->refreshes != 0;
			if (!f->refreshes)
				refreshes[count++] = refresh_begin(f, f->wanted_by);
		}
		if (count || !is_pending)
			return count;
		pthread_cond_wait(&all->refreshes_ended, &all->lock);
	}
}

void files_load(struct files *all, u64 time_ns)
{
	struct refresh refreshes[OPENED_MAX];

	for (size_t count; (count = wanted_begin(all, time_ns, refreshes));)
		refreshes_run(all, refreshes, count, NULL, NULL);
}
