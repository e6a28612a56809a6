/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One mount's tracer: all of the stages, put together.
 *
 * Threads: the loop dispatches epoll_fd and has the baton. Only the control
 * thread changes the probes, the scope and the CPUs: it reads them freely,
 * and takes the baton to write. A function says if it needs the baton or
 * takes it.
 */
#ifndef INSTANCE_TRACER_H
#define INSTANCE_TRACER_H

#include "base/worker.h"
#include "process/mappings.h"
#include "source/kprobe/events.h"
#include "stream/drain.h"

enum transport_choice {
	TRANSPORT_AUTO,
	TRANSPORT_MODULE,
	TRANSPORT_RINGBUF
};

struct settings {
	enum transport_choice transport;
	size_t ring_size, history_size; /* 0 for the default */
	bool overwrite, self;
	pid_t pid;
	const char *cgroup;
};

struct tracer_cpu {
	bool seen; /* it has been online, and so has its folder */
	bool bounced; /* it went offline since we last looked */
	u64 retired[COUNTERS]; /* of the probes that were removed */
};

struct scope_state {
	pid_t pid;
	char *cgroup;
	bool by_command; /* and not by a mount option */
	int fork_link_fd;
	int global_pid_fd; /* a program; -1 in the initial pid namespace */
};

struct tracer {
	struct settings settings;
	struct baton baton;
	struct watch baton_watch;
	int epoll_fd;
	/* Commands; files that take long to make; and short errands. */
	struct worker *control, *render, *chores;
	/* Called on the loop when a reader may have something new. */
	void (*changed)(struct tracer *t);

	struct host_maps host;
	struct scope_maps scope_maps;
	struct instance_maps maps;
	struct event_group events;
	struct transport transport;
	char transport_reason[256];
	struct attacher attacher;
	struct store store;
	struct drain drain;

	bool *online;
	struct tracer_cpu *cpus;
	int uevent_fd;
	struct watch uevent_watch;
	struct job refresh;
	bool refresh_queued;

	struct probe *probes;
	u64 next_probe_serial;
	struct scope_state scope;
	vec(struct excluded {
		pid_t pid;
		int refs;
	}) excluded;
	struct timer stop_timer;

	struct ksyms *ksyms; /* NULL until a probe needs them */
	struct usyms *usyms;
	struct mappings *mappings;

	struct job missed_check;
	u64 missed_checked_ns;
	bool missed_check_queued;
};

/* Nobody has the baton of a new tracer. Free it whatever this returns. */
int tracer_open(struct tracer *t, const struct settings *settings, struct diag *d);
/* Ends the workers, once they have done their jobs. Without the baton. */
void tracer_quiesce(struct tracer *t);
/* Takes all that it has put into the kernel out again. */
void tracer_close(struct tracer *t);

/* The control thread; these take the baton. */
int cpus_open(struct tracer *t, struct diag *d);
/* Catches up with CPUs and modules that came or went. */
void tracer_refresh(struct tracer *t);
int symbols_publish(struct tracer *t, struct diag *d);
/* Follows mappings if a probe needs that, or need says so; anew if again. */
int mappings_update(struct tracer *t, bool need, bool again, struct diag *d);
void tracer_stop(struct tracer *t);
void tracer_start(struct tracer *t);
void tracer_clear(struct tracer *t);

/* Brings every probe's "missed" up to date. Any worker; takes the baton. */
void tracer_count_missed(struct tracer *t);

#endif
