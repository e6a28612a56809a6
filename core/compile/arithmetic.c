// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits the arithmetic operators; arithmetic_fold() says what each gives. The code branches only to
 * a fault, since each branch would double the verifier's paths.
 */
#include "compile/emitter.h"

static bool is_shift(u8 opcode)
{
	return opcode == BPF_LSH || opcode == BPF_RSH || opcode == BPF_ARSH;
}

/* Negates the register if the mask is all ones, and leaves it if that is 0. */
static void emit_negation(struct code *c, enum reg reg, enum reg mask)
{
	alu(c, BPF_XOR, reg, mask);
	alu(c, BPF_SUB, reg, mask);
}

static void emit_magnitude(struct code *c, enum reg reg, enum reg sign_mask)
{
	alu(c, BPF_MOV, sign_mask, reg);
	alu_imm(c, BPF_ARSH, sign_mask, 63);
	emit_negation(c, reg, sign_mask);
}

/* Before Linux 6.6, BPF divides only unsigned numbers. */
static void emit_signed_division(struct code *c, u8 opcode)
{
	emit_magnitude(c, R0, R2);
	emit_magnitude(c, R1, R3);
	alu(c, opcode, R0, R1);
	if (opcode == BPF_DIV)
		alu(c, BPF_XOR, R2, R3);
	emit_negation(c, R0, R2);
}

/* The instruction takes its count modulo 64, and we want every bit shifted out. */
static void emit_shift(struct code *c, u8 opcode)
{
	/* R2 becomes all ones if the count is 64 or more. */
	alu(c, BPF_MOV, R2, R1);
	alu_imm(c, BPF_RSH, R2, 6);
	alu_imm(c, BPF_NEG, R2, 0);
	alu_imm(c, BPF_ARSH, R2, 63);
	alu(c, BPF_OR, R1, R2);
	alu_imm(c, BPF_AND, R1, 63);
	alu(c, opcode, R0, R1);
	if (opcode == BPF_ARSH)
		return;
	alu_imm(c, BPF_XOR, R2, -1);
	alu(c, BPF_AND, R0, R2);
}

void emit_arithmetic(struct code *c, const struct node *n, label fault)
{
	if (is_division(n->opcode) && n->right->kind != NODE_CONSTANT)
		jump_if_imm(c, BPF_JEQ, R1, 0, fault);
	if (is_division(n->opcode) && n->is_signed)
		emit_signed_division(c, n->opcode);
	else if (is_shift(n->opcode))
		emit_shift(c, n->opcode);
	else
		alu(c, n->opcode, R0, R1);
}

bool arithmetic_takes_constant(const struct node *n)
{
	u64 right = n->right->number;

	if (n->right->kind != NODE_CONSTANT || (s64)right != (s32)right)
		return false;
	if (is_shift(n->opcode))
		return right < 64;
	return !is_division(n->opcode) || (!n->is_signed && (s64)right > 0);
}
