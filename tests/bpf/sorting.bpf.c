// SPDX-License-Identifier: GPL-2.0-only
/* Sections for a function of a library, which exceptions pass through. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

static __always_inline int report(__u32 is_return)
{
	struct {
		__u32 is_return;
	} record = { is_return };

	tracefs_output(&record);
	return 0;
}

SEC("uprobe/libc.so.6:qsort") int sort_begins(void *registers)
{
	return report(0);
}

SEC("uretprobe/libc.so.6:qsort") int sort_ends(void *registers)
{
	return report(1);
}
