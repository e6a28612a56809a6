// SPDX-License-Identifier: GPL-2.0-only
/*
 * workload fchownat|getpriority COUNT [PER_SECOND [BURST]]
 * workload branches COUNT
 *
 * Stops itself so that a tracer can be aimed at it. Once continued, makes
 * COUNT calls that the kernel refuses at once, and prints the CPU time and
 * the elapsed time that they took, in nanoseconds. At a low rate it also
 * prints the time of day of each call, on stderr. "branches" calls fchownat
 * from another stack each time.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NS_PER_S 1000000000L
#define BURSTS_PER_S 1000
#define BRANCH_BITS 11
/* Valid neither as fchownat's flags nor as getpriority's "which". */
#define TAG 12345

/* Writable, so that it can be touched: a probe cannot fault it in. */
static char path[] = "/usr/share/common-licenses/GPL-2";

static long now_ns(clockid_t clock)
{
	struct timespec ts;

	clock_gettime(clock, &ts);
	return ts.tv_sec * NS_PER_S + ts.tv_nsec;
}

static void sleep_until(long ns)
{
	struct timespec ts = { ns / NS_PER_S, ns % NS_PER_S };

	if (now_ns(CLOCK_MONOTONIC) < ns)
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &ts, NULL);
}

static void call_range(long nr, long from, long to)
{
	for (long seq = from; seq < to; seq++) {
		if (nr == SYS_fchownat)
			syscall(nr, AT_FDCWD, path, seq, TAG, TAG);
		else
			syscall(nr, TAG, seq);
	}
}

static void call_paced(long nr, long count, long rate, long burst)
{
	bool slow = rate < BURSTS_PER_S;
	long start_ns = now_ns(CLOCK_MONOTONIC);

	if (!burst)
		burst = slow ? 1 : rate / BURSTS_PER_S;
	for (long seq = 0; seq < count; seq += burst) {
		long end = seq + burst < count ? seq + burst : count;

		sleep_until(start_ns + end * NS_PER_S / rate);
		if (slow)
			fprintf(stderr, "%.6f\n", now_ns(CLOCK_REALTIME) / 1e9);
		call_range(nr, seq, end);
	}
}

static void branch(long number, int bits);

/* A walk by frame pointers skips the caller of syscall(), which must not be one that differs. */
__attribute__((noipa)) static void leaf(void)
{
	call_range(SYS_fchownat, 0, 1);
	asm volatile("");
}

/* Each bit of a number chooses between these two, so each number has a stack of its own. */
__attribute__((noipa)) static void left(long number, int bits)
{
	branch(number, bits);
	asm volatile("");
}

__attribute__((noipa)) static void right(long number, int bits)
{
	branch(number, bits);
	asm volatile("");
}

static inline __attribute__((always_inline)) void branch(long number, int bits)
{
	if (bits)
		(number & 1 ? left : right)(number >> 1, bits - 1);
	else
		leaf();
}

static long syscall_named(const char *name)
{
	if (!strcmp(name, "fchownat") || !strcmp(name, "branches"))
		return SYS_fchownat;
	return strcmp(name, "getpriority") ? -1 : SYS_getpriority;
}

int main(int argc, char **argv)
{
	long nr = argc > 1 ? syscall_named(argv[1]) : -1;
	long count = argc > 2 ? atol(argv[2]) : 0;
	long rate = argc > 3 ? atol(argv[3]) : 0;
	long burst = argc > 4 ? atol(argv[4]) : 0;
	long cpu_ns, elapsed_ns;

	if (nr < 0 || count <= 0 || rate < 0 || burst < 0) {
		fputs("usage: workload fchownat|getpriority|branches COUNT [PER_SECOND [BURST]]\n",
		      stderr);
		return 2;
	}
	*(volatile char *)path = '/';
	raise(SIGSTOP);

	elapsed_ns = now_ns(CLOCK_MONOTONIC);
	cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
	if (!strcmp(argv[1], "branches"))
		for (long number = 0; number < count; number++)
			branch(number, BRANCH_BITS);
	else if (rate)
		call_paced(nr, count, rate, burst);
	else
		call_range(nr, 0, count);
	cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
	elapsed_ns = now_ns(CLOCK_MONOTONIC) - elapsed_ns;

	printf("%ld %ld\n", cpu_ns, elapsed_ns);
	return 0;
}
