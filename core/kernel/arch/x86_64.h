/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KERNEL_ARCH_X86_64_H
#define KERNEL_ARCH_X86_64_H

#include <stddef.h>
#include <asm/ptrace.h>

/* Offsets in the struct pt_regs that a kprobe, uprobe or clock program gets. */
#define ARCH_IP offsetof(struct pt_regs, rip)
#define ARCH_SP offsetof(struct pt_regs, rsp)
#define ARCH_RETVAL offsetof(struct pt_regs, rax)
/* That of a return address which a function has yet to put on the stack; 0 if calls do that. */
#define ARCH_LINK 0

#define ARCH_REGISTER_ARGS 6
/* The last $argN that kprobe_events finds. */
#define ARCH_EVENT_ARGS 32
/* How far the stack pointer has moved when a call has returned. */
#define ARCH_RETURN_POPS 8
/* Whether an argument that goes in memory is passed as its address, and not on the stack. */
#define ARCH_PASSES_ADDRESS false
/* Whether a function returns the address of a result that goes in memory. */
#define ARCH_RETURNS_ADDRESS true

/* A function's entry probe may sit this far in, after endbr64. */
#define ARCH_ENTRY_SLACK 4
/* Enough of a function's code to hold ftrace's hook; a multiple of 8. */
#define ARCH_ENTRY_BYTES 16
/* A kprobe's program sees an instruction pointer this far past the probe. */
#define ARCH_KPROBE_IP_BIAS 1
/*
 * The preempt_count is a per-CPU variable, or from Linux 6.2 to 6.14 a member of one. Where it
 * is neither, the task has it.
 */
#define ARCH_PREEMPT_VARIABLE "__preempt_count"
#define ARCH_PREEMPT_STRUCT "pcpu_hot"
/* System calls enter here, with their arguments hidden in a pt_regs. */
#define ARCH_SYSCALL_PREFIX "__x64_sys_"

/* The user code that takes uprobes, by the e_machine of its file. */
#define ARCH_MACHINE EM_X86_64
#define ARCH_MACHINE_32 EM_386
/* How the loader's cache marks this processor's libraries. */
#define ARCH_LIBRARY_KIND 0x0303
/* A 32-bit program has its arguments on the stack, after the return address; or in these. */
#define ARCH_WORD_32 4
#define ARCH_STATIC_ARGUMENTS_32 "%ax, %dx, %cx"
/* The most that arch_instruction_length() gives. */
#define ARCH_INSTRUCTION_MAX 15
/* Where Go passes integers and pointers. */
#define ARCH_GO_ARGUMENTS "%ax, %bx, %cx, %di, %si, %r8"

#endif
