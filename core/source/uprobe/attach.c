// SPDX-License-Identifier: GPL-2.0-only
/*
 * Inserts an attachment's breakpoints, in one of two ways.
 *
 * A uprobe-multi link takes any number at once, but makes every process trap that maps the file. An
 * event of uprobe_events makes only those processes trap that have a perf event for it, and
 * children inherit that. So events serve a scope of processes, and kernels that have no such links.
 * Each group of breakpoints needs an event, and each event is slow to remove.
 */
#include <bpf/bpf.h>

#include "bpf/features.h"
#include "kernel/system.h"
#include "process/demangle.h"
#include "source/attachment.h"
#include "source/uprobe/file.h"

/* Each thread in a scope has a perf event for each event, and each of its forks copies them. */
#define CONFINED_SITES_MAX 64
#define CONFINED_EVENTS_MAX 16
#define FILTERS_MAX 32768
/* Each pass over the scope finds the threads that were started during the previous pass. */
#define THREAD_PASSES 8
#define BREAKPOINT_BYTES 1024

#define uprobe_of(a) container_of(a, struct uprobe, attachment)

struct builder {
	struct uprobe *uprobe;
	vec(struct trap) sites, rows; /* a site's row is the pattern of its breakpoints' rows */
	vec(u64) keys;
	struct text names;
	/* This counts the breakpoints by their is_entry and their low bits. */
	u32 uses[2][1 << TRAP_LOW_BITS];
	u64 jump_count;
	bool failed;
};

static void row_add(struct builder *m, u64 key, const struct trap *row)
{
	m->failed |= vec_add(&m->keys, key) || vec_add(&m->rows, *row);
}

/* The entries have the odd groups, so that they share no key with the other breakpoints. */
static void breakpoint_add(struct builder *m, struct breakpoint b, const struct trap *row)
{
	b.group = 2 * m->uses[b.is_entry][b.offset & TRAP_LOW_MASK]++ + b.is_entry;
	row_add(m, trap_key(b.group, b.offset), row);
	m->failed |= vec_add(&m->uprobe->breakpoints, b) != 0;
}

static void way_add(struct builder *m, const struct user_place *place, const struct way *way,
		    struct trap row)
{
	const struct arch_place *to = &way->destination;

	row.kind = way->kind;
	if (way->kind == TRAP_JUMP)
		row = (struct trap){ row.site,
				     TRAP_JUMP,
				     .jump = ++m->jump_count,
				     .number = to->number,
				     .base = max(to->base, 0),
				     .index = max(to->index, 0),
				     .base_scale = to->base != NO_REGISTER,
				     .index_scale = to->index != NO_REGISTER ? to->scale : 0,
				     .in_memory = to->in_memory,
				     .before = way->before,
				     .size = way->size };
	breakpoint_add(m, (struct breakpoint){ way->offset, place->semaphore, .file = way->file },
		       &row);
	vec_for_each(arrival, &place->arrivals)
		if (arrival->way == way - place->ways.items)
			row_add(m, TRAP_ARRIVAL | trap_key(row.jump, arrival->address),
				&(struct trap){ .number = arrival->distance });
}

static u32 name_add(struct builder *m, const char *name)
{
	u32 at = m->names.length;

	text_add(&m->names, name, strlen(name) + 1);
	return at;
}

/* Adds either the sites' own returns, or all their other ways out. */
static void ways_add(struct builder *m, bool own)
{
	vec_for_each(row, &m->sites) {
		const struct user_place *place = m->uprobe->attachment.sites[row->site - 1].place;

		vec_for_each(way, &place->ways)
			if ((way->kind == TRAP_OWN_RETURN) == own)
				way_add(m, place, way, *row);
	}
}

