// SPDX-License-Identifier: GPL-2.0-only
/* These routines give $context and $caller. */
#include "runtime/task.h"

/* A program and its trampoline put some frames on top of the site's, which is this near to it. */
#define CALLER_FRAMES 6
#define SITE_REACH 16

/* Returns the enum context of the code that was hit, without what the probe's own trap adds. */
u64 context_find(u64 own_trap, u64 kprobe)
{
	u64 count = preempt_count(), depths = count >> LINKED(host, hardirq_shift);
	u64 nmis = depths >> DEPTH_BITS & DEPTH_MASK, irqs = (depths & DEPTH_MASK) - nmis;

	/* The kernel may have made the kprobe a jump or a call. */
	if (ARCH_TRAPS_AS_NMI && kprobe && (u8)kernel_word(kprobe) == (u8)ARCH_BREAKPOINT)
		own_trap = IN_NMI;
	if (own_trap && nmis)
		nmis--;
	else if (own_trap == IN_INTERRUPT && irqs)
		irqs--;
	if (nmis || irqs)
		return nmis ? IN_NMI : IN_INTERRUPT;
	return count & SERVING_SOFTIRQ ? IN_SOFTIRQ : IN_TASK;
}

/*
 * Returns the word, which is the return address, unless it is 0 or one of the two hooks has replaced
 * that. Then it is the frame that follows the site's by the kernel's unwinder, or 0.
 */
INLINE u64 caller_choose(u64 word, u64 site, void *context, u64 hooks, bool in_trampoline)
{
	u64 frames[CALLER_FRAMES];

	if (word && (u32)word != (u32)hooks && (u32)word != hooks >> 32)
		return word;
	/* No site is given if the unwinder would pass over the caller. */
	if (!site)
		return 0;
	bpf_get_stack(context, frames, sizeof(frames), 0);
	UNROLLED
	for (int i = 0; i < CALLER_FRAMES - 1; i++)
		if (frames[i] - site < SITE_REACH)
			return frames[i + 1];
	/* Newer kernels jump to a trampoline, so the caller follows its frame and the program's. */
	return in_trampoline ? frames[2] : 0;
}

/*
 * Returns the return address of an f probe's function on x86-64. The arguments are followed by the
 * result, if the trampoline keeps one, a frame pointer, and an address in the site, if that called
 * the trampoline. Newer kernels jump to one that keeps a result.
 */
u64 trampoline_link(u64 unused, u64 site, u64 *context)
{
	u64 words[4];

	bpf_probe_read_kernel(words, sizeof(words), context + (u8)bpf_get_func_arg_cnt(context));
	return words[2] - site < SITE_REACH && words[1] - site >= SITE_REACH ? words[3] : words[2];
}

/* Frame pointers lead from the site past its caller. The site takes a tracer's frame's place. */
INLINE void trampoline_link_insert(u64 *frames, u64 site, u64 link)
{
	UNROLLED
	for (int i = 1; i < CALLER_FRAMES; i++) {
		if (frames[i] - site < SITE_REACH) {
			frames[i - 1] = frames[i];
			frames[i] = link;
			return;
		}
	}
}

u64 caller_find(u64 word, u64 site, void *context, u64 hooks)
{
	return caller_choose(word, site, context, hooks, false);
}

u64 trampoline_caller_find(u64 word, u64 site, void *context, u64 hooks)
{
	return caller_choose(word, site, context, hooks, true);
}
