/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The insides of the tracer, its instances and their probes.
 *
 * Threads: only an instance's control thread changes its probes, scope, rings and CPUs. It reads
 * them freely and takes the baton to write, so the baton's holder may read them too.
 *
 * Ownership: the tracer's list has a reference to an instance, as has each held subject and each
 * job. A probe belongs to its instance's list, and then to the store, which releases it with its
 * last record and reference. A removed probe is only a name and layouts.
 */
#ifndef INSTANCE_INTERNAL_H
#define INSTANCE_INTERNAL_H

#include "base/limits.h"
#include "host/host.h"
#include "instance/tracer.h"
#include "process/mappings.h"
#include "source/kprobe/events.h"
#include "source/target.h"
#include "state/rows.h"
#include "stream/drain.h"
#include "stream/reader.h"
#include "host/paths.h"

/* The streams of a file: text and JSON, for root and for the group. */
#define BOOKMARKS 4
#define REFUSALS_KEPT 256

struct request;

struct tracer {
	struct host host;
	struct watch baton_watch;
	void (*changed)(void *context);
	void *changed_context;
	struct instance *instances; /* the top first */
	size_t unfreed; /* instances, with the removed ones */
	u64 next_serial, sessions;
	bool leaving;
	struct job symbols_job;
	bool symbols_queued;
};

struct instance_cpu {
	bool seen; /* it has been online, and so has its folder */
	u64 incarnation; /* at the last look */
	u64 retired[COUNTERS]; /* of the probes that were removed */
};

struct refusal {
	u64 number; /* 0 for none */
	pid_t pid, parent; /* the parent only if it is another program */
	char *text;
};

/* Which transport an instance has, or would get, and why. */
struct transport_report {
	const struct transport_ops *ops;
	char reason[256];
};

struct instance {
	struct tracer *tracer;
	struct host *host;
	struct instance *prev, *next;
	int refs;
	u64 serial;
	char name[LIMIT_NAME + 1];
	enum {
		INSTANCE_OPENING,
		INSTANCE_LIVE,
		INSTANCE_REMOVED, /* its control thread takes no new job */
	} stage;

	struct worker *control;
	struct request *requests; /* queued or running */
	struct job ending; /* first on its control thread, then on the one that joins that */
	void (*removed)(void *context);
	void *removed_context;

	struct probe *probes;
	struct scope scope;
	bool scope_is_own; /* a command has set it */
	struct timer stop_timer;
	struct instance_maps maps;
	struct event_group events;
	struct attacher attacher;
	struct mappings *mappings;
	struct paths paths;

	struct transport transport; /* its ops are NULL while there are no rings */
	struct transport_report chosen;
	struct drain drain;
	struct store store;

	bool *online;
	struct instance_cpu *cpus;
	struct job refresh, missed_check;
	bool refresh_queued, missed_check_queued;
	u64 missed_checked_ns;

	struct printer *printers[2]; /* by style; NULL until a reader comes */
	struct bookmark (*bookmarks)[BOOKMARKS]; /* for each CPU, and then for all */
	size_t readers;
	struct refusal refusals[REFUSALS_KEPT];
	u64 refusal_count;
};

struct probe {
	struct feed feed;
	struct probe *prev, *next;
	u64 serial;
	const char *name;
	struct arena arena; /* for the name and the layouts */
	struct target *targets;
	struct shared shared;
	struct table *table;
	bool needs_user_symbols;
	bool disabled;
	bool pending; /* off until the write that adds it has succeeded */
	bool clearing; /* off while its table and its counters are zeroed together */
	bool rearming; /* the control thread is changing its attachments */
	u64 holder; /* the id of the session that it goes with, or 0 */
	u64 (*cleared)[COUNTERS]; /* for each CPU: the counts at the last "clear" */
	u64 kernel_missed, missed_cleared, missed_noted;
	struct bookmark bookmarks[BOOKMARKS];
};

#define assert_control(in) assert(worker_is_current((in)->control) && !baton_is_held())

static inline void instance_lock(const struct instance *in)
{
	baton_take(&in->host->baton);
}

static inline void instance_unlock(const struct instance *in)
{
	baton_give(&in->host->baton);
}

static inline bool instance_is_top(const struct instance *in)
{
	return !in->serial;
}

/* Has it catch up with CPUs, modules, files and cgroups. */
static inline void instance_refresh_soon(struct instance *in)
{
	assert_baton();
	if (in->refresh_queued || in->stage == INSTANCE_REMOVED)
		return;
	in->refresh_queued = true;
	worker_submit(in->control, &in->refresh);
}

/* instance.c. These need the baton. A new one is in the list, and has its thread. */
int instance_new(struct tracer *t, const char *name, struct instance **out, struct diag *d);
void instance_put(struct instance *in);
/* The control thread. */
int instance_open(struct instance *in, struct diag *d);

/* control.c. These two on any worker, and the rest on the control thread. */
void instance_stop(struct instance *in);
void instance_start(struct instance *in);
int instance_clear(struct instance *in);
/* Makes the programs heed in->scope. */
void instance_scope_changed(struct instance *in);
/* Catches up with the CPUs that came or went. */
void cpus_refresh(struct instance *in);

/* rings.c: the control thread. Opening is done once; closing accepts any state. */
int rings_open(struct instance *in, struct diag *d);
void rings_close(struct instance *in);
/* Closes them, unless a probe or a snapshot may yet need them. The top keeps its own. */
void rings_close_if_idle(struct instance *in);
/* Gives the CPU a ring if it should have one; or takes a dead one from it. */
void ring_provide(struct instance *in, int cpu);
void ring_withdraw(struct instance *in, int cpu);

/* mappings.c: the scope that holds. The control thread, or with the baton. */
const struct scope *instance_scope(const struct instance *in);
/* The control thread. Follows mappings if a probe needs that, or need says so. */
int mappings_update(struct instance *in, bool need, struct diag *d);
/* Starts afresh, for another scope or other CPUs. */
void mappings_renew(struct instance *in);

/* follow.c: the control thread. Catches up with the files and cgroups that were replaced. */
void instance_follow(struct instance *in);

/* probe.c: the control thread. */
int probe_check(struct instance *in, struct target *target, struct diag *d);
/* These two take over the target, whatever they return. A new probe is pending. */
int probe_add(struct instance *in, struct target *target, struct probe **out, struct diag *d);
int probe_extend(struct instance *in, struct probe *probe, struct target *target, struct diag *d);
/* Arms fresh, and puts it in the place of old, which becomes its former. */
int probe_succeed(struct instance *in, struct probe *probe, struct target *old,
		  struct target *fresh, struct diag *d);
/* Removes a target that is not its only one. */
void probe_retract(struct instance *in, struct probe *probe, struct target *target);
void probe_remove(struct instance *in, struct probe *probe);
/* Makes its programs heed "pending", "disabled" and "clearing". Needs the baton. */
void probe_switch(struct probe *probe);

/* counts.c. The first two need the baton. This adds a probe's counts on a CPU, or on all. */
void probe_counts_add(const struct instance *in, const struct probe *probe, int cpu,
		      u64 out[COUNTERS]);
void probe_counts_clear(const struct instance *in, struct probe *probe);
/* Brings every probe's "missed" up to date. Any worker; takes the baton. */
void instance_count_missed(struct instance *in);

#endif
