// SPDX-License-Identifier: GPL-2.0-only
#include <sys/sysmacros.h>

#include "process/dwarf/lines.h"
#include "process/files.h"
#include "process/process.h"

/* These bound the memory and the time on a machine that never stops starting programs. */
#define CHANGES_KEPT 1024
#define FORKS_FOLLOWED 16
/* The history of all processes may take the memory limit divided by this. */
#define SPACES_SHARE 8

/* A change is a new mapping or, if its size is 0, the start of a new address space. */
struct change {
	u64 time_ns, start, size, offset;
	u64 until_ns; /* when a change that is now forgotten replaced it, or FOREVER */
	struct mapped_file *file; /* NULL if there was no memory for it */
	pid_t parent; /* of a fork; 0 for an exec */
};

/* A space is the history of the address spaces that one pid has had. */
struct space {
	UT_hash_handle hh;
	pid_t pid;
	u64 exit_number; /* 0 while it lives */
	vec(struct change) changes; /* oldest first */
};

static struct space *space_find(struct usyms *u, pid_t pid)
{
	struct space *space;

	HASH_FIND_INT(u->spaces, &pid, space);
	return space;
}

/* Forgetting a process is always safe, because an unknown address is printed as a number. */
static void space_free(struct usyms *u, struct space *space)
{
	HASH_DEL(u->spaces, space);
	u->bytes -= sizeof(*space) + space->changes.bytes;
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
	if (!space->hh.tbl) {
		free(space);
		return NULL;
	}
	u->bytes += sizeof(*space);
	return space;
}

static void oldest_exit_forget(struct usyms *u)
{
	u64 number = ++u->exits_forgotten;
	struct space *space = space_find(u, u->exited[number % EXITED_KEPT]);

	if (space && space->exit_number == number)
		space_free(u, space);
}

static bool overlaps(const struct change *c, u64 start, u64 size)
{
	return c->size && (start - c->start < c->size || c->start - start < size);
}

/* Steps back from a change, or with NULL from the end, to the one before it as of that time. */
static const struct change *change_before(const struct space *space, const struct change *c,
					  u64 time_ns)
{
	if (!space)
		return NULL;
	for (size_t i = c ? (size_t)(c - space->changes.items) : space->changes.count; i--;)
		if (space->changes.items[i].time_ns <= time_ns)
			return &space->changes.items[i];
	return NULL;
}

/*
 * Finds what a process had mapped in a range of addresses, through forks if need be. It returns
 * NULL unless that is certain for all of the period.
 */
static const struct change *mapping_find(struct usyms *u, pid_t pid, struct period when, u64 start,
					 u64 size)
{
	for (int forks = 0; pid && forks <= FORKS_FOLLOWED; forks++) {
		const struct space *space = space_find(u, pid);
		const struct change *c = change_before(space, NULL, when.from_ns);

		while (c && c->size && !overlaps(c, start, size))
			c = change_before(space, c, when.from_ns);
		if (!c || c->until_ns <= when.from_ns ||
		    (c->until_ns != FOREVER && c->until_ns <= when.to_ns))
			return NULL;
		if (c->size)
			return c;
		pid = c->parent;
		when = moment(c->time_ns);
	}
	return NULL;
}

/* Forgets a change from the middle, since the first ones map the program and its libraries. */
static void change_forget(struct usyms *u, struct space *space)
{
	struct change *gone = &space->changes.items[CHANGES_KEPT / 2];

	/* An earlier change that it hides must not seem current again. */
	for (struct change *c = space->changes.items; c < gone; c++)
		if (c->until_ns > gone->time_ns &&
		    (!gone->size || overlaps(c, gone->start, gone->size) ||
		     mapping_find(u, c->parent, moment(c->time_ns), gone->start, gone->size)))
			c->until_ns = gone->time_ns;
	file_put(u, gone->file);
	memmove(gone, gone + 1, (--space->changes.count - CHANGES_KEPT / 2) * sizeof(*gone));
}

/* Inserts the change in order of time, and takes over its reference to the file. */
static void space_change(struct usyms *u, struct space *space, struct change change, bool has_room)
{
	size_t before = space ? space->changes.bytes : 0;
	struct change *at = space && has_room ? vec_push(&space->changes) : NULL;

	if (!at) {
		file_put(u, change.file);
		/* A history that lacks this change would give wrong names. */
		if (space)
			space_free(u, space);
		return;
	}
	u->bytes += space->changes.bytes - before;
	for (; at > space->changes.items && at[-1].time_ns > change.time_ns; at--)
		at[0] = at[-1];
	*at = change;
	at->until_ns = FOREVER;
	if (change.parent && at == &space->changes.items[space->changes.count - 1])
		space->exit_number = 0;
	if (space->changes.count == CHANGES_KEPT)
		change_forget(u, space);
}

