/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the daemon knows of the processor: x86-64. */
#ifndef KERNEL_ARCH_H
#define KERNEL_ARCH_H

#include <asm/ptrace.h>
#include <elf.h>

#include "base/base.h"
#include "kernel/ctype.h"

#ifndef __x86_64__
#error "port this file and arch.c to your processor"
#endif

/* Offsets in the struct pt_regs that a kprobe, uprobe or clock program gets. */
#define ARCH_IP offsetof(struct pt_regs, rip)
#define ARCH_SP offsetof(struct pt_regs, rsp)
#define ARCH_RETVAL offsetof(struct pt_regs, rax)

#define ARCH_REGISTER_ARGS 6
/* How far the stack pointer has moved when a call has returned. */
#define ARCH_RETURN_POPS 8
/* A function's entry probe may sit this far in, after endbr64. */
#define ARCH_ENTRY_SLACK 4
/* Enough of a function's code to hold ftrace's hook; a multiple of 8. */
#define ARCH_ENTRY_BYTES 16
/* A kprobe's program sees an instruction pointer this far past the probe. */
#define ARCH_KPROBE_IP_BIAS 1
/* The preempt_count is a per-CPU variable, or from Linux 6.2 to 6.14 a member of one. */
#define ARCH_PREEMPT_VARIABLE "__preempt_count"
#define ARCH_PREEMPT_STRUCT "pcpu_hot"
/* System calls enter here, with their arguments hidden in a pt_regs. */
#define ARCH_SYSCALL_PREFIX "__x64_sys_"

struct arch_register {
	const char *name; /* as kprobe_events has it */
	const char *full_name, *half_name;
	u32 offset;
};

/* Ends with a NULL name. */
extern const struct arch_register arch_registers[];

/* By any of its names, which need not end with a NUL. NULL if there is none. */
const struct arch_register *arch_register_find(const char *name, size_t length);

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

const char *arch_register_name(u32 offset);
/* Whether a function's code starts as it does with ftrace's hook at rest. */
bool arch_has_hook(const u8 code[ARCH_ENTRY_BYTES]);

/* User code, by the e_machine of its file. */
#define ARCH_MACHINE EM_X86_64
#define ARCH_MACHINE_32 EM_386
/* A 32-bit program has its arguments on the stack, after the return address. */
#define ARCH_WORD_32 4
#define ARCH_INSTRUCTION_MAX 15
/* Where Go passes integers and pointers. */
#define ARCH_GO_ARGUMENTS "%ax, %bx, %cx, %di, %si, %r8"

/* The call frame instructions that describe a function's first instruction. */
const char *arch_call_rules(int machine);
/* 0 if it is no instruction. */
size_t arch_instruction_length(int machine, const u8 *code, size_t size);

#endif
