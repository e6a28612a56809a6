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
/* The frame pointer; and one more that a frame may be found by, as the loader's are by rbx. */
#define ARCH_FP offsetof(struct pt_regs, rbp)
#define ARCH_SPARE offsetof(struct pt_regs, rbx)
#define ARCH_REGISTERS_SIZE sizeof(struct pt_regs)
/* Of the words of a struct pt_regs. */
#define ARCH_RUNS_32_BITS(words) (((words)[offsetof(struct pt_regs, cs) / 8] & 0xffff) == 0x23)
/* The bits of a return address that are not its signature. */
#define ARCH_CODE_MASK (~0ULL)
/* The size of a PLT's first entry; and from which byte on the others have pushed a word, or 0. */
#define ARCH_PLT_HEAD 16
#define ARCH_PLT_PUSHED_AT 11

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
/* Offsets in that: the arguments of a system call, those of a 32-bit one, and its number. */
#define ARCH_IN_REGS(member) offsetof(struct pt_regs, member)
#define ARCH_SYSCALL_ARGUMENTS                                                      \
	ARCH_IN_REGS(rdi), ARCH_IN_REGS(rsi), ARCH_IN_REGS(rdx), ARCH_IN_REGS(r10), \
		ARCH_IN_REGS(r8), ARCH_IN_REGS(r9)
#define ARCH_SYSCALL_ARGUMENTS_32                                                   \
	ARCH_IN_REGS(rbx), ARCH_IN_REGS(rcx), ARCH_IN_REGS(rdx), ARCH_IN_REGS(rsi), \
		ARCH_IN_REGS(rdi), ARCH_IN_REGS(rbp)
#define ARCH_SYSCALL_NUMBER ARCH_IN_REGS(orig_rax)
/* Where a thread_info says that its system call is a 32-bit one: TS_COMPAT. */
#define ARCH_SYSCALL_32_MEMBER "status"
#define ARCH_SYSCALL_32_BIT 1

/* The user code that takes uprobes, by the e_machine of its file. */
#define ARCH_MACHINE EM_X86_64
#define ARCH_MACHINE_32 EM_386
/* How the loader's cache marks this processor's libraries. */
#define ARCH_LIBRARY_KIND 0x0303
/* A 32-bit program has its arguments on the stack, after the return address; or in these. */
#define ARCH_WORD_32 4
#define ARCH_STATIC_ARGUMENTS_32 "%ax, %dx, %cx"
/* What the kernel writes over a probed instruction. */
#define ARCH_BREAKPOINT 0xcc
#define ARCH_BREAKPOINT_SIZE 1
#define ARCH_IRELATIVE R_X86_64_IRELATIVE
/* Where Go passes integers and pointers, has its goroutine, and what its check of the stack uses. */
#define ARCH_GO_ARGUMENTS                                                                 \
	ARCH_IN_REGS(rax), ARCH_IN_REGS(rbx), ARCH_IN_REGS(rcx), ARCH_IN_REGS(rdi),       \
		ARCH_IN_REGS(rsi), ARCH_IN_REGS(r8), ARCH_IN_REGS(r9), ARCH_IN_REGS(r10), \
		ARCH_IN_REGS(r11)
#define ARCH_GO_ROUTINE ARCH_IN_REGS(r14)
#define ARCH_GO_SCRATCH (REGISTER_BIT(ARCH_IN_REGS(r12)) | REGISTER_BIT(ARCH_IN_REGS(eflags)))
/*
 * If signal handlers return to code in the vDSO that has no call frame information: its
 * bytes, and how far up the stack the interrupted registers are.
 */
#define ARCH_SIGNAL_RETURN ""
#define ARCH_SIGNAL_REGISTERS 0

#endif
