/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * These are the insides of the tracer, its instances and their probes.
 *
 * Threads: only an instance's control thread changes its probes, scope, rings and CPUs. It reads
 * them freely and takes the mount lock to write, so the mount lock's holder may read them too. A
 * function here is for the control thread unless its comment says otherwise.
 *
 * Ownership: the tracer's list has a reference to an instance, as has each held subject and each
 * job. A probe belongs to its instance's list, and then to the store, which releases it with its
 * last record and reference. A removed probe is only a name and layouts.
 */
#pragma once

#include <utlist.h>

#include "host/host.h"
#include "host/paths.h"
#include "instance/reports.h"
#include "kernel/system.h"
#include "process/mappings.h"
#include "source/kprobe/events.h"
#include "source/target.h"
#include "state/rows.h"
#include "state/span.h"
#include "stream/drain.h"
#include "stream/reader.h"

/* A stream and each of its twins have a bookmark for root, and another for the group. */
#define BOOKMARKS 6
#define REFUSALS_KEPT 256
#define OWNER_FOLLOWERS 5

/* This vec lists definitions in the order of their probes. */
typedef vec(const struct target *) target_list;

struct tracer {
	struct host host;
	void (*changed)(void);
	struct instance *instances; /* the top first */
	size_t unfreed; /* the instances not yet freed, including removed ones */
	u64 next_serial, sessions;
	bool leaving;
	struct job symbols_job;
	bool symbols_queued;
};

/* A chore is a job that an instance has queued at most once. It holds the instance meanwhile. */
struct chore {
	struct job job; /* the control thread runs one of no kind, and the pool any other */
	void (*run)(struct instance *in);
	struct instance *instance;
	bool is_queued;
};

struct instance_cpu {
	bool seen; /* it has been online, and so has its folder */
	u64 generation; /* as cpu_generation() last gave it */
	u64 retired[COUNTERS]; /* the counts of the probes that were removed */
	struct bookmark bookmarks[BOOKMARKS];
};

struct refusal {
	u64 number; /* counts up from 1; 0 marks a free slot */
	/* The writer comes first, then those of its ancestors that may get it, and then zeros. */
	pid_t lineage[16];
	struct text text;
};

/* A sighting is a file that a process has mapped. */
struct sighting {
	u64 device, inode, generation, time_ns;
	pid_t pid;
	bool is_sought; /* a pass over the targets has looked for the file */
	char *path;
};

typedef vec(struct sighting) sighting_list;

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
	struct job opening; /* runs on the control thread */
	struct job ending; /* does so too; then the pool joins that thread */
	pid_t maker;
	struct diag failure; /* why it could not be opened; else its code is 0 */
	instance_made *made; /* NULL for the top */
	void (*removed)(void *context);
	void *made_context, *removed_context;

	struct probe *probes;
	bool had_trees; /* spares instances that never had a call tree the search for one */
	struct scope scope;
	u64 escapes_handled; /* the value of host_state.escapes at the last refresh */
	u64 modules_version; /* the host's, when the probes were last resolved */
	struct {
		struct text names; /* as kmod/loads.c takes them; the file is open if there are any */
		int fd;
		struct watch watch;
		char held[MODULE_NAME_BYTES + 8]; /* the module that waits for the control thread */
	} loads;
	bool scope_is_own; /* a command has set it */
	struct timer stop_timer;
	u64 started_ns, stopped_ns; /* the latter is 0 while it runs */
	struct span *spans;
	const target_list *definitions; /* set while a write is being checked */
	struct timer interval_timer;
	struct chore interval_end;
	pthread_mutex_t interval_lock; /* held throughout an interval's end, and a "clear" */
	struct instance_maps maps;
	struct event_group events, file_events;
	struct attacher attacher;
	struct mappings *mappings;
	struct {
		int followers[OWNER_FOLLOWERS];
		size_t follower_count;
		struct charge charge;
	} owners;
	struct scope_files {
		struct mappings *mappings; /* NULL unless there is a scope and a probe in a file */
		sighting_list fresh, known;
		struct chore sorting; /* takes the fresh sightings */
	} files;
	struct paths paths;

	struct transport transport; /* its ops are NULL while there are no rings */
	struct {
		const struct transport_ops *ops;
		char reason[256];
	} chosen; /* which transport it has, or would get, and why */
	struct drain drain;
	struct store store;

	bool *online;
	struct instance_cpu *cpus; /* one more than there are has the merged stream's bookmarks */
	struct chore refresh; /* catches up with CPUs, modules, files and cgroups */
	struct timer refresh_timer;
	struct chore missed_check;
	u64 missed_checked_ns;

	struct printer *printers[2]; /* by style; NULL until a reader comes */
	size_t readers;
	struct refusal refusals[REFUSALS_KEPT];
	u64 refusal_count;
};

