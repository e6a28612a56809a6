/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A named probe, made of one or more definitions: its targets.
 *
 * Ownership: the tracer's list, then the store, which releases it when its
 * last record and its last open file are gone.
 */
#ifndef INSTANCE_PROBE_H
#define INSTANCE_PROBE_H

#include "instance/tracer.h"
#include "source/target.h"
#include "state/table.h"
#include "stream/reader.h"

/* The streams of a file: text and JSON, for root and for the group. */
#define BOOKMARKS 4

struct probe {
	struct feed feed;
	struct probe *prev, *next;
	u64 serial;
	const char *name;
	struct target *targets;
	struct arena arena;
	struct shared shared;
	struct table *table;
	bool needs_user_symbols;
	bool disabled;
	bool pending; /* off until the write that adds it has succeeded */
	bool rearming; /* the control thread is changing its units */
	u64 holder; /* the open file that it goes with, or 0 */
	u64 (*cleared)[COUNTERS]; /* for each CPU: the counts at the last "clear" */
	u64 kernel_missed, missed_cleared, missed_noted;
	struct bookmark bookmarks[BOOKMARKS];
};

int probe_check(struct tracer *t, struct target *target, struct diag *d);

/*
 * The control thread; these take the baton. The first two take over the target,
 * whatever they return. A new probe is pending.
 */
int probe_add(struct tracer *t, struct target *target, struct probe **out, struct diag *d);
int probe_extend(struct tracer *t, struct probe *probe, struct target *target, struct diag *d);
/* Takes back the last probe_extend(). */
void probe_retract(struct tracer *t, struct probe *probe);
void probe_remove(struct tracer *t, struct probe *probe);
void probe_cpu_changed(struct tracer *t, struct probe *probe, int cpu);

/* The control thread, or with the baton. */
struct probe *probe_find(const struct tracer *t, const char *name);

/* These need the baton. */
void probe_switch(struct probe *probe);
/* Adds its counts on one CPU, or with NO_CPU on all, to out. */
void probe_counts_add(const struct tracer *t, const struct probe *probe, int cpu,
		      u64 out[COUNTERS]);
void probe_counts_clear(const struct tracer *t, struct probe *probe);
void probe_count_missed(struct tracer *t, struct probe *probe, const char *kprobe_misses);
void probe_sites_print(const struct probe *probe, struct text *out);
void probe_format_print(const struct probe *probe, struct text *out);

#endif
