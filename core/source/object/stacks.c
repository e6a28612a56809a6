// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verifier lets root's programs read stack that they never wrote, so each
 * function gets a prologue that zeroes its frame.
 */
#include "source/object/internal.h"

/* Returns a frame's size in words. clang uses offsets from R10, or adds to a copy of R10. */
static size_t stack_words(const struct bpf_insn *code, size_t count)
{
	int lowest = 0, copies = 0;

	for (const struct bpf_insn *i = code; i < code + count; i++) {
		int class = BPF_CLASS(i->code);

		if ((class == BPF_LDX && i->src_reg == BPF_REG_10) ||
		    ((class == BPF_STX || class == BPF_ST) && i->dst_reg == BPF_REG_10))
			lowest = min(lowest, i->off);
		if (i->code == (BPF_ALU64 | BPF_ADD | BPF_K) && (copies >> i->dst_reg & 1))
			lowest = min(lowest, i->imm);
		if (class == BPF_ALU64 || class == BPF_LDX)
			copies &= ~(1 << i->dst_reg);
		if (i->code == (BPF_ALU64 | BPF_MOV | BPF_X) && i->src_reg == BPF_REG_10)
			copies |= 1 << i->dst_reg;
	}
	return ALIGN(-max(lowest, -FRAME_MAX), 8) / 8;
}

static struct insns zeroing(void *stores, const char *name, struct insns body)
{
	return (struct insns){ stores, stack_words(body.items, body.count), NULL };
}

int stacks_zero(struct text *image)
{
	struct bpf_insn stores[FRAME_MAX / 8];

	for (int i = 0; i < FRAME_MAX / 8; i++)
		stores[i] = (struct bpf_insn){
			.code = BPF_ST | BPF_MEM | BPF_DW,
			.dst_reg = BPF_REG_10,
			.off = (short)(-8 * (i + 1)),
		};
	return prologues_insert(image, zeroing, stores);
}
