/* SPDX-License-Identifier: GPL-2.0-only */
/* Small helpers that the whole daemon uses. */
#pragma once

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/types.h"

/* These order accesses to memory that the kernel or another thread shares. */
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
/* This is an atomic addition, since the thread sanitizer does not take a bare fence. */
#define fence() ((void)__sync_fetch_and_add(&(int){ 0 }, 0))

/* This calls the function with the variable's address when the variable goes out of scope. */
#define __cleanup(function) __attribute__((__cleanup__(function)))

static inline void mutex_release(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

/* This takes a mutex until the end of the block. Other locks have a hold_ macro of their own. */
#define hold_mutex(mutex) \
	pthread_mutex_t *held_mutex_ __cleanup(mutex_release) = (pthread_mutex_lock(mutex), mutex)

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

/* Returns a mask of all the bits of an integer of 1 to 8 bytes. */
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

/* A time namespace has moved CLOCK_MONOTONIC this far from the time in the records. */
extern u64 clock_offset_ns;

static inline u64 now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - clock_offset_ns;
}

/* Converts a file's time to the records' clock. A time in the future gives 0. */
static inline u64 stamp_time(const struct timespec *stamp)
{
	u64 age_ns = clock_ns(CLOCK_REALTIME) - (stamp->tv_sec * NSEC_PER_SEC + stamp->tv_nsec);
	u64 now = now_ns();

	return now - min(age_ns, now);
}

/* A period covers a record's one moment, or for a table's row all time since its first hit. */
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

/* Hands over a descriptor that would otherwise be closed at the end of its scope. */
static inline int fd_take(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
