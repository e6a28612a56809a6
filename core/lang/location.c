// SPDX-License-Identifier: GPL-2.0-only
/* Runs the steps of a variable's location on a stack of nodes. The steps are not trusted. */
#include <dwarf.h>

#include "lang/checker.h"

/* A step can double a tree, so this limits the nodes that are emitted for one. */
#define WEIGHT_MAX 128

struct term {
	const struct node *node;
	u32 weight;
};

/* DWARF divides and compares with a sign. */
static const struct {
	u8 atom, opcode;
	bool is_signed, compares;
} operations[] = {
	{ DW_OP_minus, BPF_SUB, false, false }, { DW_OP_mul, BPF_MUL, false, false },
	{ DW_OP_div, BPF_DIV, true, false },	{ DW_OP_mod, BPF_MOD, false, false },
	{ DW_OP_and, BPF_AND, false, false },	{ DW_OP_or, BPF_OR, false, false },
	{ DW_OP_xor, BPF_XOR, false, false },	{ DW_OP_shl, BPF_LSH, false, false },
	{ DW_OP_shr, BPF_RSH, false, false },	{ DW_OP_shra, BPF_ARSH, true, false },
	{ DW_OP_eq, BPF_JEQ, false, true },	{ DW_OP_ne, BPF_JNE, false, true },
	{ DW_OP_lt, BPF_JSLT, true, true },	{ DW_OP_le, BPF_JSLE, true, true },
	{ DW_OP_gt, BPF_JSGT, true, true },	{ DW_OP_ge, BPF_JSGE, true, true },
};

/* The entry's program computes a return probe's variables, with the registers as they are there. */
static const struct node *register_node(struct checker *c, u64 offset)
{
	struct operand o;

	if (offset >= ARCH_REGISTERS_SIZE || offset % sizeof(u64))
		return NULL;
	if (c->site->result)
		return node_context_word(c->arena, offset, sizeof(u64));
	return register_read_check(c, offset, 0, &o) ? NULL : o.node;
}

const struct node *memory_read(struct checker *c, const struct node *address, size_t size)
{
	struct operand memory = { .node = address };

	operand_follow(c, &memory, 0, false);
	return node_load(c->arena, memory.node, size, memory.space);
}

static const struct node *unary_node(struct checker *c, const struct location_step *step,
				     const struct node *top)
{
	u64 size = llabs((s32)step->number);

	if (step->atom == DW_OP_neg)
		return node_arithmetic(c->arena, BPF_SUB, false, node_constant(c->arena, 0), top);
	if (step->atom == DW_OP_not)
		return node_by(c->arena, BPF_XOR, top, -1ULL);
	if (!type_hex(size))
		return NULL;
	if (step->atom == DW_OP_convert)
		return node_cast(c->arena, top, size, (s64)step->number < 0);
	return memory_read(c, top, size);
}

/* A comparison would be false, and not fail, if its side could not be read. */
static const struct node *binary_node(struct arena *a, u64 atom, const struct node *left,
				      const struct node *right)
{
	if (atom == DW_OP_plus)
		return node_sum(a, left, right);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		if (operations[i].atom != atom)
			continue;
		if (!operations[i].compares)
			return node_arithmetic(a, operations[i].opcode, operations[i].is_signed,
					       left, right);
		if (!left->can_fail && !right->can_fail)
			return node_comparison(a, operations[i].opcode, left, right);
	}
	return NULL;
}

/* Takes the step's operands off the stack. Returns its result, with no node if it has none. */
static struct term step_run(struct checker *c, const struct location_step *step, struct term *stack,
			    size_t *depth)
{
	u64 below = step->atom == DW_OP_pick ? step->number : step->atom == DW_OP_over;
	static const struct node zero = { .kind = NODE_CONSTANT };
	struct term left, right;

	if (step->atom == DW_OP_constu)
		return (struct term){ node_constant(c->arena, step->number), 1 };
	if (step->atom == DW_OP_addr)
		return (struct term){ node_add(c->arena, c->site->load_base ?: &zero, step->number),
				      4 };
	if (step->atom == DW_OP_regx)
		return (struct term){ register_node(c, step->number), 1 };
	if (below >= *depth)
		return (struct term){};
	if (step->atom == DW_OP_dup || step->atom == DW_OP_over || step->atom == DW_OP_pick)
		return stack[*depth - 1 - below];
	right = stack[--*depth];
	if (step->atom == DW_OP_neg || step->atom == DW_OP_not || step->atom == DW_OP_convert ||
	    step->atom == DW_OP_deref_size)
		return (struct term){ unary_node(c, step, right.node), right.weight + 1 };
	if (!*depth)
		return (struct term){};
	left = stack[--*depth];
	if (step->atom != DW_OP_swap)
		return (struct term){ binary_node(c->arena, step->atom, left.node, right.node),
				      left.weight + right.weight + 1 };
	stack[(*depth)++] = right;
	return left;
}

const struct node *location_compute(struct checker *c, const struct local *local)
{
	struct term stack[LOCATION_STEPS_MAX + 1], top;
	size_t depth = 0;

	for (size_t i = 0; i < local->step_count; i++) {
		const struct location_step *step = &c->site->spots->steps[local->first_step + i];

		if (step->atom == DW_OP_drop && depth) {
			depth--;
			continue;
		}
		top = step_run(c, step, stack, &depth);
		if (!top.node || top.weight > WEIGHT_MAX)
			return NULL;
		stack[depth++] = top;
	}
	return depth ? stack[depth - 1].node : NULL;
}
