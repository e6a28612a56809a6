/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the daemon knows of the processor. Each has a header with its constants, which
 * x86_64.h explains, and two files with these functions, the second for programs' code.
 */
#ifndef KERNEL_ARCH_ARCH_H
#define KERNEL_ARCH_ARCH_H

#include <elf.h>

#include "base/base.h"
#include "kernel/ctype.h"

/* A processor's source includes its own header first, so that any machine can lint it. */
#if !defined(ARCH_MACHINE) && defined(__aarch64__)
#include "kernel/arch/aarch64.h"
#elif !defined(ARCH_MACHINE)
#include "kernel/arch/x86_64.h"
#endif

struct arch_register {
	const char *name; /* as kprobe_events has it */
	const char *full_name, *half_name;
	u32 offset;
};

/* Starts with those that carry arguments, in their order. Ends with a NULL name. */
extern const struct arch_register arch_registers[];

/* By any of its names, which need not end with a NUL. NULL if there is none. */
const struct arch_register *arch_register_find(const char *name, size_t length);
const char *arch_register_name(u32 offset);

/* The register of argument slot n, from 0, below ARCH_REGISTER_ARGS. */
u32 arch_argument_offset(u32 n);
/* For the later slots: their distance from the stack pointer at entry. */
u32 arch_argument_stack_offset(u32 n);

/* How much of the registers and the stack a call's arguments have taken so far. */
struct arch_call {
	u32 registers, stack_words;
};

/* Whether an argument or a result of that type never goes in registers. */
bool arch_passes_in_memory(struct ctype type);
struct arch_call arch_call_begin(struct ctype result);
/* The first slot of the next argument. One of unknown type takes a word. */
u32 arch_call_next(struct arch_call *call, struct ctype type);
/* The kernel copies arguments by their sizes alone, which is wrong for packed and aligned ones. */
bool arch_fits_trampoline(struct ctype proto);

/* For user code, by the e_machine of its file. */

/* How many bytes at the start of these call frame instructions describe a call's entry; or 0. */
size_t arch_call_rules_length(int machine, const u8 *rules, size_t size);
/* The offset of the register that has this number in DWARF, or -1. */
int arch_dwarf_register(int machine, u64 number);
/*
 * Gives the addresses that the code computes from its own, which is address. Returns how many,
 * which is at most room.
 */
size_t arch_addresses_taken(const u8 *code, size_t size, u64 address, u64 *out, size_t room);

/* By its offset in a struct pt_regs. */
#define REGISTER_BIT(offset) (1ULL << (offset) / 8)
#define NO_REGISTER (-1)

/* The number, plus the registers at these offsets; or the memory at that address. */
struct arch_place {
	s64 number;
	s16 base, index;
	u8 scale; /* of the index */
	bool in_memory;
};

/* Where an instruction leads. */
enum arch_flow {
	FLOW_ON,
	FLOW_CALL,
	FLOW_BRANCH, /* to its target, or on */
	FLOW_JUMP,
	FLOW_COMPUTED, /* to its destination */
	FLOW_SWITCH, /* to somewhere in its function */
	FLOW_RETURN,
	FLOW_TRAP,
};

struct arch_instruction {
	u64 address;
	u8 length;
	bool is_nop;
	bool may_become_call; /* its hazard is only that the kernel may make the probe a call */
	enum arch_flow flow;
	u64 target;
	struct arch_place destination;
	u64 slot; /* the address that the destination is loaded from, or 0 if that is not known */
	u64 mentions; /* an address that it computes from its own, where data can pass for code */
	const char *hazard; /* why it must not have a uprobe, or NULL */
	/* With a hazard: whether it writes memory, and each REGISTER_BIT() that it may change. */
	bool stores;
	u64 changes;
	u8 exclusive_left; /* how far an atomic sequence that it is in may go on */
};

/* *out must hold the instruction before, or zeros. Returns false if the code is none. */
bool arch_decode(int machine, const u8 *code, size_t size, u64 address,
		 struct arch_instruction *out);

/* The number, plus any registers; or the memory at that address. */
struct arch_operand {
	s64 number;
	const struct arch_register *base, *index;
	u8 scale; /* of the index */
	bool in_memory;
	/* If set, the number counts from this symbol of the file. It lies in the text, with no NUL. */
	const char *symbol;
	size_t symbol_length;
};

/* As the assembler spells one. False for what a program cannot read. */
bool arch_operand_parse(const char *text, struct arch_operand *out);

#endif
