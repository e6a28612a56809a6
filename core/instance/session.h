/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "instance/tracer.h"
#include "lang/lines.h"

/*
 * A session is an open ctl file. Each write becomes a request for the control thread.
 *
 * It belongs to the mount lock's holder, except that the control thread owns what "hold" sets. The
 * open file has a reference, and so has each job.
 */
struct session {
	struct subject subject; /* held */
	int refs;
	u64 id; /* never 0, and never reused */
	struct lines lines;
	struct text deferred; /* whole lines that wait for the unfinished one of their write */
	pid_t writer; /* the last thread that wrote */
	bool has_asked; /* a request of its own has gone to the control thread */
	bool holds_probes, holds_instance;
	struct job ending;
};

/* Returns NULL if out of memory. */
struct session *session_open(const struct subject *subject);
/* Runs a last line that lacks its newline, and then removes what "hold" held. Accepts NULL. */
void session_close(struct session *s);

/* The result is the write's size, or a negative errno. */
typedef void write_done(void *context, int result);

/*
 * Runs the lines that data completes, and calls done(), if set, now or later. With a size of 0, data
 * is a string that the daemon adds.
 *
 * If data ends within a line, those before it are only checked, since that line may yet be refused.
 * They run when it ends, or when an empty string is added.
 */
void session_write(struct session *s, pid_t writer, const char *data, size_t size, write_done *done,
		   void *context);
/*
 * Cancels the writes for whose context is_given_up() is true. One that has begun notices by itself,
 * unless it waits for the kernel. So a call half a second later answers it, and it ends unseen.
 */
void session_cancel(struct session *s, bool (*is_given_up)(void *context));

/* Runs whole lines in the top instance, and the loop until they are done. It cuts up the lines. */
int tracer_run(struct tracer *t, char *lines, const char **refused_line, struct diag *d);
