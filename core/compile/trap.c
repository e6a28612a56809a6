// SPDX-License-Identifier: GPL-2.0-only
/* Code for probes in files: it finds the hit's row (bpf/traps.h), and judges a way out. */
#include "bpf/traps.h"
#include "compile/emitter.h"
#include "kernel/arch/arch.h"

#define IN_TRAP(member) offsetof(struct trap, member), sizeof(((struct trap *)0)->member)

void emit_trap_load(struct emitter *e, enum reg to, size_t offset, size_t size)
{
	load(&e->code, 8, to, FP, e->trap);
	load(&e->code, (int)size, to, to, (int)offset);
}

/* For the group in R0 and the address in R1. Leaves the row in R0. */
static void emit_row_find(struct emitter *e, u64 flags, label none)
{
	struct code *c = &e->code;

	alu_imm(c, BPF_LSH, R0, TRAP_LOW_BITS);
	alu_imm(c, BPF_AND, R1, TRAP_LOW_MASK);
	alu(c, BPF_OR, R0, R1);
	set(c, R1, flags);
	alu(c, BPF_OR, R0, R1);
	store(c, 8, FP, e->word, R0);
	map_handle(c, R1, e->hook->traps_fd);
	lea(c, R2, FP, e->word);
	call(c, BPF_FUNC_map_lookup_elem);
	jump_if_imm(c, BPF_JEQ, R0, 0, none);
}

void emit_trap_find(struct emitter *e, label none)
{
	struct code *c = &e->code;

	if (!e->hook->traps_fd)
		return;
	e->trap = frame_alloc(c, 8);
	alu(c, BPF_MOV, R1, CONTEXT);
	call(c, BPF_FUNC_get_attach_cookie);
	load(c, 8, R1, CONTEXT, ARCH_IP);
	emit_row_find(e, 0, none);
	store(c, 8, FP, e->trap, R0);
}

/* Adds to R9 the register that one member of the row names, times another member. */
static void emit_register_add(struct emitter *e, size_t offset, size_t size, size_t scale,
			      size_t scale_size, label fault)
{
	struct code *c = &e->code;

	alu(c, BPF_MOV, R3, CONTEXT);
	emit_trap_load(e, R1, offset, size);
	alu(c, BPF_ADD, R3, R1);
	emit_read_word(e, SPACE_KERNEL, 8, fault);
	emit_trap_load(e, R1, scale, scale_size);
	alu(c, BPF_MUL, R0, R1);
	alu(c, BPF_ADD, R9, R0);
}

/* Leaves it in R9. */
static void emit_destination(struct emitter *e, label fault)
{
	int word_size = e->hook->word_size;
	struct code *c = &e->code;
	label found = label_new(c);

	emit_trap_load(e, R9, IN_TRAP(number));
	emit_register_add(e, IN_TRAP(base), IN_TRAP(base_scale), fault);
	emit_register_add(e, IN_TRAP(index), IN_TRAP(index_scale), fault);
	bits_take(c, R9, 0, word_size * 8, false);
	emit_trap_load(e, R1, IN_TRAP(in_memory));
	jump_if_imm(c, BPF_JEQ, R1, false, found);
	alu(c, BPF_MOV, R3, R9);
	emit_read_word(e, SPACE_USER, word_size, fault);
	alu(c, BPF_MOV, R9, R0);
	label_here(c, found);
}

void emit_jump_test(struct emitter *e, label goes_on)
{
	struct code *c = &e->code;
	label leaves = label_new(c);

	emit_trap_load(e, R1, IN_TRAP(kind));
	jump_if_imm(c, BPF_JNE, R1, TRAP_JUMP, leaves);
	emit_destination(e, leaves);

	load(c, 8, R1, CONTEXT, ARCH_IP);
	emit_trap_load(e, R2, IN_TRAP(before));
	alu(c, BPF_SUB, R2, R1);
	alu(c, BPF_ADD, R2, R9);
	emit_trap_load(e, R1, IN_TRAP(size));
	jump_if(c, BPF_JLT, R2, R1, goes_on);

	/* Another library may have taken the function's place, and then has no breakpoint. */
	emit_trap_load(e, R0, IN_TRAP(jump));
	alu(c, BPF_MOV, R1, R9);
	emit_row_find(e, TRAP_ARRIVAL, leaves);
	load(c, 8, R3, R0, offsetof(struct trap, number));
	alu(c, BPF_ADD, R3, R9);
	emit_read_word(e, SPACE_USER, ARCH_BREAKPOINT_SIZE, leaves);
	set(c, R1, ARCH_BREAKPOINT);
	jump_if(c, BPF_JEQ, R0, R1, goes_on);
	label_here(c, leaves);
}

void emit_return_test(struct emitter *e, label foreign)
{
	struct code *c = &e->code;
	label is_open = label_new(c);

	load(c, 8, R1, FP, e->entry + ENTRY_STACK);
	jump_if_imm(c, BPF_JNE, R1, 0, is_open);
	emit_trap_load(e, R1, IN_TRAP(kind));
	jump_if_imm(c, BPF_JNE, R1, TRAP_OWN_RETURN, foreign);
	label_here(c, is_open);
}

void emit_departure_test(struct emitter *e, label departs)
{
	emit_trap_load(e, R1, IN_TRAP(kind));
	jump_if_imm(&e->code, BPF_JEQ, R1, TRAP_JUMP, departs);
}
