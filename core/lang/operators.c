// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bpf.h>

#include "lang/operators.h"

/* Where one operator begins another, the longer comes first. */
static const struct op binary_operators[] = {
	/* text, precedence, operation, opcode, signed_opcode, left */
	{ "||", PRECEDENCE_OR, OPERATION_OR, 0, 0, 0 },
	{ "&&", PRECEDENCE_AND, OPERATION_AND, 0, 0, 0 },
	{ "*", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_MUL, BPF_MUL, 0 },
	{ "/", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_DIV, BPF_DIV, 0 },
	{ "%", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_MOD, BPF_MOD, 0 },
	{ "<<", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_LSH, BPF_LSH, 0 },
	{ ">>", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_RSH, BPF_ARSH, 0 },
	{ "&", PRECEDENCE_PRODUCT, OPERATION_ARITHMETIC, BPF_AND, BPF_AND, 0 },
	{ "+", PRECEDENCE_SUM, OPERATION_ARITHMETIC, BPF_ADD, BPF_ADD, 0 },
	{ "-", PRECEDENCE_SUM, OPERATION_ARITHMETIC, BPF_SUB, BPF_SUB, 0 },
	{ "|", PRECEDENCE_SUM, OPERATION_ARITHMETIC, BPF_OR, BPF_OR, 0 },
	{ "^", PRECEDENCE_SUM, OPERATION_ARITHMETIC, BPF_XOR, BPF_XOR, 0 },
	{ "==", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JEQ, BPF_JEQ, 0 },
	{ "!=", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JNE, BPF_JNE, 0 },
	{ "<=", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JLE, BPF_JSLE, 0 },
	{ ">=", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JGE, BPF_JSGE, 0 },
	{ "<", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JLT, BPF_JSLT, 0 },
	{ ">", PRECEDENCE_COMPARISON, OPERATION_COMPARISON, BPF_JGT, BPF_JSGT, 0 },
	{ "~", PRECEDENCE_COMPARISON, OPERATION_MATCH, 0, 0, 0 },
	{},
};

static const struct op prefix_operators[] = {
	{ "!", PRECEDENCE_NOT, OPERATION_NOT, 0, 0, 0 },
	{ "-", PRECEDENCE_UNARY, OPERATION_ARITHMETIC, BPF_SUB, BPF_SUB, 0 },
	{ "~", PRECEDENCE_UNARY, OPERATION_ARITHMETIC, BPF_XOR, BPF_XOR, ~0ULL },
	{},
};

static const struct op *operator_find(const struct op *op, const char *text)
{
	while (op->text && !skip_prefix(text, op->text))
		op++;
	return op->text ? op : NULL;
}

const struct op *operator_binary_at(const char *text)
{
	return operator_find(binary_operators, text);
}

const struct op *operator_prefix_at(const char *text)
{
	return operator_find(prefix_operators, text);
}

/* Divides the magnitudes, so that even the lowest number divided by -1 has a result. */
static u64 division_fold(u8 opcode, bool is_signed, u64 left, u64 right)
{
	bool left_negative = is_signed && (s64)left < 0;
	bool right_negative = is_signed && (s64)right < 0;

	left = left_negative ? -left : left;
	right = right_negative ? -right : right;
	if (opcode == BPF_MOD)
		return left_negative ? -(left % right) : left % right;
	return left_negative != right_negative ? -(left / right) : left / right;
}

u64 arithmetic_fold(u8 opcode, bool is_signed, u64 left, u64 right)
{
	switch (opcode) {
	case BPF_ADD:
		return left + right;
	case BPF_SUB:
		return left - right;
	case BPF_MUL:
		return left * right;
	case BPF_AND:
		return left & right;
	case BPF_OR:
		return left | right;
	case BPF_XOR:
		return left ^ right;
	case BPF_LSH:
		return right < 64 ? left << right : 0;
	case BPF_RSH:
		return right < 64 ? left >> right : 0;
	case BPF_ARSH:
		return (u64)((s64)left >> min(right, 63));
	default:
		return division_fold(opcode, is_signed, left, right);
	}
}
