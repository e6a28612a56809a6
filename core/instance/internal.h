/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The insides of the tracer, its instances and their probes.
 *
 * Threads: only an instance's control thread changes its probes, scope, rings and CPUs. It reads
 * them freely and takes the mount lock to write, so the mount lock's holder may read them too.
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
#include "state/interval.h"
#include "state/span.h"

/* The streams of a file: text and JSON, for root and for the group. */
#define BOOKMARKS 4
#define REFUSALS_KEPT 256

struct request;

/* Definitions, in the order of their probes. */
struct ledger {
	const struct target **items;
	size_t count, capacity;
};

struct tracer {
	struct host host;
	struct watch mount_lock_watch;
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
	bool had_trees; /* so that other instances need not look for such probes */
	struct scope scope;
	u64 escapes_heeded; /* as the host's state counts them */
	bool scope_is_own; /* a command has set it */
	struct timer stop_timer;
	struct span *spans;
	const struct ledger *ledger; /* while a write is being checked */
	struct timer interval_timer;
	struct job interval_job;
	bool interval_job_queued;
	pthread_mutex_t interval_lock; /* for the whole of an interval's end; before the mount lock */
	struct instance_maps maps;
	struct event_group events, file_events;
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
	struct span *taken, *begun; /* as its actions have them */
	struct span *calls; /* its system calls in progress, under its own name */
	u64 armed; /* a serial: when its programs were last attached */
	u64 interval_ns, due_ns; /* the second is 0 while no interval is running */
	struct interval_layouts interval_layouts;
	bool needs_user_symbols;
	bool has_trees; /* never changes */
	bool disabled;
	bool pending; /* off until the write that adds it has succeeded */
	bool clearing; /* off while its maps and its counters change together */
	bool rearming; /* the control thread is changing its attachments */
	u64 holder; /* the id of the session that it goes with, or 0 */
	u64 (*cleared)[COUNTERS]; /* for each CPU: the counts at the last "clear" */
	u64 kernel_missed, missed_cleared, missed_noted;
	struct bookmark bookmarks[BOOKMARKS];
};

#define assert_control(in) assert(worker_is_current((in)->control) && !mount_lock_is_held())

static inline bool instance_is_top(const struct instance *in)
{
	return !in->serial;
}

/* Has the instance catch up with CPUs, modules, files and cgroups. */
static inline void instance_refresh_soon(struct instance *in)
{
	assert_mount_locked();
	if (in->refresh_queued || in->stage == INSTANCE_REMOVED)
		return;
	in->refresh_queued = true;
	worker_submit(in->control, &in->refresh);
}

/* instance.c. These need the mount lock. A new one is in the list, and has its thread. */
int instance_new(struct tracer *t, const char *name, struct instance **out, struct diag *d);
void instance_put(struct instance *in);
/* The control thread. */
int instance_open(struct instance *in, struct diag *d);

/* control.c. These two on any worker, and the rest on the control thread. */
void instance_stop(struct instance *in);
void instance_start(struct instance *in);
/* Everything; or only the probes that chooses() is true of, and then no span. */
typedef bool probe_choice(const struct probe *probe, const void *context);
int instance_clear(struct instance *in, probe_choice *chooses, const void *context);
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

/* inlets.c: the control thread. The first is for a target that has been armed. */
int inlets_open(struct instance *in, struct probe *probe, const struct target *target,
		struct diag *d);
/* Those of that probe and that CPU. NULL and NO_CPU stand for all. */
void inlets_close(struct instance *in, const struct probe *probe, int cpu);
/* Gives each probe those that it lacks for an online CPU. */
void inlets_cpu_provide(struct instance *in, int cpu);
/* With the mount lock: tells of the CPUs for which that has failed. */
void inlets_sites_print(const struct instance *in, const struct probe *probe, struct text *out);