static void entry_add(struct builder *m, const struct attachment *a, size_t i)
{
	const struct user_place *place = a->sites[i].place;
	struct demangled room;
	const char *name = a->plan->layout.site_names[i], *plain = demangle(name, false, &room);
	struct trap row = { i + 1, TRAP_ENTRY, .offset = place->offset, .moved = place->moved };
	struct breakpoint entry = { place->offset + place->moved, place->semaphore,
				    .is_entry = a->def->is_return };
	bool needs_entry = !a->def->is_return;

	row.name = name_add(m, name);
	row.demangled = plain == name ? row.name : name_add(m, plain);
	row.line = name_add(m, a->sites[i].line ?: "");
	m->failed |= vec_add(&m->sites, row) != 0;
	/* A return needs an entry if other code shares a way out, or the plan reads it. */
	vec_for_each(way, &place->ways)
		needs_entry |= way->kind != TRAP_OWN_RETURN || plan_needs_entry(a->plan);
	if (needs_entry)
		breakpoint_add(m, entry, &row);
}

static int maps_make(struct builder *m, struct diag *d)
{
	size_t each = hash_element_bytes(sizeof(u64), sizeof(struct trap));
	struct uprobe *u = m->uprobe;
	u32 count = m->rows.count;
	int fd;

	if (charge_add(&u->charge, hash_map_bytes(count) + count * each, "the probe", d) ||
	    shared_open(&u->names, "tracefs_names", m->names.length, d))
		return diag_code(d);
	memcpy(u->names.memory, text_string(&m->names), m->names.length);
	fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_traps", sizeof(u64), sizeof(struct trap),
			count ?: 1, 0, d);
	if (fd < 0)
		return fd;
	u->traps_fd = fd;
	if (count && bpf_map_update_batch(fd, m->keys.items, m->rows.items, &count, NULL))
		return diag_errno(d, errno, "cannot fill a BPF map");
	return 0;
}

/* What is attached last runs first, and an entry must run before a return at the same address. */
static int by_group(const void *left, const void *right)
{
	const struct breakpoint *a = left, *b = right;

	if (a->is_entry != b->is_entry)
		return compare(a->is_entry, b->is_entry);
	return compare(a->file, b->file) ?: compare(a->group, b->group);
}

void uprobe_release(struct attachment *a)
{
	struct uprobe *u = uprobe_of(a);

	if (u->traps_fd)
		close(u->traps_fd);
	u->traps_fd = 0;
	shared_close(&u->names);
	charge_release(&u->charge);
	vec_free(&u->breakpoints);
}

/* Fills in the map of rows, as bpf/traps.h describes them, and the list of breakpoints. */
static int traps_make(struct uprobe *u, struct diag *d)
{
	struct builder m = { .uprobe = u };
	int ret;

	for (size_t i = 0; i < u->attachment.site_count; i++)
		entry_add(&m, &u->attachment, i);
	/* What is attached last runs first, so a function's own return comes before its tail callers'. */
	ways_add(&m, false);
	ways_add(&m, true);
	ret = m.failed || m.names.failed ? diag_no_memory(d) : maps_make(&m, d);
	vec_sort(&u->breakpoints, by_group);
	if (ret)
		uprobe_release(&u->attachment);
	vec_free(&m.sites);
	vec_free(&m.keys);
	vec_free(&m.rows);
	text_free(&m.names);
	return ret;
}

static int link_attach(struct uprobe *u, const char *path, const struct breakpoint *first,
		       size_t count, int program_fd)
{
	u64 *words = calloc(3 * count, sizeof(*words));
	const struct multi_link link = { ATTACH_UPROBE_MULTI,
					 .count = count,
					 .places = words,
					 .semaphores = words + count,
					 .cookies = words + 2 * count,
					 .path = path };
	int fd;

	if (!words)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		words[i] = first[i].offset;
		words[count + i] = first[i].semaphore;
		words[2 * count + i] = first[i].group;
	}
	fd = multi_link_make(program_fd, &link);
	free(words);
	return link_add(&u->attachment, fd);
}

/*
 * A program that is attached to one of an event's perf events runs for all of them. Under a scope
 * it is attached on the idle spawner, so that no further process traps.
 */
