// SPDX-License-Identifier: GPL-2.0-only
/* Rows are packed, since a table that has filled the budget leaves little memory to read it in. */
#include <uthash.h>

#include "state/rows.h"

#define CHAINS_MIN 64
#define ROWS_PER_CHAIN 4

/* It has the start of a struct row, a byte that is set for "(other)", the keys' words and JSON. */
struct packed_row {
	struct packed_row *next; /* in its chain of the hash table */
	char values[];
};

/* Lines are slow to look up one at a time, so this many cells may wait for theirs together. */
#define WAITING_MAX 1024

struct waiting_cell {
	const u8 *key;
	struct cell cell;
	u64 bucket;
};

struct reading {
	struct rows *rows;
	const struct table_format *format;
	size_t key_size;
	vec(struct waiting_cell) waiting;
	struct arena waiting_keys;
	struct sink sink;
	struct text words, json, guess;
	struct packed_row **chains;
	size_t chain_count;
};

static size_t values_size(const struct table_format *format)
{
	if (format->has_intervals)
		return offsetof(struct row, keys);
	if (aggregate_has_buckets(format->aggregate))
		return offsetof(struct row, key);
	if (format->aggregate == AGGREGATE_STATS)
		return offsetof(struct row, buckets);
	return format->aggregate == AGGREGATE_SUM ? offsetof(struct row, lowest) :
						    offsetof(struct row, sum);
}

static const char *words_of(const struct table_format *format, const struct packed_row *row)
{
	return row->values + values_size(format);
}

static int words_compare(const struct table_format *format, const char *a, const char *b)
{
	int order = *a - *b;

	for (size_t i = 0, at = 1; !order && i < format->keys->field_count; i++) {
		order = strcmp(a + at, b + at);
		at += strlen(a + at) + 1;
	}
	return order;
}

static struct packed_row **chain_of(const struct reading *r, const char *words)
{
	unsigned int length = 1, hash;

	for (size_t i = 0; i < r->format->keys->field_count; i++)
		length += strlen(words + length) + 1;
	/* Stacks make long keys, for which this hash is quicker than the default. */
	HASH_SFH(words, length, hash);
	return &r->chains[hash & (r->chain_count - 1)];
}

static int chains_grow(struct reading *r)
{
	size_t old_count = r->chain_count, count = max(2 * old_count, CHAINS_MIN);
	void *fresh = budget_realloc(NULL, 0, count * sizeof(void *));
	struct packed_row **old = r->chains;

	if (!fresh)
		return -ENOMEM;
	r->chains = memset(fresh, 0, count * sizeof(void *));
	r->chain_count = count;
	for (size_t i = 0; i < old_count; i++) {
		for (struct packed_row *row = old[i], *next; row; row = next) {
			struct packed_row **chain = chain_of(r, words_of(r->format, row));

			next = row->next;
			row->next = *chain;
			*chain = row;
		}
	}
	budget_free(old, old_count * sizeof(void *));
	return 0;
}

/* Prints a field of the key, which is NULL for "(other)". */
static void key_print(struct reading *r, const u8 *key, size_t i, enum style style,
		      struct text *out)
{
	r->sink.out = out;
	r->sink.style = style;
	if (key)
		field_print(&r->sink, &r->format->keys->fields[i], key, r->key_size);
	else
		text_puts(out, style == STYLE_JSON ? "null" : "(other)");
}

/* Appends to the words what struct row has as "json". */
static void json_append(struct reading *r, const u8 *key)
{
	for (size_t i = 0, at = 1; i < r->format->keys->field_count && !r->words.failed; i++) {
		enum json_form form;

		r->json.length = 0;
		key_print(r, key, i, STYLE_JSON, &r->json);
		for (form = JSON_AS_WORD; form < JSON_FORMS; form++) {
			r->guess.length = 0;
			json_form_print(form, r->words.data + at, &r->guess);
			if (streq(text_string(&r->guess), text_string(&r->json)))
				break;
		}
		at += strlen(r->words.data + at) + 1;
		text_puts(&r->words,
			  form < JSON_FORMS ? (char[]){ (char)form, 0 } : text_string(&r->json));
		text_putc(&r->words, '\0');
	}
	r->words.failed |= r->json.failed || r->guess.failed;
}

static struct packed_row *row_find(struct reading *r, const u8 *key)
{
	const struct table_format *format = r->format;
	struct row first = { .first_ns = r->sink.when.from_ns };
	size_t size = values_size(format);
	struct packed_row **chain, *row;

	r->words.length = 0;
	text_putc(&r->words, (char)!key);
	for (size_t i = 0; i < format->keys->field_count; i++) {
		key_print(r, key, i, STYLE_KEY, &r->words);
		text_putc(&r->words, '\0');
	}
	if (r->words.failed ||
	    (r->rows->count >= r->chain_count * ROWS_PER_CHAIN && chains_grow(r)))
		return NULL;
	chain = chain_of(r, r->words.data);
	for (row = *chain; row; row = row->next)
		if (!words_compare(format, words_of(format, row), r->words.data))
			return row;
	if (r->rows->with_json)
		json_append(r, key);
	if (key && format->has_intervals)
		first.key = arena_copy(&r->rows->arena, key, r->key_size);
	row = arena_alloc(&r->rows->arena, sizeof(*row) + size + r->words.length);
	if (r->rows->arena.failed || r->words.failed)
		return NULL;
	memcpy(mempcpy(row->values, &first, size), r->words.data, r->words.length);
	row->next = *chain;
	r->rows->count++;
	return *chain = row;
}

