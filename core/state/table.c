// SPDX-License-Identifier: GPL-2.0-only
#include "state/table.h"

#define CACHE_LINE 64

static size_t phase_count(const struct table *t)
{
	return t->format.has_intervals ? 2 : 1;
}

static struct cell *own_cells(const struct table *t, size_t cpu, size_t phase)
{
	return (struct cell *)(table_state(t)->cpus + cpu * t->maps.cpu_bytes) +
	       phase * t->maps.phase_cells;
}

static int dict_create(const struct table *t, struct dicts *all, struct dict *p,
		       struct dict_state *state, size_t key_size, size_t value_size, size_t room,
		       struct diag *d)
{
	/* A phase's keys are still there while the next phase begins, so each has all the room. */
	*p = (struct dict){ { .key_size = key_size, .room = room },
			    state,
			    value_size,
			    phase_count(t) * room,
			    .all = all };
	return room ? dict_open(p, d) : 0;
}

/* Returns about how much memory a key takes while the table is read; see state/rows.c. */
static size_t reading_bytes(const struct table_format *format)
{
	static const size_t of_values[AGGREGATES] = {
		[AGGREGATE_COUNT] = 32, [AGGREGATE_SUM] = 48,	       [AGGREGATE_STATS] = 64,
		[AGGREGATE_HIST] = 240, [AGGREGATE_PERCENTILES] = 240,
	};
	size_t bytes = of_values[format->aggregate];

	for (size_t i = 0; i < format->keys->field_count; i++) {
		enum shape shape = format->keys->fields[i].shape;

		bytes += shape_is_stack(shape) ? 192 : shape_is_located(shape) ? 128 : 20;
	}
	return bytes;
}

static int maps_create(struct table *t, struct dicts *all, struct diag *d)
{
	/* A table gets no more keys than can be read when all else has filled the budget. */
	u64 for_reading = budget_ceiling(CLAIM_PASSING) - budget_ceiling(CLAIM_LASTING);
	size_t readable = for_reading / reading_bytes(&t->format);
	size_t room = table_has_keys(&t->format) ? min(t->format.room, readable) : 0;
	size_t whole = layout_kept_size(t->format.keys) + t->shape.size - t->shape.phase;
	struct table_maps *m = &t->maps;
	size_t size;

	if (whole > LIMIT_KEY_BYTES)
		return diag_fail(d, E2BIG, 0,
				 "the keys need %zu bytes, more than the limit of %d; "
				 "a stack takes 1024 and a string 256",
				 whole, LIMIT_KEY_BYTES);
	t->format.room = m->room = room;
	m->sign_bit = t->format.is_signed ? 1ULL << 63 : 0;
	m->keeps_sum = t->format.aggregate != AGGREGATE_COUNT;
	m->keeps_extremes = t->format.aggregate == AGGREGATE_STATS ||
			    t->format.aggregate == AGGREGATE_PERCENTILES;
	m->keeps_first_time = t->format.keys->has_user_addresses ||
			      layout_has_kernel_addresses(t->format.keys);
	m->keyless_cells = t->format.aggregate == AGGREGATE_HIST ? BUCKETS : 1;
	m->phase_cells = m->keyless_cells + (room ? HOT_KEYS : 0);
	m->cpu_bytes = ALIGN(phase_count(t) * m->phase_cells * sizeof(struct cell), CACHE_LINE);
	if (t->format.has_intervals &&
	    !(t->totals.other = arena_alloc(&t->arena, sizeof(struct cell[BUCKETS]))))
		return diag_no_memory(d);
	size = sizeof(struct table_state) + t->cpu_count * m->cpu_bytes;
	m->fronts = t->shape.stack_count ? size : 0;
	size += m->fronts ? phase_count(t) * sizeof(struct front) : 0;
	if (shared_open(&m->state, "tracefs_cells", size, d) ||
	    dict_create(t, all, &t->keys, &table_state(t)->keys, t->shape.size, sizeof(struct cell),
			room, d))
		return diag_code(d);
	return dict_create(t, all, &t->pieces, &table_state(t)->pieces, sizeof(struct stack_piece),
			   sizeof(u64), pieces_room(&t->shape, room), d);
}

int table_new(struct dicts *all, const struct table_format *format, struct table **out,
	      struct diag *d)
{
	struct table *t = malloc(sizeof(*t));
	int ret;

	if (!t)
		return diag_no_memory(d);
	*t = (struct table){ .refs = 1,
			     .format = *format,
			     .maps = { &t->keys.maps, &t->pieces.maps },
			     .shape = key_shape_of(format->keys, format->aggregate,
						   format->has_intervals),
			     .cpu_count = all->cpu_count,
			     .cells_lock = PTHREAD_MUTEX_INITIALIZER };
	t->format.keys = layout_copy(format->keys, &t->arena);
	ret = t->format.keys ? maps_create(t, all, d) : diag_no_memory(d);
	if (ret) {
		table_put(t);
		return ret;
	}
	*out = t;
	return 0;
}

