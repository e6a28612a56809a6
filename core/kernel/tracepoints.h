/* SPDX-License-Identifier: GPL-2.0-only */
/* Lists the kernel's tracepoints, and reads their formats through libtraceevent. */
#pragma once

#include <event-parse.h>

#include "kernel/kernel.h"

/*
 * Appends a line of SYSTEM:EVENT for each match of two globs, which have no slashes. It leaves out
 * the events that people have defined. Returns the number of lines, or a negative errno.
 */
int tracepoints_match(struct kernel *k, const char *systems, const char *names, struct text *out,
		      struct diag *d);

/* On success the caller gives *out to tracepoint_free(). */
int tracepoint_load(struct kernel *k, const char *system, const char *name, struct tep_event **out,
		    struct diag *d);
void tracepoint_free(struct tep_event *event);

/* Returns the number by which perf knows an event, or a negative errno. */
int event_id(int tracefs_fd, const char *system, const char *name);

/* Finds an integer type or a typedef by its spelling in a format. Needs kernel_lock(). */
struct ctype declared_type_find(struct kernel *k, const char *declared);

bool event_is_syscall(const struct tep_event *event);
/* Tells whether a program gets the field. What a system call points to is copied too late. */
bool event_gives_field(const struct tep_format_field *field);
