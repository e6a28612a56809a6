/* SPDX-License-Identifier: GPL-2.0-only */
/* The operators. One table drives parsing, printing, folding and the code that is emitted. */
#pragma once

#include "base/base.h"

/* Precedences run from the loosest to the tightest. */
enum precedence {
	PRECEDENCE_OR,
	PRECEDENCE_AND,
	PRECEDENCE_NOT,
	PRECEDENCE_COMPARISON,
	PRECEDENCE_SUM,
	PRECEDENCE_PRODUCT,
	PRECEDENCE_UNARY,
};

enum operation {
	OPERATION_ARITHMETIC,
	OPERATION_COMPARISON,
	OPERATION_MATCH,
	OPERATION_AND,
	OPERATION_OR,
	OPERATION_NOT,
};

struct op {
	const char *text;
	enum precedence precedence;
	enum operation operation;
	u8 opcode, signed_opcode; /* the BPF operation of an ALU or jump instruction */
	u64 left; /* a prefix operator acts as the binary one with this on its left */
};

/* These return the operator that the text starts with, or NULL. */
const struct op *operator_binary_at(const char *text);
const struct op *operator_prefix_at(const char *text);

static inline bool operator_is_logical(const struct op *op)
{
	return op->operation == OPERATION_AND || op->operation == OPERATION_OR;
}

/* Returns what the emitted code would compute. A divisor must not be 0. */
u64 arithmetic_fold(u8 opcode, bool is_signed, u64 left, u64 right);
