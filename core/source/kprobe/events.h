/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A mount's group in the kernel's kprobe_events, which is only ever appended
 * to. Beside GROUP, GROUP_aux holds the events that serve another.
 *
 * A lock on one byte of that file says who owns a group: every namespace sees
 * it, and it goes with its process.
 * Threads: the control thread, but for kprobe_misses_read().
 */
#ifndef SOURCE_KPROBE_EVENTS_H
#define SOURCE_KPROBE_EVENTS_H

#include "lang/plan.h"

#define EVENT_PATH_MAX 96

struct kprobe_group {
	int dir; /* the kernel's tracefs; not owned */
	int fd; /* -1 if the kernel has no kprobes */
	char name[24];
	u64 helpers; /* named so far */
	u64 text_start; /* the address of _stext; 0 until a site needs it */
	/* Events that another tool held when they were to go. */
	vec(struct event_path { char text[EVENT_PATH_MAX]; }) lingerers;
};

/* Claims a free group, and sweeps those of dead daemons. */
int kprobe_group_open(struct kprobe_group *g, struct kernel *kernel, struct diag *d);
/* Has the next mount wait for this group, and not take another. */
void kprobe_group_leave(struct kprobe_group *g);
void kprobe_group_close(struct kprobe_group *g);

/* GROUP/NAME; with no name, a new one in GROUP_aux. */
struct event_path kprobe_path(struct kprobe_group *g, const char *name);
/* Refuses a name whose event still lingers, after a last try to remove that. */
int kprobe_name_check(struct kprobe_group *g, const struct definition *def, const char *name,
		      struct diag *d);
int kprobe_id(const struct kprobe_group *g, const struct event_path *path);

/* How much of a plan's fields a definition has; older kernels know less. */
enum kprobe_fields {
	FIELDS_ALL,
	FIELDS_PLAIN,
	FIELDS_NONE
};

/* Defines the event, or adds a site to it. maxactive is 0 for an entry probe. */
int kprobe_define(struct kprobe_group *g, const struct event_path *path, const struct plan *plan,
		  const struct site *site, u32 maxactive, enum kprobe_fields fields);
/* Defines a kprobe on the function and removes it again, without arming it. */
bool kprobe_is_possible(struct kprobe_group *g, const char *function);
/* If another tool holds it, it lingers. */
void kprobe_remove(struct kprobe_group *g, const struct event_path *path);

/* Lines of "GROUP/NAME MISSED" for every site in the kernel, after a newline. */
void kprobe_misses_read(const struct kprobe_group *g, struct text *out);
u64 kprobe_misses(const char *misses, const struct event_path *path);

/* Appends " NAME=FETCH:TYPE" for each field that the kernel can express. */
void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out);

#endif
