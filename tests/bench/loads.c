// SPDX-License-Identifier: GPL-2.0-only
/*
 * loads NAME...
 *
 * Stops itself so that a tracer can be aimed at it. Once continued, takes many turns of each small
 * loop, and prints its name and the nanoseconds of a turn: the lower quartile, which has no tick of
 * the clock in it. It runs only in a guest, where parts/recipes has made its disks and its files.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../programs/common.h"

#if __has_include(<sys/sdt.h>)
#include <sys/sdt.h>
#else
#define DTRACE_PROBE1(provider, name, argument) errx(1, "built without sys/sdt.h")
#endif

#define TURNS 61
#define TURNS_AT_ONCE 4
/* A name that ends with "+" asks for so many with no pause, enough to make a table's key hot. */
#define MANY_TURNS 4001
#define PAGE 4096
/* A spin lasts for this many of a sampler's periods, at 99 a second and an instruction a ns. */
#define SAMPLES 10
#define SPIN_INSTRUCTIONS (SAMPLES * 1000000000L / 99)

/* Each thing is made at its first use, which is in the turn that warms up. */
#define ONCE(value)                             \
	({                                      \
		static long once_;              \
                                                \
		once_ = once_ ?: (long)(value); \
	})

static char page[PAGE] __attribute__((aligned(PAGE)));
static long turn, turns;

static int opened(const char *path, int flags)
{
	return must(open(path, O_RDWR | flags, 0600), path);
}

/* No run has two loads that call this. */
static long sockets_make(int type)
{
	static int ends[2];

	must(socketpair(AF_UNIX, type, 0, ends), "socketpair");
	return (long)ends;
}

static void load_stat(void)
{
	must(syscall(SYS_statx, AT_FDCWD, "here", 0, STATX_BASIC_STATS, page), "statx");
}

static void load_open(void)
{
	close(opened("here", 0));
}

static void load_missing(void)
{
	snprintf(page, sizeof(page), "/run/tmp/../share/../tmp/a-long-name-that-is-not-there-%ld",
		 turn);
	open(page, O_RDONLY);
}

static void load_null(void)
{
	must(read(ONCE(opened("/dev/zero", 0)), page, 1), "read");
	must(write(ONCE(opened("/dev/null", 0)), page, 1), "write");
}

static void load_file(void)
{
	int fd = ONCE(opened("xfs/file", O_CREAT));

	must(pwrite(fd, page, PAGE, 0), "write");
	must(pread(fd, page, PAGE, 0), "read");
}

static void load_mapped(void)
{
	volatile char *mapped =
		mmap(NULL, PAGE, PROT_READ, MAP_SHARED, ONCE(opened("xfs/file", 0)), 0);

	page[0] = *mapped;
	must(munmap((void *)mapped, PAGE), "munmap");
}

static void load_reopen(void)
{
	close(opened("xfs/file", 0));
}

static void load_fsync(void)
{
	must(fsync(ONCE(opened("here", 0))), "fsync");
}

static void load_syncfs(void)
{
	load_file();
	must(syncfs(ONCE(opened("xfs/file", 0))), "syncfs");
}

static void load_direct(void)
{
	must(pread(ONCE(opened("/dev/nullb0", O_DIRECT)), page, PAGE, turn * PAGE), "read");
}

static void load_queued(void)
{
	must(pwrite(ONCE(opened("/dev/nullb1", O_DIRECT)), page, PAGE, turn * PAGE), "write");
}

static void load_raid(void)
{
	must(fsync(ONCE(opened("/dev/md0", 0))), "fsync");
}

static void load_swap(void)
{
	must(madvise(page, PAGE, MADV_PAGEOUT), "madvise");
	++*(volatile char *)page;
}

static int there[2], back[2];

static void *echo(void *unused)
{
	char ball;

	while (read(there[0], &ball, 1) == 1)
		must(write(back[1], &ball, 1), "write");
	return NULL;
}

static void load_switch(void)
{
	ONCE(must(pipe(there) | pipe(back), "pipe") + thread_start(echo, NULL));
	must(write(there[1], page, 1), "write");
	must(read(back[0], page, 1), "read");
}

static void *yielder(void *unused)
{
	while (*(volatile long *)&turn < turns - 1)
		sched_yield();
	return NULL;
}

