/* SPDX-License-Identifier: GPL-2.0-only */
/* A batch is the commands of one write, on their way from text to effect. */
#pragma once

#include "instance/internal.h"
#include "instance/session.h"
#include "lang/scan.h"

/* A request is the whole lines of one write. */
struct request {
	struct job job;
	struct request *prev, *next;
	struct session *session;
	struct worker *worker; /* the worker that it was given to */
	pid_t writer; /* 0 if unknown */
	struct text text;
	char *lines; /* each ended by a newline; cut up in place */
	bool only_checks; /* its lines are deferred */
	bool cancelled; /* any thread may set it */
	u64 given_up_ns; /* when its writer gave it up; else 0 */
	write_done *done;
	void *context;
	int size; /* of the write */

	int result;
	/* A refusal sets these two. */
	const char *refused_line;
	struct diag diag;
};

struct command {
	const struct verb *verb;
	const char *line;
	char *word; /* a name, a path or a text */
	int column; /* that of the word, and of a refusal that gives none */
	const char *rest; /* for a removal: the target and fields, if it names any */
	u64 number;
	struct scope scope; /* only described */
	struct target *target; /* owned until it runs */
	u64 added_to; /* the serial of the probe that got the target */
	bool added_probe;
};

struct batch {
	struct instance *instance;
	struct request *request;
	struct diag *d;
	struct arena arena;
	vec(struct command) commands;
	/* These definitions will be in force when the commands so far have run. */
	target_list definitions;
	struct scope scope; /* describes the last scope that the lines so far set; else zeroed */
	bool may_change_paths; /* the paths that the instance follows may have to be updated */
	bool ready_to_define;
};

/* Returns the CPU if the file is a cpuN/ctl, and otherwise NO_CPU. */
static inline int batch_cpu(const struct batch *b)
{
	return b->request->session->subject.cpu;
}

struct verb {
	const char *name;
	/* Parses the rest of the line, and refuses all that it can foresee. */
	int (*check)(struct batch *b, struct scan *s, struct command *c);
	int (*run)(struct batch *b, struct command *c);
	enum {
		VERB_PER_CPU = 1, /* cpuN/ctl takes it too */
		VERB_PROMPT = 2, /* it changes no probe, so any worker may run it */
	} traits;
	const char *usage;
};

/* commands.c. Adds the line's command, if it has one, to the batch, and checks it. */
int command_check(struct batch *b, const char *line);
/* Returns whether every line's verb is VERB_PROMPT, so that the prompt thread may run them. */
bool commands_are_prompt(const char *lines);

/* define.c */
int define_check(struct batch *b, struct scan *s, struct command *c);
int define_run(struct batch *b, struct command *c);
void define_undo(struct batch *b, struct command *c);

/* named.c */
int remove_check(struct batch *b, struct scan *s, struct command *c);
int undefine_check(struct batch *b, struct scan *s, struct command *c);
int remove_run(struct batch *b, struct command *c);
int clear_check(struct batch *b, struct scan *s, struct command *c);
int clear_run(struct batch *b, struct command *c);
int switch_check(struct batch *b, struct scan *s, struct command *c);
int switch_run(struct batch *b, struct command *c);
