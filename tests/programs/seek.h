/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SEEK_H
#define SEEK_H

#include <sys/syscall.h>
#include <unistd.h>

#define SEEK_FD 777

/* The event numbered n. On arm64 ksys_lseek() is inlined, so kprobes there get ksys_readahead(). */
static inline __attribute__((always_inline)) void seek(long n)
{
	syscall(SYS_lseek, SEEK_FD, n, SEEK_SET);
#ifdef __aarch64__
	syscall(SYS_readahead, SEEK_FD, n, 0);
#endif
}

#endif
