/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the daemon knows of the processor. Each has a header with its constants, which
 * x86_64.h explains, and a file with these functions.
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

/* Whether a function's code starts as it does with ftrace's hook at rest. */
bool arch_has_hook(const u8 code[ARCH_ENTRY_BYTES]);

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
/* Of what a probe must not be put inside. 0 if it is no instruction. */
size_t arch_instruction_length(int machine, const u8 *code, size_t size);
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
/* Why a compiler's helper of that name takes no return probe, or NULL. */
const char *arch_return_obstacle(const char *name);

#endif