/* Keeps the time of the first call since the instance was started. Any thread may call it. */
static inline void instance_stop_note(struct instance *in)
{
	__sync_val_compare_and_swap(&in->stopped_ns, 0, now_ns());
}

struct probe {
	struct feed feed;
	struct probe *prev, *next;
	u64 serial;
	const char *name;
	struct arena arena; /* for the name and the layouts */
	struct target *targets;
	struct shared shared;
	struct table *table;
	struct span *taken, *begun; /* the spans that its actions read and begin */
	struct span *calls; /* the span of its system calls in progress */
	u64 armed; /* the serial number drawn when its programs were last attached */
	u64 interval_ns, due_ns; /* due_ns is 0 while no interval is running */
	struct layout interval_layouts[4]; /* the first is that of most rows */
	bool needs_user_symbols;
	bool lacks_cgroup_names;
	bool has_trees; /* never changes */
	enum tree_hooks {
		HOOKS_ATTACHED,
		HOOKS_OUT_DISABLED,
		HOOKS_OUT_AT_LIMIT,
	} tree_hooks; /* a call tree's hooks slow every task, so they are out while it is idle */
	u64 switched_on_ns;
	bool is_trial; /* it is only checked, and has nothing but a name and maps */
	bool disabled;
	bool pending; /* off until the write that adds it has succeeded */
	bool clearing; /* off while its maps and its counters change together */
	bool rearming; /* the control thread is changing its attachments */
	u64 holder; /* the id of the session that it goes with, or 0 */
	u64 kernel_missed, missed_cleared, missed_noted;
	struct bookmark bookmarks[BOOKMARKS];
};

#define assert_control(in) assert(worker_is_current((in)->control) && !mount_lock_is_held())

static inline bool instance_is_top(const struct instance *in)
{
	return !in->serial;
}

static inline struct selection selection_of(const struct subject *subject)
{
	return (struct selection){ subject->cpu, subject->probe ? &subject->probe->feed : NULL };
}

/* Returns the only CPU whose hits the definition takes, or NO_CPU. */
static inline int definition_cpu(const struct definition *def)
{
	return def->clauses.actions.one_cpu ? (int)def->clauses.actions.cpu : NO_CPU;
}

static inline bool is_in_file(const struct target *t)
{
	return t->def->source->traits & SOURCE_IN_FILES;
}

/* A target that is in a file is armed for as long as it has that open. */
static inline bool holds_file(const struct target *t)
{
	return t->resolution.file.fd >= 0;
}

/* instance.c. Both need the mount lock. A removed instance takes no chore. */
void instance_put(struct instance *in);
void chore_queue(struct instance *in, struct chore *c);

/* modules.c. Catches up with the modules that came or went. */
void modules_follow(struct instance *in);
/* Has the kernel hold up the loads of the modules that the probes name now. */
void loads_watch(struct instance *in);

/* rings.c. Opening does nothing if the rings are open, and closing accepts any state. */
int rings_open(struct instance *in, struct diag *d);
void rings_close(struct instance *in);
/* Closes the rings unless a probe or a snapshot may need them. The top always keeps its own. */
void rings_close_if_idle(struct instance *in);
/* Catches up with the CPUs that came or went. */
void cpus_refresh(struct instance *in);
/* Opens the inlets of a target that has been armed. */
int inlets_open(struct instance *in, struct probe *probe, const struct target *target,
		struct diag *d);
