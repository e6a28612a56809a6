/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the machine has, and all instances of a mount share.
 *
 * Threads: the mount lock's holder, but for what never changes after host_open().
 */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include "base/events.h"
#include "base/worker.h"
#include "host/scope.h"
#include "host/scout.h"
#include "host/settings.h"
#include "kernel/kernel.h"
#include "process/usyms.h"
#include "state/table.h"

struct host {
	/* These never change. */
	struct settings settings; /* with the defaults filled in */
	struct mount_lock lock;
	int epoll_fd;
	struct worker *pool; /* runs all slow work but commands */
	struct worker *prompt; /* runs stop, start and mark while a control thread is busy */
	struct tables tables; /* has its own lock */
	struct charge charge;
	struct kernel *kernel;
	struct usyms *usyms;
	struct scout scout; /* has its own rules */
	struct host_maps maps;
	struct scope scope; /* that of the mount options */
	int spawns_fd; /* the link that excludes inspectors; -1 until there is one */
	int global_pid_fd; /* a program; -1 in the initial pid namespace */

	struct ksyms *ksyms; /* NULL until a probe needs them */
	vec(struct excluded {
		pid_t pid;
		int refs;
	}) excluded;

	int uevent_fd, lease_fd;
	struct ring_buffer *alarm;
	struct watch uevent_watch, lease_watch, alarm_watch;
	u64 cpus_sum; /* the sum of the CPUs' incarnations; only the prompt thread uses it */
	u64 quiet_ns; /* the last time at which the kernel had no news */
	u64 removals, last_removal_ns; /* of modules */
	/* These two are under the kernel's lock. */
	u64 removals_heeded;
	bool is_prepared;
	/* Called when a CPU, a module or a probed file may have changed. */
	void (*changed)(struct host *h);
	/* Called to have usyms know all that processes have mapped so far. */
	void (*mappings_wanted)(struct host *h);
};

/* Nobody has the mount lock of a new host. Close it whatever this returns, without the mount lock. */
int host_open(struct host *h, const struct settings *settings, struct diag *d);
void host_close(struct host *h);

/* Any worker; these take the mount lock. The first makes h->ksyms. */
int host_symbols_load(struct host *h, struct diag *d);
/* Catches up with the modules that came or went. */
void host_modules_refresh(struct host *h);
/* The same, and what else a definition needs but an idle mount does not. */
void host_prepare_probes(struct host *h);

/* hotplug.c. Open it before any thread starts. */
int hotplug_open(struct host *h, struct diag *d);
/* Takes in the kernel's news so far. Needs the mount lock. */
void hotplug_read(struct host *h);
/* The prompt thread calls this, without the mount lock, before each sleep. */
void hotplug_check_resume(void *host);

#endif
