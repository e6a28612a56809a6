/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This header has all that ties the runtime's C to BPF. The unit tests put another file in the
 * place of this one, and run the same code natively.
 *
 * A function that is not INLINE is a routine or a callback. The emitter calls a routine by its name
 * (bpf/code.h), with at most five arguments. Values that have to be unknown to the verifier, so
 * that its paths merge, are kept in maps and read as volatile.
 */
#ifndef RUNTIME_MACHINE_H
#define RUNTIME_MACHINE_H

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helper_defs.h>

#include "bpf/routines.h"
#include "bpf/maps.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("nounroll")
/* Keeps clang from turning arithmetic back into branches, or from dropping a bound. */
#define opaque(value) asm volatile("" : "+r"(value))

#define LINK_ROOT(root) (*((struct linkage *)0)->root)
#define LINK_WHERE(root, member)                                                       \
	(offsetof(struct linkage, root) << 24 | sizeof(LINK_ROOT(root).member) << 16 | \
	 offsetof(typeof(LINK_ROOT(root)), member))
#define LOAD_LINKED(what, ...)                                                  \
	({                                                                      \
		u64 linked_;                                                    \
                                                                                \
		asm volatile("%0 = " what " ll" : "=r"(linked_) : __VA_ARGS__); \
		linked_;                                                        \
	})
#define LINK(kind, root, member) \
	LOAD_LINKED("%1", "i"((LINK_MAGIC + 0ULL + (kind)) << 32 | LINK_WHERE(root, member)))

/* bpf/routines.h explains these. The member of the last two is a map's descriptor. */
#define LINKED(root, member) LINK(LINK_NUMBER, root, member)
#define LINKED_MAP(root, member) ((void *)LINK(LINK_MAP, root, member))
#define LINKED_MEMORY(root, member) ((void *)LINK(LINK_MEMORY, root, member))
/* This is the kfunc that the member is the id of. The flags are 0 or LINK_IN_MODULE. */
#define LINKED_CALL(root, member, flags) ((void *)(LINK_WHERE(root, member) | (flags)))

/* The linker asks the kernel's BTF for these. It refuses live code that needs a missing member. */
#define KERNEL_OFFSET(type, member) LOAD_LINKED(#type "." #member)
#define KERNEL_HAS(type, member) LOAD_LINKED("has." #type "." #member)
#define KERNEL_OFFSET_OR(type, member, otherwise) \
	(KERNEL_HAS(type, member) ? KERNEL_OFFSET(type, member) : (otherwise))

/* The verifier of 6.1 keeps the bounds of a product only if the constant is its second operand. */
INLINE u64 times(u64 index, u64 constant)
{
	asm("%0 *= %1" : "+r"(index) : "r"(constant));
	return index;
}

/*
 * Adds atomically, and returns the former value. From version 20 clang has this instruction only
 * together with the 32-bit ones, which the linker does not know, so it is spelt out.
 */
#define fetch_add_at(base, offset, step)                                                        \
	({                                                                                      \
		register void *r1 asm("r1") = (base);                                           \
		register u64 r2 asm("r2") = (step);                                             \
                                                                                                \
		asm volatile(".8byte %2"                                                        \
			     : "+r"(r2)                                                         \
			     : "r"(r1), "i"((u64)(BPF_ADD | BPF_FETCH) << 32 | (offset) << 16 | \
					    2 << 12 | 1 << 8 | BPF_STX | BPF_ATOMIC | BPF_DW)   \
			     : "memory");                                                       \
		r2;                                                                             \
	})

INLINE u64 fetch_add(u64 *word, u64 step)
{
	return fetch_add_at(word, 0, step);
}

/* Declared with 64 bits, this spares the instructions that would extend its result. */
static u64 (*const cpu_number)(void) = (void *)BPF_FUNC_get_smp_processor_id;

#endif
