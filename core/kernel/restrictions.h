/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * These are the kernel's lists of where a kprobe may go, and where it may not. A list that is
 * empty, or could not be read, forbids nothing.
 */
#ifndef KERNEL_RESTRICTIONS_H
#define KERNEL_RESTRICTIONS_H

#include "base/index.h"
#include "base/text.h"
#include "kernel/ksyms.h"

struct range {
	u64 start, end;
};

/* In a zeroed struct, no list has been read yet. */
struct restrictions {
	bool has_ranges, has_traceable;
	struct range boot_code;
	vec(struct range) blacklist;
	struct text traceable_names;
	struct index traceable;
};

/* Either descriptor may be negative. The second call takes far longer. */
void restrictions_read_ranges(struct restrictions *r, const struct ksyms *all, int debugfs_fd);
void restrictions_read_traceable(struct restrictions *r, int tracefs_fd);
/* Leaves the struct zeroed. */
void restrictions_free(struct restrictions *r);

/* Returns why kprobes refuse the function at that address, or NULL. */
const char *restrictions_by_address(const struct restrictions *r, u64 address);
/* Tells whether the list of traceable functions has that name. */
bool restrictions_allow(const struct restrictions *r, const char *name);

#endif
