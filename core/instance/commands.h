/* SPDX-License-Identifier: GPL-2.0-only */
/* What is written to ctl. */
#ifndef INSTANCE_COMMANDS_H
#define INSTANCE_COMMANDS_H

#include "instance/tracer.h"

/* An open ctl file. */
struct session {
	u64 id; /* not 0, and not used again */
	int cpu; /* of a cpuN/ctl, else NO_CPU */
	bool holding;
};

struct request {
	struct session *session;
	pid_t writer; /* 0 if unknown */
	char *lines; /* each ended by a newline; cut up in place */
	bool cancelled; /* any thread may set it */

	/* After a refusal. */
	const char *refused_line;
	struct diag diag;
};

/* These run on the control thread, and take the baton. */
int commands_run(struct tracer *t, struct request *request);
/* Removes the probes that the session holds. */
void session_end(struct tracer *t, const struct session *session);

/* The commands that rebuild the present state, or one CPU's. Needs the baton. */
void commands_print_state(const struct tracer *t, int cpu, struct text *out);
/* The usage of each command, for "help". */
void commands_print_usage(struct text *out);

/* The line, a caret and the cause. line may be NULL. */
void refusal_print(const char *line, const struct diag *d, struct text *out);

#endif
