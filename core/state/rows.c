// SPDX-License-Identifier: GPL-2.0-only
/* Rows are packed, since a table that has filled the budget leaves little memory to read it in. */
#include <uthash.h>

#include "bpf/maps.h"
#include "record/field.h"
#include "state/rows.h"

#define CHAINS_MIN 64
#define ROWS_PER_CHAIN 4

/* A packed row has only as much of this as its table needs. */
struct values {
	u64 count;
	u64 sum, wraps;
	u64 highest, lowest_inverted;
	struct buckets buckets;
	const u8 *key;
	u64 first_ns;
};

/* After the values come a byte that is set for "(other)", the keys' words, and their JSON. */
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
	vec(struct waiting_cell) waiting;
	struct arena waiting_keys;
	size_t key_size;
	struct rows *rows;
	bool with_json;
	struct sink sink;
	struct text words, json, guess;
	struct packed_row **chains;
	size_t chain_count;
};

static size_t values_size(const struct table_format *format)
{
	if (format->has_intervals)
		return sizeof(struct values);
	if (aggregate_has_buckets(format->aggregate))
		return offsetof(struct values, key);
	if (format->aggregate == AGGREGATE_STATS)
		return offsetof(struct values, buckets);
	return format->aggregate == AGGREGATE_SUM ? offsetof(struct values, highest) :
						    offsetof(struct values, sum);
}

static struct values values_load(const struct table_format *format, const struct packed_row *row)
{
	struct values v = {};

	memcpy(&v, row->values, values_size(format));
	return v;
}

static struct cell cell_of(const struct values *v)
{
	return (struct cell){ v->count, v->sum, v->highest, v->lowest_inverted, .wraps = v->wraps };
}

static const char *words_of(const struct table_format *format, const struct packed_row *row)
{
	return row->values + values_size(format);
}

static int words_compare(const struct table_format *format, const char *a, const char *b)
{
	int order = *a++ - *b++;

	for (size_t i = 0, size; !order && i < format->keys->field_count;
	     i++, a += size, b += size) {
		order = strcmp(a, b);
		size = strlen(a) + 1;
	}
	return order;
}

static struct packed_row **chain_of(const struct reading *r, const char *words)
{
	unsigned int length = 1, hash;

	for (size_t i = 0; i < r->rows->format->keys->field_count; i++)
		length += strlen(words + length) + 1;
	/* Stacks make long keys, for which this hash is quicker than the default. */
	HASH_SFH(words, length, hash);
	return &r->chains[hash & (r->chain_count - 1)];
}

static int chains_grow(struct reading *r)
{
	size_t old_count = r->chain_count, count = max(2 * old_count, CHAINS_MIN);
	struct packed_row **old = r->chains,
			  **fresh = budget_realloc(NULL, 0, count * sizeof(void *));

	if (!fresh)
		return -ENOMEM;
	r->chains = memset(fresh, 0, count * sizeof(void *));
	r->chain_count = count;
	for (size_t i = 0; i < old_count; i++) {
		for (struct packed_row *row = old[i], *next; row; row = next) {
			struct packed_row **chain = chain_of(r, words_of(r->rows->format, row));

			next = row->next;
			row->next = *chain;
			*chain = row;
		}
	}
	budget_free(old, old_count * sizeof(void *));
	return 0;
}

/* Prints each field of the key as a word with a NUL. A NULL key is that of "(other)". */
static void words_print(struct reading *r, const u8 *key)
{
	const struct layout *l = r->rows->format->keys;

	r->words.length = 0;
	r->sink.out = &r->words;
	r->sink.style = STYLE_KEY;
	text_putc(&r->words, (char)!key);
	for (size_t i = 0; i < l->field_count; i++) {
		if (key)
			field_print(&r->sink, &l->fields[i], key, r->key_size);
		else
			text_puts(&r->words, "(other)");
		text_putc(&r->words, '\0');
	}
}

