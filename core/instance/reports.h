/* SPDX-License-Identifier: GPL-2.0-only */
/* The contents of the finite files. Each returns 0 or a negative errno. */
#ifndef INSTANCE_REPORTS_H
#define INSTANCE_REPORTS_H

#include "instance/tracer.h"
#include "base/budget.h"

struct report {
	struct subject subject; /* held */
	pid_t reader;
	struct text text;
	int fd; /* -1, or the contents are in this file instead */
	struct charge charge; /* for that file */
};

/* Quick: they need the mount lock. */
int report_error(struct report *r);
int report_status(struct report *r);
int report_format(struct report *r);
int report_sites(struct report *r);
int report_span_stats(struct report *r);
/* The commands that rebuild the present state, or one CPU's. */
int report_commands(struct report *r);
/* The kinds of probe, the actions and the commands, for "help". */
void commands_print_help(struct text *out);

/* Slow: for tracer_render(). They take the mount lock. */
int report_functions(struct report *r);
int report_events(struct report *r);
int report_profile(struct report *r);
int report_stats(struct report *r);
int report_metrics(struct report *r);
int report_table(struct report *r);
int report_table_json(struct report *r);
int report_folded(struct report *r);
int report_flame(struct report *r);
int report_open(struct report *r);
int report_open_json(struct report *r);
int report_map(struct report *r);
int report_map_json(struct report *r);
int report_tracedat(struct report *r);

#endif
