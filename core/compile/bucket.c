// SPDX-License-Identifier: GPL-2.0-only
/* Code that finds the bucket of a value. state/buckets.c goes the other way. */
#include "compile/emitter.h"

/* Times each number that is all ones up to some bit, this has other first seven bits. */
#define DE_BRUIJN 0x03f79d71b4cb0a89ULL
#define DE_BRUIJN_SHIFT 57

/* From the value in R9: its magnitude in R1, and in R4 all ones if it is negative, else 0. */
static void emit_sign_split(struct code *c, bool is_signed)
{
	alu(c, BPF_MOV, R1, R9);
	alu(c, BPF_MOV, R4, R9);
	alu_imm(c, is_signed ? BPF_ARSH : BPF_MOV, R4, is_signed ? 63 : 0);
	alu(c, BPF_XOR, R1, R4);
	alu(c, BPF_SUB, R1, R4);
}

/* Leaves in R0 how many bits R1 has. Clobbers R1 and R2. */
static void emit_bit_count(struct code *c)
{
	u8 counts[1 << (64 - DE_BRUIJN_SHIFT)] = {};

	for (int bits = 1; bits <= 64; bits++)
		counts[(~0ULL >> (64 - bits)) * DE_BRUIJN >> DE_BRUIJN_SHIFT] = bits;
	/* With no branch, or the verifier would follow each. */
	for (int shift = 1; shift < 64; shift *= 2) {
		alu(c, BPF_MOV, R2, R1);
		alu_imm(c, BPF_RSH, R2, shift);
		alu(c, BPF_OR, R1, R2);
	}
	set(c, R2, DE_BRUIJN);
	alu(c, BPF_MUL, R1, R2);
	alu_imm(c, BPF_RSH, R1, DE_BRUIJN_SHIFT);
	constant_address(c, R0, counts, sizeof(counts));
	alu(c, BPF_ADD, R0, R1);
	load(c, 1, R0, R0, 0);
}

/* These three go from the value in R9 to its bucket in R0. */
void emit_power_bucket(struct code *c, bool is_signed)
{
	if (!is_signed) {
		alu(c, BPF_MOV, R1, R9);
		emit_bit_count(c);
		return;
	}
	emit_sign_split(c, true);
	emit_bit_count(c);
	alu_imm(c, BPF_AND, R4, BUCKET_NEGATIVE);
	alu(c, BPF_ADD, R0, R4);
}

/* The quotient, rounded down. */
static void emit_step_bucket(struct code *c, bool is_signed, u64 step)
{
	emit_sign_split(c, is_signed);
	alu(c, BPF_MOV, R0, R9);
	alu(c, BPF_XOR, R0, R4);
	set(c, R1, step);
	alu(c, BPF_DIV, R0, R1);
	alu(c, BPF_XOR, R0, R4);
}

/* The value, with all but its first bits cleared; or the complement of that. */
static void emit_percentile_bucket(struct code *c, bool is_signed)
{
	emit_sign_split(c, is_signed);
	alu(c, BPF_MOV, R3, R1);
	alu_imm(c, BPF_RSH, R1, PERCENTILE_BITS);
	emit_bit_count(c);
	alu(c, BPF_RSH, R3, R0);
	alu(c, BPF_LSH, R3, R0);
	alu(c, BPF_MOV, R0, R3);
	alu(c, BPF_XOR, R0, R4);
}

void emit_bucket(struct emitter *e)
{
	bool is_signed = e->plan->aggregated.field.is_signed;

	if (e->actions->aggregate == AGGREGATE_PERCENTILES)
		emit_percentile_bucket(&e->code, is_signed);
	else if (e->actions->step)
		emit_step_bucket(&e->code, is_signed, e->actions->step);
	else
		emit_power_bucket(&e->code, is_signed);
}
