// SPDX-License-Identifier: GPL-2.0-only
/*
 * The simplifier removes from a program what its linked constants have made needless. It puts
 * constants into the instructions that use them, decides the jumps that depend on them alone, and
 * drops both the code that nothing leads to, which the verifier would refuse, and the values that
 * nothing uses.
 */
#include "bpf/code.h"

#define BIT(n) (1U << (n))
#define CLOBBERED_BY_CALL (BIT(R6) - 1)
#define MOVE_NUMBER (BPF_ALU64 | BPF_MOV | BPF_K)

/* This is what holds before one instruction. The masks have a bit for each register. */
struct facts {
	bool is_reached, is_dropped;
	u16 known, needed;
	s32 values[FP + 1]; /* only constants that fit an instruction are tracked */
	int target; /* where it jumps, or the callback whose address it loads; otherwise 0 */
	int position; /* its new place; if it is dropped, that of the next one */
};

static bool is_call(const struct bpf_insn *i)
{
	return i->code == (BPF_JMP | BPF_CALL);
}

static bool is_atomic(const struct bpf_insn *i)
{
	return BPF_CLASS(i->code) == BPF_STX && BPF_MODE(i->code) == BPF_ATOMIC;
}

static bool is_arithmetic(const struct bpf_insn *i)
{
	return BPF_CLASS(i->code) == BPF_ALU64 || BPF_CLASS(i->code) == BPF_ALU;
}

static bool falls_through(const struct bpf_insn *i)
{
	return i->code != (BPF_JMP | BPF_JA) && i->code != (BPF_JMP | BPF_EXIT);
}

static bool does_nothing(const struct bpf_insn *i)
{
	int op = BPF_OP(i->code);

	return i->code == (BPF_ALU64 | BPF_K | op) && !i->imm &&
	       (op == BPF_ADD || op == BPF_SUB || op == BPF_XOR || op == BPF_OR);
}

/* The second half of a wide load has the code 0, and does nothing itself. */
static u16 registers_written(const struct bpf_insn *i)
{
	if (is_call(i))
		return CLOBBERED_BY_CALL;
	if (is_atomic(i))
		return i->imm == BPF_CMPXCHG ? BIT(R0) : i->imm & BPF_FETCH ? BIT(i->src_reg) : 0;
	if (is_arithmetic(i) || i->code == LOAD_WIDE || BPF_CLASS(i->code) == BPF_LDX)
		return BIT(i->dst_reg);
	return 0;
}

static int argument_count(const struct bpf_insn *i)
{
	switch (i->src_reg ? 0 : i->imm) {
	case BPF_FUNC_ktime_get_ns:
	case BPF_FUNC_get_smp_processor_id:
	case BPF_FUNC_get_current_pid_tgid:
	case BPF_FUNC_get_current_task:
	case BPF_FUNC_get_current_task_btf:
		return 0;
	case BPF_FUNC_map_lookup_elem:
		return 2;
	case BPF_FUNC_probe_read_user ... BPF_FUNC_probe_read_kernel_str:
		return 3;
	default:
		return 5;
	}
}

static u16 registers_read(const struct bpf_insn *i)
{
	u16 source = BPF_SRC(i->code) == BPF_X && i->code != BYTE_SWAP ? BIT(i->src_reg) : 0;

	if (is_call(i))
		return BIT(R1 + argument_count(i)) - BIT(R1);
	if (!falls_through(i))
		return insn_is_jump(i) ? 0 : BIT(R0);
	if (is_arithmetic(i) || insn_is_jump(i))
		return source |
		       (is_arithmetic(i) && BPF_OP(i->code) == BPF_MOV ? 0 : BIT(i->dst_reg));
	if (BPF_CLASS(i->code) == BPF_LD)
		return 0;
	if (BPF_CLASS(i->code) == BPF_LDX)
		return BIT(i->src_reg);
	return BIT(i->dst_reg) | BIT(i->src_reg) * (BPF_CLASS(i->code) == BPF_STX) |
	       BIT(R0) * (is_atomic(i) && i->imm == BPF_CMPXCHG);
}

/*
 * Computes with two constants. A jump gives 1 if it is taken, or 0. A rare operation gives a number
 * that fits no instruction.
 */
static u64 constants_compute(const struct bpf_insn *i, u64 a, u64 b)
{
	int op = BPF_OP(i->code);

	if (is_arithmetic(i) && (op == BPF_ADD || op == BPF_MUL))
		return op == BPF_ADD ? a + b : a * b;
	if (is_arithmetic(i))
		return op == BPF_AND ? a & b : 1ULL << 32;
	if (op == BPF_JEQ || op == BPF_JNE)
		return (a == b) == (op == BPF_JEQ);
	if (op == BPF_JLT || op == BPF_JGE)
		return (a < b) == (op == BPF_JLT);
	return op == BPF_JGT || op == BPF_JLE ? (a > b) == (op == BPF_JGT) : 1ULL << 32;
}

/* Returns what an instruction becomes, given the facts before it. */
static struct bpf_insn insn_fold(struct bpf_insn i, const struct facts *f)
{
	int op = BPF_OP(i.code);
	s64 result;

