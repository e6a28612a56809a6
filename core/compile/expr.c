// SPDX-License-Identifier: GPL-2.0-only
/*
 * Emits a typed tree in three forms: as a value, as an address, and as a branch. There is no
 * register allocator, since every read of memory is a call that clobbers R0 to R5 anyway.
 */
#include "compile/emitter.h"

/* Uses a helper, since a load from the context gives pointers that we may not compute with. */
static void emit_trampoline_word(struct emitter *e, const struct node *n)
{
	bool is_argument = n->kind == NODE_TRAMPOLINE_ARGUMENT;
	struct code *c = &e->code;

	store_imm(c, 8, FP, e->word, 0);
	alu(c, BPF_MOV, R1, CONTEXT);
	set(c, R2, n->number);
	lea(c, is_argument ? R3 : R2, FP, e->word);
	call(c, is_argument ? BPF_FUNC_get_func_arg : BPF_FUNC_get_func_ret);
	load(c, 8, R0, FP, e->word);
}

static bool is_immediate(const struct node *n)
{
	return n->kind == NODE_CONSTANT && (s64)n->number == (s32)n->number;
}

/* Leaves the left value in R0 and the right in R1. Neither has effects, so either can go first. */
static void emit_both(struct emitter *e, const struct node *left, const struct node *right,
		      label fault)
{
	bool left_first = left->temporaries >= right->temporaries;
	struct code *c = &e->code;
	int waiting;

	if (right->kind == NODE_CONSTANT) {
		emit_value(e, left, fault);
		set(c, R1, right->number);
		return;
	}
	emit_value(e, left_first ? left : right, fault);
	waiting = frame_alloc(c, 8);
	store(c, 8, FP, waiting, R0);
	emit_value(e, left_first ? right : left, fault);
	if (left_first)
		alu(c, BPF_MOV, R1, R0);
	load(c, 8, left_first ? R0 : R1, FP, waiting);
	frame_free(c, 8);
}

/* Negates the register if the mask is all ones, and leaves it if that is 0. */
static void emit_negation(struct code *c, enum reg reg, enum reg mask)
{
	alu(c, BPF_XOR, reg, mask);
	alu(c, BPF_SUB, reg, mask);
}

