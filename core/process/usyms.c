// SPDX-License-Identifier: GPL-2.0-only
#include <sys/sysmacros.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "process/process.h"
#include "process/cgroup_names.h"
#include "process/dwarf/lines.h"
#include "process/usyms.h"

/* These bound the memory on a machine that never stops starting programs. */
#define EXITED_KEPT 8192
#define CHANGES_KEPT 1024
#define FORKS_FOLLOWED 16
/* The history of all processes may take the memory limit divided by this. */
#define SPACES_SHARE 8

/* A change is a new mapping or, if its size is 0, the start of a new address space. */
struct change {
	u64 time_ns, start, size, offset;
	u64 until_ns; /* when a change that is now forgotten replaced it, or FOREVER */
	struct file *file; /* NULL if there was no memory for it */
	pid_t parent; /* of a fork; 0 for an exec */
};

/* A space is the history of the address spaces that one pid has had. */
struct space {
	UT_hash_handle hh;
	pid_t pid;
	u64 exit_number; /* 0 while it lives */
	vec(struct change) changes; /* oldest first */
};

struct usyms {
	pthread_mutex_t lock;
	pthread_cond_t refreshes_ended;
	struct space *spaces;
	size_t space_bytes;
	struct files files;
	pid_t exited[EXITED_KEPT];
	u64 exits, exits_forgotten;
};

/* A query asks what a process had mapped in a range of addresses at some time. */
struct query {
	pid_t pid;
	u64 time_ns, start, size;
};

static struct space *space_find(struct usyms *u, pid_t pid)
{
	struct space *space;

	HASH_FIND_INT(u->spaces, &pid, space);
	return space;
}

static size_t space_bytes(const struct space *space)
{
	return sizeof(*space) + space->changes.bytes;
}

/* Forgetting a process is always safe, because an unknown address is printed as a number. */
static void space_free(struct usyms *u, struct space *space)
{
	HASH_DEL(u->spaces, space);
	u->space_bytes -= space_bytes(space);
	vec_for_each(change, &space->changes)
		file_put(&u->files, change->file);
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
	u->space_bytes += space_bytes(space);
	return space;
}

static void oldest_exit_forget(struct usyms *u)
{
	u64 number = ++u->exits_forgotten;
	struct space *space = space_find(u, u->exited[number % EXITED_KEPT]);

	if (space && space->exit_number == number)
		space_free(u, space);
}

/* Forgets exited processes until the history fits its share. Returns false if it cannot. */
static bool room_make(struct usyms *u)
{
	while (u->space_bytes + u->files.bytes > budget_limit() / SPACES_SHARE) {
		if (u->exits_forgotten == u->exits)
			return false;
		oldest_exit_forget(u);
	}
	return true;
}

static bool overlaps(const struct change *c, u64 start, u64 size)
{
	return c->size && (start - c->start < c->size || c->start - start < size);
}

/* Finds the mapping, through forks if need be. Sets *until_ns to when it stops being certain. */
static const struct change *mapping_find(struct usyms *u, struct query q, u64 *until_ns)
{
	for (int forks = 0; q.pid && forks <= FORKS_FOLLOWED; forks++) {
		const struct space *space = space_find(u, q.pid);
		size_t i = space ? space->changes.count : 0;
		const struct change *c = NULL;

		while (i-- && !c) {
			c = &space->changes.items[i];
			if (c->time_ns > q.time_ns || (c->size && !overlaps(c, q.start, q.size)))
				c = NULL;
		}
		if (!c || c->until_ns <= q.time_ns)
			return NULL;
		if (!forks)
			*until_ns = c->until_ns;
		if (c->size)
			return c;
		q.pid = c->parent;
		q.time_ns = c->time_ns;
	}
	return NULL;
}

/* Returns whether forgetting the later change would make the earlier one seem current again. */
static bool hides(struct usyms *u, const struct change *later, const struct change *earlier)
{
	struct query q = { earlier->parent, earlier->time_ns, later->start, later->size };
	u64 ignored;

	if (!later->size || overlaps(earlier, later->start, later->size))
		return true;
	return earlier->parent && mapping_find(u, q, &ignored);
}

