/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's everyday types and macros. This needs no libc, so BPF code includes it too. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define ALIGN(x, to) (((x) + (to)-1) / (to) * (to))
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define compare(a, b) (((a) > (b)) - ((a) < (b)))
#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define noinline __attribute__((__noinline__))
#define __printf(fmt, args) __attribute__((__format__(__printf__, fmt, args)))
#define container_of(p, type, member) ((type *)((char *)(p)-offsetof(type, member)))

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

/* A word times this has a good hash in its upper half, as in the kernel's hash_64(). */
#define GOLDEN_RATIO 0x61c8864680b583ebULL
