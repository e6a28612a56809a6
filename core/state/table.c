// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/vec.h"
#include "state/rows.h"

#define CACHE_LINE 64
/* Room costs memory at once, and the more stacks a table has, the more frames they share. */
#define USUAL_PIECES 4

struct total {
	UT_hash_handle hh;
	struct cell cell;
	u64 words[]; /* the bucket, and the key without its trailing zeros */
};

struct known_piece {
	u64 id;
	int map_fd;
	struct stack_piece piece;
};

/* This is a key with its cell, on its way from the kernel to the totals. */
struct collected {
	struct collected *next;
	int map_fd;
	struct cell cell;
	u8 key[];
};

struct visit {
	struct table *table;
	cell_visitor *visit;
	void *context;
	u64 phase;
	vec(struct known_piece) pieces; /* a copy of the dict's, sorted by id */
	struct collected *collected;
	struct arena arena;
};

static size_t phase_count(const struct table *t)
{
	return t->format.has_intervals ? 2 : 1;
}

static struct cell *own_cells(const struct table *t, size_t cpu, size_t phase)
{
	return (struct cell *)(table_state(t)->cpus + cpu * t->maps.cpu_bytes) +
	       phase * t->maps.phase_cells;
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
	/* It needs a hash map only if its hits can go to more than a few cells. */
	bool has_keys = t->format.keys->field_count || t->format.step ||
			t->format.aggregate == AGGREGATE_PERCENTILES;
	size_t room = has_keys ? min(t->format.room, readable) : 0;
	size_t whole = t->key_size + t->shape.size - t->shape.phase;
	size_t pieces = min(room * (STACK_BYTES_MAX / PIECE_FRAME_BYTES),
			    USUAL_PIECES * max(room, DEFAULT_KEYS));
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
	    !(t->other_totals = arena_alloc(&t->arena, sizeof(struct cell[BUCKETS]))))
		return diag_no_memory(d);
	size = sizeof(struct table_state) + t->cpu_count * m->cpu_bytes;
	m->fronts = t->shape.stack_count ? size : 0;
	size += m->fronts ? phase_count(t) * sizeof(struct front) : 0;
	if (shared_open(&m->state, "tracefs_cells", size, d))
		return diag_code(d);
	t->keys = (struct dict){ all, &table_state(t)->keys, .value_size = sizeof(struct cell) };
	t->keys.maps = (struct dict_maps){ .key_size = t->shape.size, .room = room };
	t->pieces = (struct dict){ all, &table_state(t)->pieces, .value_size = sizeof(u64) };
	t->pieces.maps.key_size = sizeof(struct stack_piece);
	t->pieces.maps.room = t->shape.stack_count * pieces;
	return dict_open(&t->keys, phase_count(t), d) ?: dict_open(&t->pieces, phase_count(t), d);
}

int table_new(struct dicts *all, const struct table_format *format, struct table **out,
	      struct diag *d)
{
	struct table *t = malloc(sizeof(*t));
	int ret;

	if (!t)
		return diag_no_memory(d);
	*t = (struct table){ .refs = 1, *format, .cells_lock = PTHREAD_MUTEX_INITIALIZER };
	t->maps = (struct table_maps){ .keys = &t->keys.maps, .pieces = &t->pieces.maps };
	t->shape = key_shape_of(format->keys, format->aggregate, format->has_intervals);
	t->cpu_count = all->cpu_count;
	t->key_size = layout_kept_size(format->keys);
	t->format.keys = layout_copy(format->keys, &t->arena);
	ret = t->format.keys ? maps_create(t, all, d) : diag_no_memory(d);
	if (ret)
		table_put(t);
	else
		*out = t;
	return ret;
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
	HASH_CLEAR(hh, t->totals);
	arena_free(&t->totals_arena);
	arena_free(&t->arena);
	free(t);
}

static void cell_merge(struct cell *into, struct cell cell)
{
	into->count += cell.count;
	into->wraps += cell.wraps + __builtin_add_overflow(into->sum, cell.sum, &into->sum);
	into->highest = max(into->highest, cell.highest);
	into->lowest_inverted = max(into->lowest_inverted, cell.lowest_inverted);
	into->first_ns = into->first_ns ?: cell.first_ns;
}

