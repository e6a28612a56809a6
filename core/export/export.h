/* SPDX-License-Identifier: GPL-2.0-only */
/* Formats that other tools read. All but the encoding may be slow: not the loop. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "state/rows.h"
#include "stream/reader.h"
#include "base/budget.h"
#include "state/span.h"

/* A flame graph of the rows, as a self-contained SVG. */
void flame_print(const struct rows *rows, struct text *out);

/* Trace Event JSON, for a printer in JSON style. */
extern const struct encoding encoding_perfetto;

/* Of a g probe: each record with its call tree; and the own times of all calls, by their chains. */
extern const struct encoding encoding_trees;
int trees_sum_print(struct snapshot *snapshot, const char *probe, const struct ksyms *ksyms,
		    rows_printer *print, struct text *out);

/* Writes a trace.dat to the empty, seekable fd, and charges its size. Either symbol table may be NULL. */
int tracedat_write(const struct snapshot *snapshot, const struct ksyms *ksyms, struct usyms *usyms,
		   int fd, struct charge *charge);

struct probe_report {
	const char *name;
	u64 counts[COUNTERS];
	struct rows rows; /* with a NULL format if it has no table */
};

/* In Prometheus text format. */
void metrics_print(const struct probe_report *probes, size_t count, struct text *out);

struct span_report {
	const char *name;
	u64 counts[SPAN_COUNTERS];
};

void metrics_print_spans(const struct span_report *spans, size_t count, struct text *out);

/* The names of the columns of "profile", by enum counter. */
extern const char *const counter_names[COUNTERS];

static inline u64 counts_hits(const u64 counts[COUNTERS])
{
	u64 hits = 0;

	for (int i = 0; i < COUNT_MISSED; i++)
		hits += counts[i];
	return hits;
}

#endif
