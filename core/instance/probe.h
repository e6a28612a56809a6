/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A named probe, made of one or more definitions: its parts.
 *
 * Ownership: the tracer's list, then the store, which releases it when its
 * last record and its last open file are gone.
 */
#ifndef INSTANCE_PROBE_H
#define INSTANCE_PROBE_H

#include "instance/tracer.h"
#include "source/object/object.h"
#include "state/table.h"
#include "stream/reader.h"

struct part {
	struct part *next;
	struct arena arena;
	const char *line; /* as it was written */
	const char *text; /* as it is printed */
	struct definition *def;
	struct resolution resolution;
	struct object *object; /* the target of a b probe, or what it runs */
	bool joins; /* it adds sites to a probe that was there */
	struct unit *units; /* one for each plan, once it is armed */
	size_t unit_count;
	char **refusals; /* for each unit: why it could not be attached, or NULL */
};

/* The streams of a file: text and JSON, for root and for the group. */
#define BOOKMARKS 4

struct probe {
	struct feed feed;
	struct probe *prev, *next;
	u64 serial;
	const char *name;
	struct part *parts;
	struct part *discarded; /* failed, but the store may know their layouts */
	struct shared shared;
	struct table table;
	bool has_ustack;
	bool disabled;
	bool pending; /* off until the write that adds it has succeeded */
	bool rearming; /* the control thread is changing its units */
	u64 holder; /* the open file that it goes with, or 0 */
	u64 (*cleared)[COUNTERS]; /* for each CPU: the counts at the last "clear" */
	u64 kernel_missed, missed_cleared, missed_noted;
	struct bookmark bookmarks[BOOKMARKS];
};

/* Parses and resolves line from byte start on; cpu may be NO_CPU. */
int part_new(struct tracer *t, const char *line, size_t start, int cpu, struct part **out,
	     struct diag *d);
/* Accepts NULL. */
void part_free(struct part *part);
/* Asks the kernel all that can be asked without attaching. */
int part_check(struct tracer *t, struct part *part, struct diag *d);
int part_arm(struct tracer *t, struct probe *probe, struct part *part, struct diag *d);
/* Attaches its units again, after they were detached. */
int part_rearm(struct tracer *t, struct probe *probe, struct part *part, struct diag *d);
void part_disarm(struct tracer *t, struct part *part);
/* NULL past the last. */
struct layout *part_layout(const struct part *part, size_t i);

/* The counters and the table that the part's programs will use. */
int probe_maps_open(struct tracer *t, struct probe *probe, const struct part *part, struct diag *d);

/*
 * The control thread; these take the baton. The first two take over the part,
 * whatever they return. A new probe is pending.
 */
int probe_add(struct tracer *t, struct part *part, struct probe **out, struct diag *d);
int probe_extend(struct tracer *t, struct probe *probe, struct part *part, struct diag *d);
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