static void load_yield(void)
{
	if (!turn)
		thread_start(yielder, NULL);
	sched_yield();
}

static void *nothing(void *unused)
{
	return NULL;
}

static void load_thread(void)
{
	thread_run(nothing, NULL);
}

static pid_t command_start(char *const *argv, const posix_spawn_file_actions_t *files)
{
	pid_t pid;

	if (posix_spawn(&pid, argv[0], files, NULL, argv, (char *[]){ "HISTFILE=", NULL }))
		errx(1, "cannot run %s", argv[0]);
	return pid;
}

static void load_exec(void)
{
	char *argv[] = { "/run/busybox", "true", "first", "second", NULL };

	must(waitpid(command_start(argv, NULL), NULL, 0), "wait");
}

/* Returns a socket to a shell, which ends when this process does. */
static int shell_start(void)
{
	const int *ends = (int *)sockets_make(SOCK_STREAM | SOCK_CLOEXEC);
	posix_spawn_file_actions_t files;

	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[1], 0);
	posix_spawn_file_actions_adddup2(&files, ends[1], 1);
	posix_spawn_file_actions_addopen(&files, 2, "/dev/null", O_WRONLY, 0);
	command_start((char *[]){ "/bin/bash", "--norc", "-i", NULL }, &files);
	return ends[0];
}

static void load_typed(void)
{
	int shell = ONCE(shell_start());

	must(write(shell, "echo\n", strlen("echo\n")), "write");
	must(read(shell, page, 1), "read");
}

static void load_kill(void)
{
	must(kill(ONCE(getpid()), SIGURG), "kill");
}

static void load_setuid(void)
{
	must(syscall(SYS_setresuid, 0, 0, 0), "setresuid");
}

static void load_nap(void)
{
	must(syscall(SYS_nanosleep, &(struct timespec){ 0, 1 }, NULL), "nanosleep");
}

static void load_capable(void)
{
	must(syscall(SYS_sethostname, "guest", strlen("guest")), "sethostname");
}

static struct sockaddr *address_of(int port)
{
	static struct sockaddr_in address;

	address = (struct sockaddr_in){ AF_INET, htons(port),
					.sin_addr = { htonl(INADDR_LOOPBACK) } };
	return (struct sockaddr *)&address;
}

static int listener_make(int port)
{
	int fd = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "reuse");
	must(bind(fd, address_of(port), sizeof(struct sockaddr_in)), "bind");
	must(listen(fd, 1), "listen");
	return fd;
}

static void load_tcp(void)
{
	int listener = ONCE(listener_make(4661)), client = socket(AF_INET, SOCK_STREAM, 0), server;

	must(connect(client, address_of(4661), sizeof(struct sockaddr_in)), "connect");
	server = must(accept(listener, NULL, NULL), "accept");
	/* A reset leaves no socket in TIME_WAIT, which would slow the later turns. */
	setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(client);
	close(server);
}

static void load_refused(void)
{
	int client = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

	if (!connect(client, address_of(4662), sizeof(struct sockaddr_in)))
		errx(1, "connected");
	close(client);
}

static void load_unheard(void)
{
	must(sendto(ONCE(socket(AF_INET, SOCK_DGRAM, 0)), page, 1, 0, address_of(4662),
		    sizeof(struct sockaddr_in)),
	     "sendto");
}

static void load_stream(void)
{
	const int *ends = (int *)ONCE(sockets_make(SOCK_STREAM));

	must(write(ends[0], page, 40), "write");
	must(read(ends[1], page, 40), "read");
}

static void load_malloc(void)
{
	void *volatile block = malloc(100);

	free(block);
}

static void load_realloc(void)
{
	void *volatile block = calloc(1, 100);

	block = realloc(block, 1000);
	free(block);
}

static void load_host(void)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo("127.0.0.1", NULL, &hints, &found))
		errx(1, "getaddrinfo");
	freeaddrinfo(found);
}

static void load_hostent(void)
{
	if (!gethostbyname("127.0.0.1"))
		errx(1, "gethostbyname");
}

static long ssl_find(const char *name)
{
	void *function = dlsym(dlopen("libssl.so.3", RTLD_LAZY), name);

	if (!function)
		errx(1, "%s", dlerror());
	return (long)function;
}