/* Before Linux 6.6, BPF divides only unsigned numbers. R2 and R3 get the signs of R0 and R1. */
static void emit_signed_division(struct code *c, u8 opcode)
{
	for (enum reg side = R0, sign = R2; side <= R1; side++, sign++) {
		alu(c, BPF_MOV, sign, side);
		alu_imm(c, BPF_ARSH, sign, 63);
		emit_negation(c, side, sign);
	}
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

/*
 * arithmetic_fold() says what each operator gives. The code branches only to a fault, since each
 * branch would double the verifier's paths.
 */
static void emit_arithmetic(struct emitter *e, const struct node *n, label fault)
{
	bool shifts = n->opcode == BPF_LSH || n->opcode == BPF_RSH || n->opcode == BPF_ARSH;
	bool divides = is_division(n->opcode);
	u64 right = n->right->number;
	bool is_plain = shifts ? right < 64 : !divides || (!n->is_signed && (s64)right > 0);
	struct code *c = &e->code;

	if (is_plain && is_immediate(n->right)) {
		emit_value(e, n->left, fault);
		alu_imm(c, n->opcode, R0, (s32)right);
		return;
	}
	emit_both(e, n->left, n->right, fault);
	if (divides && n->right->kind != NODE_CONSTANT)
		jump_if_imm(c, BPF_JEQ, R1, 0, fault);
	if (divides && n->is_signed)
		emit_signed_division(c, n->opcode);
	else if (shifts)
		emit_shift(c, n->opcode);
	else
		alu(c, n->opcode, R0, R1);
}

static void emit_truth(struct emitter *e, const struct node *n)
{
	struct code *c = &e->code;
	label no = label_new(c), done = label_new(c);

	emit_branch(e, n, false, no);
	set(c, R0, 1);
	jump(c, done);
	label_here(c, no);
	set(c, R0, 0);
	label_here(c, done);
	/* The verifier would follow every mix of the 0s and 1s, unless it loses track of them. */
	e->wants_scratch = true;
	store(c, 8, RECORD, IN_SCRATCH(truth), R0);
	load(c, 8, R0, RECORD, IN_SCRATCH(truth));
}

void emit_kept_address(struct emitter *e, enum keeper keeper, enum reg to)
{
	if (keeper == KEPT_BY_CALL)
		load(&e->code, 8, to, FP, e->call);
	else
		lea(&e->code, to, RECORD, IN_SCRATCH(taken) + HEADER);
}

void emit_value(struct emitter *e, const struct node *n, label fault)
{
	struct code *c = &e->code;
	const struct field *f;

	switch (n->kind) {
	case NODE_CONSTANT:
		return set(c, R0, n->number);
	case NODE_FAULT:
		return jump(c, fault);
	case NODE_TEXT:
		return constant_address(c, R0, n->text, strlen(n->text) + 1);
	case NODE_TABLE:
		return constant_address(c, R0, n->table, n->number);
	case NODE_CONTEXT:
		return alu(c, BPF_MOV, R0, CONTEXT);
	case NODE_CONTEXT_WORD:
		return load(c, n->size, R0, CONTEXT, (int)n->number);
	case NODE_CONTEXT_HELPER:
		alu(c, BPF_MOV, R1, CONTEXT);
		/* fall through */
	case NODE_HELPER:
		return call(c, (int)n->number);
	case NODE_ROUTINE:
		emit_both(e, n->left, n->right, fault);
		routine(c, n->text, ARG_REGISTER(R1), ARG_REGISTER(R0), ARG_REGISTER(CONTEXT),
			ARG_NUMBER(n->number));
		if (n->can_fail)
			jump_if_imm(c, BPF_JEQ, R0, 0, fault);
		break;
	case NODE_TRAMPOLINE_ARGUMENT:
	case NODE_TRAMPOLINE_RESULT:
		return emit_trampoline_word(e, n);
	case NODE_SITE:
		return emit_value(e, e->hook->site, fault);
	case NODE_TRAP_WORD:
		return load_via(c, n->size, R0, e->trap, (int)n->number);
	case NODE_TRAP_NAME:
		load_via(c, n->size, R1, e->trap, (int)n->number);
		map_address(c, R0, e->hook->names_fd, 0);
		return alu(c, BPF_ADD, R0, R1);
	case NODE_TIME:
		return load(c, 8, R0, FP, e->time);
	case NODE_LATENCY:
		return load(c, 8, R0, FP, e->latency);
	case NODE_SPAN_LATENCY:
		return load(c, 8, R0, FP, e->span_times + IN_TIMES(latency));
	case NODE_OWNER_WORD:
		return load(c, 8, R0, FP, e->owner + (int)n->number);
	case NODE_KEPT:
		return emit_kept_address(e, n->keeper, R0);
	case NODE_KEPT_WORD:
		if (n->keeper == KEPT_BY_CALL)
			return load_via(c, n->size, R0, e->call, (int)n->number);
		return load(c, n->size, R0, RECORD, IN_SCRATCH(taken) + HEADER + (int)n->number);
	case NODE_SAVED:
		return load(c, 8, R0, FP, e->entry + IN_ENTRY(arguments) + 8 * (int)n->number);
	case NODE_FIELD:
		f = &e->plan->layout.fields[n->number];
		if (f->status) {
			load(c, 1, R0, RECORD, HEADER + f->status);
			jump_if_imm(c, BPF_JNE, R0, STATUS_OK, fault);
		}
		return load(c, f->size, R0, RECORD, HEADER + f->offset);
	case NODE_CGROUP_NAME:
		emit_value(e, n->left, fault);
		emit_cgroup_entry(e, e->out.missed);
		return alu_imm(c, BPF_ADD, R0, (s32)n->number);
	case NODE_LOAD:
		emit_value(e, n->left, fault);
		alu(c, BPF_MOV, R3, R0);
		emit_read_to(c, FP, e->word, n->size, n->space, false);
		if (n->space != SPACE_OWN)
			jump_if_imm(c, BPF_JNE, R0, 0, fault);
		return load(c, n->size, R0, FP, e->word);
	case NODE_BITS:
		emit_value(e, n->left, fault);
		if (n->bit_offset + n->bit_width < 64)
			alu_imm(c, BPF_LSH, R0, 64 - n->bit_offset - n->bit_width);
		return alu_imm(c, n->is_signed ? BPF_ARSH : BPF_RSH, R0, 64 - n->bit_width);
	case NODE_SWAP:
		emit_value(e, n->left, fault);
		return insn_add(c, BYTE_SWAP, R0, 0, 0, n->size * 8);
	case NODE_BOUND:
		emit_both(e, n->left, n->right, fault);
		return jump_if(c, BPF_JGE, R0, R1, fault);
	case NODE_ARITHMETIC:
		return emit_arithmetic(e, n, fault);
	case NODE_COMPARISON:
	case NODE_TEXT_TEST:
	case NODE_AND:
	case NODE_OR:
	case NODE_NOT:
		return emit_truth(e, n);
	case NODE_COMM:
	case NODE_STACK:
		abort();
	}
}

void emit_put(struct emitter *e, enum reg base, int offset, const struct node *n, label fault)
{
	emit_value(e, n, fault);
	store(&e->code, 8, base, offset, R0);
}

void emit_address(struct emitter *e, const struct value *v, label fault)
{
	if (v->node->kind == NODE_COMM)
		return;
	if (v->length) {
		emit_both(e, v->node, v->length, fault);
		alu(&e->code, BPF_MOV, R2, R1);
	} else {
		emit_value(e, v->node, fault);
	}
	alu(&e->code, BPF_MOV, R3, R0);
}

static const u8 opposite_jumps[] = {
	[BPF_JEQ] = BPF_JNE,   [BPF_JNE] = BPF_JEQ,   [BPF_JLT] = BPF_JGE,   [BPF_JGE] = BPF_JLT,
	[BPF_JGT] = BPF_JLE,   [BPF_JLE] = BPF_JGT,   [BPF_JSLT] = BPF_JSGE, [BPF_JSGE] = BPF_JSLT,
	[BPF_JSGT] = BPF_JSLE, [BPF_JSLE] = BPF_JSGT,
};

/* A comparison, or a test of a text, is false if what it tests cannot be read. */
void emit_branch(struct emitter *e, const struct node *n, bool when, label target)
{
	struct code *c = &e->code;
	label past = label_new(c), unreadable = when ? past : target;
	int opcode = when ? n->opcode : opposite_jumps[n->opcode];

	if (n->kind == NODE_NOT) {
		emit_branch(e, n->left, !when, target);
	} else if (n->kind == NODE_AND || n->kind == NODE_OR) {
		/* A left side that has this truth settles the whole. */
		bool decisive = n->kind == NODE_OR;

		emit_branch(e, n->left, decisive, when == decisive ? target : past);
		emit_branch(e, n->right, when, target);
	} else if (n->kind == NODE_TEXT_TEST) {
		bool jumps_if_same = when != n->test->negated;

		emit_address(e, &n->test->subject, unreadable);
		emit_text_test(e, n->test, jumps_if_same ? past : target, unreadable);
		if (jumps_if_same)
			jump(c, target);
	} else if (is_immediate(n->right)) {
		emit_value(e, n->left, unreadable);
		jump_if_imm(c, opcode, R0, (s32)n->right->number, target);
	} else {
		emit_both(e, n->left, n->right, unreadable);
		jump_if(c, opcode, R0, R1, target);
	}
	label_here(c, past);
}
