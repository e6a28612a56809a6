/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The files of the compiler share this header. They emit what a line decides, and call routines of
 * the runtime (core/runtime) for what is the same for every probe.
 *
 * R6 to R8 hold what is named below. A value is computed in R0, with temporaries on the stack that
 * are given back. R9 survives helpers, but not emit_value() or a routine of the runtime: it belongs
 * to whichever step is running. Every emit function may clobber R0 to R5.
 */
#pragma once

#include "bpf/link.h"
#include "bpf/traps.h"
#include "bpf/trees.h"
#include "compile/program.h"

#define CONTEXT R6
#define RECORD R7 /* on the stack, or in a struct scratch */
#define COUNTS R8 /* this CPU's struct counters */

#define HEADER ((int)sizeof(struct tracefs_record))
#define IN_HEADER(member) ((int)offsetof(struct tracefs_record, member))
#define IN_SCRATCH(member) \
	((int)offsetof(struct scratch, member) - (int)offsetof(struct scratch, record))
#define IN_CPU(member) ((int)offsetof(struct cpu_state, member))
#define IN_ENTRY(member) ((int)offsetof(struct call_entry, member))
#define IN_TIMES(member) ((int)offsetof(struct span_times, member))

/* A routine gets the scratch that RECORD lies in by this argument. */
#define ARG_SCRATCH ARG_ADDRESS(RECORD, IN_SCRATCH(claimed))

/* A hit ends by a jump to one of these; hit.h says how each is counted. It has only labels. */
struct exits {
	label uncounted;
	label admitted; /* where a hit that proves not to be excluded resumes */
	label early[COUNTERS];
	label recorded, filtered, skipped, missed;
	label unsent[LOSS_MISSED]; /* the hit is lost, for that cause */
	label refused; /* the ring has refused the record */
	label unkept[LOSS_MISSED]; /* the same, after it was counted towards "limit" */
};

struct emitter {
	struct code code;
	const struct plan *plan;
	const struct actions *actions;
	const struct hook *hook;
	const struct probe_maps *maps;
	const struct instance_maps *instance;
	const struct host_maps *host;
	struct exits out;

	bool in_scratch; /* if false, the record is on the stack */
	bool wants_scratch; /* set by code that needs one; the program is then emitted again */
	int forks; /* places where the verifier's paths differ in what the record holds */
	bool in_object; /* the code goes into a user's object, and can have no callback */
	bool only_keeps_entry; /* the program is on a function's entry, for its return probe */
	bool holds_order; /* see hit_time() */
	int capacity; /* the room for the fields, with their variable parts */
	int string_max;

	/* These are offsets from FP, and 0 if the program has no use for them. */
	int cpu; /* the CPU's number */
	int cpu_state; /* a pointer to the CPU's struct cpu_state */
	int word; /* where helpers put a result */
	int time;
	int entry; /* a struct call_entry; a system call's one argument is its row */
	int latency;
	int span_times; /* a struct span_times, of the span that was taken */
	int call; /* a pointer to the fields that a system call has kept */
	int spare; /* a second RECORD, which is claimed and given back with the first */
	int tree; /* the number of the call's tree */
	int trap; /* a pointer to the hit's struct trap */
	int owner; /* a struct owner */
	int result; /* 0, or the errno for which the record was lost */
};

static inline struct key_shape plan_key_shape(const struct plan *plan)
{
	return key_shape_of(&plan->layout, plan->actions->aggregate, plan->actions->interval_ns);
}

static inline struct emitter emitter_for(const struct probe_maps *maps, const struct hook *hook,
					 const struct actions *actions)
{
	const struct host_maps *host = maps->instance->host;

	return (struct emitter){ .code = { .linkage = { host, load_acquire(&host->walk),
							maps->instance, .table = maps->table },
					   .live_registers = 1 << CONTEXT },
				 .actions = actions,
				 .hook = hook,
				 .maps = maps,
				 .instance = maps->instance,
				 .host = host };
}

static inline struct emitter emitter_of_spec(const struct program_spec *spec)
{
	struct emitter e = emitter_for(spec->maps, spec->hook, spec->plan->actions);

	e.plan = spec->plan;
	e.code.linkage.span = spec->calls;
	return e;
}

/* These two load a word of that size into R1, and then store it or compare it. */
static inline void copy_word(struct code *c, int size, enum reg base, int to, enum reg from, int at)
{
	load(c, size, R1, from, at);
	store(c, size, base, to, R1);
}

static inline void jump_if_word(struct code *c, int op, int size, enum reg base, int at, s32 right,
				label l)
{
	load(c, size, R1, base, at);
	jump_if_imm(c, op, R1, right, l);
}

/* Takes a type of SHAPE_PATH. */
static inline enum spelling type_spelling(const struct type *type)
{
	if (type->flags & TYPE_SOCKET)
		return SPELL_SOCKET;
	if (type->flags & TYPE_PACKET)
		return SPELL_PACKET;
	return type->flags & TYPE_OF_FILE ? SPELL_FILE : SPELL_PATH;
}

