/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names and numbers of system calls, as the kernel's headers had them when the daemon was
 * built; and which native call each of a 32-bit process stands for.
 */
#ifndef KERNEL_SYSCALLS_H
#define KERNEL_SYSCALLS_H

#include "base/types.h"

/* Every call's number is below this, and none is the last. */
#define SYSCALL_NUMBERS 1024
/* From here on, a call has the same number on every processor, and 64-bit times. */
#define SYSCALL_FIRST_COMMON 424
#define SYSCALL_ARGUMENTS 6

enum syscall_abi {
	ABI_NATIVE,
	ABI_32_BITS,
	ABI_SOCKETCALL, /* numbered by the first argument of that 32-bit call */
	ABIS,
};

/* NULL if the number has no name. */
const char *syscall_name(enum syscall_abi abi, u64 number);
/* -1 if there is none. */
int syscall_number(enum syscall_abi abi, const char *name);

/* How a call of a 32-bit process is shown. */
struct syscall_32 {
	const char *name; /* of the native call; or its own, if there is none like it */
	/* For each native argument the digit of its register, or '-' for 0. NULL if in order. */
	const char *order;
	u8 paired; /* a bit for each argument that takes two registers, whatever its type */
	u8 in_pages; /* a bit for each that counts 4,096 bytes */
	bool has_short_times; /* its seconds have 32 bits */
};

/* The name is NULL if the number has none. */
struct syscall_32 syscall_32_find(enum syscall_abi abi, u64 number);

/*
 * One set of numbers for both sizes of process: the native one if there is a native call, and
 * otherwise SYSCALL_NUMBERS more than the 32-bit one. This gives what to add to a 32-bit number,
 * at its index plus 1. The first is 0.
 */
const s16 *syscall_32_distances(void);
/* By such a number. */
const char *syscall_common_name(u64 number);
bool syscall_common_parse(const char *name, u64 *number);

#endif
