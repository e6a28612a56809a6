/* SPDX-License-Identifier: GPL-2.0-only */
/* These functions make the contents of the finite files. Each returns 0 or a negative errno. */
#pragma once

#include "base/spool.h"
#include "instance/tracer.h"
#include "state/rows.h"

struct report {
	struct subject subject; /* held */
	pid_t reader;
	bool is_only_measured; /* nobody will read it */
	struct instant *instant; /* or NULL for the present */
	enum style style;
	rows_printer *print; /* the form of a table; "open" knows only the pretty one */
	struct ksyms *ksyms; /* a reference that the making may take, and that ends with it */
	struct text head; /* comes before the text, for a header that can only be made last */
	struct text text;
	struct spool spool;
};

/* A report must not move after this. */
void report_init(struct report *r, const struct subject *subject, enum style style,
		 rows_printer *print);
/* Has one of the functions below make the contents. */
int report_make(struct report *r, int (*make)(struct report *r));
u64 report_size(const struct report *r);
/* Copies a part of the contents. Returns its size, or a negative errno. */
ssize_t report_read(const struct report *r, u64 offset, size_t size, char *to);
/* Frees the contents, and leaves the report empty. */
void report_free(struct report *r);

/* These are quick, and need the mount lock. */
int report_error(struct report *r);
int report_status(struct report *r);
int report_format(struct report *r);
int report_sites(struct report *r);
int report_span_stats(struct report *r);
/* Prints the commands that would rebuild the present state, or one CPU's. */
int report_commands(struct report *r);
/* Prints the kinds of probe, the actions and the commands, for "help". */
void commands_print_help(struct text *out);

/* These are slow and run through tracer_render(), without the mount lock. */
int report_functions(struct report *r);
int report_events(struct report *r);
int report_type(struct report *r);
int report_profile(struct report *r);
int report_stats(struct report *r);
int report_metrics(struct report *r);
int report_table(struct report *r);
int report_open(struct report *r);
int report_map(struct report *r);
int report_tracedat(struct report *r);

/*
 * An instant is an instance's records and counters at one moment, for files that must agree.
 *
 * Probes keep running, so a table is read a little later, and a counter moves while the records are
 * drained. So "recorded" is read before and after. Of the values that it has passed through, the
 * instant shows the one nearest to what the snapshot or the table holds.
 *
 * Threads: take and free it with the mount lock. In between, one worker may use it.
 */

/* The caller holds the instance and its probes, and frees *out whatever this returns. */
int instant_take(struct instance *in, struct instant **out);
/* Makes the counters agree with the snapshots. Call it without the mount lock. */
int instant_settle(struct instant *instant);
/* Ends the worker's use. Prints the times, and where counters and contents still differ. */
void instant_finish(struct instant *instant, struct text *out);
/* Accepts NULL. */
void instant_free(struct instant *instant);
