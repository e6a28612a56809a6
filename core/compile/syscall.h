/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two programs that serve all the system calls of a target.
 *
 * At its entry a call is captured: its arguments as words, and in a few slots what they refer to
 * at that moment. That goes into a span under the task. At the return the capture is completed
 * and becomes the hit's kept fields, on which the site's plan runs as any plan does. With no fields
 * listed, the capture is itself the record, and each site's layout is a view of it.
 *
 * The code is the same for all calls. A row for each says what goes in which slot.
 */
#ifndef COMPILE_SYSCALL_H
#define COMPILE_SYSCALL_H

#include "base/limits.h"
#include "compile/program.h"
#include "kernel/syscalls.h"

enum slot {
	SLOT_FILE,
	SLOT_FILE_LAST = SLOT_FILE + 1,
	SLOT_TEXT,
	SLOT_TEXT_LAST = SLOT_TEXT + 2,
	SLOT_DATA,
	SLOT_LINK, /* a path that has a length and no NUL */
	SLOT_STRUCT,
	SLOT_ARGV, /* last, as it takes all the room that is left */
	SLOTS,
};

struct capture {
	u64 words[SYSCALL_ARGUMENTS];
	s64 result;
	u64 latency, start, since;
	s32 number;
	u16 row;
	u16 size; /* with what lies behind it */
	struct reference slots[SLOTS];
};

/* With what lies behind it, in the span. The kernel's element then has 2 KiB. */
#define CAPTURE_BYTES 1920

enum moment {
	FILLED_NEVER,
	FILLED_AT_ENTRY, /* and again at the return, by when the call has had its pages read in */
	FILLED_AT_ENTRY_ONLY,
	FILLED_AT_RETURN, /* if the call has succeeded */
};

enum measure {
	MEASURE_CONSTANT,
	MEASURE_NEXT_ARGUMENT,
	MEASURE_BEHIND_NEXT, /* the int that it points to */
};

enum row_flags {
	ROW_OF_32_BITS = 1 << 0,
	ROW_NEVER_RETURNS = 1 << 1,
	ROW_EXECS = 1 << 2,
};

/* Stands for the register that is always 0. */
#define ZERO_REGISTER SYSCALL_ARGUMENTS

struct syscall_row {
	char name[LIMIT_SITE_NAME + 1];
	u16 record_id, open_id; /* of its layouts, in the streams and in the span */
	u16 plan;
	u8 flags;
	u8 indirect_bytes; /* of a socketcall: its registers are in memory */
	/* For a 32-bit call: two registers as one word, shifted left and back with its sign. */
	struct word_recipe {
		u8 low, high, left, right;
	} words[SYSCALL_ARGUMENTS];
	struct slot_recipe {
		u8 moment, argument, measure, length;
	} slots[SLOTS];
};

/* What a NODE_SAVED stands for in these programs. */
enum {
	SAVED_ROW, /* its address */
	SAVED_ARGUMENT, /* that a slot is being filled from */
	SAVED_LENGTH,
	SAVED_WORDS,
};

/* Open calls are counted by a hash of their tasks, so that most others need no look in the span. */
#define TALLY_BITS 12
#define TALLIES_SIZE (sizeof(u64) << TALLY_BITS)

struct syscall_spec {
	const struct hook *hook;
	const struct probe_maps *maps;
	int tallies_fd;
	/* Its stored values are those of the slots. */
	const struct plan *capture;
	int flags_offset; /* of ARCH_SYSCALL_32_MEMBER in a task */
	int mm_offset, env_end_offset;

	vec(const struct plan *) plans;
	vec(struct syscall_row) rows;
	u16 row_numbers[ABIS][SYSCALL_NUMBERS]; /* from 1; 0 for a call that is not traced */
};

int program_load_syscall_entry(const struct syscall_spec *spec, struct diag *d);
int program_load_syscall_return(const struct syscall_spec *spec, struct diag *d);

#endif