	if (BPF_CLASS(i.code) != BPF_ALU64 && !(insn_is_jump(&i) && op != BPF_JA))
		return i;
	if (is_arithmetic(&i) && (f->known & BIT(i.dst_reg)) && !f->values[i.dst_reg] &&
	    (op == BPF_AND || op == BPF_MUL || op == BPF_ARSH))
		return (struct bpf_insn){ .code = MOVE_NUMBER, .dst_reg = i.dst_reg };
	if (BPF_SRC(i.code) == BPF_X) {
		s32 value = f->values[i.src_reg];
		bool is_shift = op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH;

		/* The verifier refuses a constant shift past 63, and a constant divisor of 0. */
		if (!(f->known & BIT(i.src_reg)) ||
		    (is_arithmetic(&i) &&
		     ((is_shift && (u32)value > 63) || op == BPF_DIV || op == BPF_MOD)))
			return i;
		i = (struct bpf_insn){ i.code & ~BPF_X, i.dst_reg, .imm = value };
	}
	result = (s64)constants_compute(&i, f->values[i.dst_reg], i.imm);
	if (!(f->known & BIT(i.dst_reg)) || result != (s32)result)
		return i;
	if (is_arithmetic(&i))
		return (struct bpf_insn){ MOVE_NUMBER, i.dst_reg, .imm = (s32)result };
	/* A jump that is never taken becomes an addition of 0, which is dropped later. */
	return result ? (struct bpf_insn){ .code = BPF_JMP | BPF_JA } :
			(struct bpf_insn){ BPF_ALU64 | BPF_ADD | BPF_K, .dst_reg = i.dst_reg };
}

/* Merges the facts of one more path into "to". Returns whether "to" has changed. */
static bool facts_meet(struct facts *to, const struct facts *from)
{
	u16 known = to->known & from->known;

	if (!to->is_reached) {
		to->is_reached = true;
		to->known = from->known;
		memcpy(to->values, from->values, sizeof(to->values));
		return true;
	}
	for (int reg = R0; reg < FP; reg++)
		if (to->values[reg] != from->values[reg])
			known &= ~BIT(reg);
	if (known == to->known)
		return false;
	to->known = known;
	return true;
}

/* Returns whether a jump backwards calls for another pass. */
static bool constants_propagate(const struct bpf_insn *insns, int count, struct facts *facts)
{
	bool again = false;

	for (int at = 0; at < count; at++) {
		struct facts after = facts[at];
		struct bpf_insn i = insn_fold(insns[at], &after);

		if (!after.is_reached)
			continue;
		if (!does_nothing(&i))
			after.known &= ~registers_written(&i);
		if (i.code == MOVE_NUMBER) {
			after.known |= BIT(i.dst_reg);
			after.values[i.dst_reg] = i.imm;
		}
		if (falls_through(&i))
			facts_meet(&facts[at + 1], &after);
		if (insn_is_jump(&i))
			again |= facts_meet(&facts[after.target], &after) && after.target <= at;
		else if (i.code == LOAD_WIDE && after.target)
			facts_meet(&facts[after.target], &(struct facts){ .is_reached = true });
	}
	return again;
}

/* Finds the needed registers, working backwards. Returns whether this pass found any more. */
static bool liveness_propagate(const struct bpf_insn *insns, int count, struct facts *facts)
{
	bool again = false;

	for (int at = count - 1; at >= 0; at--) {
		const struct bpf_insn *i = &insns[at];
		bool is_pure = is_arithmetic(i) || (i->code == LOAD_WIDE && !facts[at].target) ||
			       (BPF_CLASS(i->code) == BPF_LDX && i->src_reg == FP);
		u16 needed = falls_through(i) ? facts[at + 1].needed : 0;

		if (!facts[at].is_reached)
			continue;
		if (insn_is_jump(i))
			needed |= facts[facts[at].target].needed;
		facts[at].is_dropped = does_nothing(i) ||
				       (is_pure && !(needed & registers_written(i)));
		if (i->code == LOAD_WIDE)
			facts[at + 1].is_dropped = facts[at].is_dropped;
		if (!facts[at].is_dropped)
			needed = (needed & ~registers_written(i)) | registers_read(i);
		again |= needed != facts[at].needed;
		facts[at].needed = needed;
	}
	return again;
}

/* Moves the live instructions together, and fills in the distances of their jumps. */
static int insns_compact(struct code *c, struct facts *facts, struct diag *d)
{
	int count = (int)c->insns.count;

	for (int at = 0; at < count; at++)
		facts[at + 1].position =
			facts[at].position + (facts[at].is_reached && !facts[at].is_dropped);
	for (int at = 0; at < count; at++) {
		struct bpf_insn i = c->insns.items[at];
		int distance = facts[facts[at].target].position - facts[at].position - 1;

		if (facts[at].position == facts[at + 1].position)
			continue;
		if (insn_is_jump(&i) && distance != (short)distance)
			return code_too_large(d);
		if (insn_is_jump(&i))
			i.off = (short)distance;
		else if (i.code == LOAD_WIDE && facts[at].target)
			i.imm = distance;
		c->insns.items[facts[at].position] = i;
	}
	c->insns.count = facts[count].position;
	for (struct callback *callback = c->callbacks; callback->function; callback++) {
		int *start = &c->labels.items[callback->start];

		*start = facts[*start].is_reached ? facts[*start].position : -1;
	}
	return 0;
}

int code_simplify(struct code *c, struct diag *d)
{
	int count = (int)c->insns.count, ret;
	struct facts *facts = calloc(count + 1, sizeof(*facts));
	struct bpf_insn *insns = c->insns.items;

	if (!facts)
		return diag_no_memory(d);
	vec_for_each(fixup, &c->fixups)
		facts[fixup->at].target = c->labels.items[fixup->target];
	facts[0].is_reached = true;
	while (constants_propagate(insns, count, facts))
		continue;
	for (int at = 0; at < count; at++)
		insns[at] = insn_fold(insns[at], &facts[at]);
	/* Code for a user's object runs off its end, with its result in R1. */
	facts[count].needed = BIT(R1);
	while (liveness_propagate(insns, count, facts))
		continue;
	ret = insns_compact(c, facts, d);
	free(facts);
	return ret;
}
