// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/limits.h"
#include "bpf/maps.h"
#include "state/table.h"

/* Above this a table takes its memory as keys come, not all at the start. */
#define PREALLOCATED_KEY_MAX 64
/* Probes are skipped on our CPU during a map call, so keep each short. */
#define BATCH 256

static int maps_create(struct table *t, struct diag *d)
{
	size_t room = t->format.keys->field_count ? LIMIT_TABLE_KEYS : BUCKETS;
	u32 flags = t->key_size > PREALLOCATED_KEY_MAX ? BPF_F_NO_PREALLOC : 0;

	if (t->key_size > LIMIT_KEY_BYTES)
		return diag_fail(d, E2BIG, 0,
				 "the keys need %zu bytes, more than the limit of %d; "
				 "a stack takes 1024 and a string 256",
				 t->key_size, LIMIT_KEY_BYTES);
	t->fd = map_create(BPF_MAP_TYPE_HASH, "tracefs_table", t->key_size, sizeof(struct cell),
			   room, flags, d);
	if (t->fd < 0)
		return t->fd;
	t->overflow_fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_other", sizeof(u32),
				    sizeof(struct cell), BUCKETS, 0, d);
	return min(t->overflow_fd, 0);
}

int table_new(const struct table_format *format, struct table **out, struct diag *d)
{
	struct table *t = malloc(sizeof(*t));
	int ret;

	if (!t)
		return diag_no_memory(d);
	*t = (struct table){ .refs = 1,
			     .format = *format,
			     .fd = -1,
			     .overflow_fd = -1,
			     .key_size = table_key_size(format->keys, format->aggregate) };
	t->format.keys = layout_copy(format->keys, &t->arena);
	ret = t->format.keys ? maps_create(t, d) : diag_no_memory(d);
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
	fd_close(&t->fd);
	fd_close(&t->overflow_fd);
	arena_free(&t->arena);
	free(t);
}

typedef int cell_visitor(void *context, const u8 *key, const struct cell *cell);

/* With no visitor, deletes the cells. */
static int cells_visit(const struct table *t, cell_visitor *visit, void *context)
{
	u8 *keys = malloc(BATCH * t->key_size);
	struct cell cells[BATCH];
	int ret = keys ? 0 : -ENOMEM, status = 0;
	u64 batch;

	for (void *from = NULL; !ret && !status; from = &batch) {
		u32 count = BATCH;

		status = (visit ? bpf_map_lookup_batch : bpf_map_lookup_and_delete_batch)(
			t->fd, from, &batch, keys, cells, &count, NULL);
		ret = status == -ENOENT ? 0 : status;
		for (u32 i = 0; visit && !ret && i < count; i++)
			ret = visit(context, keys + i * t->key_size, &cells[i]);
	}
	free(keys);
	return ret;
}

void table_clear(const struct table *t)
{
	cells_visit(t, NULL, NULL);
	for (u32 bucket = 0; bucket < BUCKETS; bucket++)
		bpf_map_update_elem(t->overflow_fd, &bucket, &(struct cell){}, BPF_ANY);
}

struct merged {
	UT_hash_handle hh;
	struct row row;
};

struct reading {
	const struct table *table;
	struct rows *rows;
	struct sink sink;
	struct text words, json;
	struct merged *by_words;
};

static bool is_histogram(const struct rows *rows)
{
	return rows->format->aggregate == AGGREGATE_HIST;
}

/* The keys as words, each ended by a NUL, and as JSON. key is NULL for the rest. */
static void key_print(struct reading *r, const u8 *key)
{
	const struct layout *l = r->rows->format->keys;
	size_t size = r->table->key_size;

	if (key && !fields_ready(r->sink.usyms, l, key, size, USYMS_ANY_TIME))
		usyms_load(r->sink.usyms);
	r->words.length = r->json.length = 0;
	for (size_t i = 0; i < l->field_count; i++) {
		text_printf(&r->json, "%s\"%s\":%s", i ? "," : "", l->fields[i].name,
			    key ? "" : "null");
		text_puts(&r->words, key ? "" : "(other)");
		for (int json = 0; key && json < 2; json++) {
			r->sink.out = json ? &r->json : &r->words;
			r->sink.style = json ? STYLE_JSON : STYLE_KEY;
			field_print(&r->sink, &l->fields[i], key, size);
		}
		text_putc(&r->words, '\0');
	}
	/* A process may well call itself "(other)". */
	text_putc(&r->words, (char)!key);
}