/* Forgets a change from the middle, since the first ones map the program and its libraries. */
static void change_forget(struct usyms *u, struct space *space)
{
	struct change *gone = &space->changes.items[CHANGES_KEPT / 2];

	for (struct change *c = space->changes.items; c < gone; c++)
		if (c->until_ns > gone->time_ns && hides(u, gone, c))
			c->until_ns = gone->time_ns;
	file_put(&u->files, gone->file);
	memmove(gone, gone + 1, (--space->changes.count - CHANGES_KEPT / 2) * sizeof(*gone));
}

/* Inserts the change in order of time, and takes over its reference to the file. */
static void space_change(struct usyms *u, struct space *space, struct change change)
{
	size_t before = space_bytes(space);
	struct change *at = vec_push(&space->changes);

	u->space_bytes += space_bytes(space) - before;
	if (!at) {
		file_put(&u->files, change.file);
		space_free(u, space);
		return;
	}
	for (; at > space->changes.items && at[-1].time_ns > change.time_ns; at--)
		at[0] = at[-1];
	*at = change;
	at->until_ns = FOREVER;
	if (change.parent && at == &space->changes.items[space->changes.count - 1])
		space->exit_number = 0;
	if (space->changes.count == CHANGES_KEPT)
		change_forget(u, space);
}

static void change_add(struct usyms *u, pid_t pid, struct change change)
{
	bool has_room = room_make(u);
	struct space *space = has_room ? space_need(u, pid) : space_find(u, pid);

	if (space && has_room) {
		space_change(u, space, change);
		return;
	}
	file_put(&u->files, change.file);
	/* A history that lacks this change would give wrong names. */
	if (space)
		space_free(u, space);
}

/*
 * A device's number tells only that it is no disk, which holds for btrfs too. Each btrfs that is
 * mounted in any namespace has a folder in /sys, beside the one for features.
 */
static bool may_have_subvolumes(u64 device)
{
	struct stat st;

	return device && !major(device) && !stat("/sys/fs/btrfs", &st) && st.st_nlink > 3;
}

void usyms_mapped(struct usyms *u, pid_t pid, const struct mapping *m)
{
	struct change change = {
		.time_ns = m->time_ns, .start = m->start, .size = m->size, .offset = m->offset
	};
	bool has_name = (m->path[0] == '/' && !streq(m->path, ANONYMOUS_PATH)) ||
			streq(m->path, "[vdso]");
	struct file_name name = { .device = m->device, .inode = m->inode };

	if (has_name && may_have_subvolumes(m->device)) {
		name.process = pid;
		name.generation = m->generation;
	}
	pthread_mutex_lock(&u->lock);
	if (has_name) {
		change.file = file_get(&u->files, &name, m->path);
	} else {
		change.file =
			file_get(&u->files, &(struct file_name){ .inode = pid }, ANONYMOUS_PATH);
		change.offset = m->start;
	}
	change_add(u, pid, change);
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

	pthread_mutex_lock(&u->lock);
	if (u->exits - u->exits_forgotten == EXITED_KEPT)
		oldest_exit_forget(u);
	u->exited[++u->exits % EXITED_KEPT] = pid;
	space = space_need(u, pid);
	if (space)
		space->exit_number = u->exits;
	pthread_mutex_unlock(&u->lock);
}

void usyms_sweep(struct usyms *u)
{
	pid_list ended = {};

	pthread_mutex_lock(&u->lock);
	for (struct space *space = u->spaces; space; space = space->hh.next)
		if (!space->exit_number && !process_exists(space->pid))
			pid_list_add(&ended, space->pid);
	pthread_mutex_unlock(&u->lock);
	vec_for_each(pid, &ended)
		usyms_exited(u, *pid);
	vec_free(&ended);
}

void usyms_lost(struct usyms *u, u64 time_ns)
{
	pthread_mutex_lock(&u->lock);
	for (struct space *space = u->spaces, *next; space; space = next) {
		next = space->hh.next;
		if (!space->exit_number)
			space_change(u, space, (struct change){ .time_ns = time_ns });
	}
	pthread_mutex_unlock(&u->lock);
}

/* Returns the fork that made the process which had that pid at that time, or NULL. */
static const struct change *birth_find(struct usyms *u, pid_t pid, u64 time_ns)
{
	const struct space *space = space_find(u, pid);

	for (size_t i = space ? space->changes.count : 0; i--;)
		if (space->changes.items[i].parent && space->changes.items[i].time_ns <= time_ns)
			return &space->changes.items[i];
	return NULL;
}

