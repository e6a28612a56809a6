// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "bpf/programs.h"
#include "kernel/system.h"
#include "record/record.h"
#include "state/span.h"

#define BATCH_BYTES_MIN (256 << 10)
/* Slots only save time, so a span has them only if this many times their size is free. */
#define SLOTS_AFFORDED 32

const char *const span_counter_names[SPAN_COUNTERS] = {
	"begun", "ended", "replaced", "open", "unmatched",
};

int span_new(const char *name, int cpu_count, struct span **out, struct diag *d)
{
	struct span *s = malloc(sizeof(*s));

	if (!s)
		return diag_no_memory(d);
	*s = (struct span){ .refs = 1, .entries_lock = PTHREAD_MUTEX_INITIALIZER, .maps.fd = -1 };
	snprintf(s->name, sizeof(s->name), "%s", name);
	if (shared_open(&s->counts, "tracefs_counts", cpu_count * sizeof(struct span_counts), d)) {
		free(s);
		return diag_code(d);
	}
	*out = s;
	return 0;
}

struct span *span_get(struct span *s)
{
	if (s)
		__atomic_add_fetch(&s->refs, 1, __ATOMIC_RELAXED);
	return s;
}

/* A begin is counted after its entry is made, so its end may be counted first. */
void span_count(const struct span *s, u64 out[SPAN_COUNTERS])
{
	const struct span_counts *counts = s->counts.memory;
	s64 opened = 0;

	memset(out, 0, SPAN_COUNTERS * sizeof(*out));
	for (size_t cpu = 0; cpu < s->counts.size / sizeof(*counts); cpu++) {
		out[SPAN_ENDED] += load_acquire(&counts[cpu].ended);
		out[SPAN_REPLACED] += load_acquire(&counts[cpu].replaced);
		out[SPAN_UNMATCHED] += load_acquire(&counts[cpu].unmatched);
		opened += (s64)load_acquire(&counts[cpu].opened);
	}
	out[SPAN_OPEN] = max(opened - (s64)out[SPAN_ENDED], 0);
	out[SPAN_BEGUN] = out[SPAN_ENDED] + out[SPAN_REPLACED] + out[SPAN_OPEN];
}

static size_t open_count(const struct span *s)
{
	u64 counts[SPAN_COUNTERS];

	span_count(s, counts);
	return counts[SPAN_OPEN];
}

#define for_each_slot(slot, maps)                                              \
	for (struct span_slot *slot = (maps)->slots.memory;                    \
	     slot && (void *)slot < (maps)->slots.memory + (maps)->slots.size; \
	     slot = (void *)slot + (maps)->slot_size)

/* Frees the slots, and gives back what the programs have claimed for the other entries. */
static void entries_release(struct span *s)
{
	size_t hashed = open_count(s);

	for_each_slot(slot, &s->maps) {
		hashed -= !!(slot->state & SLOT_FULL);
		store_release(&slot->state, slot->state + (slot->state & SLOT_FULL));
		slot->hashed = 0;
	}
	budget_give(hashed * s->maps.entry_bytes);
}

static void map_close(struct span *s)
{
	if (s->maps.fd >= 0)
		entries_release(s);
	span_map_close(&s->maps);
}

void span_close(struct span *s)
{
	hold_mutex(&s->entries_lock);
	map_close(s);
}

void span_put(struct span *s)
{
	if (!s || __atomic_sub_fetch(&s->refs, 1, __ATOMIC_ACQ_REL))
		return;
	map_close(s);
	shared_close(&s->counts);
	arena_free(&s->arena);
	free(s);
}

static bool beginning_serves(const struct beginning *b, const struct layout *l,
			     const struct layout *keys)
{
	if (!streq(b->fields->probe, l->probe) || !layout_same_sites(b->fields, l) ||
	    !layout_same(b->fields, l) || !layout_same(b->keys, keys))
		return false;
	for (size_t i = 0; i < l->field_count; i++)
		if (!layout_has_alike(b->fields, &l->fields[i]))
			return false;
	return true;
}