static int cell_add(void *context, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct reading *r = context;
	const struct table_format *format = r->format;
	struct bucket extremes = cell_extremes(format, cell);
	struct packed_row *packed;
	struct row row = {};

	if (!cell->count)
		return 0;
	r->sink.when = (struct period){ cell->first_ns, FOREVER };
	packed = row_find(r, key);
	if (!packed)
		return -ENOMEM;
	memcpy(&row, packed->values, values_size(format));
	if (!row.count || extremes.low < value_widen(format, row.lowest))
		row.lowest = (u64)extremes.low;
	if (!row.count || extremes.high > value_widen(format, row.highest))
		row.highest = (u64)extremes.high;
	row.count += cell->count;
	row.sum += cell_sum(cell);
	if (aggregate_has_buckets(format->aggregate))
		buckets_add(&row.buckets, format, !key, cell, bucket, &r->rows->arena);
	memcpy(packed->values, &row, values_size(format));
	return r->rows->arena.failed ? -ENOMEM : 0;
}

static bool key_is_ready(struct reading *r, const u8 *key, const struct cell *cell)
{
	return fields_ready(&r->sink, r->format->keys, key, r->key_size,
			    (struct period){ cell->first_ns, FOREVER });
}

static int waiting_add(struct reading *r)
{
	int ret = 0;

	if (r->waiting.count)
		usyms_load(r->sink.usyms);
	/* The files that have now been read let their frames ask for lines. */
	vec_for_each(w, &r->waiting)
		key_is_ready(r, w->key, &w->cell);
	vec_for_each(w, &r->waiting)
		ret = ret ?: cell_add(r, w->key, &w->cell, w->bucket);
	vec_free(&r->waiting);
	arena_free(&r->waiting_keys);
	return ret;
}

static int lined_cell_add(void *context, const u8 *key, const struct cell *cell, u64 bucket)
{
	struct reading *r = context;

	if (!key || key_is_ready(r, key, cell))
		return cell_add(r, key, cell, bucket);
	key = arena_copy(&r->waiting_keys, key, r->key_size);
	if (!key || vec_add(&r->waiting, (struct waiting_cell){ key, *cell, bucket }))
		return -ENOMEM;
	return r->waiting.count == WAITING_MAX ? waiting_add(r) : 0;
}

static int by_size(const void *left, const void *right, void *rows)
{
	const struct table_format *format = ((const struct rows *)rows)->format;
	const struct packed_row *a = *(void *const *)left, *b = *(void *const *)right;
	const struct row *x = (const void *)a->values, *y = (const void *)b->values;
	int order = format->aggregate == AGGREGATE_SUM ? compare(y->sum, x->sum) :
							 compare(y->count, x->count);

	return order ?: words_compare(format, words_of(format, a), words_of(format, b));
}

static int rows_sort(const struct reading *r, struct rows *rows)
{
	const char **keys = arena_alloc(&rows->arena, r->format->keys->field_count * sizeof(*keys));
	size_t count = 0;

	rows->packed = arena_alloc(&rows->arena, rows->count * sizeof(void *));
	rows->current = arena_copy(&rows->arena, &(struct row){ .keys = keys }, sizeof(struct row));
	if (rows->arena.failed)
		return -ENOMEM;
	for (size_t i = 0; i < r->chain_count; i++) {
		for (struct packed_row *row = r->chains[i]; row; row = row->next) {
			if (aggregate_has_buckets(r->format->aggregate))
				buckets_sort(&((struct row *)row->values)->buckets, r->format,
					     *words_of(r->format, row), &rows->arena);
			rows->packed[count++] = row;
		}
	}
	qsort_r(rows->packed, count, sizeof(void *), by_size, rows);
	return rows->arena.failed ? -ENOMEM : 0;
}

const struct row *rows_at(const struct rows *rows, size_t i)
{
	const struct table_format *format = rows->format;
	const char *words = words_of(format, rows->packed[i]);
	struct row *row = rows->current;

	memcpy(row, rows->packed[i]->values, values_size(format));
	row->overflow = *words++;
	for (size_t key = 0; key < format->keys->field_count; key++, words += strlen(words) + 1)
		row->keys[key] = words;
	row->json = words;
	return row;
}

int rows_collect(struct rows *rows, cells_reader *read_cells, void *source)
{
	const struct layout *keys = rows->format->keys;
	struct reading r = { rows, rows->format, .key_size = layout_kept_size(keys) };
	int ret;

	r.sink = (struct sink){ .ksyms = rows->ksyms, .usyms = rows->usyms, .loads_names = true };
	if (rows->usyms && keys->has_user_addresses)
		r.sink.known = calloc(KNOWN_FRAMES, sizeof(*r.sink.known));
	ret = read_cells(source, keys->has_lines ? lined_cell_add : cell_add, &r);
	ret = waiting_add(&r) ?: ret;
	ret = ret ?: rows_sort(&r, rows);
	budget_free(r.chains, r.chain_count * sizeof(void *));
	text_free(&r.guess);
	text_free(&r.words);
	text_free(&r.json);
	text_free(&r.sink.scratch);
	free(r.sink.known);
	return ret;
}

void rows_free(struct rows *rows)
{
	arena_free(&rows->arena);
	rows->packed = NULL;
	rows->count = 0;
}
