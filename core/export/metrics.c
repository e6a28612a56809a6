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
	size_t bounds_sorted; /* how many the last sort has left */
	struct text *out;
};

struct family {
	const char *name, *type, *help;
	u32 aggregates; /* a bit for each enum aggregate that it shows */
	void (*print)(struct series *s, const struct row *row);
};

static void counters_print(const struct probe_report *probes, size_t count, struct text *out)
{
	for (int c = -1; c < COUNTERS; c++) {
		const char *name = c < 0 ? "hits" : counter_names[c];

		text_printf(out, "# HELP tracefs_probe_%s_total %s\n", name,
			    c < 0 ? "Hits that the probe saw in its scope." : counter_help[c]);
		text_printf(out, "# TYPE tracefs_probe_%s_total counter\n", name);
		for (const struct probe_report *p = probes; p < probes + count; p++)
			text_printf(out, "tracefs_probe_%s_total{probe=\"%s\"} %llu\n", name,
				    p->name, c < 0 ? counts_hits(p->counts) : p->counts[c]);
	}
}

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

static void sample_begin(struct series *s, const char *suffix)
{
	text_printf(s->out, "%s%s{%s", s->name, suffix, text_string(&s->labels));
}

static void sample_print(struct series *s, const char *suffix, wide value)
{
	sample_begin(s, suffix);
	text_puts(s->out, "} ");
	wide_print(value, s->out);
	text_putc(s->out, '\n');
}

static void count_print(struct series *s, const struct row *row)
{
	sample_print(s, "", row->count);
}

static void summary_print(struct series *s, const struct row *row)
{
	sample_print(s, "_sum", row->sum);
	sample_print(s, "_count", row->count);
}

static void lowest_print(struct series *s, const struct row *row)
{
	sample_print(s, "", value_widen(s->rows->format, row->lowest));
}

static void highest_print(struct series *s, const struct row *row)
{
	sample_print(s, "", value_widen(s->rows->format, row->highest));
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

/* Most bounds are repeats, which are dropped whenever the vector has doubled. */
static void bound_add(struct series *s, wide bound)
{
	if (s->bounds.count > 2 * s->bounds_sorted) {
		bounds_sort(s);
		s->bounds_sorted = s->bounds.count;
	}
	if (vec_add(&s->bounds, bound))
		s->out->failed = true;
}

/*
 * Rows can be summed only if they have the same buckets: those that any of
 * them uses, and the one below each, which gives a quantile its lower bound.
 */
static void buckets_choose(struct series *s)
{
	for (size_t number = 0; number < s->rows->count; number++) {
		const struct row *row = rows_at(s->rows, number);

		for (size_t i = 0; i < row->buckets.count; i++) {
			if (!row->buckets.items[i].count)
				continue;
			bound_add(s, row->buckets.items[i].low - 1);
			bound_add(s, row->buckets.items[i].high);
		}
	}
	bounds_sort(s);
}

static void histogram_print(struct series *s, const struct row *row)
{
	u64 so_far = 0;
	size_t next = 0;

	vec_for_each(bound, &s->bounds) {
		while (next < row->buckets.count && row->buckets.items[next].high <= *bound)
			so_far += row->buckets.items[next++].count;
		sample_begin(s, "_bucket");
		text_printf(s->out, ",le=\"%s%llu\"} %llu\n", *bound < 0 ? "-" : "",
			    (u64)(*bound < 0 ? -*bound : *bound), so_far);
	}
	sample_begin(s, "_bucket");
	text_printf(s->out, ",le=\"+Inf\"} %llu\n", row->count);
	summary_print(s, row);
}

static void percentiles_print(struct series *s, const struct row *row)
{
	static const unsigned int thousandths[] = { 500, 900, 990, 999 };

	for (size_t i = 0; !row->overflow && i < ARRAY_SIZE(thousandths); i++) {
		u64 value = buckets_percentile(&row->buckets, row->count, thousandths[i]);

		sample_begin(s, "");
		text_printf(s->out, ",quantile=\"%g\"} ", thousandths[i] / 1000.0);
		wide_print(value_widen(s->rows->format, value), s->out);
		text_putc(s->out, '\n');
	}
	summary_print(s, row);
}

static const struct family families[] = {
	{ "tracefs_table_hits_total", "counter", "The rows of count tables.", 1 << AGGREGATE_COUNT,
	  count_print },
	{ "tracefs_table_value", "summary", "The rows of sum and stats tables.",
	  1 << AGGREGATE_SUM | 1 << AGGREGATE_STATS, summary_print },
	{ "tracefs_table_min", "gauge", "The lowest values in stats tables.", 1 << AGGREGATE_STATS,
	  lowest_print },
	{ "tracefs_table_max", "gauge", "The highest values in stats tables.",
	  1 << AGGREGATE_STATS | 1 << AGGREGATE_PERCENTILES, highest_print },
	{ "tracefs_table_hist", "histogram", "The rows of hist tables.", 1 << AGGREGATE_HIST,
	  histogram_print },
	{ "tracefs_table_percentiles", "summary", "The rows of percentiles tables.",
	  1 << AGGREGATE_PERCENTILES, percentiles_print },
};

static void table_print(const struct family *family, const struct probe_report *probe,
			struct text *out)
{
	struct series s = { .rows = &probe->rows, .name = family->name, .out = out };
	struct arena arena = {};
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
		family->print(&s, row);
		spool_settle(out);
	}
	out->failed |= !has_names || s.labels.failed;
	text_free(&s.labels);
	vec_free(&s.bounds);
	arena_free(&arena);
}

/* The format wants all of a family's lines together. */
static int family_print(const struct family *family, const struct probe_report *probes,
			size_t count, rows_loader *load, void *context, struct text *out)
{
	bool began = false;
	int ret;

	for (const struct probe_report *p = probes; p < probes + count; p++) {
		if (!p->rows.format || !(family->aggregates & 1 << p->rows.format->aggregate))
			continue;
		if (!began)
			text_printf(out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
				    family->name, family->type);
		began = true;
		ret = load(context, p - probes);
		if (ret)
			return ret;
		table_print(family, p, out);
	}
	return 0;
}

int metrics_print(const struct probe_report *probes, size_t count, rows_loader *load, void *context,
		  struct text *out)
{
	int ret = 0;

	counters_print(probes, count, out);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(families); i++)
		ret = family_print(&families[i], probes, count, load, context, out);
	return ret;
}

void metrics_print_spans(const struct span_report *spans, size_t count, struct text *out)
{
	for (int c = 0; count && c < SPAN_COUNTERS; c++) {
		const char *name = span_counter_names[c], *suffix = c == SPAN_OPEN ? "" : "_total";

		text_printf(out, "# HELP tracefs_span_%s%s The count \"%s\" in a span's stats.\n",
			    name, suffix, name);
		text_printf(out, "# TYPE tracefs_span_%s%s %s\n", name, suffix,
			    c == SPAN_OPEN ? "gauge" : "counter");
		for (const struct span_report *s = spans; s < spans + count; s++)
			text_printf(out, "tracefs_span_%s%s{span=\"%s\"} %llu\n", name, suffix,
				    s->name, s->counts[c]);
	}
}
