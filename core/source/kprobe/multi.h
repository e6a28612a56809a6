/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Kernels differ in their kprobe-multi links. Before Linux 6.14 a link's returns share a pool.
 * Since then the graph tracer makes the hooks, and leaves most of a program's registers unset.
 *
 * Threads: any, outside kernel_lock().
 */
#ifndef SOURCE_KPROBE_MULTI_H
#define SOURCE_KPROBE_MULTI_H

#include "source/source.h"

/* A link's pool of returns has this many slots, and a slot of any kretprobe takes this much. */
#define SLOTS_PER_FUNCTION_AND_CPU 2
#define RETURN_SLOT_BYTES 72UL

/* Returns the bytes that the pool takes for so many functions, or 0 if this kernel has none. */
size_t return_pool_bytes(const struct attacher *attacher, size_t functions);

/* Tells whether a link's program gets all the registers that the plan reads. */
bool multi_has_registers(struct kernel *kernel, const struct plan *plan, bool is_return);

/* Adapts the return_frame of a register_hook() to a link. Returns -EOPNOTSUPP if it cannot. */
int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d);

#endif
