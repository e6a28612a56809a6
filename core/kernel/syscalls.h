/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This has the names and numbers of system calls, from the kernel's headers at build time. It also
 * says which native call each call of a 32-bit process stands for.
 */
#pragma once

#include "base/types.h"

/* Every call's number is below SYSCALL_NUMBERS - 1, which stands for all higher numbers. */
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

/* Returns NULL if the number has no name. */
const char *syscall_name(enum syscall_abi abi, u64 number);
/* Returns -1 if there is no such call. */
int syscall_number(enum syscall_abi abi, const char *name);

/* This says how a call of a 32-bit process is shown. */
struct syscall_32 {
	const char *name; /* the native call's name; or its own, if there is none like it */
	/* Each native argument has its register's digit, or '-' for 0. NULL means in order. */
	const char *order;
	u8 paired; /* a bit for each argument that takes two registers, whatever its type */
	u8 in_pages; /* a bit for each argument that counts in units of 4,096 bytes */
	bool has_short_times; /* its seconds have 32 bits */
};

/* The name is NULL if the number has none. */
struct syscall_32 syscall_32_find(enum syscall_abi abi, u64 number);

/*
 * Processes of both sizes share one set of common numbers: the native number if there is a native
 * call, and otherwise SYSCALL_NUMBERS more than the 32-bit one. Element n + 1 of this array is what
 * to add to the 32-bit number n. Element 0 is 0.
 */
const s16 *syscall_32_distances(void);
/* These convert between a common number and its name. */
const char *syscall_common_name(u64 number);
bool syscall_common_parse(const char *name, u64 *number);