static int event_attach_group(struct uprobe *u, struct event_group *g, const char *path,
			      const struct breakpoint *first, size_t count, int program_fd)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = first->group);
	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT, .disabled = 1 };
	struct uprobe_event *event = vec_push(&u->events);
	int ret = 0, fd __cleanup(fd_close) = -1;

	if (!event)
		return -ENOMEM;
	event->path = kprobe_path(g, NULL);
	for (size_t i = 0; !ret && i < count; i++)
		ret = uprobe_define(g, &event->path, path, first[i].offset, first[i].semaphore);
	event->id = ret ?: kprobe_id(g, &event->path);
	if (event->id < 0)
		return event->id;
	attr.config = event->id;
	fd = u->trapping == TRAPPING_SCOPE ? perf_open(&attr, inspectors_spawner(), -1) :
					     perf_open_anywhere(&attr);
	if (fd < 0)
		return fd;
	return link_add(&u->attachment, bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &options));
}

/* Returns how many breakpoints, from the first on, go in one link or one event. */
static size_t run_length(const struct uprobe *u, size_t first, bool uses_link)
{
	const struct breakpoint *b = u->breakpoints.items;
	size_t end = first;

	while (end < u->breakpoints.count && b[end].is_entry == b[first].is_entry &&
	       b[end].file == b[first].file && (uses_link || b[end].group == b[first].group))
		end++;
	return end - first;
}

static int thread_filter(struct uprobe *u, pid_t tid)
{
	vec_for_each(event, &u->events) {
		int *fd = vec_push(&u->filters);

		if (!fd)
			return -ENOMEM;
		*fd = perf_open_inherited(PERF_TYPE_TRACEPOINT, event->id, tid);
		if (*fd < 0)
			return *fd == -ESRCH ? 0 : *fd;
	}
	return 0;
}

static void filters_close(filter_list *filters)
{
	vec_for_each(fd, filters)
		fd_close(fd);
	vec_free(filters);
}

/* The former filters close last, so that a thread which stays in the scope keeps trapping. */
static int filters_renew(struct uprobe *u, const struct attacher *attacher)
{
	filter_list former = u->filters;
	pid_list done __cleanup(vec_free) = {}, threads __cleanup(vec_free) = {};
	size_t before = SIZE_MAX;
	int ret = 0;

	u->filters = (filter_list){};
	for (int pass = 0; !ret && pass < THREAD_PASSES && done.count != before; pass++) {
		before = done.count;
		threads.count = 0;
		attacher->scope_threads(attacher, &threads);
		vec_for_each(tid, &threads)
			if (!ret && !pid_list_has(&done, *tid))
				ret = pid_list_add(&done, *tid) ?: thread_filter(u, *tid);
	}
	filters_close(&former);
	return ret;
}

/* Decides whether the processes outside the scope can be spared the breakpoints. */
static enum trapping trapping_choose(const struct uprobe *u, const struct attacher *attacher)
{
	size_t sites = resolution_site_count(u->resolution), events = 0;
	pid_list threads __cleanup(vec_free) = {};
	enum scope_kind kind = attacher->scope_threads(attacher, &threads);

	for (size_t at = 0; at < u->breakpoints.count; at += run_length(u, at, false))
		events++;
	if (kind == SCOPE_ALL || u->attachment.hook.handover_fd)
		return TRAPPING_ALL;
	if (kind != SCOPE_PID || sites > CONFINED_SITES_MAX || events > CONFINED_EVENTS_MAX ||
	    events * threads.count > FILTERS_MAX)
		return TRAPPING_OUTSIDE;
	if (attacher->file_events->fd < 0 || !inspectors_spawner() ||
	    !feature_exists(attacher->kernel, FEATURE_INHERITED_UPROBES))
		return TRAPPING_OUTSIDE;
	return TRAPPING_SCOPE;
}

int uprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct attacher *attacher = arming->attacher;
	const struct hook given = a->hook;
	struct uprobe *u = uprobe_of(a);

	u->resolution = arming->resolution;
	if (feature_require(attacher->kernel, FEATURE_UPROBES, d) ||
	    (!u->traps_fd && traps_make(u, d)))
		return diag_code(d);
	a->hook = register_hook();
	/* Before Linux 6.12, a link's program that returns 1 has its breakpoint removed. */
	a->hook.result = 0;
	a->hook.nests = a->hook.is_preemptible = a->hook.runs_before_earlier = true;
	a->hook.traps_fd = u->traps_fd;
	a->hook.names_fd = u->names.fd;
	vec_for_each(b, &u->breakpoints)
		a->hook.joins_ways |= b->is_entry;
	a->hook.handover_fd = given.handover_fd;
	place_hook_fill(&a->hook, a->sites[0].place);

	u->trapping = trapping_choose(u, attacher);
	u->uses_link = u->trapping != TRAPPING_SCOPE &&
		       feature_exists(attacher->kernel, FEATURE_UPROBE_MULTI);
	if (given.handover_fd)
		u->uses_link = given.kind.attach_type == ATTACH_UPROBE_MULTI;
	if (u->uses_link)
		a->hook.kind.attach_type = a->hook.entry_attach_type = ATTACH_UPROBE_MULTI;
	else if (attacher->file_events->fd < 0)
		return diag_fail(d, EOPNOTSUPP, 0, "the kernel's uprobe_events cannot be opened");
	return 0;
}

int uprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct uprobe *u = uprobe_of(a);
	const struct resolution *r = u->resolution;
	int ret = 0;

	for (size_t at = 0, count; !ret && at < u->breakpoints.count; at += count) {
		const struct breakpoint *first = &u->breakpoints.items[at];
		int fd = first->file ? r->libraries[first->file - 1].fd : r->file.fd;
		int program_fd = first->is_entry ? a->entry_fd : a->main_fd;
		/* This leads to the very file that was analysed, even if another now has its name. */
		const char *path = path_format("/proc/self/fd/%d", fd);

		count = run_length(u, at, u->uses_link);
		if (u->uses_link)
			ret = link_attach(u, path, first, count, program_fd);
		else
			ret = event_attach_group(u, arming->attacher->file_events, path, first,
						 count, program_fd);
	}
	if (!ret && u->trapping == TRAPPING_SCOPE)
		ret = filters_renew(u, arming->attacher);
	return ret ? system_refused(d, ret, "the kernel refused the uprobe") : 0;
}

void uprobe_detach(struct attachment *a, const struct attacher *attacher)
{
	struct uprobe *u = uprobe_of(a);

	filters_close(&u->filters);
	while (u->events.count)
		kprobe_remove(attacher->file_events, &u->events.items[--u->events.count].path);
	vec_free(&u->events);
}

bool uprobe_scope_changed(struct attachment *a, const struct attacher *attacher)
{
	struct uprobe *u = uprobe_of(a);
	enum trapping trapping;

	if (!a->links.count)
		return true;
	trapping = trapping_choose(u, attacher);
	if ((trapping == TRAPPING_SCOPE) != (u->trapping == TRAPPING_SCOPE))
		return false;
	store_release(&u->trapping, trapping);
	return trapping != TRAPPING_SCOPE || !filters_renew(u, attacher);
}

size_t uprobe_sites_bytes(const struct attachment *a, const struct attacher *attacher)
{
	return SITE_BYTES + uprobe_of(a)->breakpoints.count * BREAKPOINT_BYTES;
}

void uprobe_notes_print(const struct attachment *a, struct text *out)
{
	static const char note[] =
		"note processes outside the scope trap too, and are slowed; a scope "
		"of pid spares them, with few sites and from Linux 6.12\n";

	if (load_acquire(&uprobe_of(a)->trapping) == TRAPPING_OUTSIDE &&
	    !strstr(text_string(out), note))
		text_puts(out, note);
}