/* Closes the inlets of that probe and that CPU. NULL and NO_CPU stand for all. */
void inlets_close(struct instance *in, const struct probe *probe, int cpu);
/* Lists the CPUs for which the probe lacks an inlet. Needs the mount lock. */
void inlets_sites_print(const struct instance *in, const struct probe *probe, struct text *out);

/* mappings.c. Returns the scope that is in force. The mount lock's holder may call it too. */
const struct scope *instance_scope(const struct instance *in);
/* Returns the scope in force, or the mount's if that is one of a process and the other is not. */
const struct scope *instance_narrowest_scope(const struct instance *in);
/* Returns the process whose descendants are in scope, or 0. */
pid_t scope_root(const struct instance *in);
/* Follows the scope's mappings afresh: for usyms, or with a callback for the scope's files. */
int mappings_follow(struct instance *in, void (*mapped)(void *, pid_t, const struct mapping *),
		    struct diag *d);
void mappings_replace(struct instance *in, struct mappings **slot, struct mappings *fresh);
/* This is the scope_threads() of the instance's attacher. */
enum scope_kind instance_scope_threads(const struct attacher *attacher, pid_list *out);
/* Follows processes' mappings if a probe needs that or "need" is set, and otherwise stops. */
int mappings_update(struct instance *in, bool need, struct diag *d);
/* Follows the mappings afresh, after the scope or the CPUs have changed. */
void mappings_renew(struct instance *in);
/* Preloads the rules that the target's first stacks may need. Call mappings_update() first. */
int stacks_prepare(struct instance *in, const struct target *target, struct diag *d);

/* Brings usyms up to date, and returns the kernel's symbols to put. Needs the mount lock. */
struct ksyms *instance_symbols_get(struct instance *in);

/* owners.c. Makes the map that a probe with the action "owner" needs, unless it is there. */
int owners_open(struct instance *in, struct diag *d);
/* If the map is open, starts to follow new sockets. Call it before a scope of processes is set. */
int owners_follow(struct instance *in, struct diag *d);
/* Adds the sockets that the scope's processes have open. Call it after the scope has changed. */
void owners_list(struct instance *in);
/* Gives up what the present probes and scope do not need. */
void owners_close_if_idle(struct instance *in);

/* intervals.c. Sets the timer for the next interval's end. Needs the mount lock. */
void intervals_schedule(struct instance *in);
/* Ends the intervals that are due, or all if the instance is stopped. Any worker may call it. */
void intervals_end(struct instance *in);
/* Makes the probe's interval_layouts, and returns how many it has, or -ENOMEM. */
int interval_layouts_make(struct probe *probe);
/* Ends the last interval of a probe that has left the list, and whose programs are detached. */
void interval_end_last(struct instance *in, struct probe *probe);

/* spans.c. Appends the definitions that are in force. */
int target_list_fill(target_list *definitions, const struct instance *in, struct diag *d);
/* This is the kept_find() of the attacher. It fails with SPAN_UNKNOWN if no probe begins one. */
#define SPAN_UNKNOWN ENOLINK
int spans_kept_find(const struct attacher *attacher, const struct actions *actions,
		    struct arena *arena, const struct layout **out, struct diag *d);
/* Refuses a target that disagrees with another about a span. */
int spans_agree(const target_list *others, const struct target *target, struct diag *d);
/* Refuses a target that reads a field which not all of the span's entries have. */
int span_admit(const struct span *span, const struct target *target, struct diag *d);
/* These find or make the spans that a probe's first target names, and let go of them. */
int spans_join(struct instance *in, struct probe *probe, const struct target *target,
	       struct diag *d);
void spans_leave(struct instance *in, struct probe *probe);
/* Fits the probe's spans to a target that it is about to arm. */
int spans_prepare(struct instance *in, struct probe *probe, struct target *target, struct diag *d);
/* Gives spans of its own to a probe that is only checked; the caller puts them. */
int spans_try(struct instance *in, struct probe *trial, const struct target *target,
	      struct diag *d);

/* follow.c. Catches up with the files and cgroups that were replaced. A write may be waiting. */
void instance_follow(struct instance *in, bool is_commanded);

