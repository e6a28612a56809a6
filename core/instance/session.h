/* SPDX-License-Identifier: GPL-2.0-only */
/* An open ctl file. Each write becomes a request for its instance's control thread. */
#ifndef INSTANCE_SESSION_H
#define INSTANCE_SESSION_H

#include "instance/tracer.h"

struct session;
struct request;

/* NULL if out of memory. */
struct session *session_open(const struct subject *subject);
/* A line with no newline runs. Then what the session holds goes. Accepts NULL. */
void session_close(struct session *s);

/*
 * Runs the lines that data completes. The result is 0 or a negative errno, and done may be NULL.
 * Returns the request, which lasts until done() is called; NULL if it has been called already.
 */
struct request *session_write(struct session *s, pid_t writer, const char *data, size_t size,
			      void (*done)(void *context, int result), void *context);
bool session_has_partial_line(const struct session *s);

/* A request that has begun notices by itself. The others end in requests_withdraw(). */
void request_cancel(struct request *r);
void requests_withdraw(struct tracer *t);
/* Calls done() now, for a cancelled one that waits for the kernel. It ends by itself. */
void request_abandon(struct request *r);

/* Runs whole lines in the top instance, and the loop until they are done. Cuts lines up. */
int tracer_run(struct tracer *t, char *lines, const char **refused_line, struct diag *d);

#endif
