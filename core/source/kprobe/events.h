/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An instance's group in the kernel's kprobe_events or uprobe_events, which is only appended to. Beside
 * GROUP, GROUP_aux holds the events that serve another.
 *
 * A lock on one byte of that file says who owns a group: every namespace sees it, and it goes
 * with its descriptor.
 *
 * Threads: the instance's control thread, but for event_misses_read().
 */
#ifndef SOURCE_KPROBE_EVENTS_H
#define SOURCE_KPROBE_EVENTS_H

#include "source/source.h"

#define EVENT_PATH_MAX 96

/* GROUP/NAME */
struct event_path {
	char text[EVENT_PATH_MAX];
};

struct event_group {
	int dir; /* the kernel's tracefs; not owned. -1 if the kernel has no kprobes. */
	int fd;
	const char *file, *prefix; /* of the groups in it */
	char name[24];
	bool is_used; /* it has had an event */
	u64 helpers; /* named so far */
	u64 text_start; /* the address of _stext; 0 until a site needs it */
	vec(struct event_path) lingerers; /* events that another tool held when they were to go */
};

/* Claims a free group, and sweeps those of dead daemons. */
int event_group_open(struct event_group *g, struct kernel *kernel, struct diag *d);
/* The same for uprobes. If the kernel refuses, the group stays closed. */
void file_event_group_open(struct event_group *g, struct kernel *kernel);
/* Has the next mount wait for this group, and not take another. */
void event_group_leave(struct event_group *g);
void event_group_close(struct event_group *g);

/* With no name, a new one in GROUP_aux. */
struct event_path kprobe_path(struct event_group *g, const char *name);
/* Refuses a name whose event still lingers, after a last try to remove that. */
int kprobe_name_check(struct event_group *g, const struct definition *def, const char *name,
		      struct diag *d);
int kprobe_id(const struct event_group *g, const struct event_path *path);

/* Defines the event, or adds a site to it. maxactive is 0 for an entry probe. */
int kprobe_define(struct event_group *g, const struct event_path *path, const struct site *site,
		  u32 maxactive, const char *fields);
/* The same for a uprobe. The semaphore may be 0. */
int uprobe_define(struct event_group *g, const struct event_path *path, const char *file,
		  u64 offset, u64 semaphore);
/* If another tool holds it, it lingers. */
void kprobe_remove(struct event_group *g, const struct event_path *path);

/* Lines of "GROUP/NAME MISSED" for every site in the kernel, after a newline. */
void event_misses_read(const struct event_group *g, struct text *out);
u64 kprobe_misses(const char *misses, const struct event_path *path);

/* How much of a plan's fields a definition has; older kernels know less. */
enum kprobe_fields {
	FIELDS_ALL,
	FIELDS_PLAIN,
	FIELDS_NONE
};

/* fields.c: appends " NAME=FETCH:TYPE" for each field that the kernel can express. */
void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out);

#endif
