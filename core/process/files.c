// SPDX-License-Identifier: GPL-2.0-only
#include "process/cgroup_names.h"
#include "process/dwarf/lines.h"
#include "process/files.h"

/* The symbols of all user code may take the memory limit divided by this. */
#define SYMBOLS_SHARE 4
#define VERSIONS_KEPT 8
/* A file that hangs or kills the inspector makes the other files need a further round. */
#define ROUNDS 4

u64 lists_due_ns;

struct version {
	struct version *next; /* the previous version */
	struct period known; /* from its ctime to the last refresh that found no other */
	struct symbols *symbols;
};

struct mapped_file *file_get(struct usyms *u, const struct file_name *name, const char *path)
{
	size_t length = strlen(path), key = sizeof(struct file_name) + length;
	struct mapped_file *fresh = calloc(1, sizeof(*fresh) + length + 1), *file;

	if (!fresh)
		return NULL;
	fresh->name = *name;
	fresh->is_jit = streq(path, ANONYMOUS_PATH);
	memcpy(fresh->name.path, path, length + 1);
	snprintf(fresh->label, sizeof(fresh->label), "inode %llu of device %llu", name->inode,
		 name->device);
	HASH_FIND(hh, u->files, &fresh->name, key, file);
	if (!file)
		HASH_ADD_KEYPTR(hh, u->files, &fresh->name, key, fresh);
	if (fresh->hh.tbl) {
		file = fresh;
		u->bytes += sizeof(*file) + length;
		budget_take(sizeof(*file) + length, CLAIM_NEEDED);
	} else {
		free(fresh);
	}
	if (file)
		file->refs++;
	return file;
}

static void symbols_put(struct usyms *u, struct symbols *s)
{
	if (--s->refs)
		return;
	if (s->hh.tbl && u->by_stamp)
		HASH_DEL(u->by_stamp, s);
	store_release(&u->symbol_bytes, u->symbol_bytes - binary_bytes(&s->binary));
	binary_free(&s->binary);
	free(s);
}

/* Frees all but the first "kept" versions of a list. */
static void versions_trim(struct usyms *u, struct version **list, int kept)
{
	while (*list && kept--)
		list = &(*list)->next;
	for (struct version *v; (v = *list); free(v)) {
		*list = v->next;
		symbols_put(u, v->symbols);
	}
}

void file_put(struct usyms *u, struct mapped_file *file)
{
	if (!file || --file->refs || !u->files)
		return;
	HASH_DEL(u->files, file);
	versions_trim(u, &file->versions, 0);
	u->bytes -= sizeof(*file) + strlen(file->name.path);
	budget_give(sizeof(*file) + strlen(file->name.path));
	free(file);
}

const struct symbols *file_symbols(const struct mapped_file *file, u64 time_ns)
{
	for (const struct version *v = file->versions; v; v = v->next)
		if (v->known.from_ns <= time_ns && time_ns <= v->known.to_ns)
			return v->symbols;
	if (file->is_jit && file->refreshed_ns)
		stack_note_jit((pid_t)file->name.inode, &file->jit);
	return NULL;
}

void refresh_begin(struct mapped_file *file, struct mapper by, refresh_list *list)
{
	struct refresh fresh = { file, by, .began_ns = now_ns(), .opened.facts.jit = file->jit };

	vec_for_each(refresh, list)
		if (refresh->file == file)
			return;
	if (file->versions) {
		fresh.last_stamp = file->versions->symbols->stamp;
		fresh.last_known_ns = file->versions->known.to_ns;
	}
	if (vec_add(list, fresh))
		return;
	file->refs++;
	file->refreshes++;
}

