/* SPDX-License-Identifier: GPL-2.0-only */
/* These functions make the contents of the finite files. Each returns 0 or a negative errno. */
#ifndef INSTANCE_REPORTS_H
#define INSTANCE_REPORTS_H

#include "base/budget.h"
#include "instance/tracer.h"
#include "record/sink.h"

struct report {
	struct subject subject; /* held */
	pid_t reader;
	enum style style;
	struct text text;
	int fd; /* -1, or the contents are in this file instead */
	struct charge charge; /* the memory of the file fd */
};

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
int report_profile(struct report *r);
int report_stats(struct report *r);
int report_metrics(struct report *r);
int report_table(struct report *r);
int report_table_pretty(struct report *r);
int report_folded(struct report *r);
int report_flame(struct report *r);
int report_open(struct report *r);
int report_open_pretty(struct report *r);
int report_map(struct report *r);
int report_tracedat(struct report *r);

#endif
