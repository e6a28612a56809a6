/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's tracepoints and their formats, through libtraceevent. */
#ifndef KERNEL_TRACEPOINTS_H
#define KERNEL_TRACEPOINTS_H

#include <event-parse.h>

#include "kernel/kernel.h"

/* Lines of SYSTEM:EVENT, without the events that people have defined. */
int tracepoints_list(struct kernel *k, struct text *out, struct diag *d);

/* Whether that list has it, without the cost of making the list. */
bool tracepoint_exists(struct kernel *k, const char *system, const char *name);

/* On success the caller gives *out to tracepoint_free(). */
int tracepoint_load(struct kernel *k, const char *system, const char *name, struct tep_event **out,
		    struct diag *d);
void tracepoint_free(struct tep_event *event);

/* The number by which perf knows an event, or a negative errno. */
int event_id(int tracefs_fd, const char *system, const char *name);

/* An integer or a typedef, as a format spells it. Needs the kernel's lock. */
struct ctype declared_type_find(struct kernel *k, const char *declared);

bool event_is_syscall(const struct tep_event *event);
/* Whether a program gets it. The kernel's copies of what a system call points to are made later. */
bool event_gives_field(const struct tep_format_field *field);

#endif
