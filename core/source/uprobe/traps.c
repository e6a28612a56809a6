// SPDX-License-Identifier: GPL-2.0-only
/* Makes the rows of an attachment's breakpoints, as bpf/traps.h describes them. */
#include <bpf/bpf.h>

#include "process/demangle.h"
#include "source/uprobe/file.h"

struct builder {
	struct uprobe *uprobe;
	vec(u64) keys;
	vec(struct trap) rows;
	struct text names;
	u32 first_group; /* the lowest group of the list that is being made */
	u32 *uses; /* for each value of the low bits, how many of that list's breakpoints have it */
	u32 group_count;
	u64 jump_count;
	bool failed;
};

static void row_add(struct builder *m, u64 key, const struct trap *row)
{
	m->failed |= vec_add(&m->keys, key) || vec_add(&m->rows, *row);
}

static void breakpoint_add(struct builder *m, breakpoint_list *list, struct breakpoint b,
			   const struct trap *row)
{
	b.group = m->first_group + m->uses[b.offset & TRAP_LOW_MASK]++;
	m->group_count = max(m->group_count, b.group + 1);
	row_add(m, trap_key(b.group, b.offset), row);
	m->failed |= vec_add(list, b) != 0;
}

static void way_add(struct builder *m, const struct user_place *place, size_t n, struct trap row)
{
	const struct way *way = &place->ways[n];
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
	breakpoint_add(m, &m->uprobe->hits,
		       (struct breakpoint){ way->offset, place->semaphore, way->file, 0 }, &row);
	for (size_t i = 0; i < place->arrival_count; i++)
		if (place->arrivals[i].way == n)
			row_add(m, TRAP_ARRIVAL | trap_key(row.jump, place->arrivals[i].address),
				&(struct trap){ .number = place->arrivals[i].distance });
}

/* A return probe needs an entry if other code shares a way out, or the plan reads the entry. */
static bool needs_entry(const struct attachment *a, const struct user_place *place)
{
	for (size_t i = 0; i < place->way_count; i++)
		if (place->ways[i].kind != TRAP_OWN_RETURN)
			return true;
	return place->way_count && plan_needs_entry(a->plan);
}

static u32 name_add(struct builder *m, const char *name)
{
	u32 at = m->names.length;

	text_add(&m->names, name, strlen(name) + 1);
	return at;
}

/* Adds either the sites' own returns, or all their other ways out. */
static void ways_add(struct builder *m, const struct trap *sites, bool own)
{
	const struct attachment *a = &m->uprobe->attachment;

	for (size_t i = 0; i < a->site_count; i++)
		for (size_t n = 0; n < a->sites[i].place->way_count; n++)
			if ((a->sites[i].place->ways[n].kind == TRAP_OWN_RETURN) == own)
				way_add(m, a->sites[i].place, n, sites[i]);
}

/* What is attached last runs first, so a function's own return comes before its tail callers'. */
static void rows_make(struct builder *m, struct trap *sites)
{
	const struct attachment *a = &m->uprobe->attachment;
	struct demangled room;

	for (size_t i = 0; i < a->site_count; i++) {
		const struct user_place *place = a->sites[i].place;
		const char *name = a->plan->layout.site_names[i],
			   *plain = demangle(name, false, &room);

		sites[i] = (struct trap){ i + 1, TRAP_ENTRY, .offset = place->offset,
					  .moved = place->moved };
		sites[i].name = name_add(m, name);
		sites[i].demangled = plain == name ? sites[i].name : name_add(m, plain);
		sites[i].line = name_add(m, a->sites[i].line ?: "");
	}
	ways_add(m, sites, false);
	ways_add(m, sites, true);
	m->first_group = m->group_count;
	memset(m->uses, 0, sizeof(*m->uses) << TRAP_LOW_BITS);
	for (size_t i = 0; i < a->site_count; i++) {
		const struct user_place *place = a->sites[i].place;
		struct breakpoint entry = { place->offset + place->moved, place->semaphore, 0, 0 };

		if (!a->def->is_return)
			breakpoint_add(m, &m->uprobe->hits, entry, &sites[i]);
		else if (needs_entry(a, place))
			breakpoint_add(m, &m->uprobe->entries, entry, &sites[i]);
	}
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
	memcpy(u->names.memory, m->names.data, m->names.length);
	fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_traps", sizeof(u64), sizeof(struct trap),
			count ?: 1, 0, d);
	if (fd < 0)
		return fd;
	u->traps_fd = fd;
	if (count && bpf_map_update_batch(fd, m->keys.items, m->rows.items, &count, NULL))
		return diag_errno(d, errno, "cannot fill a BPF map");
	return 0;
}

static int by_group(const void *left, const void *right)
{
	const struct breakpoint *a = left, *b = right;

	return compare(a->file, b->file) ?: compare(a->group, b->group);
}

int traps_make(struct uprobe *u, struct diag *d)
{
	struct builder m = { u, .uses = calloc(1 << TRAP_LOW_BITS, sizeof(*m.uses)) };
	struct trap *sites = calloc(u->attachment.site_count, sizeof(*sites));
	int ret;

	m.failed = !m.uses || !sites;
	if (!m.failed)
		rows_make(&m, sites);
	ret = m.failed || m.names.failed ? diag_no_memory(d) : maps_make(&m, d);
	vec_sort(&u->hits, by_group);
	vec_sort(&u->entries, by_group);
	if (ret)
		traps_free(u);
	free(sites);
	free(m.uses);
	vec_free(&m.keys);
	vec_free(&m.rows);
	text_free(&m.names);
	return ret;
}

void traps_free(struct uprobe *u)
{
	if (u->traps_fd)
		close(u->traps_fd);
	u->traps_fd = 0;
	shared_close(&u->names);
	charge_release(&u->charge);
	vec_free(&u->entries);
	vec_free(&u->hits);
}
