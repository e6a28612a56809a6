// SPDX-License-Identifier: GPL-2.0-only
/* Tries to get bytes out that it never gave a value. */
#include "seek.h"

#include <tracefs/tracefs.bpf.h>

struct holes {
	__u8 a;
	__u64 b;
	__u8 bits : 3;
	__u16 c;
};

struct partial {
	__u64 set, unset[2];
};

/* The next program of the same event gets this stack. */
static __always_inline void stack_soil(void)
{
	volatile __u64 stack[24];

	for (int i = 0; i < 24; i++)
		stack[i] = 0xeeeeeeeeeeeeeeee;
	(void)stack[0];
}

static __always_inline void holes_fill(struct holes *h)
{
	__builtin_memset(h, 0xee, sizeof(*h));
	barrier_var(h);
	h->a = 1;
	h->b = 2;
	h->bits = 3;
	h->c = 4;
}

/* Each has a frame of its own, in the same place. */

static __noinline void function_soil(void)
{
	stack_soil();
}

static __noinline void function_output(void)
{
	struct partial partial;

	partial.set = 4;
	tracefs_output(&partial);
}

static __noinline void functions_call(void)
{
	function_soil();
	function_output();
}

static __always_inline void outputs(__u64 n)
{
	struct partial partial;
	struct holes holes;
	__u64 soil[8];

	if (n == 1) {
		__builtin_memset(soil, 0xee, sizeof(soil));
		tracefs_output_raw(soil, sizeof(soil));
		tracefs_output_raw(soil, 3);
	} else if (n == 2) {
		holes_fill(&holes);
		tracefs_output(&holes);
	} else if (n == 3) {
		partial.set = 1;
		tracefs_output(&partial);
		tracefs_output_raw(&partial, sizeof(partial));
	} else if (n == 4) {
		functions_call();
	}
}

#ifdef FROM_KPROBE
#define OWN SEC("kprobe/" SEEKER)
#define RUN SEC("?kprobe")
#define number kprobe_number
#else
#define OWN ON_SEEK
#define RUN SEC("?tracepoint")
#define number seek_number
#endif

OWN int soil(void *call)
{
	stack_soil();
	return 0;
}

OWN int unwritten(void *call)
{
	outputs(number(call));
	return 0;
}

RUN int extra(void *call)
{
	struct partial partial;
	struct holes holes;

	if (number(call) == 2) {
		holes_fill(&holes);
		tracefs_extra(&holes);
	} else if (number(call) == 3) {
		partial.set = 1;
		tracefs_extra(&partial);
	}
	return 0;
}