/* Takes a cell of the kernel's, and makes "wraps" the upper half of its sum. */
static struct cell cell_load(const struct table *t, struct cell cell)
{
	cell.wraps = (s64)(cell.wraps & -ONE_WRAP) / ONE_WRAP - !!(cell.sum & t->maps.sign_bit);
	return cell;
}

static void own_cells_merge(const struct table *t, size_t phase, size_t index, struct cell *into)
{
	for (size_t cpu = 0; cpu < t->cpu_count; cpu++)
		cell_merge(into, cell_load(t, own_cells(t, cpu, phase)[index]));
}

static void visit_free(struct visit *v)
{
	vec_free(&v->pieces);
	arena_free(&v->arena);
}

static int piece_keep(void *visit, int map_fd, const void *piece, const void *id)
{
	struct known_piece known = { *(const u64 *)id, map_fd, *(const struct stack_piece *)piece };

	return vec_add(&((struct visit *)visit)->pieces, known);
}

static int by_id(const void *a, const void *b)
{
	return compare(((const struct known_piece *)a)->id, ((const struct known_piece *)b)->id);
}

/* Copies the pieces of the stacks, and then gives each key and its cell to take(). */
static int keys_read(struct visit *v, map_visitor *take)
{
	int ret = dict_visit(&v->table->pieces, piece_keep, v);

	vec_sort(&v->pieces, by_id);
	return ret ?: dict_visit(&v->table->keys, take, v);
}

/* Puts a stack together from its last piece on. Returns false if a piece is newer than the copy. */
static bool stack_assemble(const struct visit *v, const struct stack_piece *piece, size_t size,
			   u8 *out)
{
	size_t first = size ? (size - 1) % PIECE_FRAME_BYTES + 1 : 0;

	memcpy(out, (const u8 *)piece->frames + PIECE_FRAME_BYTES - first, first);
	for (size_t at = first; at < size; at += PIECE_FRAME_BYTES) {
		const struct known_piece wanted = { .id = piece->parent };
		const struct known_piece *known = vec_search(&v->pieces, &wanted, by_id);

		if (!known)
			return false;
		piece = &known->piece;
		memcpy(out + at, piece->frames, PIECE_FRAME_BYTES);
	}
	return true;
}

/* Visits the cell of a key in the kernel's shape, under a key that has whole stacks. */
static int key_visit(void *visit, int map_fd, const void *key, const void *value)
{
	const struct visit *v = visit;
	const struct table *t = v->table;
	const struct layout *keys = t->format.keys;
	const struct stack_piece *last = key + t->shape.pieces;
	const struct cell *cell = value;
	bool has_bucket = aggregate_has_buckets(t->format.aggregate);
	u64 phase = t->format.has_intervals ? *(const u64 *)(key + t->shape.phase) : 0;
	u8 whole[LIMIT_KEY_BYTES] __attribute__((aligned(8)));
	struct cell sum = cell_load(t, *cell);
	size_t end = t->shape.pieces;

	memcpy(whole, key, end);
	for (const struct field *f = keys->fields; f != fields_end(keys); f++) {
		struct locator *stack = (void *)(whole + f->offset);

		if (!shape_is_stack(f->shape))
			continue;
		stack->offset = end;
		if (!stack_assemble(v, last++, stack->length, whole + end))
			return 0;
		end += stack->length;
	}
	memset(whole + end, 0, t->key_size - end);
	if (cell->percpu_slot)
		own_cells_merge(t, phase, t->maps.keyless_cells + cell->percpu_slot - 1, &sum);
	return v->visit(v->context, whole, &sum,
			has_bucket ? *(const u64 *)(key + t->shape.bucket) : 0);
}

/* Visits the cells of the phase that have no key. */
static int keyless_visit(const struct visit *v)
{
	const struct table *t = v->table;
	int ret = 0;

	for (size_t bucket = 0; !ret && bucket < t->maps.keyless_cells; bucket++) {
		struct cell sum = {};

		own_cells_merge(t, v->phase, bucket, &sum);
		if (sum.count)
			ret = v->visit(v->context, t->maps.room ? NULL : (const u8 *)"", &sum,
				       bucket);
	}
	return ret;
}

