/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One plan in the kernel: its programs, and what attaches them.
 *
 * Ownership: the plan must outlive it.
 * Threads: the control thread; the baton's holder may read a finished one.
 */
#ifndef SOURCE_ATTACHMENT_H
#define SOURCE_ATTACHMENT_H

#include "compile/program.h"
#include "source/kprobe/events.h"

/* What all the units of a mount share. */
struct attacher {
	struct kernel *kernel;
	struct kprobe_group group;
	struct kernel_shortcuts shortcuts;
	const struct mount_maps *maps;
	const bool *online; /* for each CPU */
	const bool *cancelled; /* set, by any thread, when the writer has given up */
};

struct unit {
	const struct plan *plan;
	struct plan_maps maps;
	int main_fd, entry_fd;
	int run_fd; /* a user's program that goes first, or -1; not owned */
	int reset_fd; /* goes before that one */
	vec(int) links; /* closing one detaches a program */
	int *clock_fds; /* for each CPU */

	/* Of a kprobe. Both paths are empty if it has a multi link instead. */
	struct event_path event, entry_event;
	enum kprobe_fields event_fields;
	bool hosted; /* its sites were added to another unit's event */
	int multi_fd;
	/* For each site: 0, or the errno with which the kernel refused it. */
	int *refusals;
};

/* Takes maps' state and table descriptors. Free the unit whatever it returns. */
int unit_init(struct unit *u, const struct plan *plan, const struct plan_maps *maps,
	      struct diag *d);

/* Loads the programs, and asks the kernel all that it can without attaching. */
int unit_check(struct unit *u, struct attacher *a, struct diag *d);
/* A kprobe's kernel event gets the name. Succeeds if any site is attached. */
int unit_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d);

/* Whether host's kprobe event and programs can serve u's sites as well. */
bool unit_can_host(const struct unit *host, const struct plan *plan);
int unit_attach_to(struct unit *u, const struct unit *host, struct attacher *a, struct diag *d);

/* After a CPU has come or gone. */
void unit_cpu_changed(struct unit *u, struct attacher *a, int cpu);

/* The hits that the kernel says it could not run the program for. */
u64 unit_missed(const struct unit *u, const char *kprobe_misses);
u64 program_missed(int fd);

/* Lines for "sites". */
void unit_sites_print(const struct unit *u, struct text *out);

/* Detaches everything. It may be attached again, or freed. */
void unit_detach(struct unit *u, struct attacher *a);
void unit_free(struct unit *u);

#endif
