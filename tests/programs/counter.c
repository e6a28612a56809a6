// SPDX-License-Identifier: GPL-2.0-only
/*
 * For each line of its input, a thread that was there from the start, a new thread and a child
 * each add one to the variable "tally". With a number, it touches so many new pages instead, and
 * sleeps as often; after a further argument it then stops.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile int tally;

static __attribute__((noinline)) void *bump(void *unused)
{
	tally++;
	return NULL;
}

static void *serve(void *unused)
{
	pthread_t thread;

	puts("ready");
	for (int c; (c = getchar()) != EOF;) {
		if (c != '\n')
			continue;
		bump(NULL);
		pthread_create(&thread, NULL, bump, NULL);
		pthread_join(thread, NULL);
		if (!fork())
			_exit(bump(NULL) != NULL);
		wait(NULL);
		printf("%d\n", tally);
	}
	return NULL;
}

static int pages_touch(long count)
{
	for (long i = 0; i < count; i++) {
		volatile char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (page == MAP_FAILED)
			return 1;
		*page = 1;
		usleep(100);
	}
	return 0;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1)
		return pages_touch(strtol(argv[1], NULL, 10)) || (argc > 2 && raise(SIGSTOP));
	setbuf(stdout, NULL);
	return pthread_create(&thread, NULL, serve, NULL) || pthread_join(thread, NULL);
}
