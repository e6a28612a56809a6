// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ways to read a stream that the shell has not: reader MODE FILE
 *
 *   poll     copy it with O_NONBLOCK and poll(2)
 *   empty    succeed if it is neither readable nor at its end
 *   many     copy it from 64 open files at once
 *   crowd    the same from 1,000
 *   exhaust  succeed if it cannot be opened 5,000 times at once
 *   seeking  read from it once, and then make 100 of seek's calls
 *   gate     wait for a byte from it, and then run the command that follows
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "common.h"
#include "seek.h"

#define MANY 64
#define CROWD 1000
#define TOO_MANY 5000

static int stream_open(const char *path, int flags)
{
	return must(open(path, O_RDONLY | flags), path);
}

static void stream_copy(int fd)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	char buf[4096];
	ssize_t size;

	while ((size = read(fd, buf, sizeof(buf)))) {
		if (size < 0 && (errno != EAGAIN || poll(&ready, 1, -1) < 0))
			err(1, "read");
		if (size > 0 && write(STDOUT_FILENO, buf, size) != size)
			err(1, "write");
	}
}

static void expect_empty(int fd)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };
	char byte;

	if (poll(&ready, 1, 0))
		errx(1, "poll says that it is ready");
	if (read(fd, &byte, 1) >= 0 || errno != EAGAIN)
		errx(1, "read does not give EAGAIN");
}

static void *thread_copy(void *path)
{
	stream_copy(stream_open(path, 0));
	return NULL;
}

static void copy_many(char *path, int count)
{
	pthread_t threads[CROWD];

	for (int i = 0; i < count; i++)
		threads[i] = thread_start(thread_copy, path);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void expect_refusal(const char *path)
{
	for (int i = 0; i < TOO_MANY; i++)
		if (open(path, O_RDONLY) < 0)
			return;
	errx(1, "no open was refused");
}

static void byte_read(const char *path)
{
	char byte;

	must(read(stream_open(path, 0), &byte, 1), path);
}

static void read_and_seek(const char *path)
{
	byte_read(path);
	for (int n = 1; n <= 100; n++)
		seek(n);
}

/* A shell would make calls of its own before the command's. */
static void gate_pass(char **argv)
{
	byte_read(argv[0]);
	must(execvp(argv[1], argv + 1), argv[1]);
}

int main(int argc, char **argv)
{
	const char *mode = argc >= 3 ? argv[1] : "";

	if (!strcmp(mode, "poll"))
		stream_copy(stream_open(argv[2], O_NONBLOCK));
	else if (!strcmp(mode, "empty"))
		expect_empty(stream_open(argv[2], O_NONBLOCK));
	else if (!strcmp(mode, "many"))
		copy_many(argv[2], MANY);
	else if (!strcmp(mode, "crowd"))
		copy_many(argv[2], CROWD);
	else if (!strcmp(mode, "exhaust"))
		expect_refusal(argv[2]);
	else if (!strcmp(mode, "seeking"))
		read_and_seek(argv[2]);
	else if (!strcmp(mode, "gate") && argc > 3)
		gate_pass(argv + 2);
	else
		errx(2, "usage: reader poll|empty|many|crowd|exhaust|seeking|gate FILE");
	return 0;
}
