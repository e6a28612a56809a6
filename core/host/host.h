/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the machine has, and all instances of a mount share.
 *
 * Threads: the baton's holder, but for what never changes after host_open().
 */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include "base/events.h"
#include "base/worker.h"
#include "host/scope.h"
#include "host/settings.h"
#include "kernel/kernel.h"
#include "process/usyms.h"

struct host {
	/* These never change. */
	struct settings settings; /* with the defaults filled in */
	struct baton baton;
	int epoll_fd;
	struct worker *render; /* files that take long to make */
	struct worker *chores; /* short errands */
	struct kernel *kernel;
	struct usyms *usyms;
	struct host_maps maps;
	struct scope scope; /* that of the mount options */
	int global_pid_fd; /* a program; -1 in the initial pid namespace */

	struct ksyms *ksyms; /* NULL until a probe needs them */
	size_t ring_bytes; /* of all instances */
	vec(struct excluded {
		pid_t pid;
		int refs;
	}) excluded;

	int uevent_fd;
	struct watch uevent_watch;
	u32 *offlinings; /* for each CPU, how often it has gone offline */
	/* Called when a CPU or a module has come or gone. */
	void (*hotplugged)(struct host *h);
};

/* Nobody has the baton of a new host. Close it whatever this returns, without the baton. */
int host_open(struct host *h, const struct settings *settings, struct diag *d);
void host_close(struct host *h);

/* Rings are locked in memory: too many would bring on the OOM killer. These need the baton. */
int host_rings_reserve(struct host *h, size_t count, struct diag *d);
void host_rings_release(struct host *h, size_t count);

/* Any worker; these take the baton. The first makes h->ksyms. */
int host_symbols_load(struct host *h, struct diag *d);
/* Catches up with the modules that came or went. */
void host_modules_refresh(struct host *h);

/* hotplug.c */
int hotplug_open(struct host *h, struct diag *d);
/* Takes in the kernel's news so far. Needs the baton. */
void hotplug_read(struct host *h);

#endif
