/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host holds what all instances of a mount share.
 *
 * Ownership: a daemon serves one mount, so its exit releases the host's memory and descriptors.
 * Threads: a member needs the mount lock unless its comment says otherwise.
 */
#pragma once

#include "base/worker.h"
#include "host/scope.h"
#include "host/settings.h"
#include "host/unwinder.h"
#include "kernel/kernel.h"
#include "process/usyms.h"
#include "state/table.h"

struct host {
	/* Any thread may use these, which do not change after host_open() or lock themselves. */
	struct settings settings; /* with the defaults filled in */
	struct worker *pool; /* runs all slow work but commands */
	struct worker *prompt; /* runs stop, start and mark while a control thread is busy */
	struct dicts dicts;
	struct kernel *kernel;
	struct usyms *usyms;
	pthread_mutex_t unwinder_start_lock;
	struct unwinder *unwinder; /* NULL until needed, and if the kernel cannot walk stacks */
	struct host_maps maps;
	struct scope scope; /* the scope that the mount options set */
	int spawns_fd; /* the link that excludes inspectors; -1 until there is one */
	int global_pid_fd; /* a program; -1 in the initial pid namespace */

	struct ksyms *ksyms; /* NULL until a probe needs them */

	int uevent_fd, lease_fd;
	struct ring_buffer *alarm;
	struct watch news_watch; /* for all three */
	u64 cpus_sum; /* the sum of the CPUs' generations; only the prompt thread uses it */
	u64 quiet_ns; /* when the uevent socket was last found empty */
	u64 module_events, last_module_event_ns; /* how many came or went, and when the last did */
	vec(struct module_arrival) arrivals; /* those since the symbols were last read */
	/* kernel_lock() guards the next three. */
	u64 module_events_handled;
	u64 modules_version; /* rises whenever the kernel's cache is found outdated */
	bool is_prepared;
	/* The host calls this when a CPU, a module, a probed file or a scope may have changed. */
	void (*changed)(struct host *h);
	/* The host calls this to have usyms told of all that processes have mapped so far. */
	void (*mappings_wanted)(struct host *h);
};

static inline struct host_state *host_state(const struct host *h)
{
	return h->maps.state.memory;
}

/* Call both without the mount lock, and stop the host even if it failed to open. */
int host_open(struct host *h, const struct settings *settings, struct diag *d);
void host_stop(struct host *h);

/* The next three take the mount lock. The first loads h->ksyms. */
int host_symbols_load(struct host *h, struct diag *d);
/* Catches up with the modules that came or went, and returns h->modules_version. */
u64 host_modules_refresh(struct host *h);
/* Refreshes the modules, and finds what definitions need and an idle mount does not. */
void host_prepare_probes(struct host *h);

/* Reads the uevents that have arrived. Needs the mount lock. */
void hotplug_read(struct host *h);
/* Records that a module, or with NULL any, has gone since then. Needs the mount lock. */
void module_gone(struct host *h, const char *module);