/* Appends to the words what struct row has as "json". */
static void json_append(struct reading *r, const u8 *key)
{
	const struct layout *l = r->rows->format->keys;

	r->sink.out = &r->json;
	r->sink.style = STYLE_JSON;
	for (size_t i = 0, at = 1; i < l->field_count && !r->words.failed; i++) {
		enum json_form form;

		r->json.length = 0;
		if (key)
			field_print(&r->sink, &l->fields[i], key, r->key_size);
		else
			text_puts(&r->json, "null");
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
	const struct table_format *format = r->rows->format;
	struct values first = { .first_ns = r->sink.when.from_ns };
	size_t size = values_size(format);
	struct packed_row **chain, *row;

	words_print(r, key);
	if (r->words.failed ||
	    (r->rows->count >= r->chain_count * ROWS_PER_CHAIN && chains_grow(r)))
		return NULL;
	chain = chain_of(r, r->words.data);
	for (row = *chain; row; row = row->next)
		if (!words_compare(format, words_of(format, row), r->words.data))
			return row;
	if (r->with_json)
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
	const struct table_format *format = r->rows->format;
	struct packed_row *row;
	struct values v;
	struct cell all;

	if (!cell->count)
		return 0;
	r->sink.when = (struct period){ cell->first_ns, FOREVER };
	row = row_find(r, key);
	if (!row)
		return -ENOMEM;
	v = values_load(format, row);
	all = cell_of(&v);
	cell_merge(&all, cell);
	v = (struct values){ all.count,		  all.sum,   all.wraps, all.highest,
			     all.lowest_inverted, v.buckets, v.key,	v.first_ns };
	if (aggregate_has_buckets(format->aggregate) &&
	    buckets_add(&v.buckets, format, !key, cell, bucket, &r->rows->arena))
		return -ENOMEM;
	memcpy(row->values, &v, values_size(format));
	return 0;
}

static bool key_is_ready(struct reading *r, const u8 *key, const struct cell *cell)
{
	return fields_ready(&r->sink, r->rows->format->keys, key, r->key_size,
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

static wide size_of(const struct table_format *format, const struct packed_row *row)
{
	const struct values *v = (const void *)row->values;

	if (format->aggregate != AGGREGATE_SUM)
		return v->count;
	return cell_sum(&(struct cell){ .sum = v->sum, .wraps = v->wraps });
}

static int by_size(const void *left, const void *right, void *rows)
{
	const struct table_format *format = ((const struct rows *)rows)->format;
	const struct packed_row *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(size_of(format, b), size_of(format, a)) ?:
		       words_compare(format, words_of(format, a), words_of(format, b));
}

static int rows_finish(struct reading *r)
{
	struct rows *rows = r->rows;
	const struct table_format *format = rows->format;
	size_t count = 0;

	rows->packed = arena_alloc(&rows->arena, rows->count * sizeof(void *));
	rows->current = arena_new(&rows->arena, struct row);
	if (!rows->packed || !rows->current)
		return -ENOMEM;
	rows->current->keys = arena_alloc(&rows->arena, format->keys->field_count * sizeof(char *));
	for (size_t i = 0; i < r->chain_count; i++) {
		for (struct packed_row *row = r->chains[i]; row; row = row->next) {
			struct values v = values_load(format, row);

			if (buckets_sort(&v.buckets, format, *words_of(format, row), &rows->arena))
				return -ENOMEM;
			memcpy(row->values, &v, values_size(format));
			rows->packed[count++] = row;
		}
	}
	qsort_r(rows->packed, count, sizeof(void *), by_size, rows);
	return rows->current->keys ? 0 : -ENOMEM;
}

const struct row *rows_at(const struct rows *rows, size_t i)
{
	const struct table_format *format = rows->format;
	const char *words = words_of(format, rows->packed[i]);
	struct values v = values_load(format, rows->packed[i]);
	struct cell cell = cell_of(&v);
	struct row *row = rows->current;

	*row = (struct row){ .keys = row->keys,
			     .overflow = *words++,
			     .count = v.count,
			     .sum = cell_sum(&cell),
			     .lowest = cell_lowest(format, &cell),
			     .highest = cell_highest(format, &cell),
			     .buckets = v.buckets,
			     .key = v.key,
			     .first_ns = v.first_ns };
	for (size_t key = 0; key < format->keys->field_count; key++, words += strlen(words) + 1)
		row->keys[key] = words;
	row->json = words;
	return row;
}

int rows_collect(struct cells cells, const struct ksyms *ksyms, struct usyms *usyms,
		 struct rows *out)
{
	struct reading r = { .key_size = layout_kept_size(cells.format->keys),
			     .rows = out,
			     .with_json = cells.with_json,
			     .sink = { .ksyms = ksyms, .usyms = usyms, .loads_names = true } };
	int ret;

	*out = (struct rows){ .format = cells.format };
	if (usyms && cells.format->keys->has_user_addresses)
		r.sink.known = calloc(KNOWN_FRAMES, sizeof(*r.sink.known));
	ret = cells.visit(cells.source, cells.format->keys->has_lines ? lined_cell_add : cell_add,
			  &r);
	ret = waiting_add(&r) ?: ret;
	if (!ret)
		ret = rows_finish(&r);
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
}
