/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of the compiler share.
 *
 * R6 to R8 hold what is named below. A value is computed in R0, with temporaries on the stack
 * that are given back. R9 survives calls, but not emit_value(): it belongs to whichever step is
 * running. Every emit function may clobber R0 to R5.
 */
#ifndef COMPILE_EMITTER_H
#define COMPILE_EMITTER_H

#include "compile/program.h"

#define CONTEXT R6
#define RECORD R7 /* on the stack, or in a struct scratch */
#define COUNTS R8 /* this CPU's struct counters */

#define HEADER ((int)sizeof(struct tracefs_record))
#define IN_HEADER(member) ((int)offsetof(struct tracefs_record, member))
#define IN_SCRATCH(member) \
	((int)offsetof(struct scratch, member) - (int)offsetof(struct scratch, record))
#define IN_CPU(member) ((int)offsetof(struct cpu_state, member))

/* What an entry's program saves: its time, a mark that is never 0, and the arguments. */
#define ENTRY_START 0
#define ENTRY_STACK 8
#define ENTRY_ARGUMENTS 16

/* The ways out of a hit; hit.h says which is which. */
struct ways_out {
	label uncounted;
	label admitted; /* the way back in */
	label early[COUNTERS];
	label recorded, filtered, skipped, unsent;
	label refused; /* by the ring */
	label unkept; /* by a table that is not full */
};

struct emitter {
	struct code code;
	const struct plan *plan;
	const struct actions *actions;
	const struct hook *hook;
	const struct probe_maps *maps;
	const struct instance_maps *instance;
	const struct host_maps *host;
	struct ways_out out;

	bool in_scratch; /* else the record is on the stack */
	bool wants_scratch; /* set by code that cannot do without; it is then emitted again */
	int forks; /* places where the verifier's paths differ in what the record holds */
	bool in_object; /* such code can have no callback */
	bool holds_order; /* see hit_time() */
	int capacity; /* of the fields, fixed and located */
	int string_max;

	/* Offsets from FP; 0 for those that the program has no use for. */
	int cpu; /* the number */
	int cpu_state; /* a pointer to it */
	int word; /* where helpers put a result */
	int time;
	int entry, latency;
	int since, span_latency; /* of the span that was taken */
	int call; /* a pointer to the fields that a system call has kept */
	int spare; /* a second RECORD, which is claimed and given back with the first */
	int tree; /* the number of the call's tree */
	int guard; /* a pointer to the mark that the program has set */
	int trap; /* a pointer to the hit's struct trap */
	int result; /* 0, or the errno for which the record was lost */
};

static inline struct emitter emitter_for(const struct probe_maps *maps, const struct hook *hook,
					 const struct actions *actions)
{
	return (struct emitter){ .actions = actions,
				 .hook = hook,
				 .maps = maps,
				 .instance = maps->instance,
				 .host = maps->instance->host };
}

static inline struct key_shape plan_key_shape(const struct plan *plan)
{
	return key_shape_of(&plan->layout, plan->actions->aggregate, plan->actions->interval_ns);
}

/* The bytes of the record that are the plan's for certain: the fixed part, or a whole key. */
static inline int plan_fixed_size(const struct plan *plan)
{
	return plan->actions->aggregate ? plan_key_shape(plan).size : plan->layout.size;
}

/* read.c */
/* Zeroes whole words at RECORD + offset. */
void emit_clear(struct code *c, int offset, int size);
/* Copies from the address in R3 to R1: R2 bytes, or with str a string. */
void emit_read(struct code *c, enum space space, bool str);
/* Loads size bytes at the address in R3 into R0. */
void emit_read_word(struct emitter *e, enum space space, int size, label fault);
/* Stores the task's name, 16 bytes; with BTF it leaves the task in R0. */
void emit_comm(struct emitter *e, enum reg base, int offset);

/* Leaves in R1 a number that differs for each process and each exec; 0 with no BTF. */
void emit_program_mark(struct emitter *e);
/* Leaves in R0 the process's id as the daemon knows it. In a key, the upper half tells
 * that id's programs apart. */
