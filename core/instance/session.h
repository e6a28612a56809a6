/* SPDX-License-Identifier: GPL-2.0-only */
/* A session is an open ctl file. Each write becomes a request for the control thread. */
#pragma once

#include "instance/tracer.h"

struct session;
struct request;

/* Returns NULL if out of memory. */
struct session *session_open(const struct subject *subject);
/* Runs a last line that lacks its newline, and then removes what "hold" held. Accepts NULL. */
void session_close(struct session *s);

/*
 * Runs the lines that data completes, and calls done(), if set, with 0 or a negative errno. Returns
 * the request, which lasts until then, or NULL if done() has been called already.
 *
 * If data ends within a line, those before it are only checked, since that line may yet be refused.
 * They run when it ends, or at a write of no bytes.
 */
struct request *session_write(struct session *s, pid_t writer, const char *data, size_t size,
			      void (*done)(void *context, int result), void *context);
bool session_has_partial_line(const struct session *s);
bool session_has_deferred_lines(const struct session *s);

/* A cancelled request that has begun notices by itself. requests_withdraw() ends the others. */
void request_cancel(struct request *r);
void requests_withdraw(struct tracer *t);
/* Calls done() now for a cancelled request that waits for the kernel. It ends by itself later. */
void request_abandon(struct request *r);

/* Runs whole lines in the top instance, and the loop until they are done. It cuts up the lines. */
int tracer_run(struct tracer *t, char *lines, const char **refused_line, struct diag *d);