int span_beginning_add(struct span *s, struct layout *fields, const struct layout *keys,
		       const char *summed, struct diag *d)
{
	size_t id = 0;

	hold_mutex(&s->entries_lock);
	while (id < s->beginning_count && !beginning_serves(&s->beginnings[id], fields, keys))
		id++;
	if (id == ID_FIRST_NOTE)
		return diag_errno(d, ENOSPC, "cannot add to the span %s", s->name);
	if (id == s->beginning_count) {
		struct beginning fresh = { layout_copy(fields, &s->arena),
					   layout_copy(keys, &s->arena) };

		if (!s->arena.failed && arena_push(&s->arena, s->beginnings, s->beginning_count)) {
			fresh.fields->id = id;
			fresh.fields->serial = id + 1;
			s->beginnings[id] = fresh;
		}
	}
	if (summed && !s->summed)
		s->summed = arena_strdup(&s->arena, summed);
	if (s->arena.failed)
		return diag_errno(d, ENOMEM, "cannot add to the span %s", s->name);
	fields->id = id;
	return 0;
}

static int by_age(const void *left, const void *right)
{
	const struct open_span *a = left, *b = right;

	return compare(a->record->time_ns, b->record->time_ns) ?:
		       compare(a->record->lost, b->record->lost);
}

/* Keeps a copy of the used part of an entry behind its key, unless that is of another batch. */
static int entry_take(const struct span_maps *maps, u8 *key, size_t room, struct open_spans *out)
{
	struct tracefs_record *record = (void *)(key + maps->key_size);
	u8 *copy;

	if (record->time_ns < out->begun.from_ns || record->time_ns > out->begun.to_ns)
		return 0;
	if (out->arena.size > room)
		return -E2BIG;
	if (record->size < sizeof(*record) || record->size > maps->value_size)
		record->size = maps->value_size;
	copy = arena_copy(&out->arena, key, maps->key_size + TRACEFS_PADDED(record->size));
	if (!copy)
		return -ENOMEM;
	return vec_add(&out->batch, (struct open_span){ copy, (void *)(copy + maps->key_size) });
}

/* Uses an iterator, since a map's system call would make the kernel skip the span's programs. */
static int entries_read(const struct span_maps *maps, struct open_spans *out)
{
	union bpf_iter_link_info which = { .map.map_fd = maps->fd };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &which,
		    .iter_info_len = sizeof(which));
	size_t size = maps->key_size + maps->value_size + 2 * sizeof(u64);
	u64 item[(LIMIT_SPAN_KEY_BYTES + sizeof(((struct scratch *)0)->taken)) / sizeof(u64) + 2];
	u64 ceiling = budget_ceiling(CLAIM_PASSING);
	/* The entries of a batch may take a third of the memory that is free. */
	size_t room = max((ceiling - min(budget_used(), ceiling)) / 3, BATCH_BYTES_MIN);
	struct diag ignored;
	int program __cleanup(fd_close) = program_load_span_reader(out->kernel, maps, &ignored);
	int fd __cleanup(fd_close) = program < 0 ? program : iterator_open(program, &options);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
	int ret = 0;

	if (!file)
		return fd < 0 ? fd : -ENOMEM;
	fd_take(&fd);
	for_each_slot(slot, maps) {
		u64 state = load_acquire(&slot->state);

		if (ret || !(state & SLOT_FULL))
			continue;
		memcpy(item, (u8 *)slot + offsetof(struct span_slot, key), size - 2 * sizeof(u64));
		if (__sync_fetch_and_add(&slot->state, 0) == state)
			ret = entry_take(maps, (u8 *)item, room, out);
	}
	/* An item is torn if it does not end with the time that it starts with. */
	while (!ret && fread(item, size, 1, file))
		if (item[0] == item[size / sizeof(u64) - 1])
			ret = entry_take(maps, (u8 *)&item[1], room, out);
	ret = ret ?: -ferror(file) * EIO;
	fclose(file);
	return ret;
}

/* Reads the oldest entries from a time on. While they are too many, it halves their period. */
static int batch_read(const struct span_maps *maps, u64 from_ns, u64 to_ns, struct open_spans *out)
{
	for (;;) {
		size_t kept = 0;
		int ret;

		vec_free(&out->batch);
		arena_free(&out->arena);
		out->begun = (struct period){ from_ns, to_ns };
		ret = maps->fd < 0 ? -ENOENT : entries_read(maps, out);

		/* Drop repeats. An entry comes twice if another is put before it mid-read. */
		vec_sort(&out->batch, by_age);
		vec_for_each(next, &out->batch) {
			const struct open_span *last = &out->batch.items[kept - !!kept];

			if (!kept || by_age(last, next) ||
			    memcmp(last->key, next->key, maps->key_size) != 0)
				out->batch.items[kept++] = *next;
		}
		out->batch.count = kept;
		if (ret != -E2BIG)
			return ret;
		to_ns = out->batch.items[kept / 2].record->time_ns;
		if (to_ns == out->begun.to_ns)
			return -ENOMEM;
	}
}

