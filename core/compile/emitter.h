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
	label refused; /* the ring has refused the record */
	label unsent[LOSS_MISSED]; /* the hit is lost, for that cause */
	label unkept[LOSS_MISSED]; /* the same, after it was counted towards "limit" */
};

struct emitter {
	const struct actions *actions;
	const struct hook *hook;
	const struct probe_maps *maps;
	const struct instance_maps *instance;
	const struct host_maps *host;
	const struct plan *plan;
	struct code code;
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

/* Begins a program, whose context is in R1. */
static inline struct emitter emitter_begin(const struct probe_maps *maps, const struct hook *hook,
					   const struct actions *actions)
{
	const struct instance_maps *instance = maps->instance;
	const struct host_maps *host = instance->host;
	struct emitter e = { actions, hook, maps, instance, .host = host };

	e.code.linkage =
		(struct linkage){ host, load_acquire(&host->walk), instance, .table = maps->table };
	e.code.kernel = host->kernel;
	e.code.live_registers = 1 << CONTEXT;
	e.word = frame_alloc(&e.code, 8);
	alu(&e.code, BPF_MOV, CONTEXT, R1);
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

/* Adds to a word atomically, through R1 or R2. The flags are 0 or BPF_FETCH. */
static inline void atomic_add(struct code *c, enum reg base, int offset, int step, int flags)
{
	enum reg reg = base == R1 ? R2 : R1;

	set(c, reg, step);
	insn_add(c, BPF_STX | BPF_ATOMIC | BPF_DW, base, reg, offset, BPF_ADD | flags);
}

/* Loads from an offset of what the pointer at FP + pointer_at points to. */
static inline void load_via(struct code *c, int size, enum reg to, int pointer_at, int offset)
{
	load(c, 8, to, FP, pointer_at);
	load(c, size, to, to, offset);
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
/* Copies so many bytes, or with str a string, from the address in R3. */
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
/* Loads the address of the fields that a span or a system call has kept. */
void emit_kept_address(struct emitter *e, enum keeper keeper, enum reg to);
/* Leaves a value's address in R3, and any length in R2. $comm has neither. */
void emit_address(struct emitter *e, const struct value *v, label fault);
/* Jumps if the condition's truth equals "when". */
void emit_branch(struct emitter *e, const struct node *n, bool when, label target);

/* store.c */
void emit_store(struct emitter *e, const struct value *v);
/* Zeroes the padding of a struct at RECORD + at, and what follows its texts, to make it a key. */
void emit_unshown_clear(struct code *c, const struct layout *parts, int at);

/* select.c */
/* Gives the entry at RECORD its size, CPU, task and time, and adds it or leaves by hit_lose(). */
void emit_entry_add(struct emitter *e, const label *exits, label added);
/* Emits the plan's filter, actions and fields. Falls through with a record, if it makes one. */
void emit_selection(struct emitter *e, const struct plan *plan);

/* scope.c */
/* Leaves the process id in R9. */
void emit_current_pid(struct emitter *e);
/* Fills in e->owner, for the action "owner". The scope is then judged by that. */
void emit_owner(struct emitter *e);
/* Jumps if process R9 is outside the scope, or with unless_stopped if the instance is stopped. */
void emit_scope(struct emitter *e, bool unless_stopped, label outside);
/* Jumps if process R9 is in the struct pid_set. */
void emit_pid_test(struct code *c, const struct shared *set, label inside);
