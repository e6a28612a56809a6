// SPDX-License-Identifier: GPL-2.0-only
/* Runs the steps of a variable's location on a stack of nodes. The steps are not trusted. */
#include <dwarf.h>
#include <linux/bpf.h>

#include "kernel/arch/arch.h"
#include "lang/checker.h"

/* A step can double a tree, so this limits the nodes that are emitted for one. */
#define WEIGHT_MAX 128

struct machine {
	struct checker *c;
	struct term {
		const struct node *node;
		u32 weight;
	} stack[LOCATION_STEPS_MAX + 1];
	size_t depth;
};

/* DWARF divides and compares with a sign. */
static const struct {
	u8 atom, opcode;
	bool is_signed, compares;
} operations[] = {
	{ DW_OP_plus, BPF_ADD, false, false }, { DW_OP_minus, BPF_SUB, false, false },
	{ DW_OP_mul, BPF_MUL, false, false },  { DW_OP_div, BPF_DIV, true, false },
	{ DW_OP_mod, BPF_MOD, false, false },  { DW_OP_and, BPF_AND, false, false },
	{ DW_OP_or, BPF_OR, false, false },    { DW_OP_xor, BPF_XOR, false, false },
	{ DW_OP_shl, BPF_LSH, false, false },  { DW_OP_shr, BPF_RSH, false, false },
	{ DW_OP_shra, BPF_ARSH, true, false }, { DW_OP_eq, BPF_JEQ, false, true },
	{ DW_OP_ne, BPF_JNE, false, true },    { DW_OP_lt, BPF_JSLT, true, true },
	{ DW_OP_le, BPF_JSLE, true, true },    { DW_OP_gt, BPF_JSGT, true, true },
	{ DW_OP_ge, BPF_JSGE, true, true },
};

static bool push(struct machine *m, const struct node *node, u32 weight)
{
	m->stack[m->depth++] = (struct term){ node, weight };
	return node && weight <= WEIGHT_MAX;
}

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

static const struct node *unary_node(struct checker *c, const struct location_step *step,
				     const struct node *top)
{
	struct operand memory = { .node = top };
	u64 size = llabs((s32)step->number);

	if (step->atom == DW_OP_neg)
		return node_arithmetic(c->arena, BPF_SUB, false, node_constant(c->arena, 0), top);
	if (step->atom == DW_OP_not)
		return node_arithmetic(c->arena, BPF_XOR, false, top,
				       node_constant(c->arena, -1ULL));
	if (!type_hex(size))
		return NULL;
	if (step->atom == DW_OP_convert)
		return node_cast(c->arena, top, size, (s64)step->number < 0);
	operand_follow(c, &memory, 0, false);
	return node_load(c->arena, memory.node, size, memory.space);
}

/* A comparison would be false, and not fail, if its side could not be read. */
static bool binary_run(struct machine *m, u64 atom)
{
	struct term right = m->stack[--m->depth], left = m->stack[--m->depth];
	u32 weight = left.weight + right.weight + 1;
	struct arena *a = m->c->arena;

	if (atom == DW_OP_swap)
		return push(m, right.node, right.weight) && push(m, left.node, left.weight);
	if (atom == DW_OP_plus && right.node->kind == NODE_CONSTANT)
		return push(m, node_add(a, left.node, right.node->number), weight);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		u8 opcode = operations[i].opcode;

		if (operations[i].atom != atom)
			continue;
		if (!operations[i].compares)
			return push(m,
				    node_arithmetic(a, opcode, operations[i].is_signed, left.node,
						    right.node),
				    weight);
		return !left.node->can_fail && !right.node->can_fail &&
		       push(m, node_comparison(a, opcode, left.node, right.node), weight);
	}
	return false;
}

static bool step_run(struct machine *m, const struct location_step *step)
{
	struct checker *c = m->c;
	u64 below = step->atom == DW_OP_pick ? step->number : step->atom == DW_OP_over;
	struct term top;

	switch (step->atom) {
	case DW_OP_constu:
		return push(m, node_constant(c->arena, step->number), 1);
	case DW_OP_addr:
		return push(m,
			    node_add(c->arena, c->site->load_base ?: node_constant(c->arena, 0),
				     step->number),
			    4);
	case DW_OP_regx:
		return push(m, register_node(c, step->number), 1);
	case DW_OP_dup:
	case DW_OP_over:
	case DW_OP_pick:
		return below < m->depth && push(m, m->stack[m->depth - 1 - below].node,
						m->stack[m->depth - 1 - below].weight);
	case DW_OP_drop:
		return m->depth--;
	case DW_OP_neg:
	case DW_OP_not:
	case DW_OP_convert:
	case DW_OP_deref_size:
		if (!m->depth)
			return false;
		top = m->stack[--m->depth];
		return push(m, unary_node(c, step, top.node), top.weight + 1);
	default:
		return m->depth >= 2 && binary_run(m, step->atom);
	}
}

const struct node *location_compute(struct checker *c, const struct local *local)
{
	struct machine m = { .c = c };

	for (size_t i = 0; i < local->step_count; i++)
		if (!step_run(&m, &c->site->spots->steps[local->first_step + i]))
			return NULL;
	return m.depth ? m.stack[m.depth - 1].node : NULL;
}
