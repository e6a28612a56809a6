/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The simplifier removes from a program what its linked constants have made needless. It puts
 * constants into the instructions that use them, decides the jumps that depend on them alone, and
 * drops both the code that nothing leads to, which the verifier would refuse, and the values that
 * nothing uses.
 */
#pragma once

#include <linux/bpf.h>

#include "base/base.h"

static inline bool insn_is_jump(const struct bpf_insn *i)
{
	return BPF_CLASS(i->code) == BPF_JMP && BPF_OP(i->code) != BPF_CALL &&
	       BPF_OP(i->code) != BPF_EXIT;
}

/*
 * An instruction's target is where it jumps, or the callback whose address it loads; otherwise 0.
 * Fills in count + 1 new positions; an instruction that is dropped has that of the next one.
 * Returns false if out of memory.
 */
bool insns_simplify(struct bpf_insn *insns, int count, const int *targets, int *positions);
