// SPDX-License-Identifier: GPL-2.0-only
/*
 * Kernels differ in their kprobe-multi links. Before Linux 6.14 a link's returns share a pool.
 * Since then the graph tracer makes the hooks, and leaves most of a program's registers unset.
 */
#include "bpf/features.h"
#include "kernel/arch/arch.h"
#include "source/kprobe/kprobe.h"

size_t return_pool_bytes(const struct attacher *attacher, size_t functions)
{
	size_t cpus = attacher->maps->host->cpu_count;
	size_t slots = max(functions, 1) * cpus * SLOTS_PER_FUNCTION_AND_CPU;

	if (!feature_exists(attacher->kernel, FEATURE_RETURN_POOL))
		return 0;
	if (!feature_exists(attacher->kernel, FEATURE_OBJPOOL))
		return slots * RETURN_SLOT_BYTES;
	/* Each CPU's part of an objpool can hold all of the slots, rounded up to a power of two. */
	return slots * RETURN_SLOT_BYTES + (cpus * sizeof(u64) << (64 - __builtin_clzl(slots - 1)));
}

bool multi_has_registers(struct kernel *kernel, const struct plan *plan, bool is_return)
{
	u64 given = REGISTER_BIT(ARCH_IP) | REGISTER_BIT(ARCH_FP);

	given |= is_return ? REGISTER_BIT(ARCH_RETVAL) : REGISTER_BIT(ARCH_SP);
	for (u32 i = 0; !is_return && i < ARCH_REGISTER_ARGS; i++)
		given |= REGISTER_BIT(arch_argument_offset(i));
	return !(plan->registers & ~given) || feature_exists(kernel, FEATURE_RETURN_POOL);
}

int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d)
{
	static const struct node context = { .kind = NODE_CONTEXT };
	/* The verifier lets us compute with a pointer once it has been swapped. */
	static const struct node swapped = { NODE_SWAP, &context, .size = 8 };
	static const struct node address = { NODE_SWAP, &swapped, .size = 8 };

	if (feature_exists(kernel, FEATURE_RETURN_POOL))
		return 0;
	if (feature_require(kernel, FEATURE_RETURN_FRAME, d))
		return diag_code(d);
	hook->return_frame_bias = (int)feature_value(kernel, FEATURE_RETURN_FRAME);
	if (hook->return_frame_bias)
		hook->return_frame = &address;
	return 0;
}
