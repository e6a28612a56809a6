// SPDX-License-Identifier: GPL-2.0-only
/* The operators. One table drives parsing, printing, folding and the code that is emitted. */
#include "lang/syntax.h"

/* Where one operator begins another, the longer comes first. */
const struct op binary_operators[] = {
	/* text, precedence, operation, opcode, signed_opcode, left */
	{ "||", PRECEDENCE_OR, NODE_OR, 0, 0, 0 },
	{ "&&", PRECEDENCE_AND, NODE_AND, 0, 0, 0 },
	{ "*", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_MUL, BPF_MUL, 0 },
	{ "/", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_DIV, BPF_DIV, 0 },
	{ "%", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_MOD, BPF_MOD, 0 },
	{ "<<", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_LSH, BPF_LSH, 0 },
	{ ">>", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_RSH, BPF_ARSH, 0 },
	{ "&", PRECEDENCE_PRODUCT, NODE_ARITHMETIC, BPF_AND, BPF_AND, 0 },
	{ "+", PRECEDENCE_SUM, NODE_ARITHMETIC, BPF_ADD, BPF_ADD, 0 },
	{ "-", PRECEDENCE_SUM, NODE_ARITHMETIC, BPF_SUB, BPF_SUB, 0 },
	{ "|", PRECEDENCE_SUM, NODE_ARITHMETIC, BPF_OR, BPF_OR, 0 },
	{ "^", PRECEDENCE_SUM, NODE_ARITHMETIC, BPF_XOR, BPF_XOR, 0 },
	{ "==", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JEQ, BPF_JEQ, 0 },
	{ "!=", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JNE, BPF_JNE, 0 },
	{ "<=", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JLE, BPF_JSLE, 0 },
	{ ">=", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JGE, BPF_JSGE, 0 },
	{ "<", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JLT, BPF_JSLT, 0 },
	{ ">", PRECEDENCE_COMPARISON, NODE_COMPARISON, BPF_JGT, BPF_JSGT, 0 },
	{ "~", PRECEDENCE_COMPARISON, NODE_TEXT_TEST, 0, 0, 0 },
	{},
};

const struct op prefix_operators[] = {
	{ "!", PRECEDENCE_NOT, NODE_NOT, 0, 0, 0 },
	{ "-", PRECEDENCE_UNARY, NODE_ARITHMETIC, BPF_SUB, BPF_SUB, 0 },
	{ "~", PRECEDENCE_UNARY, NODE_ARITHMETIC, BPF_XOR, BPF_XOR, ~0ULL },
	{},
};

const struct op *operator_at(const struct op *table, const char *text)
{
	while (table->text && !skip_prefix(text, table->text))
		table++;
	return table->text ? table : NULL;
}
