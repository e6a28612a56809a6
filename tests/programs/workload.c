// SPDX-License-Identifier: GPL-2.0-only
/*
 * System calls with known arguments: workload [-n COMM] VERB [ARGUMENT...]
 *
 * It takes the name COMM, "subject" by default, only once it has started, so
 * a filter on that name leaves out the dynamic linker's calls.
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common.h"

#define PORT 4660
#define THREADS_MAX 2000

/* open PATH...: tries each, whether it exists or not. */
static void verb_open(char **args)
{
	for (; *args; args++) {
		int fd = open(*args, O_RDONLY);

		if (fd >= 0)
			close(fd);
	}
}

/* file: one open, one read of 10 bytes, and one execve that fails. */
static void verb_file(char **args)
{
	char path[] = "/etc/passwd", program[] = "/no/wl", word[] = "file";
	char *vector[] = { program, word, NULL }, buf[10];

	must(read(must(open(path, O_RDONLY), path), buf, sizeof(buf)), path);
	execv(program, vector);
}

/* access DFD PATH MODE ...: faccessat2, with the call's number as its flags. */
static void verb_access(char **args)
{
	for (long n = 1; args[0] && args[1] && args[2]; args += 3, n++)
		syscall(SYS_faccessat2, strtol(args[0], NULL, 0), args[1], strtol(args[2], NULL, 0),
			n);
}

/* sleep MS...: prints the nanoseconds asked for and taken. */
static void verb_sleep(char **args)
{
	for (; *args; args++) {
		struct timespec t = { 0, strtol(*args, NULL, 0) * 1000000 };
		long start_ns = now_ns();

		must(nanosleep(&t, NULL), "nanosleep");
		printf("%ld %ld\n", t.tv_nsec, now_ns() - start_ns);
	}
}

static void sleeper_await(pid_t pid)
{
	char path[64], stat[256];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	do {
		int fd = must(open(path, O_RDONLY), path);

		stat[must(read(fd, stat, sizeof(stat) - 1), path)] = '\0';
		close(fd);
		usleep(1000);
	} while (!strstr(stat, ") S "));
}

static void timed_read(int fd, const char *name, size_t count)
{
	long start_ns = now_ns();
	char buf[256];

	must(read(fd, buf, count), name);
	printf("%s %zu %ld\n", name, count, now_ns() - start_ns);
}

/*
 * reads: 100 from /dev/zero and 5 slow ones from a new FIFO, "slow". Prints
 * the name, the count, which is unique, and the nanoseconds of each.
 */
static void verb_reads(char **args)
{
	int zero = must(open("/dev/zero", O_RDONLY), "/dev/zero"), fifo;

	must(mkfifo("slow", 0600), "slow");
	fifo = must(open("slow", O_RDWR), "slow");
	for (size_t count = 1; count <= 105; count++) {
		if (count % 21) {
			timed_read(zero, "zero", count);
			continue;
		}
		if (!must(fork(), "fork")) {
			prctl(PR_SET_NAME, "writer");
			sleeper_await(getppid());
			usleep(5000);
			_exit(write(fifo, "abc", 3) != 3);
		}
		timed_read(fifo, "slow", count);
		wait(NULL);
	}
}

static int gate[2];

static void *gate_wait(void *tid)
{
	char byte;

	__atomic_store_n((pid_t *)tid, gettid(), __ATOMIC_RELEASE);
	must(read(gate[0], &byte, 1), "read");
	return NULL;
}

/* block N: N threads are in read(2) at once; each then gets one byte. */
static void verb_block(char **args)
{
	static pthread_t threads[THREADS_MAX];
	static pid_t tids[THREADS_MAX];
	static char bytes[THREADS_MAX];
	long count = args[0] ? strtol(args[0], NULL, 0) : 0;

	if (count < 1 || count > THREADS_MAX)
		errx(2, "block takes from 1 to %d", THREADS_MAX);
	must(pipe(gate), "pipe");
	for (long i = 0; i < count; i++)
		threads[i] = thread_start(gate_wait, &tids[i]);
	for (long i = 0; i < count; i++) {
		while (!__atomic_load_n(&tids[i], __ATOMIC_ACQUIRE))
			usleep(1000);
		sleeper_await(tids[i]);
	}
	must(write(gate[1], bytes, count), "write");
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* udp: sends one datagram to its own socket, 127.0.0.1:4660. */
static void verb_udp(char **args)
{
	struct sockaddr_in self = { .sin_family = AF_INET,
				    .sin_port = htons(PORT),
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");

	must(bind(fd, (struct sockaddr *)&self, sizeof(self)), "bind");
	must(connect(fd, (struct sockaddr *)&self, sizeof(self)), "connect");
	must(send(fd, "hello", 5, 0), "send");
}

/* tcp: sends 1,000 bytes to itself on 127.0.0.1:4660, sees them acknowledged, and closes. */
static void verb_tcp(char **args)
{
	struct sockaddr_in self = { .sin_family = AF_INET,
				    .sin_port = htons(PORT),
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket"), server;
	int client = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	char bytes[1000] = "";

	must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)),
	     "setsockopt");
	must(bind(listener, (struct sockaddr *)&self, sizeof(self)), "bind");
	must(listen(listener, 1), "listen");
	must(connect(client, (struct sockaddr *)&self, sizeof(self)), "connect");
	server = must(accept(listener, NULL, NULL), "accept");
	must(send(client, bytes, sizeof(bytes), 0), "send");
	must(recv(server, bytes, sizeof(bytes), MSG_WAITALL), "recv");
	must(send(server, bytes, 1, 0), "send");
	must(recv(client, bytes, 1, 0), "recv");
	close(client);
	close(server);
}

static void signal_ignore(int number)
{
}

/* signal: sends itself SIGUSR1. */
static void verb_signal(char **args)
{
	signal(SIGUSR1, signal_ignore);
	must(kill(getpid(), SIGUSR1), "kill");
}

/* mixed DEVICE: a little of everything, for comparing tracepoints. */
static void verb_mixed(char **args)
{
	static char sector[4096] __attribute__((aligned(4096)));
	int fd = must(open(args[0] ?: "", O_RDONLY | O_DIRECT), "the device");

	must(lseek(fd, sizeof(sector), SEEK_SET), "lseek");
	must(read(fd, sector, sizeof(sector)), "read");
	verb_udp(args);
	verb_signal(args);
	if (!must(fork(), "fork"))
		_exit(0);
	wait(NULL);
	usleep(20000);
}

static const struct verb {
	const char *name;
	void (*run)(char **args);
} verbs[] = {
	{ "open", verb_open },	 { "file", verb_file },	    { "access", verb_access },
	{ "sleep", verb_sleep }, { "reads", verb_reads },   { "block", verb_block },
	{ "udp", verb_udp },	 { "signal", verb_signal }, { "mixed", verb_mixed },
	{ "tcp", verb_tcp },
};

int main(int argc, char **argv)
{
	const char *comm = "subject";

	if (argc > 3 && !strcmp(argv[1], "-n")) {
		comm = argv[2];
		argv += 2;
	}
	for (size_t i = 0; argv[1] && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (strcmp(argv[1], verbs[i].name) != 0)
			continue;
		prctl(PR_SET_NAME, comm);
		verbs[i].run(argv + 2);
		prctl(PR_SET_NAME, "workload");
		return 0;
	}
	errx(2, "usage: workload [-n COMM] VERB [ARGUMENT...]");
}
