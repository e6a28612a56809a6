/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of this stage share.
 *
 * R6 to R8 hold what is named below. R9 survives calls and belongs to
 * whichever step is running. An emit function may clobber R0 to R5.
 */
#ifndef COMPILE_EMITTER_H
#define COMPILE_EMITTER_H

#include "compile/program.h"

#define CONTEXT R6
#define RECORD R7 /* on the stack, or in a slot */
#define COUNTS R8 /* this CPU's struct counters */

#define HEADER ((int)sizeof(struct tracefs_record))
#define IN_HEADER(member) ((int)offsetof(struct tracefs_record, member))
#define IN_SLOT(member) ((int)offsetof(struct slot, member) - (int)offsetof(struct slot, record))
#define IN_CPU(member) ((int)offsetof(struct cpu_state, member))

/* A string that a filter compares with == fits here, or needs a slot. */
#define SHORT_TEXT 64

struct emitter {
	struct code code;
	const struct plan *plan;
	const struct plan_maps *maps;
	const struct mount_maps *mount;
	bool in_slot;
	int fixed_size; /* what is zeroed first: the fixed part, or a whole key */
	int capacity; /* of the fields, fixed and located */
	int string_max;

	/* Offsets from FP. */
	int cpu; /* the number */
	int cpu_state; /* a pointer to it */
	int word; /* where helpers put a result */
	int operand; /* what a table adds up */
	int work; /* three words for the step that is running */
	int entry; /* the latency, whether there was an entry, the arguments */
	int short_text;
	int record; /* unless it is in a slot */
};

#define ENTRY_LATENCY 0
#define ENTRY_FOUND 8
#define ENTRY_ARGUMENTS 16

/* Sets fixed_size, capacity and string_max. */
void sizes_plan(struct emitter *e);
/* The filter, the thinning, and then the fields or a table's key and operand. */
void emit_selection(struct emitter *e, label filtered, label skipped);

/* Leaves the process id in R9, or jumps if it is outside the scope. */
void emit_scope(struct code *c, const struct mount_maps *mount, bool unless_stopped, label outside);
/* Leaves in R1 the word that holds the bit of process R9, and in R2 that bit. */
void emit_pid_bit(struct code *c, const struct mount_maps *mount, size_t bitmap);
void emit_cpu_state(struct emitter *e, enum reg to);
void emit_count(struct emitter *e, enum counter counter);

/* Takes what the entry saved, and sets ENTRY_FOUND. */
void emit_entry_take(struct emitter *e);
size_t entry_size(const struct plan *plan);

/* Copies from the address in R3 to R1, R2 bytes or with str a string. */
void emit_read(struct code *c, enum space space, bool str);
/* Loads size bytes at the address in R3 into R0. */
void emit_read_word(struct emitter *e, enum space space, int size, label fault);
/* Each leaves its result in R0. */
void emit_site(struct emitter *e);
/* Stores the task's name, 16 bytes; with BTF it leaves the task in R0. */
void emit_comm(struct emitter *e, enum reg base, int offset);
void emit_argument(struct emitter *e, u32 slot, label fault);
void emit_integer(struct emitter *e, const struct value *v, label fault);
/* Cuts R0 to the field's size, and extends it by its sign. */
void emit_extend(struct code *c, int size, bool is_signed);
/* Leaves in R3 where the last step leads. null is -1 if 0 is no special case. */
void emit_address(struct emitter *e, const struct value *v, label fault, label null);
enum space value_space(const struct value *v);

/* Leaves in R3 the path's text, and in R4 whether it is cut. */
void emit_path(struct emitter *e, const struct value *v, label fault, label null);

/* Leaves the counter at FP + index, plus 1, in R1; and jumps if that is below count. */
void emit_next_round(struct code *c, int index, int count, label again);
void emit_fields_clear(struct emitter *e, int size);
void emit_field(struct emitter *e, const struct value *v);

bool filter_needs_slot(const struct test *t);
bool filter_reads_field(const struct test *t, int field);
void emit_filter(struct emitter *e, const struct test *t, label rejected);
void emit_glob_callback(struct code *c);

/* every, rate and limit. */
void emit_thinning(struct emitter *e, label skipped);
void emit_limit_refund(struct emitter *e);
void emit_aggregate(struct emitter *e);

/* Counts the record as entered, and hands it over or jumps. */
void emit_submit(struct emitter *e, label lost);
void emit_doorbell(struct emitter *e);
void emit_cpu_count(struct emitter *e, int offset);
/* Forgets what a "run" program left for this hit. */
void emit_run_clear(struct emitter *e);

#endif