/* read.c */
/* Zeroes whole words at RECORD + offset. */
void emit_clear(struct code *c, int offset, int size);
/* Copies R2 bytes, or with str a string, from the address in R3 to that in R1. */
void emit_read(struct code *c, enum space space, bool str);
void emit_read_to(struct code *c, enum reg base, int offset, int size, enum space space, bool str);
/* Replaces a cgroup's id in R0 by the address of its struct cgroup_entry, or jumps. */
void emit_cgroup_entry(struct emitter *e, label unknown);
/* Stores the 16 bytes of the task's name. With BTF, it leaves the task in R0. */
void emit_comm(struct emitter *e, enum reg base, int offset);
/* Reads a text, whose address emit_address() has left, to the size bytes at base + offset. */
void emit_text(struct emitter *e, const struct value *v, enum reg base, int offset, int size,
	       label unreadable);
/* Falls through if such a text is the same as the test's string, or matches its pattern. */
void emit_text_test(struct emitter *e, const struct text_test *test, label differs,
		    label unreadable);

/* expr.c */
/* Leaves the value in R0. The fault may be NO_LABEL if the node cannot fail. */
void emit_value(struct emitter *e, const struct node *n, label fault);
/* Stores the value at base + offset. */
void emit_put(struct emitter *e, enum reg base, int offset, const struct node *n, label fault);
/* Loads from an offset of the fields that a span or a system call has kept. */
void emit_kept_load(struct emitter *e, enum keeper keeper, int size, enum reg to, int offset);
void emit_kept_address(struct emitter *e, enum keeper keeper, enum reg to);
/* Leaves a value's address in R3, and any length in R2. $comm has neither. */
void emit_address(struct emitter *e, const struct value *v, label fault);
/* Jumps if the condition's truth equals "when". */
void emit_branch(struct emitter *e, const struct node *n, bool when, label target);
/* Loads a member of the hit's struct trap. */
void emit_trap_load(struct emitter *e, enum reg to, size_t offset, size_t size);

/* store.c */
void emit_store(struct emitter *e, const struct value *v);
/* Zeroes the padding of a struct at RECORD + at, and what follows its texts, to make it a key. */
void emit_unshown_clear(struct code *c, const struct layout *parts, int at);

/* table.c */
/* Adds the word at FP + value_at to a row. The record has the key's fields, but not its stacks. */
void emit_aggregate(struct emitter *e, int value_at);

/* select.c */
/* Gives the entry at RECORD its size, CPU, task and time, and adds it or leaves by hit_lose(). */
void emit_entry_add(struct emitter *e, const label *exits, label added);
/* Makes this plan the one that is being emitted. */
void emitter_take_plan(struct emitter *e, const struct plan *plan);
/* Emits the filter, actions and fields. Falls through with a record, if the plan makes one. */
void emit_selection(struct emitter *e);
/* Fills in what a record has beside its fields. */
void emit_header(struct emitter *e);

/* call.c */
/* Fills in e->entry with what the entry kept, or zeros. Jumps if no probed call ends here. */
void emit_call_join(struct emitter *e, label no_return);
/* Compares the kind of the hit's breakpoint. Past the join, a TRAP_JUMP leaves the probed code. */
void emit_trap_test(struct emitter *e, int op, enum trap_kind kind, label target);
/* Calls "tree_event", which leaves its answer in R0. The result's form is NULL at an entry. */
void emit_tree_step(struct emitter *e, enum tree_event event, const struct node *form);

/* scope.c */
/* Leaves the process id in R9. */
void emit_current_pid(struct emitter *e);
/* Fills in e->owner, for the action "owner". The scope is then judged by that. */
void emit_owner(struct emitter *e);
/* Jumps if process R9 is outside the scope, or with unless_stopped if the instance is stopped. */
void emit_scope(struct emitter *e, bool unless_stopped, label outside);
/* Jumps if process R9 is in the struct pid_set. */
void emit_pid_test(struct code *c, const struct shared *set, label inside);

/* submit.c */
/* Adds to a word of this CPU's struct cpu_state. */
void emit_cpu_count(struct emitter *e, int offset, int step);
/* Fills in the task and the time of the record's header. */
void emit_stamp(struct emitter *e);
/* Fills in the header's id, and its site if the hook has that there. */
void emit_identity(struct emitter *e, u16 id);
/* Counts the R9 bytes at RECORD as entered, and hands them over or jumps. */
void emit_write(struct emitter *e, bool with_extra, label refused);
/* Makes the R9 bytes at RECORD + at this hit's extra data, with the id in the record's header. */
void emit_extra_set(struct emitter *e, int at);
/* Forgets what a "run" program left for this hit. */
void emit_run_clear(struct emitter *e);
