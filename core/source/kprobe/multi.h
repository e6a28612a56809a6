/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How kernels differ in their kprobe-multi links. Before Linux 6.14 a link's returns share a pool.
 * Since then the graph tracer makes the hooks, and leaves most of a program's registers unset.
 *
 * Threads: any, without the kernel's lock.
 */
#ifndef SOURCE_KPROBE_MULTI_H
#define SOURCE_KPROBE_MULTI_H

#include "source/source.h"

/* The size of that pool, and what the kernel takes for a slot in any. */
#define SLOTS_PER_FUNCTION_AND_CPU 2
#define RETURN_SLOT_BYTES 72UL

/* What the pool takes for so many functions; 0 if this kernel has none. */
size_t return_pool_bytes(const struct attacher *attacher, size_t functions);

/* Whether a link's program gets all of the registers that the plan reads. */
bool multi_has_registers(struct kernel *kernel, const struct plan *plan, bool is_return);

/* Makes the return_frame of a register_hook() right for a link. -EOPNOTSUPP if none is. */
int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d);

#endif
