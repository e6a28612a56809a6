/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that a file's .eh_frame describes, and how each of them is entered. */
#ifndef PROCESS_FRAMES_H
#define PROCESS_FRAMES_H

#include "base/vec.h"
#include "process/elf.h"

struct frame_range {
	u64 address;
	u32 size;
	/* At its first instruction, the return address is where a call leaves it. */
	bool starts_as_called;
};

typedef vec(struct frame_range) frame_ranges;

/* Returns 0 or -ENOMEM. Free *out whatever it returns. */
int frame_ranges_read(struct elf_file *f, frame_ranges *out);
/* The one that has the address, or NULL. */
const struct frame_range *frame_range_find(const frame_ranges *ranges, u64 address);

#endif
