/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The programs of an s probe keep a capture of each system call.
 *
 * At its entry a call is captured: its arguments as words, and in a few slots what they refer to at
 * that moment. That goes into a span under the task. At the return the capture is completed and
 * becomes the hit's kept fields, on which the site's plan runs as any plan does. With no fields
 * listed, the capture is itself the record, and each site's layout is a view of it.
 *
 * If the plans only count, and by nothing that a call's return adds, they run at the entry and
 * nothing is captured. An exec is the exception, since it changes all that is known of its task.
 *
 * The code is the same for all calls. A row for each call says what goes in which slot.
 */
#pragma once

#include "kernel/syscalls.h"
#include "record/locator.h"

enum slot {
	SLOT_FILE,
	SLOT_FILE_LAST = SLOT_FILE + 1,
	SLOT_TEXT,
	SLOT_TEXT_LAST = SLOT_TEXT + 2,
	SLOT_DATA,
	SLOT_LINK, /* a path that has a length and no NUL */
	SLOT_STRUCT,
	SLOT_ARGV, /* last, since it takes all the room that is left */
	SLOTS,
};

struct capture {
	u64 words[SYSCALL_ARGUMENTS];
	s64 result;
	u64 latency, start, since;
	s32 number;
	u16 row;
	u16 size; /* includes the contents of the slots */
	struct reference slots[SLOTS];
};

/* A capture and its slots' contents get this room, so that the kernel's element takes 2 KiB. */
#define CAPTURE_BYTES 1920

enum fill_time {
	FILLED_NEVER,
	FILLED_AT_ENTRY, /* and again at the return, when the call has faulted its pages in */
	FILLED_AT_ENTRY_ONLY,
	FILLED_AT_RETURN, /* if the call has succeeded */
};

enum measure {
	MEASURE_CONSTANT,
	MEASURE_NEXT_ARGUMENT,
	MEASURE_BEHIND_NEXT, /* the int that the next argument points to */
};

enum row_flags {
	ROW_OF_32_BITS = 1 << 0,
	ROW_NEVER_RETURNS = 1 << 1,
	ROW_EXECS = 1 << 2,
	ROW_ONLY_COUNTED = 1 << 3,
	ROW_HITS_AT_ENTRY = ROW_NEVER_RETURNS | ROW_ONLY_COUNTED,
};

/* In a word_recipe, this stands for a register that is always 0. */
#define ZERO_REGISTER SYSCALL_ARGUMENTS

struct syscall_row {
	char name[LIMIT_SITE_NAME + 1];
	u16 record_id, open_id; /* the ids of the call's layouts in the streams and in the span */
	u16 plan;
	u8 flags;
	u8 indirect_bytes; /* the size of a socketcall's arguments, which are in memory */
	/* A 32-bit call's argument is two registers, shifted left and then back with its sign. */
	struct word_recipe {
		u8 low, high, left, right;
	} words[SYSCALL_ARGUMENTS];
	struct slot_recipe {
		u8 fill_time, argument, measure, length;
	} slots[SLOTS];
};

struct capture_setup {
	/* These have a bit for each slot that some row fills, so other slots cost nothing. */
	u32 slots_at_entry, slots_at_return;
	int thread_flags; /* the offset of ARCH_SYSCALL_32_MEMBER in a thread_info */
};
