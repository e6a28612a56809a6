/* SPDX-License-Identifier: GPL-2.0-only */
/* The commands of one write, on their way from text to effect. */
#ifndef INSTANCE_BATCH_H
#define INSTANCE_BATCH_H

#include "instance/commands.h"
#include "instance/probe.h"
#include "lang/scan.h"

struct command {
	const struct verb *verb;
	const char *line;
	char *word; /* a name, a path or a text */
	u64 number;
	struct target *target; /* owned until it runs */
	u64 added_to; /* the serial of the probe that got the target */
	bool added_probe;
};

struct batch {
	struct tracer *tracer;
	struct request *request;
	struct diag *d;
	struct arena arena;
	vec(struct command) commands;
	/* The definitions there will be when the commands so far have run. */
	vec(const struct target *) ledger;
};

struct verb {
	const char *name;
	/* Parses the rest of the line, and refuses all that it can foresee. */
	int (*check)(struct batch *b, struct scan *s, struct command *c);
	int (*run)(struct batch *b, struct command *c);
	bool per_cpu; /* cpuN/ctl takes it too */
	const char *usage;
};

int define_check(struct batch *b, struct scan *s, struct command *c);
int define_run(struct batch *b, struct command *c);
void define_undo(struct batch *b, struct command *c);
int trial_check(struct batch *b, struct scan *s, struct command *c);

int remove_check(struct batch *b, struct scan *s, struct command *c);
int remove_run(struct batch *b, struct command *c);
int switch_check(struct batch *b, struct scan *s, struct command *c);
int switch_run(struct batch *b, struct command *c);

#endif