void emit_process(struct emitter *e);

/* expr.c */
/* Leaves the value in R0. fault may be NO_LABEL if the node cannot fail. */
void emit_value(struct emitter *e, const struct node *n, label fault);
/* Loads from that offset of the kept fields; and gives their address. */
void emit_kept_load(struct emitter *e, enum keeper keeper, int size, enum reg to, int offset);
void emit_kept_address(struct emitter *e, enum keeper keeper, enum reg to);
/* Leaves the address in R3, and any length in R2. null may be NO_LABEL. */
void emit_address(struct emitter *e, const struct value *v, label fault, label null);
/* Jumps if the condition's truth is when. */
void emit_branch(struct emitter *e, const struct node *n, bool when, label target);

/* arithmetic.c: R0 = R0 OP R1, or OP the constant that is the node's right side. */
void emit_arithmetic(struct code *c, const struct node *n, label fault);
bool arithmetic_takes_constant(const struct node *n);
void emit_arithmetic_constant(struct code *c, const struct node *n);

/* text.c: after emit_address(). Falls through if the text is the same, or matches. */
void emit_text_test(struct emitter *e, const struct text_test *test, label differs,
		    label unreadable);
/* Reads it, after emit_address(), to the LIMIT_KEY_STRING + 1 bytes at RECORD + offset. */
void emit_key_text(struct emitter *e, const struct value *v, int offset, label unreadable);
/* After the program's end, if it matches a pattern. */
void emit_glob_callback(struct code *c);

/* path.c: from the struct path at R3 to its text at R3, with in R4 whether it is cut. */
void emit_path(struct emitter *e, label fault);

/* store.c */
void emit_store(struct emitter *e, const struct value *v);

/* actions.c */
/* every, rate and limit. */
void emit_thinning(struct emitter *e, label skipped);
void emit_limit_refund(struct emitter *e);

/* memory.c */
/* Adds to a word of a map, and leaves its old value in R2. */
void emit_add(struct code *c, int fd, size_t offset, s64 step);
/* Of the budget. The bytes are claimed even if it jumps, and may be 0. */
void emit_memory_claim(struct emitter *e, s64 bytes, label unaffordable);
void emit_memory_give(struct emitter *e, s64 bytes);

/* guard.c: around each call of a helper that takes a lock. */
/* Jumps if the program may be inside such a call already, and so must not make one. */
void emit_guard_take(struct emitter *e, label nested);
/* These keep R0. The first is for each way out but the last, and the second for that one. */
void emit_guard_give(struct emitter *e);
void emit_guard_end(struct emitter *e);
/* Wakes the sentry. It needs the guard. */
void emit_alarm(struct emitter *e);

/* pool.c */
struct pool_access {
	const struct pool_maps *maps;
	enum reg base;
	int key; /* from that */
	int value; /* from FP: what a new key starts with */
	label found; /* with the address of its value in R0 */
};

/* Falls through if the key is not there. */
void emit_pool_find(struct emitter *e, const struct pool_access *a);
/* Always jumps: to found if another has added it first, and to out.unkept if it is lost. */
void emit_pool_add(struct emitter *e, const struct pool_access *a, label added, label no_room);

/* bucket.c: from the value in R9 to its bucket in R0; the table's own kind, or a power of two. */
void emit_bucket(struct emitter *e);
void emit_power_bucket(struct code *c, bool is_signed);

/* table.c */
/* A key that is being made in the record. */
struct keying {
	struct key_shape shape;
	int turn; /* from FP */
	label no_room;
};

static inline void emit_turn(struct emitter *e, const struct keying *k, enum reg to)
{
	if (e->actions->interval_ns)
		load(&e->code, 8, to, FP, k->turn);
	else
		set(&e->code, to, 0);
}

/* Adds the word at FP + value to a row. The record has the key's fields, but for its stacks. */
void emit_aggregate(struct emitter *e, int value);

/* pieces.c: for the key's stack of that number. */
void emit_stack_key(struct emitter *e, const struct keying *k, const struct value *v, int number);