#define SSL(name, ...) ((long (*)(long, ...))ONCE(ssl_find(name)))(__VA_ARGS__)

/* With no peer and no role, each of its calls fails at once. */
static long ssl_make(void)
{
	return SSL("SSL_new", SSL("SSL_CTX_new", SSL("TLS_method", 0)));
}

static void load_handshake(void)
{
	SSL("SSL_do_handshake", ONCE(ssl_make()));
}

static void load_sslwrite(void)
{
	SSL("SSL_write", ONCE(ssl_make()), page, 1);
}

long called(long number);

__attribute__((noipa)) long called(long number)
{
	return getppid() + number;
}

static void load_call(void)
{
	called(7);
}

static void load_calls(void)
{
	called(turn);
}

static void mark(long number)
{
	DTRACE_PROBE1(loads, marked, number);
}

static void load_mark(void)
{
	mark(7);
}

static void load_marks(void)
{
	mark(turn);
}

/* Each round of the loop is two instructions. */
__attribute__((noipa)) static void spin_at(int depth)
{
	if (depth)
		spin_at(depth - 1);
	for (long left = depth ? 0 : SPIN_INSTRUCTIONS / 2; left; left--)
		asm volatile("");
	asm volatile("");
}

static void load_spin(void)
{
	spin_at(0);
}

static void load_deep(void)
{
	spin_at(30);
}

#define LOAD_OF(name, turns, events)              \
	{                                         \
#name, load_##name, turns, events \
	}
#define LOAD(name) LOAD_OF(name, TURNS, 1)

static const struct load {
	const char *name;
	void (*run)(void);
	int turns;
	int events; /* a turn's time is divided by this */
} loads[] = {
	LOAD(stat),
	LOAD(open),
	LOAD(missing),
	LOAD(null),
	LOAD(file),
	LOAD(mapped),
	LOAD(reopen),
	LOAD(fsync),
	LOAD(syncfs),
	LOAD(direct),
	LOAD(queued),
	LOAD(raid),
	LOAD(swap),
	LOAD(thread),
	LOAD(exec),
	LOAD(typed),
	LOAD(kill),
	LOAD(setuid),
	LOAD(nap),
	LOAD(capable),
	LOAD(tcp),
	LOAD(refused),
	LOAD(unheard),
	LOAD(stream),
	LOAD(malloc),
	LOAD(realloc),
	LOAD(host),
	LOAD(hostent),
	LOAD(handshake),
	LOAD(sslwrite),
	LOAD(call),
	LOAD(calls),
	LOAD(mark),
	LOAD(marks),
	LOAD_OF(switch, MANY_TURNS, 2),
	LOAD_OF(yield, MANY_TURNS, 2),
	LOAD_OF(spin, 3, SAMPLES),
	LOAD_OF(deep, 3, SAMPLES),
};

static int by_size(const void *left, const void *right)
{
	return (*(long *)left > *(long *)right) - (*(long *)left < *(long *)right);
}

/* In the pauses a tracer empties its buffers, and learns what the first turn has mapped. */
static void measure(const struct load *load, const char *name)
{
	static long times[MANY_TURNS];

	turns = strchr(name, '+') ? MANY_TURNS : load->turns;
	for (turn = 0; turn < turns; turn++) {
		long start = now_ns();

		load->run();
		times[turn] = now_ns() - start;
		if (!turn && load->run != load_yield)
			usleep(900000);
		else if (turns == TURNS && turn % TURNS_AT_ONCE == 0)
			usleep(10000);
	}
	qsort(times, turns, sizeof(*times), by_size);
	printf("%s %ld\n", name, times[turns / 4] / load->events);
}

int main(int argc, char **argv)
{
	raise(SIGSTOP);
	for (int i = 1; i < argc; i++) {
		const struct load *load = loads;
		size_t length = strcspn(argv[i], "+");

		while (strncmp(load->name, argv[i], length) != 0 || load->name[length])
			if (++load == loads + sizeof(loads) / sizeof(*loads))
				errx(2, "no load \"%s\"", argv[i]);
		measure(load, argv[i]);
	}
	return 0;
}