/* This first forgets exited processes until the history fits its share. */
static void change_add(struct usyms *u, pid_t pid, struct change change)
{
	size_t share = budget_limit / SPACES_SHARE;
	bool has_room;

	while (u->bytes > share && u->exits_forgotten < u->exits)
		oldest_exit_forget(u);
	has_room = u->bytes <= share;
	space_change(u, has_room ? space_need(u, pid) : space_find(u, pid), change, has_room);
}

void usyms_mapped(struct usyms *u, pid_t pid, const struct mapping *m)
{
	struct change change = { m->time_ns, m->start, m->size, .offset = m->offset };
	struct file_name name = { .device = m->device, .inode = m->inode };
	const char *path = m->path;
	struct stat st;

	if ((*path != '/' && !streq(path, "[vdso]")) || streq(path, ANONYMOUS_PATH)) {
		name = (struct file_name){ .inode = pid };
		path = ANONYMOUS_PATH;
		change.offset = m->start;
	}
	/*
	 * A device's number tells only that it is no disk, which holds for btrfs too. Each btrfs that
	 * is mounted in any namespace has a folder in /sys, beside the one for features.
	 */
	if (name.device && !major(name.device) && !stat("/sys/fs/btrfs", &st) && st.st_nlink > 3)
		name = (struct file_name){ pid, m->generation, m->device, m->inode };
	hold_mutex(&u->lock);
	change.file = file_get(u, &name, path);
	change_add(u, pid, change);
}

void usyms_began(struct usyms *u, pid_t pid, pid_t parent, u64 time_ns)
{
	hold_mutex(&u->lock);
	change_add(u, pid, (struct change){ .time_ns = time_ns, .parent = parent });
}

void usyms_exited(struct usyms *u, pid_t pid)
{
	struct space *space;

	hold_mutex(&u->lock);
	if (u->exits - u->exits_forgotten == EXITED_KEPT)
		oldest_exit_forget(u);
	u->exited[++u->exits % EXITED_KEPT] = pid;
	space = space_need(u, pid);
	if (space)
		space->exit_number = u->exits;
}

void usyms_sweep(struct usyms *u)
{
	pid_list ended __cleanup(vec_free) = {};

	pthread_mutex_lock(&u->lock);
	for (struct space *space = u->spaces; space; space = space->hh.next)
		if (!space->exit_number && !process_exists(space->pid))
			pid_list_add(&ended, space->pid);
	pthread_mutex_unlock(&u->lock);
	vec_for_each(pid, &ended)
		usyms_exited(u, *pid);
}

void usyms_lost(struct usyms *u, u64 time_ns)
{
	struct space *space, *next;

	hold_mutex(&u->lock);
	HASH_ITER(hh, u->spaces, space, next)
		if (!space->exit_number)
			space_change(u, space, (struct change){ .time_ns = time_ns }, true);
}

static struct mapper mapper_of(struct usyms *u, pid_t pid, const struct change *mapping)
{
	struct mapper by = { { pid }, mapping->start, mapping->size, mapping->time_ns };
	const struct space *space = space_find(u, pid);
	const struct change *c = NULL;

	/* One list serves all of a JIT's mappings, so its time is that of the program's start. */
	while (mapping->file->is_jit && (!c || c->size) &&
	       (c = change_before(space, c, mapping->time_ns)))
		by.time_ns = c->time_ns;
	for (int i = 0; i < ANCESTORS_TRIED; i++) {
		c = change_before(space, NULL, mapping->time_ns);
		while (c && !c->parent)
			c = change_before(space, c, mapping->time_ns);
		if (!c)
			break;
		by.pids[i + 1] = c->parent;
		space = space_find(u, c->parent);
	}
	return by;
}

/* Returns whether the file's contents at that time are known. If not, it asks for a refresh. */
static bool mapping_is_known(struct usyms *u, pid_t pid, const struct change *c, u64 time_ns)
{
	struct mapped_file *f = c->file;
	bool is_due = f->is_jit && !f->jit.has_ended && f->looked_ns < load_acquire(&lists_due_ns);

	if (!is_due && f->refreshed_ns && time_ns <= f->refreshed_ns)
		return true;
	f->wanted.to_ns = now_ns();
	f->wanted.from_ns = f->wanted.from_ns ?: f->wanted.to_ns;
	f->wanted_by = mapper_of(u, pid, c);
	return false;
}

/*
 * Returns the time whose version of the file names the mapping. That is when it was mapped, except
 * that a JIT lists its code only later, as it generates it.
 */
static u64 naming_time(const struct change *c, struct period when)
{
	return c->file->is_jit ? when.from_ns : c->time_ns;
}