/* span.c: the one way in which a hit is joined to a later one. */
/* Where a program has what it gives to a span, or takes from it. */
struct span_access {
	const struct span_maps *maps;
	enum reg base; /* FP or RECORD */
	int key, entry; /* from that */
	int copied; /* the bytes of the entry that a taker needs */
	int since, latency; /* from FP; latency may be 0 */
	bool leaves_open;
};

/* Stores at FP + latency the time that has passed since the one at FP + since. */
void emit_latency(struct code *c, int since, int latency);
void emit_span_put(struct emitter *e, const struct span_access *a, label lost);
void emit_span_get(struct emitter *e, const struct span_access *a, label none);
/* Deletes an entry of a span that is not private, and counts its end. */
void emit_span_end(struct emitter *e, const struct span_access *a, label none, label failed);
/* The same for the actions' spans. It leaves a copy of the entry in the scratch. */
void emit_span_take(struct emitter *e, label unmatched);
/* It uses the record's room. */
void emit_span_begin(struct emitter *e);

/* select.c */
/* Makes it the plan that is being emitted. */
void emitter_take_plan(struct emitter *e, const struct plan *plan);
/* The filter, the thinning and the fields. Falls through with a record, if it makes one. */
void emit_selection(struct emitter *e);
/* Then fills in what that record has beside its fields. */
void emit_header(struct emitter *e);

/* call.c: ends the call's span, and has in e->entry what that kept, or zeros. */
void emit_call_end(struct emitter *e, const struct calls *calls);

/* trap.c: for probes in files. */
/* Sets e->trap, if the hook has rows. */
void emit_trap_find(struct emitter *e, label none);
void emit_trap_load(struct emitter *e, enum reg to, size_t offset, size_t size);
/* Jumps at a computed jump after which the call goes on in code whose ways out are probed. */
void emit_jump_test(struct emitter *e, label goes_on);
/* After emit_call_end(): jumps if no call of the probed function ends here. */
void emit_return_test(struct emitter *e, label foreign);
/* Jumps if the call does not return here, but leaves for code that is not probed. */
void emit_departure_test(struct emitter *e, label departs);

/* tree.c: at the entry of a tree's root, and at its return. */
void emit_tree_begin(struct emitter *e);
/* Jumps if the call is itself part of a tree. Otherwise emit_tree_release() must follow. */
void emit_tree_end(struct emitter *e, label inner);
/* Leaves their address in R3, and their size in R2. */
void emit_tree_calls(struct emitter *e, label too_many);
void emit_tree_release(struct emitter *e);
/* After the program's end, if it has any of those. */
void emit_tree_callback(struct code *c);

/* scope.c */
/* Leaves the process id in R9. */
void emit_current_pid(struct code *c, const struct host_maps *host);
/* Leaves the process id in R9, or jumps if it is outside the scope. */
void emit_scope(struct emitter *e, bool unless_stopped, label outside);
/* The same with the id in R9 already. */
void emit_scope_of(struct emitter *e, bool unless_stopped, label outside);
/* Jumps if process R9 is in the struct pid_set. */
void emit_pid_test(struct code *c, const struct shared *set, label inside);

/* Jumps if the hit is in an interrupt that the current task cannot have brought about. */
void emit_interrupt_test(struct emitter *e, label unrelated);
/* Leaves an enum context in R0. */
void emit_context(struct emitter *e);

/* submit.c */
/* Adds to a word of this CPU's struct cpu_state. */
void emit_cpu_count(struct emitter *e, int offset, int step);
/* Fills in the task and the time. */
void emit_stamp(struct emitter *e);
/* Fills in the id, and the site if the hook has it there. */
void emit_identity(struct emitter *e, u16 id);
/* Counts the R9 bytes at RECORD as entered, and hands them over or jumps. */
void emit_write(struct emitter *e, bool with_extra, label refused);
/* Makes the R9 bytes at RECORD + at this hit's extra data, with the id in the record's header. */
void emit_extra_set(struct emitter *e, int at);
/* Forgets what a "run" program left for this hit. */
void emit_run_clear(struct emitter *e);

#endif