/* Returns when the process began the program that has the mapping, or the earliest known time. */
static u64 program_start(struct usyms *u, pid_t pid, const struct change *mapping)
{
	const struct space *space = space_find(u, pid);
	u64 time_ns = mapping->time_ns;

	for (size_t i = space ? space->changes.count : 0; i--;) {
		const struct change *c = &space->changes.items[i];

		if (c->time_ns > mapping->time_ns)
			continue;
		time_ns = c->time_ns;
		if (!c->size)
			break;
	}
	return time_ns;
}

static struct mapper mapper_of(struct usyms *u, pid_t pid, const struct change *c)
{
	struct mapper by = { { pid }, c->start, c->size, c->time_ns };
	const struct change *birth;

	/* One list serves all of a JIT's mappings, whichever of them is asked about first. */
	if (file_is_jit(c->file))
		by.time_ns = program_start(u, pid, c);
	for (int i = 0; i < ANCESTORS_TRIED && (birth = birth_find(u, by.pids[i], c->time_ns)); i++)
		by.pids[i + 1] = birth->parent;
	return by;
}

/* Returns whether the file's contents at that time are known. If not, it asks for a refresh. */
static bool mapping_is_known(struct usyms *u, pid_t pid, const struct change *c, u64 time_ns)
{
	struct mapper by;

	if (file_is_known(c->file, time_ns))
		return true;
	by = mapper_of(u, pid, c);
	file_want(c->file, &by);
	return false;
}

/*
 * Returns the time whose version of the file names the mapping. That is when it was mapped, except
 * that a JIT lists its code only later, as it generates it.
 */
static u64 naming_time(const struct change *c, struct period when)
{
	return file_is_jit(c->file) ? when.from_ns : c->time_ns;
}

/* Returns whether the later change puts different code at the address than the mapping has. */
static bool replaces(struct usyms *u, pid_t pid, const struct change *later,
		     const struct change *mapping, u64 address)
{
	const struct binary *symbols;
	u64 ignored;

	if (later->parent)
		later = mapping_find(u, (struct query){ later->parent, later->time_ns, address, 1 },
				     &ignored);
	if (!later || !overlaps(later, address, 1))
		return false;
	if (!files_look_alike(later->file, mapping->file) ||
	    later->start - later->offset != mapping->start - mapping->offset)
		return true;
	if (file_is_jit(later->file) || !mapping_is_known(u, pid, later, later->time_ns) ||
	    !mapping_is_known(u, pid, mapping, mapping->time_ns))
		return false;
	symbols = file_symbols(mapping->file, mapping->time_ns);
	return symbols != file_symbols(later->file, later->time_ns);
}

/* Returns the mapping at the start of the period, or NULL if other code replaced it during it. */
static const struct change *mapping_during(struct usyms *u, pid_t pid, struct period when,
					   u64 address)
{
	u64 until_ns = FOREVER;
	const struct change *found =
		mapping_find(u, (struct query){ pid, when.from_ns, address, 1 }, &until_ns);

	if (!found || !found->file || (until_ns != FOREVER && until_ns <= when.to_ns))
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
	const struct change *c;
	bool ready;

	pthread_mutex_lock(&u->lock);
	c = mapping_during(u, pid, when, address);
	ready = !c || mapping_is_known(u, pid, c, naming_time(c, when));
	pthread_mutex_unlock(&u->lock);
	return ready;
}

bool usyms_lines(struct usyms *u, pid_t pid, struct period when, u64 address, struct text *out)
{
	const struct change *c;
	bool is_known = true;

	pthread_mutex_lock(&u->lock);
	c = mapping_during(u, pid, when, address);
	if (c) {
		struct mapper by = mapper_of(u, pid, c);

		is_known =
			file_lines(c->file, c->time_ns, &by, address - c->start + c->offset, out);
	}
	pthread_mutex_unlock(&u->lock);
	return is_known;
}

void usyms_refreshes_run(struct usyms *u, struct refresh *refreshes, size_t count,
			 refresh_visitor *visit, void *context)
{
	refreshes_run(&u->files, &u->lock, refreshes, count, visit, context);
	pthread_mutex_lock(&u->lock);
	for (size_t i = 0; i < count; i++)
		refresh_end(&u->files, &refreshes[i]);
	pthread_cond_broadcast(&u->refreshes_ended);
	pthread_mutex_unlock(&u->lock);
}

