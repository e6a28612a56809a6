// SPDX-License-Identifier: GPL-2.0-only
/*
 * Things that programs do which are hard on a tracer: awkward VERB [ARGUMENT]
 *
 * It is built twice. The rebuilt one has its code elsewhere, and another name for WORKER.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"
#include "seek.h"

#ifdef REBUILT
#define WORKER second_worker
asm(".text; .fill 36, 1, 0xf4");
#else
#define WORKER first_worker
#endif

/* It starts with ten bytes, or on arm64 twelve, that a probe must not be put inside. */
long constant(void);
asm(".text; .globl constant; .type constant, @function\n"
#ifdef __aarch64__
    "constant: ldxr x1, [sp]; nop; stxr w2, x1, [sp]\n"
    "ldr x0, =0x1122334455667788; ret; .ltorg\n"
#else
    "constant: movabs $0x1122334455667788, %rax; ret\n"
#endif
    ".size constant, . - constant");

static void WORKER(long n)
{
	seek(n);
}

static int step(int n)
{
	WORKER(n);
	return -n;
}

static void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		WORKER(0);
}

static void verb_constant(long unused)
{
	printf("%lx\n", constant());
}

static void verb_steps(long count)
{
	for (int i = 1; i <= count; i++)
		step(i);
}

/* A step for each line of its input. */
static void verb_serve(long unused)
{
	char line[16];

	for (int i = 1; fgets(line, sizeof(line), stdin); i++)
		dprintf(1, "%d\n", step(i));
}

static void *thread_return(void *unused)
{
	return NULL;
}

static void *thread_exec(void *unused)
{
	execl("/bin/true", "true", NULL);
	err(1, "exec");
}

static void verb_threads(long count)
{
	while (count--)
		thread_run(thread_return, NULL);
}

static void verb_exec(long unused)
{
	thread_run(thread_exec, NULL);
}

/* Seeks in it, and prints what /proc calls it. */
static void file_show(int fd)
{
	char name[256] = "";

	if (dup2(fd, SEEK_FD) < 0 || readlink("/proc/self/fd/777", name, sizeof(name) - 1) < 0)
		err(1, "a file");
	puts(name);
	WORKER(0);
}

static void verb_files(long unused)
{
	int ends[2], deleted = open("gone", O_RDWR | O_CREAT, 0600);

	if (pipe(ends) || unlink("gone"))
		err(1, "files");
	file_show(ends[0]);
	file_show(deleted);
	file_show(socket(AF_UNIX, SOCK_STREAM, 0));
	file_show(eventfd(0, 0));
	file_show(memfd_create("held", 0));
	file_show(open("/proc/self/ns/net", O_RDONLY));
	file_show((int)syscall(SYS_pidfd_open, getpid(), 0));
}

static void verb_map(long size)
{
	if (mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
		err(1, "mmap");
}

/* Maps its own code again and again. */
static void verb_remap(long count)
{
	int self = open("/proc/self/exe", O_RDONLY);

	while (count--)
		munmap(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, self, 0), 4096);
	WORKER(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long argument);
	} verbs[] = {
		{ "constant", verb_constant }, { "steps", verb_steps },	    { "serve", verb_serve },
		{ "recurse", recurse },	       { "threads", verb_threads }, { "exec", verb_exec },
		{ "files", verb_files },       { "map", verb_map },	    { "remap", verb_remap },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name)) {
			verbs[i].run(argc > 2 ? strtol(argv[2], NULL, 0) : 0);
			return 0;
		}
	}
	errx(2, "usage: awkward VERB [ARGUMENT]");
}