struct table *table_get(struct table *t)
{
	if (t)
		__atomic_add_fetch(&t->refs, 1, __ATOMIC_RELAXED);
	return t;
}

void table_put(struct table *t)
{
	if (!t || __atomic_sub_fetch(&t->refs, 1, __ATOMIC_ACQ_REL))
		return;
	dict_close(&t->keys);
	dict_close(&t->pieces);
	shared_close(&t->maps.state);
	totals_clear(&t->totals);
	arena_free(&t->arena);
	free(t);
}

/* Copies a cell of the kernel's, and makes "wraps" the upper half of its sum. */
static struct cell cell_load(const struct table *t, const struct cell *from)
{
	struct cell cell = *from;

	cell.wraps = (s64)(cell.wraps & -ONE_WRAP) / ONE_WRAP - !!(cell.sum & t->maps.sign_bit);
	return cell;
}

static void own_cells_merge(const struct table *t, size_t phase, size_t index, struct cell *into)
{
	for (size_t cpu = 0; cpu < t->cpu_count; cpu++) {
		struct cell cell = cell_load(t, &own_cells(t, cpu, phase)[index]);

		cell_merge(into, &cell);
	}
}

int table_key_visit(const struct table *t, const known_pieces *pieces, const u8 *key,
		    const struct cell *cell, cell_visitor *visit, void *context)
{
	bool has_bucket = aggregate_has_buckets(t->format.aggregate);
	u64 phase = t->format.has_intervals ? *(const u64 *)(key + t->shape.phase) : 0;
	u64 whole[LIMIT_KEY_BYTES / sizeof(u64)];
	struct cell sum = cell_load(t, cell);

	if (!key_assemble(t->format.keys, &t->shape, pieces, key, (u8 *)whole))
		return 0;
	if (cell->percpu_slot)
		own_cells_merge(t, phase, t->maps.keyless_cells + cell->percpu_slot - 1, &sum);
	return visit(context, (u8 *)whole, &sum,
		     has_bucket ? *(const u64 *)(key + t->shape.bucket) : 0);
}

int table_keyless_visit(const struct table *t, size_t phase, cell_visitor *visit, void *context)
{
	const u8 *key = t->keys.maps.room ? NULL : (const u8 *)"";
	int ret = 0;

	for (size_t bucket = 0; !ret && bucket < t->maps.keyless_cells; bucket++) {
		struct cell sum = {};

		own_cells_merge(t, phase, bucket, &sum);
		if (sum.count)
			ret = visit(context, key, &sum, bucket);
	}
	return ret;
}

struct visiting {
	const struct table *table;
	known_pieces pieces;
	cell_visitor *visit;
	void *context;
};

static int entry_visit(void *visiting, int map_fd, const void *key, const void *cell)
{
	const struct visiting *v = visiting;

	return table_key_visit(v->table, &v->pieces, key, cell, v->visit, v->context);
}

int table_visit(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct visiting v = { t, .visit = visit, .context = context };
	int ret;

	pthread_mutex_lock(&t->cells_lock);
	ret = totals_visit(&t->totals, layout_kept_size(t->format.keys), visit, context);
	if (!ret)
		ret = pieces_read(&t->pieces, &v.pieces);
	if (!ret)
		ret = dict_visit(&t->keys, entry_visit, &v);
	for (size_t phase = 0; !ret && phase < phase_count(t); phase++)
		ret = table_keyless_visit(t, phase, visit, context);
	pthread_mutex_unlock(&t->cells_lock);
	vec_free(&v.pieces);
	return ret;
}

void table_phase_clear(struct table *t, size_t phase)
{
	for (size_t cpu = 0; cpu < t->cpu_count; cpu++)
		memset(own_cells(t, cpu, phase), 0, t->maps.phase_cells * sizeof(struct cell));
	if (t->maps.fronts)
		memset((struct front *)(t->maps.state.memory + t->maps.fronts) + phase, 0,
		       sizeof(struct front));
	store_release(&table_state(t)->hot_keys[phase], 0);
}

int table_clear(struct table *t)
{
	int ret;

	pthread_mutex_lock(&t->cells_lock);
	ret = dict_clear(&t->keys);
	if (!ret) {
		for (size_t phase = 0; phase < phase_count(t); phase++)
			table_phase_clear(t, phase);
		totals_clear(&t->totals);
		ret = dict_clear(&t->pieces);
	}
	pthread_mutex_unlock(&t->cells_lock);
	return ret;
}