/* Returns whether the later change puts different code at the address than the mapping has. */
static bool replaces(struct usyms *u, pid_t pid, const struct change *later,
		     const struct change *mapping, u64 address)
{
	const struct file_name *name = &mapping->file->name;

	if (later->parent)
		later = mapping_find(u, later->parent, moment(later->time_ns), address, 1);
	if (!later || !overlaps(later, address, 1))
		return false;
	if (!later->file || later->file->name.device != name->device ||
	    later->file->name.inode != name->inode || !streq(later->file->name.path, name->path) ||
	    later->start - later->offset != mapping->start - mapping->offset)
		return true;
	if (later->file->is_jit || !mapping_is_known(u, pid, later, later->time_ns) ||
	    !mapping_is_known(u, pid, mapping, mapping->time_ns))
		return false;
	return file_symbols(mapping->file, mapping->time_ns) !=
	       file_symbols(later->file, later->time_ns);
}

/* Returns the mapping at the start of the period, or NULL if other code replaced it during it. */
static const struct change *mapping_during(struct usyms *u, pid_t pid, struct period when,
					   u64 address)
{
	const struct change *found = mapping_find(u, pid, when, address, 1);

	if (!found || !found->file)
		return NULL;
	if (when.to_ns == when.from_ns)
		return found;
	vec_for_each(later, &space_find(u, pid)->changes)
		if (later->time_ns > when.from_ns && later->time_ns <= when.to_ns &&
		    replaces(u, pid, later, found, address))
			return NULL;
	return found;
}

bool usyms_ready(struct usyms *u, pid_t pid, struct period when, u64 address)
{
	hold_mutex(&u->lock);
	const struct change *c = mapping_during(u, pid, when, address);

	return !c || mapping_is_known(u, pid, c, naming_time(c, when));
}

bool usyms_lines(struct usyms *u, pid_t pid, struct period when, u64 address, struct text *out)
{
	hold_mutex(&u->lock);
	const struct change *c = mapping_during(u, pid, when, address);
	const struct symbols *s = c && !c->file->is_jit ? file_symbols(c->file, c->time_ns) : NULL;

	return !s || file_lines_print(&c->file->name, &s->stamp, mapper_of(u, pid, c),
				      address - c->start + c->offset, out);
}

/* This goes back to the process's last exec, through its ancestors if it has made none itself. */
void usyms_refreshes_begin(struct usyms *u, pid_t pid, refresh_list *list)
{
	const struct change *start = &(struct change){ .time_ns = FOREVER, .parent = pid };

	hold_mutex(&u->lock);
	for (int forks = 0; start && start->parent && forks <= FORKS_FOLLOWED; forks++) {
		const struct space *space = space_find(u, start->parent);
		const struct change *c = NULL;

		while ((c = change_before(space, c, start->time_ns)) && (c->file || c->size))
			if (c->file)
				refresh_begin(c->file, mapper_of(u, pid, c), list);
		start = c;
	}
}

bool usyms_name(struct usyms *u, pid_t pid, struct period when, u64 address, enum frame_style style,
		struct text *out)
{
	hold_mutex(&u->lock);
	const struct change *c = mapping_during(u, pid, when, address);
	const struct symbols *s = c ? file_symbols(c->file, naming_time(c, when)) : NULL;
	u64 offset = c ? address - c->start + c->offset : 0;
	const struct binary_symbol *symbol = s ? binary_find(&s->binary, offset) : NULL;
	const char *path = c ? c->file->name.path : NULL;
	bool has_offset = style == FRAME_OFFSET || style == FRAME_RETURN_OFFSET;
	u64 further = style == FRAME_RETURN_OFFSET;

	if (symbol && has_offset)
		text_printf(out, "%s+0x%llx", symbol->name, offset + further - symbol->offset);
	else if (symbol)
		text_puts(out, symbol->name);
	else if (!c || c->file->is_jit)
		text_printf(out, "0x%llx", address + further);
	else if (when.to_ns != when.from_ns && !has_offset) /* a table has one row for the file */
		text_printf(out, *path == '/' ? "[%s]" : "%s", basename(path));
	else
		text_printf(out, "%s+0x%llx", basename(path), offset + further);
	return c && c->file->is_jit;
}

u64 usyms_changed_at(struct usyms *u, pid_t pid, u64 time_ns)
{
	hold_mutex(&u->lock);
	const struct change *c = change_before(space_find(u, pid), NULL, time_ns);

	return c ? c->time_ns : 0;
}

struct usyms *usyms_new(void)
{
	struct usyms *u = calloc(1, sizeof(*u));

	if (u) {
		pthread_mutex_init(&u->lock, NULL);
		pthread_cond_init(&u->refreshes_ended, NULL);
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
	lines_forget();
}
