// SPDX-License-Identifier: GPL-2.0-only
/*
 * "metrics". The names are fixed and the probe is a label, so that no name a
 * user chooses can break the conventions that Prometheus sets for them.
 */
#include "export/export.h"
#include "base/spool.h"

const char *const counter_names[COUNTERS] = {
	"recorded", "filtered", "excluded", "skipped", "lost", "missed",
};

static const char *const counter_help[COUNTERS] = {
	"Hits that were recorded or aggregated.",
	"Hits that the filter dropped.",
	"Hits of the tracer itself and of its readers.",
	"Hits that every, rate or limit dropped.",
	"Hits for which the kernel had no room.",
	"Times that the kernel could not run the probe; a lower bound.",
};

/* A series is one table, as one family of metrics shows it. */
struct series {
	const struct rows *rows;
	const char *name;
	struct text labels; /* the labels of the row that is being printed */
	vec(wide) bounds; /* the upper bounds of the buckets that are shown, rising */
	struct text *out;
};

struct family {
	const char *name, *type, *help;
	u32 aggregates; /* a bit for each enum aggregate that it shows */
	const char *column; /* the one column that it shows; NULL for a summary or a histogram */
};

static bool label_is_among(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (streq(name, names[i]))
			return true;
	return false;
}

/* Returns a key's name in snake case, unlike the labels before it; or NULL if out of memory. */
static const char *label_name(struct arena *arena, const char *key, const char **before,
			      size_t count)
{
	static const char *const reserved[] = { "probe",    "overflow", "le",
						"quantile", "job",	"instance" };
	char *name = arena_alloc(arena, 2 * strlen(key) + 1), *to = name;
	bool is_invalid;

	if (!name)
		return NULL;
	for (const char *c = key; *c; c++) {
		*to++ = isalnum((u8)*c) ? (char)tolower((u8)*c) : '_';
		if (islower((u8)c[0]) && isupper((u8)c[1]))
			*to++ = '_';
	}
	is_invalid = !*name || isdigit((u8)*name) || skip_prefix(name, "__");
	if (is_invalid || label_is_among(name, reserved, ARRAY_SIZE(reserved)))
		name = arena_printf(arena, "key_%s", name);
	while (name && label_is_among(name, before, count))
		name = arena_printf(arena, "%s_", name);
	return name;
}

/* Appends a label. A key's word is UTF-8 and has no newline, so needs little escaping. */
static void label_add(struct text *labels, const char *name, const char *word)
{
	text_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
	for (; *word; word++) {
		if (*word == '\\' || *word == '"')
			text_putc(labels, '\\');
		text_putc(labels, *word);
	}
	text_putc(labels, '"');
}

