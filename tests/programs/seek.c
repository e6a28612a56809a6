// SPDX-License-Identifier: GPL-2.0-only
/*
 * Numbered events: lseek(777, N, 0), for N from FIRST on.
 *
 *   seek [-c CPU]... [-w FILE]... [-f FIRST] COUNT
 *
 * It moves to the next CPU every 100 calls. Every 1,000 calls it waits until
 * each FILE has a line for every call, so that a small buffer loses nothing
 * however slow the machine is. A COUNT of 0 never ends.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"
#include "seek.h"

#define CALLS_PER_HOP 100
#define CALLS_PER_WAIT 1000
#define PATIENCE_MS 60000
#define LIST_MAX 8

struct output {
	int fd;
	long lines;
};

static void output_await(struct output *o, long lines)
{
	static char buf[65536];

	for (int waited_ms = 0; o->lines < lines;) {
		ssize_t size = read(o->fd, buf, sizeof(buf));

		for (ssize_t i = 0; i < size; i++)
			o->lines += buf[i] == '\n';
		if (size > 0)
			continue;
		if (waited_ms > PATIENCE_MS)
			errx(1, "a reader has %ld lines of %ld", o->lines, lines);
		usleep(10000);
		waited_ms += 10;
	}
}

int main(int argc, char **argv)
{
	struct output outputs[LIST_MAX] = {};
	int option, cpu_count = 0, output_count = 0;
	long cpus[LIST_MAX], first = 1, count;

	while ((option = getopt(argc, argv, "c:w:f:")) != -1) {
		if (option == 'c' && cpu_count < LIST_MAX) {
			cpus[cpu_count++] = strtol(optarg, NULL, 0);
		} else if (option == 'w' && output_count < LIST_MAX) {
			outputs[output_count].fd = open(optarg, O_RDONLY);
			if (outputs[output_count++].fd < 0)
				err(1, "%s", optarg);
		} else if (option == 'f') {
			first = strtol(optarg, NULL, 0);
		} else {
			return 2;
		}
	}
	if (optind != argc - 1)
		errx(2, "usage: seek [-c CPU]... [-w FILE]... [-f FIRST] COUNT");
	count = strtol(argv[optind], NULL, 0);

	for (long i = 0; !count || i < count; i++) {
		if (cpu_count && i % CALLS_PER_HOP == 0)
			cpu_pin(cpus[i / CALLS_PER_HOP % cpu_count]);
		seek(first + i);
		if ((i + 1) % CALLS_PER_WAIT == 0)
			for (int k = 0; k < output_count; k++)
				output_await(&outputs[k], i + 1);
	}
	return 0;
}