const struct open_span *open_spans_next(struct open_spans *open, int *error)
{
	while (open->next == open->batch.count) {
		if (open->begun.to_ns >= open->last_ns)
			return NULL;
		hold_mutex(&open->span->entries_lock);
		*error = batch_read(&open->span->maps, open->begun.to_ns + 1, open->last_ns, open);
		if (*error)
			return NULL;
		open->next = 0;
	}
	return &open->batch.items[open->next++];
}

int span_read(struct span *s, struct kernel *kernel, struct open_spans *out)
{
	int ret;

	hold_mutex(&s->entries_lock);
	*out = (struct open_spans){ s, kernel, s->beginnings, s->beginning_count,
				    .summed = s->summed };
	out->field_bytes = s->maps.value_size - sizeof(struct tracefs_record);
	/* Later batches stop here, so that they have no entry anew and no unknown beginning. */
	out->last_ns = now_ns();
	ret = batch_read(&s->maps, 0, FOREVER, out);
	out->time_ns = now_ns();
	return ret;
}

void open_spans_free(struct open_spans *open)
{
	vec_free(&open->batch);
	arena_free(&open->arena);
}

static int entries_move(struct span *s, const struct span_maps *to, struct kernel *kernel)
{
	u64 value[sizeof(((struct scratch *)0)->taken) / sizeof(u64)];
	struct open_spans open __cleanup(open_spans_free) = {};
	const struct open_span *one;
	int ret = span_read(s, kernel, &open);

	while (!ret && (one = open_spans_next(&open, &ret))) {
		memset(value, 0, to->value_size);
		memcpy(value, one->record, one->record->size);
		ret = bpf_map_update_elem(to->fd, one->key, value, BPF_ANY);
	}
	return ret;
}

int span_map_make(struct span *s, struct kernel *kernel, size_t key_size, size_t value_size,
		  size_t room, struct diag *d)
{
	struct span_maps fresh = { .fd = -1, key_size, max(value_size, s->maps.value_size) };
	size_t slot_size = ALIGN(offsetof(struct span_slot, entry) + fresh.value_size, 64);
	size_t open = open_count(s), slot_bytes = slot_size << SPAN_SLOTS_LOG;
	struct diag ignored;
	int ret;

	if (open > room)
		return diag_fail(d, ENOSPC, 0,
				 "%zu of the span %s are open, more than that has room for", open,
				 s->name);
	ret = span_map_open(&fresh, BPF_MAP_TYPE_HASH, room, "the span", d);
	if (!ret && !budget_take(open * fresh.entry_bytes, CLAIM_LASTING)) {
		ret = diag_no_memory(d);
	} else if (!ret && open && (ret = entries_move(s, &fresh, kernel))) {
		diag_set_errno(d, ret, "cannot move the open spans of %s", s->name);
		budget_give(open * fresh.entry_bytes);
	}
	if (ret) {
		span_map_close(&fresh);
		return ret;
	}

	hold_mutex(&s->entries_lock);
	map_close(s);
	s->maps = fresh;
	s->maps.counts_fd = s->counts.fd;
	/* Only an empty span gets slots. A small room is meant as a limit, which they would pass. */
	if (!open && room >= DEFAULT_KEYS && key_size == sizeof(u64) &&
	    budget_allows(SLOTS_AFFORDED * slot_bytes, CLAIM_LASTING) &&
	    !shared_open(&s->maps.slots, "tracefs_slots", slot_bytes, &ignored))
		s->maps.slot_size = slot_size;
	s->room = room;
	return 0;
}

int span_clear(struct span *s)
{
	int ret = map_visit(s->maps.fd, s->maps.key_size, s->maps.value_size, NULL, NULL);

	if (ret)
		return ret;
	entries_release(s);
	memset(s->counts.memory, 0, s->counts.size);
	return 0;
}
