// SPDX-License-Identifier: GPL-2.0-only
#define HASH_NONFATAL_OOM 1
/* Stacks make long keys, for which this hash is quicker than the default. */
#define HASH_FUNCTION HASH_SFH
#include <uthash.h>
#include "base/limits.h"
#include "bpf/maps.h"
#include "record/field.h"
#include "state/rows.h"

struct merged {
	UT_hash_handle hh;
	struct row row;
	struct cell cell; /* all the row's cells together */
};

struct reading {
	size_t key_size;
	struct rows *rows;
	struct sink sink;
	struct text words, json;
	struct merged *by_words;
};

/* Prints each field of the key as a word with a NUL. A NULL key is that of "(other)". */
static void words_print(struct reading *r, const u8 *key)
{
	const struct layout *l = r->rows->format->keys;

	r->words.length = 0;
	r->sink.out = &r->words;
	r->sink.style = STYLE_KEY;
	for (size_t i = 0; i < l->field_count; i++) {
		if (key)
			field_print(&r->sink, &l->fields[i], key, r->key_size);
		else
			text_puts(&r->words, "(other)");
		text_putc(&r->words, '\0');
	}
	/* A last byte tells the row "(other)" from a process that has that name. */
	text_putc(&r->words, (char)!key);
}

static void json_print(struct reading *r, const u8 *key)
{
	const struct layout *l = r->rows->format->keys;

	r->json.length = 0;
	r->sink.out = &r->json;
	r->sink.style = STYLE_JSON;
	for (size_t i = 0; i < l->field_count; i++) {
		text_printf(&r->json, "%s\"%s\":%s", i ? "," : "", l->fields[i].name,
			    key ? "" : "null");
		if (key)
			field_print(&r->sink, &l->fields[i], key, r->key_size);
	}
}

static struct merged *row_find(struct reading *r, const u8 *key)
{
	size_t fields = r->rows->format->keys->field_count;
	struct arena *arena = &r->rows->arena;
	bool keeps_key = key && r->rows->format->has_intervals;
	struct merged *m;
	char *words;

	words_print(r, key);
	if (r->words.failed)
		return NULL;
	HASH_FIND(hh, r->by_words, r->words.data, r->words.length, m);
	if (m)
		return m;
	json_print(r, key);
	m = arena_new(arena, struct merged);
	words = arena_strndup(arena, r->words.data, r->words.length);
	if (!m || !words || r->json.failed)
		return NULL;
	m->row = (struct row){
		.keys = arena_alloc(arena, fields * sizeof(char *)),
		.json = arena_strdup(arena, text_string(&r->json)),
		.overflow = !key,
		.key = keeps_key ? arena_copy(arena, key, r->key_size) : NULL,
		.first_ns = r->sink.when.from_ns,
	};
	if (!m->row.keys || !m->row.json || (keeps_key && !m->row.key))
		return NULL;
	HASH_ADD_KEYPTR(hh, r->by_words, words, r->words.length, m);
	for (size_t i = 0; i < fields; i++, words += strlen(words) + 1)
		m->row.keys[i] = words;
	return m->hh.tbl ? m : NULL;
}

static int cell_add(void *context, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct reading *r = context;
	struct merged *m;

	if (!cell->count)
		return 0;
	r->sink.when = (struct period){ cell->first_ns, FOREVER };
	m = row_find(r, key);
	if (!m)
		return -ENOMEM;
	cell_merge(&m->cell, cell);
	if (!aggregate_has_buckets(r->rows->format->aggregate))
		return 0;
	return buckets_add(&m->row.buckets, r->rows->format, !key, cell, bucket, &r->rows->arena);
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

	rows->items = arena_alloc(&rows->arena, HASH_COUNT(r->by_words) * sizeof(*rows->items));
	if (!rows->items)
		return -ENOMEM;
	for (struct merged *m = r->by_words; m; m = m->hh.next) {
		m->row.count = m->cell.count;
		m->row.sum = m->cell.sum;
		m->row.lowest = cell_lowest(rows->format, &m->cell);
		m->row.highest = cell_highest(rows->format, &m->cell);
		if (buckets_sort(&m->row.buckets, rows->format, m->row.overflow, &rows->arena))
			return -ENOMEM;
		rows->items[rows->count++] = m->row;
	}
	qsort_r(rows->items, rows->count, sizeof(*rows->items), by_size, rows);
	return 0;
}

int rows_collect(struct cells cells, const struct ksyms *ksyms, struct usyms *usyms,
		 struct rows *out)
{
	struct reading r = { .key_size = layout_kept_size(cells.format->keys),
			     .rows = out,
			     .sink = { .ksyms = ksyms, .usyms = usyms, .loads_names = true } };
	int ret;

	*out = (struct rows){ .format = cells.format };
	if (usyms && cells.format->keys->has_user_addresses)
		r.sink.known = calloc(KNOWN_FRAMES, sizeof(*r.sink.known));
	ret = cells.visit(cells.source, cell_add, &r);
	if (!ret)
		ret = rows_finish(&r);
	HASH_CLEAR(hh, r.by_words);
	text_free(&r.words);
	text_free(&r.json);
	text_free(&r.sink.scratch);
	free(r.sink.known);
	return ret;
}

void rows_free(struct rows *rows)
{
	arena_free(&rows->arena);
}