/* This waits for other threads' refreshes, which may have a file open that has since gone. */
void usyms_load(struct usyms *u)
{
	struct refresh refreshes[OPENED_MAX];
	u64 began_ns = now_ns();
	bool is_pending;
	size_t count;

	cgroup_names_load();
	lines_load();
	do {
		pthread_mutex_lock(&u->lock);
		while (!(count = refreshes_begin_wanted(&u->files, began_ns, refreshes,
							&is_pending)) &&
		       is_pending)
			pthread_cond_wait(&u->refreshes_ended, &u->lock);
		pthread_mutex_unlock(&u->lock);
		usyms_refreshes_run(u, refreshes, count, NULL, NULL);
	} while (count);
}

static void refresh_add(struct usyms *u, pid_t pid, const struct change *c, refresh_list *refreshes)
{
	struct mapper by;
	struct refresh *fresh;

	vec_for_each(refresh, refreshes)
		if (refresh->file == c->file)
			return;
	by = mapper_of(u, pid, c);
	fresh = vec_push(refreshes);
	if (fresh)
		*fresh = refresh_begin(c->file, &by);
}

/* This goes back to the process's last exec, through its ancestors if it has made none itself. */
void usyms_refreshes_begin(struct usyms *u, pid_t pid, refresh_list *refreshes)
{
	struct query q = { .pid = pid, .time_ns = FOREVER };

	pthread_mutex_lock(&u->lock);
	for (int forks = 0; q.pid && forks <= FORKS_FOLLOWED; forks++) {
		const struct space *space = space_find(u, q.pid);
		const struct change *start = NULL;

		for (size_t i = space ? space->changes.count : 0; i-- && !start;) {
			const struct change *c = &space->changes.items[i];

			if (c->time_ns <= q.time_ns && c->file)
				refresh_add(u, pid, c, refreshes);
			else if (c->time_ns <= q.time_ns && !c->size)
				start = c;
		}
		if (!start)
			break;
		q = (struct query){ .pid = start->parent, .time_ns = start->time_ns };
	}
	pthread_mutex_unlock(&u->lock);
}

static void mapped_name(const struct change *c, struct period when, u64 address,
			enum frame_style style, struct text *out)
{
	const struct binary *symbols = file_symbols(c->file, naming_time(c, when));
	u64 offset = address - c->start + c->offset;
	const struct binary_symbol *symbol = symbols ? binary_find(symbols, offset) : NULL;
	const char *path = file_path(c->file);
	bool has_offset = style == FRAME_OFFSET || style == FRAME_RETURN_OFFSET;

	offset += style == FRAME_RETURN_OFFSET;
	if (symbol && has_offset)
		text_printf(out, "%s+0x%llx", symbol->name, offset - symbol->offset);
	else if (symbol)
		text_puts(out, symbol->name);
	else if (file_is_jit(c->file))
		text_printf(out, "0x%llx", address + (style == FRAME_RETURN_OFFSET));
	else if (when.to_ns != when.from_ns && !has_offset) /* a table has one row for the file */
		text_printf(out, *path == '/' ? "[%s]" : "%s", basename(path));
	else
		text_printf(out, "%s+0x%llx", basename(path), offset);
}

bool usyms_name(struct usyms *u, pid_t pid, struct period when, u64 address, enum frame_style style,
		struct text *out)
{
	const struct change *c;
	bool can_change;

	pthread_mutex_lock(&u->lock);
	c = mapping_during(u, pid, when, address);
	if (c)
		mapped_name(c, when, address, style, out);
	else
		text_printf(out, "0x%llx", address + (style == FRAME_RETURN_OFFSET));
	can_change = c && file_is_jit(c->file);
	pthread_mutex_unlock(&u->lock);
	return can_change;
}

u64 usyms_changed_at(struct usyms *u, pid_t pid, u64 time_ns)
{
	const struct space *space;
	u64 changed_ns = 0;

	pthread_mutex_lock(&u->lock);
	space = space_find(u, pid);
	for (size_t i = space ? space->changes.count : 0; i-- && !changed_ns;)
		if (space->changes.items[i].time_ns <= time_ns)
			changed_ns = space->changes.items[i].time_ns;
	pthread_mutex_unlock(&u->lock);
	return changed_ns;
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
