/* SPDX-License-Identifier: GPL-2.0-only */
/* Formats that other tools read. All but the encodings may be slow, so keep them off the loop. */
#pragma once

#include "state/rows.h"
#include "state/span.h"
#include "stream/reader.h"

/* Prints a flame graph of the rows, as a self-contained SVG. */
void flame_print(const struct rows *rows, struct text *out);

/* This encodes records as Trace Event JSON. It needs a printer in JSON style. */
extern const struct encoding encoding_perfetto;

/* This encodes each record of a g probe with its call tree. */
extern const struct encoding encoding_trees;
/* Prints a table of the own times of all calls, summed by their chains of callers. */
int trees_sum_print(struct snapshot *snapshot, const char *probe, const struct ksyms *ksyms,
		    rows_printer *print, struct text *out);

/* Makes the two parts of a trace.dat. The pages need a spool. Either symbol table may be NULL. */
int tracedat_write(const struct snapshot *snapshot, const struct ksyms *ksyms, struct usyms *usyms,
		   struct text *header, struct text *pages);

/* This is what "metrics" shows of a probe or a span. */
struct metered {
	const char *name;
	u64 counts[max((int)COUNTERS, (int)SPAN_COUNTERS)];
	struct rows rows; /* with a NULL format if it has no table */
	struct table *table;
};

/* These print in Prometheus text format. The first collects the rows, which the caller frees. */
int metrics_print(struct metered *probes, size_t count, struct text *out);
void metrics_print_spans(const struct metered *spans, size_t count, struct text *out);

/* These name the columns of "profile", by enum counter. */
extern const char *const counter_names[COUNTERS];

static inline u64 counts_hits(const u64 counts[COUNTERS])
{
	u64 hits = 0;

	for (int i = 0; i < COUNT_MISSED; i++)
		hits += counts[i];
	return hits;
}