/* Prints a line. "more" is empty, or further labels after a comma. */
static void sample_print(struct series *s, const char *suffix, const char *more, wide value)
{
	const char *labels = text_string(&s->labels);
	const char *parts[] = { s->name, suffix, "{", labels, more, "} ", wide_string(value), "\n" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		text_puts(s->out, parts[i]);
}

static int by_value(const void *a, const void *b)
{
	return compare(*(const wide *)a, *(const wide *)b);
}

static void bounds_sort(struct series *s)
{
	size_t kept = 0;

	vec_sort(&s->bounds, by_value);
	vec_for_each(bound, &s->bounds)
		if (!kept || *bound != s->bounds.items[kept - 1])
			s->bounds.items[kept++] = *bound;
	s->bounds.count = kept;
}

/*
 * Rows can be summed only if they have the same buckets: those that any of
 * them uses, and the one below each, which gives a quantile its lower bound.
 */
static void buckets_choose(struct series *s)
{
	size_t sorted = 0;

	for (size_t number = 0; number < s->rows->count; number++) {
		const struct buckets *buckets = &rows_at(s->rows, number)->buckets;

		for (size_t i = 0; i < buckets->count; i++) {
			const struct bucket *b = &buckets->items[i];

			if (b->count &&
			    (vec_add(&s->bounds, b->low - 1) || vec_add(&s->bounds, b->high)))
				s->out->failed = true;
			/* Most bounds are repeats, which are dropped whenever the vector has doubled. */
			if (s->bounds.count > 2 * sorted) {
				bounds_sort(s);
				sorted = s->bounds.count;
			}
		}
	}
	bounds_sort(s);
}

static void column_print(struct series *s, const struct row *row, const char *name)
{
	line_columns line;

	row_line(s->rows->format, row, 0, line);
	for (const struct column *c = line; c->name; c++)
		if (streq(c->name, name))
			sample_print(s, "", "", c->value);
}

/* Prints a row's buckets or percentiles, if it has them, and then its sum and count. */
static void distribution_print(struct series *s, const struct row *row)
{
	bool has_percentiles = s->rows->format->aggregate == AGGREGATE_PERCENTILES &&
			       !row->overflow;
	char label[WIDE_TEXT + 16];
	u64 so_far = 0;
	size_t next = 0;

	vec_for_each(bound, &s->bounds) {
		while (next < row->buckets.count && row->buckets.items[next].high <= *bound)
			so_far += row->buckets.items[next++].count;
		snprintf(label, sizeof(label), ",le=\"%s\"", wide_string(*bound));
		sample_print(s, "_bucket", label, so_far);
	}
	if (s->rows->format->aggregate == AGGREGATE_HIST)
		sample_print(s, "_bucket", ",le=\"+Inf\"", row->count);
	for (const struct percentile *p = percentiles; has_percentiles && p->name; p++) {
		snprintf(label, sizeof(label), ",quantile=\"%g\"", p->thousandths / 1000.0);
		sample_print(s, "", label, buckets_percentile(&row->buckets, row->count, p));
	}
	sample_print(s, "_sum", "", row->sum);
	sample_print(s, "_count", "", row->count);
}

static const struct family families[] = {
	{ "tracefs_table_hits_total", "counter", "The rows of count tables.", 1 << AGGREGATE_COUNT,
	  "count" },
	{ "tracefs_table_value", "summary", "The rows of sum and stats tables.",
	  1 << AGGREGATE_SUM | 1 << AGGREGATE_STATS, NULL },
	{ "tracefs_table_min", "gauge", "The lowest values in stats tables.", 1 << AGGREGATE_STATS,
	  "min" },
	{ "tracefs_table_max", "gauge", "The highest values in stats tables.",
	  1 << AGGREGATE_STATS | 1 << AGGREGATE_PERCENTILES, "max" },
	{ "tracefs_table_hist", "histogram", "The rows of hist tables.", 1 << AGGREGATE_HIST,
	  NULL },
	{ "tracefs_table_percentiles", "summary", "The rows of percentiles tables.",
	  1 << AGGREGATE_PERCENTILES, NULL },
};

static void table_print(const struct family *family, const struct metered *probe, struct text *out)
{
	struct series s = { .rows = &probe->rows, .name = family->name, .out = out };
	struct arena arena __cleanup(arena_free) = {};
	const struct layout *keys = s.rows->format->keys;
	const char **names = arena_alloc(&arena, (keys->field_count + 1) * sizeof(*names));
	bool has_names = names;

	for (size_t i = 0; has_names && i < keys->field_count; i++) {
		names[i] = label_name(&arena, keys->fields[i].name, names, i);
		has_names = names[i];
	}
	if (s.rows->format->aggregate == AGGREGATE_HIST)
		buckets_choose(&s);
	for (size_t i = 0; has_names && i < s.rows->count; i++) {
		const struct row *row = rows_at(s.rows, i);

		s.labels.length = 0;
		label_add(&s.labels, "probe", probe->name);
		for (size_t k = 0; k < keys->field_count; k++)
			label_add(&s.labels, names[k], row->keys[k]);
		if (row->overflow)
			label_add(&s.labels, "overflow", "true");
		if (family->column)
			column_print(&s, row, family->column);
		else
			distribution_print(&s, row);
		spool_settle(out);
	}
	out->failed |= !has_names || s.labels.failed;
	text_free(&s.labels);
	vec_free(&s.bounds);
}

int metrics_print(struct metered *probes, size_t count, struct text *out)
{
	for (int c = -1; c < COUNTERS; c++) {
		const char *name = c < 0 ? "hits" : counter_names[c];

		text_printf(out, "# HELP tracefs_probe_%s_total %s\n", name,
			    c < 0 ? "Hits that the probe saw in its scope." : counter_help[c]);
		text_printf(out, "# TYPE tracefs_probe_%s_total counter\n", name);
		for (const struct metered *p = probes; p < probes + count; p++)
			text_printf(out, "tracefs_probe_%s_total{probe=\"%s\"} %llu\n", name,
				    p->name, c < 0 ? counts_hits(p->counts) : p->counts[c]);
	}
	/* The format wants all of a family's lines together. */
	for (const struct family *f = families; f < families + ARRAY_SIZE(families); f++) {
		size_t shown = 0;

		for (struct metered *p = probes; p < probes + count; p++) {
			int ret;

			if (!p->rows.format || !(f->aggregates & 1 << p->rows.format->aggregate))
				continue;
			if (!shown++)
				text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", f->name, f->help,
					    f->name, f->type);
			/* Each table's rows fit beside the tables, but all together may not. */
			for (size_t i = 0; !p->rows.packed && i < count && budget_is_short(); i++)
				rows_free(&probes[i].rows);
			ret = p->rows.packed ? 0 : rows_collect(&p->rows, table_visit, p->table);
			if (ret)
				return ret;
			table_print(f, p, out);
		}
	}
	return 0;
}

void metrics_print_spans(const struct metered *spans, size_t count, struct text *out)
{
	for (int c = 0; count && c < SPAN_COUNTERS; c++) {
		const char *name = span_counter_names[c], *suffix = c == SPAN_OPEN ? "" : "_total";

		text_printf(out, "# HELP tracefs_span_%s%s The count \"%s\" in a span's stats.\n",
			    name, suffix, name);
		text_printf(out, "# TYPE tracefs_span_%s%s %s\n", name, suffix,
			    c == SPAN_OPEN ? "gauge" : "counter");
		for (const struct metered *s = spans; s < spans + count; s++)
			text_printf(out, "tracefs_span_%s%s{span=\"%s\"} %llu\n", name, suffix,
				    s->name, s->counts[c]);
	}
}
