/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's everyday vocabulary. */
#ifndef BASE_BASE_H
#define BASE_BASE_H

#include <errno.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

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

/* For memory shared with the kernel or another thread. */
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
/* An exchange, since the thread sanitizer does not take a bare fence. */
#define fence() ((void)__sync_fetch_and_add(&(int){ 0 }, 0))

#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL

static inline bool streq(const char *a, const char *b)
{
	return !strcmp(a, b);
}

/* Returns what follows the prefix, or NULL. */
static inline const char *skip_prefix(const char *s, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(s, prefix, length) ? NULL : s + length;
}

/* The bits of an integer of 1 to 8 bytes. */
static inline u64 size_mask(size_t size)
{
	return size < 8 ? (1ULL << size * 8) - 1 : ~0ULL;
}

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* How far a time namespace has moved CLOCK_MONOTONIC from the time in the records. */
extern u64 clock_offset_ns;

static inline u64 now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - clock_offset_ns;
}

/* A file's time as the records would have it. One from the future says nothing of when. */
static inline u64 stamp_time(const struct timespec *stamp)
{
	u64 age_ns = clock_ns(CLOCK_REALTIME) - (stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec);
	u64 now = now_ns();

	return now - min(age_ns, now);
}

/* When something happened: a record's moment, or for a table's row from its first hit on. */
struct period {
	u64 from_ns, to_ns;
};

#define FOREVER (~0ULL)

static inline struct period moment(u64 time_ns)
{
	return (struct period){ time_ns, time_ns };
}

static inline void fd_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

#endif
