/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that a file's .eh_frame describes, and how each of them is entered. */
#pragma once

#include <elfutils/libdw.h>

#include "process/elf.h"

/* These are the bytes that have yet to be taken. */
struct input {
	const u8 *at, *end;
};

/* A function's entry (FDE), with the common entry (CIE) that it builds on. */
struct frame_entry {
	u64 address;
	u32 size;
	Dwarf_CIE common;
	struct input instructions;
	bool is_of_signal; /* it describes the code that a signal handler returns to */
};

/* Visits the sound entries of .eh_frame or .debug_frame. Returns 0, -ENOMEM or visit()'s error. */
int frame_entries_visit(struct elf_file *f, bool is_debug,
			int (*visit)(void *context, const struct frame_entry *e), void *context);

struct frame_range {
	u64 address;
	u32 size;
	/* At its first instruction, the return address is where a call leaves it. */
	bool starts_as_called;
};

typedef vec(struct frame_range) frame_ranges;

/* Returns 0 or -ENOMEM. Free *out even on failure. */
int frame_ranges_read(struct elf_file *f, frame_ranges *out);
/* Returns the range that contains the address, or NULL. */
const struct frame_range *frame_range_find(const frame_ranges *ranges, u64 address);
