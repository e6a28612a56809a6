/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <stddef.h>
#include <asm/ptrace.h>

/* These are offsets in the struct pt_regs that a kprobe, uprobe or clock program gets. */
#define ARCH_IP offsetof(struct pt_regs, rip)
#define ARCH_SP offsetof(struct pt_regs, rsp)
#define ARCH_RETVAL offsetof(struct pt_regs, rax)
/* This is the offset of the link register, or 0 if a call pushes its return address. */
#define ARCH_LINK 0
/* A frame is found by the frame pointer or by one spare register; the loader's use rbx. */
#define ARCH_FP offsetof(struct pt_regs, rbp)
#define ARCH_SPARE offsetof(struct pt_regs, rbx)
#define ARCH_REGISTERS_SIZE sizeof(struct pt_regs)
/* Tells from the words of a struct pt_regs whether the task runs 32-bit code. */
#define ARCH_RUNS_32_BITS(words) (((words)[offsetof(struct pt_regs, cs) / 8] & 0xffff) == 0x23)
/* A return address may have a signature in the bits that addresses do not use. */
#define ARCH_SIGNS_RETURNS false
/* A PLT's first entry has this size. The others have pushed a word from this byte on, or never. */
#define ARCH_PLT_HEAD 16
#define ARCH_PLT_PUSHED_AT 11
/* These call frame instructions describe an entry: "def_cfa SP, a word; offset IP, a word below". */
#define ARCH_CALL_RULES "\x0c\x07\x08\x90\x01"
#define ARCH_CALL_RULES_32 "\x0c\x04\x04\x88\x01"

#define ARCH_REGISTER_ARGS 6
/* This is the last $argN that kprobe_events finds. */
#define ARCH_EVENT_ARGS 32
/* The stack pointer has moved this far when a call has returned. */
#define ARCH_RETURN_POPS 8
/* This is true if an argument in memory is passed as its address, and not on the stack. */
#define ARCH_PASSES_ADDRESS false
/* This is true if a function returns the address of a result that goes in memory. */
#define ARCH_RETURNS_ADDRESS true

/* A function's entry probe may sit this far in, after endbr64. */
#define ARCH_ENTRY_SLACK 4
/* DWARF has a kernel's function begin up to this far past its symbol, after the room for ftrace's hook. */
#define ARCH_HOOK_ROOM 0
/* To make a jump of a kprobe, the kernel decodes all up to the next symbol, also padding. */
#define ARCH_DECODES_PADDING true
/* A kprobe's program sees an instruction pointer this far past the probe. */
#define ARCH_KPROBE_IP_BIAS 1
/* The kernel's breakpoints and watchpoints count as NMIs in the preempt_count. */
#define ARCH_TRAPS_AS_NMI true
/* A watchpoint traps after the access, and not before it. */
#define ARCH_WATCHES_AFTER true
/*
 * The preempt_count is a per-CPU variable, or from Linux 6.2 to 6.14 a member of one. Where it
 * is neither, the task has it.
 */
#define ARCH_PREEMPT_VARIABLE "__preempt_count"
#define ARCH_PREEMPT_STRUCT "pcpu_hot"
/* System calls enter here, with their arguments hidden in a pt_regs. */
#define ARCH_SYSCALL_PREFIX "__x64_sys_"
/* A 32-bit call enters at the first of these that the kernel has. */
#define ARCH_SYSCALL_PREFIXES_32 "__ia32_compat_sys_", "__ia32_sys_ia32_", "__ia32_sys_"
/* These offsets locate a system call's arguments, those of a 32-bit call, and its number. */
#define ARCH_IN_REGS(member) offsetof(struct pt_regs, member)
#define ARCH_SYSCALL_ARGUMENTS                                                      \
	ARCH_IN_REGS(rdi), ARCH_IN_REGS(rsi), ARCH_IN_REGS(rdx), ARCH_IN_REGS(r10), \
		ARCH_IN_REGS(r8), ARCH_IN_REGS(r9)
#define ARCH_SYSCALL_ARGUMENTS_32                                                   \
	ARCH_IN_REGS(rbx), ARCH_IN_REGS(rcx), ARCH_IN_REGS(rdx), ARCH_IN_REGS(rsi), \
		ARCH_IN_REGS(rdi), ARCH_IN_REGS(rbp)
#define ARCH_SYSCALL_NUMBER ARCH_IN_REGS(orig_rax)
/* This bit of a thread_info, TS_COMPAT, says that the system call is a 32-bit one. */
#define ARCH_SYSCALL_32_MEMBER "status"
#define ARCH_SYSCALL_32_BIT 1

/* User code takes uprobes if its file has one of these as its e_machine. */
#define ARCH_MACHINE EM_X86_64
#define ARCH_MACHINE_32 EM_386
/* The loader's cache has these flags for this processor's libraries. */
#define ARCH_LIBRARY_KIND 0x0303
/* A 32-bit function has its arguments on the stack, but a static one may use these registers. */
#define ARCH_WORD_32 4
#define ARCH_STATIC_ARGUMENTS_32 "%ax, %dx, %cx"
/* The kernel writes this over a probed instruction. */
#define ARCH_BREAKPOINT 0xcc
#define ARCH_BREAKPOINT_SIZE 1
#define ARCH_DATA_SLOT R_X86_64_GLOB_DAT
#define ARCH_IRELATIVE R_X86_64_IRELATIVE
/* These give the registers for Go's arguments, its goroutine, and its check of the stack. */
#define ARCH_GO_ARGUMENTS                                                                 \
	ARCH_IN_REGS(rax), ARCH_IN_REGS(rbx), ARCH_IN_REGS(rcx), ARCH_IN_REGS(rdi),       \
		ARCH_IN_REGS(rsi), ARCH_IN_REGS(r8), ARCH_IN_REGS(r9), ARCH_IN_REGS(r10), \
		ARCH_IN_REGS(r11)
#define ARCH_GO_ROUTINE ARCH_IN_REGS(r14)
#define ARCH_GO_SCRATCH (REGISTER_BIT(ARCH_IN_REGS(r12)) | REGISTER_BIT(ARCH_IN_REGS(eflags)))
/*
 * If signal handlers return to code in the vDSO that has no call frame information, these give the
 * bytes of that code, and how far up the stack the interrupted registers are.
 */
#define ARCH_SIGNAL_RETURN ""
#define ARCH_SIGNAL_REGISTERS 0