/* scope_files.c. Works as target_new(), but tries that scope's files if the daemon's will not do. */
int target_new_under(struct instance *in, const struct scope *scope, const char *line, size_t start,
		     int cpu, struct target **out, struct diag *d);
/* Brings all the targets up to date. Returns whether to call it again a moment later. */
bool scope_files_follow(struct instance *in, struct inspector *inspector, bool is_commanded);
/* Keeps the fresh sightings that may be the scope's, and asks for a refresh if there was any. */
void sightings_take(struct instance *in);
/* Stops watching what processes map. The next scope_files_follow() lets go of what was found. */
void scope_files_forget(struct instance *in);

static inline struct probe_state *probe_state(const struct probe *probe)
{
	return probe->shared.memory;
}

/* arming.c. Arms a target with the probe's maps, unless the probe's tree hooks are out. */
int probe_target_arm(struct instance *in, struct probe *probe, struct target *t, struct diag *d);
/* Records that the probe's attachments have changed, and lets others read them again. */
void probe_armed_note(struct instance *in, struct probe *probe);
/* Attaches a probe anew, with new programs if reload is set. It misses the hits meanwhile. */
void probe_rearm(struct instance *in, struct probe *probe, bool reload);
/* Moves the breakpoints of probes in files to the processes that are in the scope now. */
void probes_follow_scope(struct instance *in);
/* Takes out the hooks of call trees that can record no more, and puts back those that can again. */
void trees_settle(struct instance *in);
/* Returns whether trees_settle() has work to do. Needs the mount lock. */
bool trees_are_unsettled(const struct instance *in);
/* Where two probes on one event end and begin a span, makes the end run first. */
void probes_order(struct instance *in);
/*
 * Switches the probe's programs off while it is pending, disabled or clearing, and otherwise on.
 * Its inlets follow at the drain's next pass. Needs the mount lock.
 */
void probe_switch(struct probe *probe);

/* probe.c. Asks the kernel whether it would accept the target, and attaches nothing. */
int probe_check(struct instance *in, struct target *target, struct diag *d);
/* The next two take over the target if they succeed. A new probe is pending. */
int probe_add(struct instance *in, struct target *target, struct probe **out, struct diag *d);
int probe_extend(struct instance *in, struct probe *probe, struct target *target, struct diag *d);
/* Arms the attachments that a renewal has added to a target. Those that fail show why. */
void probe_complete(struct instance *in, struct probe *probe, struct target *target);
/* Removes a target that is not the probe's only one. */
void probe_retract(struct instance *in, struct probe *probe, struct target *target);
void probe_remove(struct instance *in, struct probe *probe);
/* Arms t's line in that file, or with NULL in what has t's path now. The caller links the result. */
struct target *successor_arm(struct instance *in, struct probe *probe, const struct target *t,
			     const char *path, struct diag *d);
/* Tells whether the file that successor_arm() has refused may do at a later try. */
bool refusal_is_passing(const struct diag *d);
/* Takes the target that the link points to out of its list, and out of the kernel. */
void former_drop(struct instance *in, struct target **link);
/* Has "sites" say what the target waits for, and why. Either may be empty. */
void target_wait_note(struct instance *in, struct target *t, const char *what, const char *why);
/* Takes the probe out of the target's own file. Given a reason, "sites" says that it waits. */
void target_wait(struct instance *in, struct target *t, const char *reason);

/* report.c. Prints a line with a key and a time. Any thread may call it. */
void seconds_print(const char *key, u64 time_ns, struct text *out);

/* instant.c. Gives the instant's snapshot, or with NULL a new one, to put. Needs the mount lock. */
int subject_snapshot(const struct subject *subject, const struct instant *instant,
		     struct snapshot **out);

/* counts.c. Adds a probe's counts on a CPU, or on all. This and the next need the mount lock. */
void probe_counts_add(const struct instance *in, const struct probe *probe, int cpu,
		      u64 out[COUNTERS]);
void probe_counts_clear(const struct instance *in, struct probe *probe);
/* Adds up, by cause, the hits that a probe's table or a span lacks. Needs the mount lock. */
void subject_losses_add(const struct subject *subject, u64 out[LOSSES]);