/* Returns the time since which the file has had its present contents. */
static u64 version_start(const struct refresh *refresh)
{
	const struct stat *st = &refresh->opened.facts.st;

	if (refresh->file->is_jit)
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
static struct symbols *symbols_get(struct usyms *u, const struct refresh *refresh,
				   struct binary *binary)
{
	bool is_shared = refresh->file->name.process;
	struct symbols *s = NULL;

	hold_mutex(&u->lock);
	if (is_shared)
		HASH_FIND(hh, u->by_stamp, &refresh->stamp, sizeof(s->stamp), s);
	if (!s && binary && (s = calloc(1, sizeof(*s)))) {
		*s = (struct symbols){ .stamp = refresh->stamp, .binary = *binary };
		store_release(&u->symbol_bytes, u->symbol_bytes + binary_bytes(binary));
		if (is_shared)
			HASH_ADD(hh, u->by_stamp, stamp, sizeof(s->stamp), s);
	} else if (binary) {
		binary_free(binary);
	}
	if (s)
		s->refs++;
	return s;
}

/* A version has no symbols if they are too large, so that the file is not read again and again. */
static void refresh_read(struct usyms *u, struct refresh *refresh)
{
	size_t share = budget_limit / SYMBOLS_SHARE;
	struct binary binary = {};
	int ret;

	refresh->state = REFRESH_DONE;
	if (!memcmp(&refresh->stamp, &refresh->last_stamp, sizeof(struct stamp)))
		return;
	refresh->fresh = symbols_get(u, refresh, NULL);
	if (refresh->fresh)
		return;
	ret = opened_symbols(&refresh->opened, share - min(share, load_acquire(&u->symbol_bytes)),
			     &binary);
	ret = ret ?: (budget_allows(0, CLAIM_LASTING) ? 0 : -ENOMEM);
	if (ret)
		binary_free(&binary);
	stack_note_room(basename(refresh->file->name.path), "names", ret == -ENOMEM);
	if (ret != -EBADF && ret != -ETIMEDOUT)
		refresh->fresh = symbols_get(u, refresh, &binary);
	if (!refresh->fresh)
		refresh->state = ret == -EBADF ? REFRESH_PENDING : REFRESH_FAILED;
}

static void refresh_end(struct usyms *u, struct refresh *refresh)
{
	struct mapped_file *file = refresh->file;
	struct version *v = file->versions;
	bool was_wanted = file->wanted.from_ns && file->wanted.from_ns <= refresh->began_ns;

	/* Another thread may have read the same version meanwhile. */
	if (v && memcmp(&refresh->stamp, &v->symbols->stamp, sizeof(struct stamp)) != 0)
		v = NULL;
	if (refresh->fresh && !v && (v = malloc(sizeof(*v)))) {
		*v = (struct version){ file->versions, .symbols = refresh->fresh };
		v->known.from_ns = version_start(refresh);
		file->versions = v;
	} else if (refresh->fresh) {
		symbols_put(u, refresh->fresh);
	}
	if (v && refresh->state == REFRESH_DONE)
		v->known.to_ns = max(v->known.to_ns, refresh->began_ns);
	/* A JIT's list only grows, so its latest version serves for all of the process's time. */
	versions_trim(u, &file->versions, file->is_jit ? 1 : VERSIONS_KEPT);
	file->refreshed_ns = max(file->refreshed_ns, refresh->began_ns);
	file->jit = refresh->opened.facts.jit;
	/* A wanted refresh counts from its end, or newer readers could starve the one that waits. */
	file->looked_ns = was_wanted ? now_ns() : refresh->began_ns;
	/* Other programs get the note only once a frame is seen to lie in such code. */
	if (file->jit.runtime || file->jit.has_had_list)
		stack_note_jit((pid_t)file->name.inode, &file->jit);
	file->refreshes--;
	if (file->wanted.to_ns <= refresh->began_ns)
		file->wanted = (struct period){};
	else
		file->wanted.from_ns = max(file->wanted.from_ns, refresh->began_ns);
	file_put(u, file);
}

static void refresh_open(struct refresh *r, struct inspector *in, int number)
{
	const struct file_name *name = &r->file->name;
	const struct stat *st = &r->opened.facts.st;

	r->opened = (struct opened){ in, r->file->label, number, r->opened.facts };
	r->state = REFRESH_OPEN;
	if (*name->path != '/' || opened_find(&r->opened, name, r->by, &(struct diag){}))
		r->state = REFRESH_FAILED;
	r->stamp = (struct stamp){ st->st_dev, st->st_ino, st->st_size, st->st_ctim };
}

bool refreshes_run(struct usyms *u, struct refresh *refreshes, size_t count,
		   bool (*visit)(void *context, const struct opened *files, size_t count),
		   void *context)
{
	struct refresh *end = refreshes + count, *r;
	struct inspector in = {};
	bool result = false;

	for (int round = 0, losses = -1; round < ROUNDS && losses != in.losses; round++) {
		struct opened programs[OPENED_MAX];
		size_t program_count = 0;

		losses = in.losses;
		for (r = refreshes; r < end; r++) {
			if (r->state == REFRESH_PENDING)
				refresh_open(r, &in, (int)(r - refreshes));
			if (r->state == REFRESH_OPEN && !r->file->is_jit)
				programs[program_count++] = r->opened;
		}
		result |= visit && visit(context, programs, program_count);
		for (r = refreshes; r < end; r++)
			if (r->state == REFRESH_OPEN)
				refresh_read(u, r);
		inspector_end(&in);
	}
	hold_mutex(&u->lock);
	for (r = refreshes; r < end; r++)
		refresh_end(u, r);
	pthread_cond_broadcast(&u->refreshes_ended);
	return result;
}

/* This waits for other threads' refreshes, which may have a file open that has since gone. */
static bool wanted_begin(struct usyms *u, u64 time_ns, refresh_list *list)
{
	hold_mutex(&u->lock);
	for (list->count = 0;;) {
		bool is_pending = false;

		for (struct mapped_file *f = u->files; f && list->count < OPENED_MAX;
		     f = f->hh.next) {
			if (!f->wanted.from_ns || f->wanted.from_ns > time_ns)
				continue;
			is_pending |= f->refreshes != 0;
			if (!f->refreshes)
				refresh_begin(f, f->wanted_by, list);
		}
		if (list->count || !is_pending)
			return list->count;
		pthread_cond_wait(&u->refreshes_ended, &u->lock);
	}
}

void usyms_load(struct usyms *u)
{
	refresh_list list __cleanup(vec_free) = {};
	u64 began_ns = now_ns();

	cgroup_names_load();
	lines_load();
	while (wanted_begin(u, began_ns, &list))
		refreshes_run(u, list.items, list.count, NULL, NULL);
}