/* mappings.c: the scope that holds. The control thread, or with the mount lock. */
const struct scope *instance_scope(const struct instance *in);
/* The scope_threads() of the instance's attacher. */
enum scope_kind instance_scope_threads(const struct attacher *attacher, pid_list *out);
/* The control thread. Follows mappings if a probe needs that, or need says so. */
int mappings_update(struct instance *in, bool need, struct diag *d);
/* Starts afresh, for another scope or other CPUs. */
void mappings_renew(struct instance *in);
/* Has the rules ready for what its first hits are likely to be in. After mappings_update(). */
int stacks_prepare(struct instance *in, const struct target *target, struct diag *d);

/* With the mount lock: brings the names of user code up to date. The caller puts those of the kernel. */
struct ksyms *instance_symbols_get(struct instance *in);

/* intervals.c. The first needs the mount lock. */
void intervals_schedule(struct instance *in);
/* Any worker. Ends those that are due, or all if the instance is stopped. */
void intervals_end(struct instance *in);
/* Of a probe that is in the list no more, and whose programs are detached. */
void interval_end_last(struct instance *in, struct probe *probe);

/* spans.c: the control thread. Appends the definitions that are in force; 0 or -ENOMEM. */
int ledger_fill(struct ledger *ledger, const struct instance *in);
/* The kept_find() of the instance's attacher. Its code if no probe begins the span: */
#define SPAN_UNKNOWN ENOLINK
int spans_kept_find(const struct attacher *attacher, const struct actions *actions,
		    struct arena *arena, const struct layout **out, struct diag *d);
/* Refuses a target that disagrees with another about a span. */
int spans_agree(const struct ledger *others, const struct target *target, struct diag *d);
/* Refuses one that takes the span, and reads a field that not all of its entries have. */
int span_admit(const struct span *span, const struct target *target, struct diag *d);
/* Finds or makes the spans that a probe's first target names; and lets go of them. */
int spans_join(struct instance *in, struct probe *probe, const struct target *target,
	       struct diag *d);
void spans_leave(struct instance *in, struct probe *probe);

/* follow.c: the control thread. Catches up with the files and cgroups that were replaced. */
void instance_follow(struct instance *in);

static inline struct probe_state *probe_state(const struct probe *probe)
{
	return probe->shared.memory;
}

/* arming.c: the control thread. */
struct arming arming_of(struct instance *in, const struct probe *probe);
/* Attaches it anew, and with reload makes its programs anew too. It misses the hits meanwhile. */
void probe_rearm(struct instance *in, struct probe *probe, bool reload);
/* Has the probes in files trap in the processes that are in the scope now. */
void probes_follow_scope(struct instance *in);
/* Takes out the hooks of call trees that can record no more, and puts back those that can again. */
void trees_settle(struct instance *in);
/* With the mount lock: whether that has work to do. */
bool trees_are_unsettled(const struct instance *in);
/* Sees to it that, where one event ends a span and begins it in two probes, the end comes first. */
void probes_order(struct instance *in);
/*
 * Makes its programs heed "pending", "disabled" and "clearing", and its inlets from the drain's
 * next pass on. Needs the mount lock.
 */
void probe_switch(struct probe *probe);

/* span_maps.c: the control thread. */
/* Fits the probe's spans to a target that it is about to arm. */
int spans_prepare(struct instance *in, struct probe *probe, struct target *target, struct diag *d);
/* Gives spans of its own to a probe that is only checked; the caller puts them. */
int spans_try(struct instance *in, struct probe *trial, const struct target *target,
	      struct diag *d);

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

/* report_records.c: any worker. A g probe's held trees, summed into rows. */
int trees_report(struct instance *in, struct probe *probe, rows_printer *print, struct text *out);

/* counts.c. The first two need the mount lock. This adds a probe's counts on a CPU, or on all. */
void probe_counts_add(const struct instance *in, const struct probe *probe, int cpu,
		      u64 out[COUNTERS]);
void probe_counts_clear(const struct instance *in, struct probe *probe);
/* Brings each probe's "missed" and its inlets' counts up to date. Any worker; takes the mount lock. */
void instance_count_missed(struct instance *in);

#endif
