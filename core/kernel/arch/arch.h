/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This is all that the daemon knows of the processor. Each processor has a header of constants,
 * which x86_64.h explains, and a source with these functions.
 */
#pragma once

#include <elf.h>

#include "base/vec.h"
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

/* The list starts with the registers that carry arguments, in order. A NULL name ends it. */
extern const struct arch_register arch_registers[];

/* Finds a register by any of its names, which need not end with a NUL. May return NULL. */
static inline const struct arch_register *arch_register_find(const char *name, size_t length)
{
	for (const struct arch_register *r = arch_registers; r->name; r++) {
		const char *names[] = { r->name, r->full_name, r->half_name };

		for (size_t i = 0; i < ARRAY_SIZE(names); i++)
			if (!strncmp(name, names[i], length) && !names[i][length])
				return r;
	}
	return NULL;
}

const char *arch_register_name(u32 offset);

/* Returns the offset of the register for argument slot n, from 0 and below ARCH_REGISTER_ARGS. */
u32 arch_argument_offset(u32 n);
/* Returns the distance of a later slot from the stack pointer at the function's entry. */
u32 arch_argument_stack_offset(u32 n);

/* This counts the registers and the stack words that a call's arguments have taken so far. */
struct arch_call {
	u32 registers, stack_words;
};

/* Tells whether an argument or a result of that type never goes in registers. */
bool arch_passes_in_memory(struct ctype type);

/* x86-64 passes the address for a result in memory as the first argument, and arm64 in x8. */
static inline struct arch_call arch_call_begin(struct ctype result)
{
	return (struct arch_call){ ARCH_RETURNS_ADDRESS && arch_passes_in_memory(result), 0 };
}

/* Returns the first slot of the next argument. An argument of unknown type takes a word. */
u32 arch_call_next(struct arch_call *call, struct ctype type);
/* The kernel copies arguments by their sizes alone, which is wrong for packed and aligned ones. */
bool arch_fits_trampoline(struct ctype proto);

/* The rest is for user code. A machine is the e_machine of the code's file. */

/* Returns the offset of the register that has this number in DWARF, or -1. */
int arch_dwarf_register(int machine, u64 number);
/* Finds up to "room" addresses that the code at "address" takes, and returns their count. */
size_t arch_addresses_taken(const u8 *code, size_t size, u64 address, u64 *out, size_t room);

/* Returns the bit that stands for the register at that offset of a struct pt_regs. */
#define REGISTER_BIT(offset) (1ULL << (offset) / 8)
#define NO_REGISTER (-1)

/* A place is the number plus the registers at these offsets, or the memory at that sum. */
struct arch_place {
	s64 number;
	s16 base, index;
	u8 scale; /* multiplies the index */
	bool in_memory;
};

/* A flow says where an instruction leads. */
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
	bool may_become_call; /* its only hazard is that the probe may become a call */
	enum arch_flow flow;
	u64 target;
	struct arch_place destination;
	u64 slot; /* the address that the destination is loaded from, or 0 if that is not known */
	u64 mentions; /* an address relative to its own, where data may pass for code */
	const char *hazard; /* why it must not have a uprobe, or NULL */
	/* With a hazard, these say whether it writes memory and which registers it changes. */
	bool stores;
	u64 changes;
	/* Only x86-64 says how it changes the stack pointer, apart from calls and returns. */
	s32 pushes; /* how far it falls, with sets_sp_by_fp from the frame pointer */
	bool loses_sp, sets_fp_to_sp, sets_sp_by_fp, pops_fp;
	u8 exclusive_left; /* how many more instructions its atomic sequence may have */
};

/* *out must hold the previous instruction, or zeros. Returns false if the code is invalid. */
bool arch_decode(int machine, const u8 *code, size_t size, u64 address,
		 struct arch_instruction *out);

typedef vec(struct arch_instruction) instruction_list;

/*
 * Appends the instructions of a range, up to the first invalid one. They are at that offset of the
 * file, and 0 stands for code that it lacks. Returns 0 or -ENOMEM.
 */
int arch_decode_range(int machine, int fd, u64 offset, u64 address, u64 size,
		      instruction_list *out);

/*
 * Parses an operand in the assembler's syntax. Returns false if a program cannot read it. If its
 * number counts from a symbol, *symbol is set to that name in the text, which has no NUL.
 */
bool arch_operand_parse(const char *text, struct arch_place *out, const char **symbol,
			size_t *length);
