// SPDX-License-Identifier: GPL-2.0-only
/*
 * Known waits and known values: waits VERB [NUMBER...]
 *
 * Its events are lseek(FD, N, 0), on descriptors that are not open. BEGIN and END stand for the
 * two ends of a span with the key N.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

#define VALUE 777
#define BEGIN 801
#define END 802

static void event(int fd, long n)
{
	syscall(SYS_lseek, fd, n, 0);
}

static void beginner(long key)
{
	event(BEGIN, key);
}

static void *ender(void *key)
{
	cpu_pin(1);
	prctl(PR_SET_NAME, "ender");
	event(END, (long)key);
	return NULL;
}

/* pairs MS...: each begins on CPU 0 and ends in another thread on CPU 1. Prints KEY LEAST MOST. */
static void verb_pairs(const long *numbers, int count)
{
	cpu_pin(0);
	for (long key = 1; key <= count; key++) {
		long before = now_ns(), least;

		beginner(key);
		least = -now_ns();
		usleep(numbers[key - 1] * 1000);
		least += now_ns();
		thread_run(ender, (void *)key);
		printf("%ld %ld %ld\n", key, least, now_ns() - before);
	}
}

static void verb_begin(const long *numbers, int count)
{
	for (int i = 0; i < count; i++)
		beginner(numbers[i]);
}

static void verb_end(const long *numbers, int count)
{
	for (int i = 0; i < count; i++)
		event(END, numbers[i]);
}

/*
 * flood CPU COUNT KEYS: begins and ends at random; with a COUNT of 0 for ever. It prints the counts
 * that a span would have if nobody else used it.
 */
static void verb_flood(const long *numbers, int count)
{
	long begun = 0, ended = 0, replaced = 0, unmatched = 0;
	char is_open[numbers[2]];

	memset(is_open, 0, sizeof(is_open));
	cpu_pin(numbers[0]);
	srand48(numbers[0]);
	for (long i = 0; i < numbers[1] || !numbers[1]; i++) {
		long begins = lrand48() % 2, key = lrand48() % numbers[2];

		event(begins ? BEGIN : END, key);
		begun += begins;
		replaced += begins && is_open[key];
		ended += !begins && is_open[key];
		unmatched += !begins && !is_open[key];
		is_open[key] = begins;
	}
	printf("begun %ld ended %ld replaced %ld open %ld unmatched %ld\n", begun, ended, replaced,
	       begun - ended - replaced, unmatched);
}

/* values SEED COUNT SHAPE: prints them too. The shapes are even, with a long tail, and of both signs. */
static void verb_values(const long *numbers, int count)
{
	srand48(numbers[0]);
	for (long i = 0; i < numbers[1]; i++) {
		long value = numbers[2] ? (long)exp(drand48() * 40) : lrand48() % 1000000;

		if (numbers[2] == 2 && lrand48() % 4)
			value = -value;
		event(VALUE, value);
		printf("%ld\n", value);
	}
}

static void *volatile leaked;

static void leaker(void)
{
	leaked = malloc(100);
}

static void tidy(void)
{
	void *volatile memory = malloc(3000);

	free(memory);
}

/* leak COUNT: one of two callers never frees. */
static void verb_leak(const long *numbers, int count)
{
	for (long i = 0; i < numbers[0]; i++) {
		leaker();
		tidy();
	}
}

static pthread_barrier_t everyone;

static void *gather(void *number)
{
	pthread_barrier_wait(&everyone);
	return number;
}

/* crowd COUNT: so many threads are in gather() at once. */
static void verb_crowd(const long *numbers, int count)
{
	pthread_t threads[numbers[0]];

	pthread_barrier_init(&everyone, NULL, numbers[0]);
	for (long i = 0; i < numbers[0]; i++)
		threads[i] = thread_start(gather, (void *)i);
	for (long i = 0; i < numbers[0]; i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const long *numbers, int count);
	} verbs[] = {
		{ "pairs", verb_pairs }, { "begin", verb_begin },   { "end", verb_end },
		{ "flood", verb_flood }, { "values", verb_values }, { "leak", verb_leak },
		{ "crowd", verb_crowd },
	};
	long numbers[argc + 3];

	memset(numbers, 0, sizeof(numbers));
	for (int i = 2; i < argc; i++)
		numbers[i - 2] = strtol(argv[i], NULL, 0);
	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name)) {
			verbs[i].run(numbers, argc - 2);
			return 0;
		}
	}
	errx(2, "usage: waits VERB [NUMBER...]");
}
