/* SPDX-License-Identifier: GPL-2.0-only */
/* x86_64.h says what each of these is. */
#pragma once

/* A struct user_pt_regs is x0 to x30, sp, pc and pstate. */
#define ARCH_IP (32 * 8UL)
#define ARCH_SP (31 * 8UL)
#define ARCH_RETVAL 0
#define ARCH_LINK (30 * 8UL)
#define ARCH_FP (29 * 8UL)
#define ARCH_SPARE ARCH_LINK
#define ARCH_REGISTERS_SIZE (34 * 8UL)
#define ARCH_RUNS_32_BITS(words) ((words)[33] >> 4 & 1)
#define ARCH_SIGNS_RETURNS true
#define ARCH_PLT_HEAD 32
#define ARCH_PLT_PUSHED_AT 0
/* This is "def_cfa SP, 0". The return address is still in its register. */
#define ARCH_CALL_RULES "\x0c\x1f\x00"
#define ARCH_CALL_RULES_32 ARCH_CALL_RULES

#define ARCH_REGISTER_ARGS 8
#define ARCH_EVENT_ARGS 8
#define ARCH_RETURN_POPS 0
#define ARCH_PASSES_ADDRESS true
#define ARCH_RETURNS_ADDRESS false

#define ARCH_ENTRY_SLACK 0
#define ARCH_HOOK_ROOM 12
#define ARCH_DECODES_PADDING false
#define ARCH_KPROBE_IP_BIAS 0
#define ARCH_TRAPS_AS_NMI false
#define ARCH_WATCHES_AFTER false
#define ARCH_PREEMPT_VARIABLE NULL
#define ARCH_PREEMPT_STRUCT NULL
#define ARCH_SYSCALL_PREFIX "__arm64_sys_"
#define ARCH_SYSCALL_PREFIXES_32 "__arm64_compat_sys_"
#define ARCH_SYSCALL_ARGUMENTS 0, 8, 16, 24, 32, 40
#define ARCH_SYSCALL_ARGUMENTS_32 ARCH_SYSCALL_ARGUMENTS
/* The kernel's own struct pt_regs goes on with orig_x0 and syscallno. */
#define ARCH_SYSCALL_NUMBER (35 * 8UL)
/* This bit is TIF_32BIT. */
#define ARCH_SYSCALL_32_MEMBER "flags"
#define ARCH_SYSCALL_32_BIT 22

/* The kernel has no uprobes for 32-bit code, so ARCH_MACHINE_32 matches no machine. */
#define ARCH_MACHINE EM_AARCH64
#define ARCH_MACHINE_32 0xffff
#define ARCH_LIBRARY_KIND 0x0a03
#define ARCH_WORD_32 4
#define ARCH_STATIC_ARGUMENTS_32 ""
#define ARCH_BREAKPOINT 0xd42000a0
#define ARCH_BREAKPOINT_SIZE 4
#define ARCH_DATA_SLOT R_AARCH64_GLOB_DAT
#define ARCH_IRELATIVE R_AARCH64_IRELATIVE
#define ARCH_GO_ARGUMENTS 0, 8, 16, 24, 32, 40, 48, 56, 64, 72, 80, 88, 96, 104, 112, 120
#define ARCH_GO_ROUTINE (28 * 8UL)
/* These are x16, x17, x27 and pstate. */
#define ARCH_GO_SCRATCH (3ULL << 16 | 1ULL << 27 | 1ULL << 33)
/* This is "mov x8, #139; svc #0". */
#define ARCH_SIGNAL_RETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"
/* The registers follow the siginfo, the ucontext's first members, and the fault's address. */
#define ARCH_SIGNAL_REGISTERS (128 + 176 + 8)