static struct row *row_find(struct reading *r, const u8 *key)
{
	size_t fields = r->rows->format->keys->field_count;
	struct arena *arena = &r->rows->arena;
	struct merged *m;
	char *words;

	key_print(r, key);
	if (r->words.failed || r->json.failed)
		return NULL;
	HASH_FIND(hh, r->by_words, r->words.data, r->words.length, m);
	if (m)
		return &m->row;
	m = arena_new(arena, struct merged);
	words = arena_strndup(arena, r->words.data, r->words.length);
	if (!m || !words)
		return NULL;
	m->row = (struct row){
		.keys = arena_alloc(arena, fields * sizeof(char *)),
		.json = arena_strdup(arena, text_string(&r->json)),
		.overflow = !key,
		.buckets = arena_alloc(arena, is_histogram(r->rows) ? BUCKETS * sizeof(u64) : 0),
	};
	if (!m->row.keys || !m->row.json || !m->row.buckets)
		return NULL;
	HASH_ADD_KEYPTR(hh, r->by_words, words, r->words.length, m);
	for (size_t i = 0; i < fields; i++, words += strlen(words) + 1)
		m->row.keys[i] = words;
	return m->hh.tbl ? &m->row : NULL;
}

/* The extremes stay as the kernel keeps them until all cells are in. */
static int cell_add(struct reading *r, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct row *row;

	if (!cell->count)
		return 0;
	row = row_find(r, key);
	if (!row)
		return -ENOMEM;
	row->count += cell->count;
	row->sum += cell->sum;
	row->highest = max(row->highest, cell->highest);
	row->lowest = max(row->lowest, cell->lowest_inverted);
	if (is_histogram(r->rows))
		row->buckets[bucket % BUCKETS] += cell->count;
	return 0;
}

static int keyed_cell_add(void *context, const u8 *key, const struct cell *cell)
{
	struct reading *r = context;

	return cell_add(r, key, cell, *(const u64 *)(key + r->table->key_size - sizeof(u64)));
}

static int by_size(const void *left, const void *right, void *context)
{
	const struct table_format *format = ((const struct rows *)context)->format;
	const struct row *a = left, *b = right;
	u64 sign = format->is_signed ? 1ULL << 63 : 0;
	int order = compare(b->count, a->count);

	if (format->aggregate == AGGREGATE_SUM)
		order = compare(b->sum ^ sign, a->sum ^ sign);
	return order ?: strcmp(a->json, b->json);
}

static int rows_finish(struct reading *r)
{
	struct rows *rows = r->rows;
	u64 sign = rows->format->is_signed ? 1ULL << 63 : 0;

	rows->items = arena_alloc(&rows->arena, HASH_COUNT(r->by_words) * sizeof(*rows->items));
	if (!rows->items)
		return -ENOMEM;
	for (struct merged *m = r->by_words; m; m = m->hh.next) {
		m->row.highest ^= sign;
		m->row.lowest = ~m->row.lowest ^ sign;
		rows->items[rows->count++] = m->row;
	}
	qsort_r(rows->items, rows->count, sizeof(*rows->items), by_size, rows);
	return 0;
}

int table_read(const struct table *t, const struct ksyms *ksyms, struct usyms *usyms,
	       struct rows *out)
{
	struct reading r = { .table = t,
			     .rows = out,
			     .sink = {
				     .ksyms = ksyms, .usyms = usyms, .time_ns = USYMS_ANY_TIME } };
	int ret;

	*out = (struct rows){ .format = &t->format };
	ret = cells_visit(t, keyed_cell_add, &r);
	for (u32 bucket = 0; !ret && bucket < (is_histogram(out) ? BUCKETS : 1); bucket++) {
		struct cell cell;

		ret = bpf_map_lookup_elem(t->overflow_fd, &bucket, &cell);
		if (!ret)
			ret = cell_add(&r, NULL, &cell, bucket);
	}
	if (!ret)
		ret = rows_finish(&r);
	HASH_CLEAR(hh, r.by_words);
	text_free(&r.words);
	text_free(&r.json);
	text_free(&r.sink.scratch);
	return ret;
}

void rows_free(struct rows *rows)
{
	arena_free(&rows->arena);
}
