// SPDX-License-Identifier: GPL-2.0-only
/* These are the changes that the daemon makes to the code of a user's object. */
#include "source/object/internal.h"

/* Only libbpf knows how the object will name the module, so kfuncs go through runtime.bpf.c. */
static const char *const callees[] = { "tracefs_module_output", "tracefs_module_extra" };

static struct insns body_for(struct object *o, void *context, const char *name, struct insns body)
{
	const struct insns *bodies = context;

	if (streq(name, "tracefs_call_v1"))
		return bodies[0];
	return streq(name, "tracefs_drop_v1") ? bodies[1] : (struct insns){};
}

int bodies_insert(struct object *o, const struct object_spec *spec, struct code *call,
		  struct code *drop, struct diag *d)
{
	int ret;

	if (object_call_compile(spec, call, d) || object_drop_compile(spec, drop, d))
		return diag_code(d);
	vec_for_each(i, &call->insns) {
		if (i->code != (BPF_JMP | BPF_CALL) || i->src_reg != BPF_PSEUDO_KFUNC_CALL)
			continue;
		i->imm = (u32)i->imm == o->maps->rings.output_id ? 0 : 1; /* in callees */
		i->src_reg = BPF_PSEUDO_CALL;
		i->off = 0;
	}
	ret = prologues_insert(
		o, body_for,
		(struct insns[]){ { call->insns.items, call->insns.count, callees },
				  { drop->insns.items, drop->insns.count, callees } });
	return ret ? diag_errno(d, ret, "cannot add the probe's code to %s", o->use.path) : 0;
}

/* Returns a store for each word of the frame. clang uses offsets from R10, or adds to a copy. */
static struct insns zeroing(struct object *o, void *stores, const char *name, struct insns body)
{
	int lowest = 0, copies = 0;

	for (const struct bpf_insn *i = body.items; i < body.items + body.count; i++) {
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

		if (i->code != (BPF_JMP | BPF_CALL) || i->src_reg)
			continue;
		o->sends_to_perf |= i->imm == BPF_FUNC_perf_event_output ||
				    i->imm == BPF_FUNC_skb_output || i->imm == BPF_FUNC_xdp_output;
		o->reads_counters |= i->imm == BPF_FUNC_perf_event_read ||
				     i->imm == BPF_FUNC_perf_event_read_value;
		o->prints |= i->imm == BPF_FUNC_trace_printk || i->imm == BPF_FUNC_trace_vprintk;
	}
	return (struct insns){ stores, ALIGN(-max(lowest, -FRAME_MAX), 8) / 8, NULL };
}

/* The verifier lets root's programs read stack that they never wrote. */
int stacks_zero(struct object *o)
{
	struct bpf_insn stores[FRAME_MAX / 8];

	for (int i = 0; i < FRAME_MAX / 8; i++)
		stores[i] = (struct bpf_insn){ BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10,
					       .off = (short)(-8 * (i + 1)) };
	return prologues_insert(o, zeroing, stores);
}

/*
 * A program that returns 0 hides its kprobe or tracepoint from perf, and from the probe that it
 * runs in. libbpf relocates instructions by their index, so none may move: each exit becomes a jump
 * to a "return 1" that is appended.
 */
int result_force(struct bpf_program *program)
{
	enum bpf_prog_type type = bpf_program__type(program);
	size_t count = bpf_program__insn_cnt(program), added = 0;
	struct bpf_insn *code;
	int ret;

	if (type != BPF_PROG_TYPE_KPROBE && type != BPF_PROG_TYPE_TRACEPOINT)
		return 0;
	/* A jump's offset has only 16 bits. */
	if (count > SHRT_MAX)
		return -E2BIG;
	code = calloc(count + 2, sizeof(*code));
	if (!code)
		return -ENOMEM;
	memcpy(code, bpf_program__insns(program), count * sizeof(*code));
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[count + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	for (size_t at = 0; at < count; at++) {
		if (code[at].code != (BPF_JMP | BPF_EXIT))
			continue;
		code[at] = (struct bpf_insn){ BPF_JMP | BPF_JA, .off = (short)(count - at - 1) };
		added = 2;
	}
	ret = bpf_program__set_insns(program, code, count + added);
	free(code);
	return ret;
}
