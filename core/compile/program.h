/* SPDX-License-Identifier: GPL-2.0-only */
/* From plans to BPF programs. A call that loads one returns its descriptor or an error. */
#ifndef COMPILE_PROGRAM_H
#define COMPILE_PROGRAM_H

#include "bpf/load.h"
#include "bpf/maps.h"
#include "lang/plan.h"

/* How the kernel runs a plan's programs. The probe's source fills it in. */
struct hook {
	struct program_kind kind;
	int result; /* what the programs return */
	/* Whether one can start on a CPU where another of the probe's has not finished. */
	bool nests;
	bool is_preemptible;
	bool runs_before_earlier; /* of two at one site, the one that was attached last runs first */
	/* Even in an interrupt, a hit is that of the current task, as a clock's sample is. */
	bool is_about_task;

	/* The address of the code that was hit, where the site has one. */
	const struct node *site;
	bool site_in_record;
	bool has_one_site;
	const struct node *caller; /* with SITE_HAS_CALLER, and in a file */

	/* For a plan that needs its entry: a number that is the same at both ends of a call. */
	const struct node *entry_frame, *return_frame;
	const struct node *owner; /* of that frame, if it is not the task */
	enum bpf_attach_type entry_attach_type;
	/* Its entries may go in an LRU map, whose lock not every kind of program can take. */
	bool takes_lru;

	/* For sites in a file: the maps of bpf/traps.h. */
	int traps_fd, names_fd;
	int word_size;
	bool joins_ways; /* some of its returns count only for a call whose entry was seen */
	int handover_fd; /* a user's program that runs in place of the plan, or 0 */

	/* For a plan that follows calls. */
	int trees_fd; /* a struct trees */
	const struct node *returned; /* the result's register */
	u32 is_return_id; /* of bpf_session_is_return() */
};

/* One target's calls in progress: the span that joins each return to its entry. */
struct calls {
	struct span_maps span;
	struct shared slots; /* most are found there, with no hashing */
	int sweeper_fd; /* a link, or -1 */
	struct charge charge;
};

#define CALLS_INIT ((struct calls){ .span.fd = -1, .sweeper_fd = -1 })

/* For so many functions, of which none saves more than that many arguments. */
int calls_open(struct calls *calls, const struct host_maps *host, const struct hook *hook,
	       size_t function_count, size_t saved_count, struct diag *d);
void calls_close(struct calls *calls);

struct program_spec {
	const struct plan *plan;
	const struct hook *hook;
	const struct probe_maps *maps;
	const struct calls *calls; /* if plan_needs_entry() */
};

int program_load_main(const struct program_spec *spec, struct diag *d);
/* At the ways out of a function: runs the one program in that array for each call that returns. */
int program_load_handover(const struct program_spec *spec, int array_fd, struct diag *d);
/* Goes before a "run" program, so that it starts with no drop and no extra data. */
int program_load_reset(const struct program_spec *spec, struct diag *d);

/* The program at a function's entry that saves what its return will need. */
int program_load_entry(const struct program_spec *spec, struct diag *d);

enum via_part {
	VIA_SESSION, /* both of the others, where only the wanted returns need be hooked */
	VIA_ENTRY,
	VIA_RETURN,
	VIA_PARTS,
};

/* For the functions that its trees pass through. The cookie of each is its result's form. */
int program_load_via(const struct program_spec *spec, enum via_part part, struct diag *d);

/* What the calls in a user's object are to do. */
struct object_spec {
	const struct probe_maps *maps;
	const struct actions *actions;
	bool runs; /* it is a probe's "run" program, so of the actions only "cpu" is its own */
	/* The filter and actions, if there are any: a plan for each output that they suit. */
	const struct plan *const *plans;
	size_t plan_count;
};

/*
 * Not programs, but the finished bodies of tracefs_call_v1() and tracefs_drop_v1(). Each runs
 * off its end with its result in R1. The caller frees *out, whatever they return.
 */
int object_call_compile(const struct object_spec *spec, struct code *out, struct diag *d);
int object_drop_compile(const struct object_spec *spec, struct code *out, struct diag *d);

#endif
