/* SPDX-License-Identifier: GPL-2.0-only */
/* What several of the traced programs need. Any failure ends the program. */
#ifndef COMMON_H
#define COMMON_H

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <time.h>

/* Lets a small guest have thousands of threads. */
#define THREAD_STACK (128 << 10)

static inline int must(long ret, const char *what)
{
	if (ret < 0)
		err(1, "%s", what);
	return (int)ret;
}

static inline long now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000L + t.tv_nsec;
}

static inline void cpu_pin(long cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %ld", cpu);
}

static inline pthread_t thread_start(void *(*body)(void *), void *argument)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK);
	if (pthread_create(&thread, &small, body, argument))
		errx(1, "no room for a thread");
	return thread;
}

static inline void thread_run(void *(*body)(void *), void *argument)
{
	pthread_join(thread_start(body, argument), NULL);
}

#endif
