/* SPDX-License-Identifier: GPL-2.0-only */
/* Compiles plans to BPF programs. A function that loads one returns its descriptor or an error. */
#pragma once

#include "bpf/code.h"
#include "bpf/maps.h"
#include "lang/plan.h"

/* A probe's source says here how the kernel runs the plan's programs. */
struct hook {
	struct program_kind kind;
	int result; /* what the programs return */
	/* This is set if a program can start while another of the probe's runs on its CPU. */
	bool nests;
	bool is_preemptible;
	bool runs_before_earlier; /* at one site, the program attached last runs first */
	/* Even in an interrupt, a hit is that of the current task, as a clock's sample is. */
	bool is_about_task;
	int unloads_fd; /* a struct unload_counts if the plan relies on a module, or 0 */
	int runs_fd; /* a struct counters for each CPU, whose first word counts all runs; or 0 */

	/* This gives the address of the code that was hit, where the site has one. */
	const struct node *site;
	bool site_in_record;
	bool has_one_site;
	const struct node *caller; /* with SITE_HAS_CALLER, and in a file */

	/* For a plan that needs its entry, these give one number at both ends of a call. */
	const struct node *entry_frame, *return_frame;
	int return_frame_bias; /* added to return_frame */
	const struct node *owner; /* what owns the frame, if that is not the task */
	enum bpf_attach_type entry_attach_type;
	/* This lets calls go in an LRU map, whose lock not every kind of program can take. */
	bool takes_lru;

	/* These are for sites in a file; bpf/traps.h explains the maps. */
	int traps_fd, names_fd;
	int word_size;
	bool joins_ways; /* some of its returns count only for a call whose entry was seen */
	int handover_fd; /* a user's program that runs in place of the plan, or 0 */

	/* These are for a plan that follows calls. */
	int trees_fd; /* a struct trees */
	const struct node *returned; /* the result's register */
	u32 is_return_id; /* of bpf_session_is_return() */
};

struct program_spec {
	const struct plan *plan;
	const struct hook *hook;
	const struct probe_maps *maps;
	const struct span_maps *calls; /* if plan_needs_entry() */
};

int program_load_main(const struct program_spec *spec, struct diag *d);
/* The program goes on a function's ways out, and runs the one in that array at each return. */
int program_load_handover(const struct program_spec *spec, int array_fd, struct diag *d);
/* The program goes before a "run" program, and clears any earlier drop and extra data. */
int program_load_reset(const struct program_spec *spec, struct diag *d);

/* The program goes on a function's entry, and saves what its return will need. */
int program_load_entry(const struct program_spec *spec, struct diag *d);

enum via_part {
	VIA_SESSION, /* entry and return in one, which hooks only the wanted returns */
	VIA_ENTRY,
	VIA_RETURN,
};

/* The program goes on the functions that trees pass through. Its cookie is the result's form. */
int program_load_via(const struct program_spec *spec, enum via_part part, struct diag *d);

/* This says what the calls in a user's object are to do. */
struct object_spec {
	const struct probe_maps *maps;
	const struct actions *actions;
	bool runs; /* the object is a probe's "run" program, so only "cpu" applies to it */
	/* If there is a filter or an action, each output that they suit has a plan. */
	const struct plan *const *plans;
	size_t plan_count;
};

/*
 * These make the finished bodies of tracefs_call_v1() and tracefs_drop_v1(). Each body runs
 * off its end with its result in R1. The caller frees *out, whatever they return.
 */
int object_call_compile(const struct object_spec *spec, struct code *out, struct diag *d);
int object_drop_compile(const struct object_spec *spec, struct code *out, struct diag *d);