int table_visit(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct visit v __cleanup(visit_free) = { t, visit, .context = context };
	u64 key[LIMIT_KEY_BYTES / sizeof(u64)];
	int ret = 0;

	hold_mutex(&t->cells_lock);
	for (const struct total *total = t->totals; !ret && total; total = total->hh.next) {
		size_t kept = total->hh.keylen - sizeof(u64);

		memset(mempcpy(key, total->words + 1, kept), 0, t->key_size - kept);
		ret = visit(context, (const u8 *)key, &total->cell, total->words[0]);
	}
	for (u32 bucket = 0; !ret && t->other_totals && bucket < BUCKETS; bucket++)
		ret = visit(context, NULL, &t->other_totals[bucket], bucket);
	ret = ret ?: keys_read(&v, key_visit);
	for (; !ret && v.phase < phase_count(t); v.phase++)
		ret = keyless_visit(&v);
	return ret;
}

/* Empties the CPUs' own cells of that phase. No program may be using them. */
static void phase_clear(struct table *t, size_t phase)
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

	hold_mutex(&t->cells_lock);
	ret = dict_clear(&t->keys);
	if (ret)
		return ret;
	for (size_t phase = 0; phase < phase_count(t); phase++)
		phase_clear(t, phase);
	HASH_CLEAR(hh, t->totals);
	arena_free(&t->totals_arena);
	if (t->other_totals)
		memset(t->other_totals, 0, sizeof(struct cell[BUCKETS]));
	return dict_clear(&t->pieces);
}

void table_phase_switch(struct table *t)
{
	__atomic_xor_fetch(&table_state(t)->phase, 1, __ATOMIC_SEQ_CST);
}

/* A new key for which there is no room counts in "(other)". */
static int total_add(void *table, const u8 *key, const struct cell *cell, u64 bucket)
{
	u64 words[1 + LIMIT_KEY_BYTES / sizeof(u64)];
	struct table *t = table;
	size_t room = t->format.room ?: BUCKETS, size = sizeof(u64) + t->key_size;
	struct total *total;

	if (!key) {
		cell_merge(&t->other_totals[bucket], *cell);
		return 0;
	}
	words[0] = bucket;
	memcpy(words + 1, key, t->key_size);
	while (size > sizeof(u64) && !words[size / sizeof(u64) - 1])
		size -= sizeof(u64);
	HASH_FIND(hh, t->totals, words, size, total);
	if (!total && HASH_COUNT(t->totals) < room &&
	    budget_allows(sizeof(*total) + size, CLAIM_LASTING) &&
	    (total = arena_alloc(&t->totals_arena, sizeof(*total) + size))) {
		memcpy(total->words, words, size);
		HASH_ADD(hh, t->totals, words, size, total);
	}
	if (!total || !total->hh.tbl)
		return total_add(t, NULL, cell, bucket_of_other(&t->format, cell, bucket));
	cell_merge(&total->cell, *cell);
	return 0;
}

static int key_collect(void *visit, int map_fd, const void *key, const void *cell)
{
	struct visit *v = visit;
	const struct key_shape *shape = &v->table->shape;
	struct collected *entry;

	if (*(const u64 *)(key + shape->phase) != v->phase)
		return 0;
	entry = arena_alloc(&v->arena, sizeof(*entry) + shape->size);
	if (!entry)
		return -ENOMEM;
	*entry = (struct collected){ v->collected, map_fd, *(const struct cell *)cell };
	memcpy(entry->key, key, shape->size);
	v->collected = entry;
	return key_visit(v, map_fd, key, cell);
}

/* After an error the cells stay in the kernel, for the next collection of their phase. */
int table_collect(void *table, cell_visitor *visit, void *context)
{
	struct table *t = table;
	struct visit v __cleanup(visit_free) = { t, visit, context,
						 .phase = !load_acquire(&table_state(t)->phase) };
	int ret;

	hold_mutex(&t->cells_lock);
	ret = keys_read(&v, key_collect) ?: keyless_visit(&v);
	if (ret)
		return ret;
	v.visit = total_add;
	v.context = t;
	for (const struct collected *entry = v.collected; entry; entry = entry->next) {
		key_visit(&v, entry->map_fd, entry->key, &entry->cell);
		dict_delete(&t->keys, entry->map_fd, entry->key);
	}
	keyless_visit(&v);
	vec_for_each(known, &v.pieces)
		if (known->id % 2 == v.phase)
			dict_delete(&t->pieces, known->map_fd, &known->piece);
	store_release(&table_state(t)->keys.keys[v.phase], 0);
	store_release(&table_state(t)->pieces.keys[v.phase], 0);
	phase_clear(t, v.phase);
	return 0;
}
