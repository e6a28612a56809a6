/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Each instance has a group in the kernel's kprobe_events or uprobe_events, and only ever appends
 * to that file. A second group, GROUP_aux, holds the events that serve another event.
 *
 * A lock on one byte of that file says who owns a group. Every namespace sees the lock, and it goes
 * with its descriptor.
 *
 * Threads: the instance's control thread, except for event_misses_read().
 */
#pragma once

#include "source/source.h"

#define EVENT_PATH_MAX 96

/* An event's path is GROUP/NAME. */
struct event_path {
	char text[EVENT_PATH_MAX];
};

struct event_group {
	int dir; /* the kernel's tracefs; not owned. -1 if the kernel has no kprobes. */
	int fd;
	const char *file, *prefix; /* the file's name, and how its groups' names start */
	char name[24];
	bool is_used; /* the group has had an event */
	u64 aux_count; /* how many events in GROUP_aux have been named */
	u64 text_start; /* the address of _stext; 0 until a site needs it */
	vec(struct event_path) held; /* events that another tool kept from being removed */
};

/* Claims a free group, and removes the events of dead daemons. */
int event_group_open(struct event_group *g, struct kernel *kernel, struct diag *d);
/* Claims a group for uprobes likewise. If the kernel refuses, the group stays closed. */
void file_event_group_open(struct event_group *g, struct kernel *kernel);
/* Makes the next mount wait for this group, so that it does not take another. */
void event_group_leave(struct event_group *g);
void event_group_close(struct event_group *g);

/* Returns the path for that name, or with NULL a new path in GROUP_aux. */
struct event_path kprobe_path(struct event_group *g, const char *name);
/* Refuses a path whose event another tool still holds, after a last try to remove it. */
int kprobe_path_check(struct event_group *g, const struct definition *def, struct event_path path,
		      struct diag *d);
int kprobe_id(const struct event_group *g, const struct event_path *path);

/* Defines the event, or adds a site to it. maxactive is 0 for an entry probe. */
int kprobe_define(struct event_group *g, const struct event_path *path, const struct site *site,
		  u32 maxactive, const char *fields);
/* Defines a uprobe's event, or adds a site to it. The semaphore may be 0. */
int uprobe_define(struct event_group *g, const struct event_path *path, const char *file,
		  u64 offset, u64 semaphore);
/* Removes the event, if any, and empties the path. One that another tool holds is removed later. */
void kprobe_remove(struct event_group *g, struct event_path *path);

/* Appends a newline, and then a line "GROUP/NAME MISSED" for every site in the kernel. */
void event_misses_read(const struct event_group *g, struct text *out);
/* Returns the sum of that event's lines, or 0 for an empty path. */
u64 kprobe_misses(const char *misses, const struct event_path *path);

/* This says how many of a plan's fields an event gets, since older kernels accept fewer. */
enum kprobe_fields {
	FIELDS_ALL,
	FIELDS_PLAIN,
	FIELDS_NONE
};

/* fields.c: appends " NAME=FETCH:TYPE" for each field that the kernel can express. */
void kprobe_fields_print(const struct plan *plan, enum kprobe_fields fields, struct text *out);
