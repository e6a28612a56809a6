// SPDX-License-Identifier: GPL-2.0-only
/* Does what the recipes look for in the less usual ways, on this machine alone: detours VERB */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/io_uring.h>
#include <malloc.h>
#include <netdb.h>
#include <nss.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../common.h"

#define PORT 4662
#define PAGE 4096

static void *volatile kept;

static void *memory_map(size_t size, int flags, int fd, off_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* Runs one request in a ring of its own, and returns the result. */
static int ring_run(struct io_uring_sqe request)
{
	struct io_uring_params p = {};
	int ring = must(syscall(SYS_io_uring_setup, 1, &p), "io_uring_setup");
	char *queues = memory_map(PAGE, MAP_SHARED, ring, IORING_OFF_SQ_RING);

	memcpy(memory_map(PAGE, MAP_SHARED, ring, IORING_OFF_SQES), &request, sizeof(request));
	*(unsigned int *)(queues + p.sq_off.tail) = 1;
	must(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0), "enter");
	return ((struct io_uring_cqe *)(queues + p.cq_off.cqes))->res;
}

static int ring_path(int opcode, const char *path, int flags, void *out)
{
	return ring_run((struct io_uring_sqe){ .opcode = opcode,
					       .fd = AT_FDCWD,
					       .addr = (uintptr_t)path,
					       .addr2 = (uintptr_t)out,
					       .open_flags = flags });
}

/* Prints the descriptors of the three opens that succeed. */
static void verb_files(void)
{
	struct file_handle *handle = kept = calloc(1, sizeof(*handle) + MAX_HANDLE_SZ);
	int made = ring_path(IORING_OP_OPENAT, "ring-made", O_CREAT | O_RDWR, NULL), mount;
	int again = ring_path(IORING_OP_OPENAT, "ring-made", O_RDONLY, NULL);
	struct iovec part = { "12345", 5 };
	struct statfs system;
	struct statx status;

	ring_path(IORING_OP_OPENAT, "ring-none", O_RDONLY, NULL);
	ring_path(IORING_OP_STATX, "ring-made", 0, &status);
	statfs("ring-none", &system);
	ring_run((struct io_uring_sqe){ .opcode = IORING_OP_FSYNC, .fd = made });
	for (int i = 0; i < 3; i++)
		must(writev(made, &part, 1), "writev");
	handle->handle_bytes = MAX_HANDLE_SZ;
	must(name_to_handle_at(made, "", handle, &mount, AT_EMPTY_PATH), "name_to_handle_at");
	printf("%d %d %d\n", made, again, open_by_handle_at(made, handle, O_RDONLY));
}

/* Each name is looked up once, and is not there before. */
static void verb_names(void)
{
	open("once-opened", O_RDONLY);
	/* NOLINTNEXTLINE(bugprone-unused-return-value) */
	access("once-asked", F_OK);
	must(open("once-made", O_CREAT | O_WRONLY, 0600), "open");
	must(mkdir("once-folder", 0700), "mkdir");
	must(access("once-made", F_OK), "access");
}

/* These differ in a 32-bit program. */
static void verb_plain(void)
{
	struct stat status;

	stat("plain-none", &status);
	syscall(SYS_statx, AT_FDCWD, "plain-none", 0, 0, NULL);
	fsync(77);
	usleep(1234);
	must(setuid(9), "setuid");
}

static void verb_signals(void)
{
	pid_t self = getpid();

	printf("%d\n", self);
	syscall(SYS_tkill, self, SIGURG);
	tgkill(self, self, SIGURG);
	sigqueue(self, SIGURG, (union sigval){});
	syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, self, 0), SIGURG, NULL, 0);
}

/* The last argument lies in a page of a file that the process has not touched. */
static void verb_exec(void)
{
	int fd = must(memfd_create("argument", 0), "memfd_create");

	must(write(fd, "untouched", 10), "write");
	execl("/bin/true", "first", "", memory_map(PAGE, MAP_PRIVATE, fd, 0), NULL);
	err(1, "exec");
}

/* Leaks 1,000, 200, 30 and 4 bytes. */
static void verb_heap(void)
{
	volatile size_t too_much = SIZE_MAX / 4;

	kept = malloc(1000);
	if (realloc(kept, too_much))
		errx(1, "realloc has succeeded");
	kept = malloc(7);
	kept = realloc(kept, 1 << 20);
	kept = realloc(kept, 200);
	kept = valloc(30);
	kept = memalign(64, 4);
	kept = malloc(50000);
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
	kept = realloc(kept, 0);
}

/* Waits in accept() until its input ends. The second connection is reset before its accept(). */
static void verb_accept(void)
{
	struct sockaddr_in at = { AF_INET, htons(PORT), .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int listener = must(socket(AF_INET, SOCK_STREAM, 0), "socket");
	char byte;

	/* From another CPU, a reset could overtake the end of its connection's handshake. */
	cpu_pin(0);
	must(bind(listener, (void *)&at, sizeof(at)), "bind");
	must(listen(listener, 2), "listen");
	if (!fork()) {
		must(read(0, &byte, 1), "read");
		for (int i = 0; i < 2; i++) {
			int client = must(socket(AF_INET, SOCK_STREAM, 0), "socket");

			setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
				   sizeof(struct linger));
			must(connect(client, (void *)&at, sizeof(at)), "connect");
			close(client);
		}
		_exit(0);
	}
	must(accept(listener, NULL, NULL), "accept");
	wait(NULL);
	must(accept(listener, NULL, NULL), "accept");
}

static int thread_end(void *unused)
{
	return 0;
}

static void *thread_return(void *unused)
{
	return unused;
}

/* Makes one thread through the C library, and prints the id of one that it makes by itself. */
static void verb_threads(void)
{
	static char stack[THREAD_STACK] __attribute__((aligned(16)));

	thread_run(thread_return, NULL);
	printf("%d\n", clone(thread_end, stack + sizeof(stack),
			     CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, NULL));
}

#ifndef __i386__
/* Makes four look-ups of names and one of an address. None goes further than /etc/hosts. */
static void verb_hosts(void)
{
	struct in_addr loopback = { htonl(INADDR_LOOPBACK) };
	struct hostent host, *result;
	struct addrinfo *found;
	char room[PAGE];
	int error;

	__nss_configure_lookup("hosts", "files");
	gethostbyname("one.invalid");
	/* NOLINTNEXTLINE(bugprone-unused-return-value) */
	getaddrinfo("two.invalid", NULL, &(struct addrinfo){ .ai_family = AF_INET }, &found);
	gethostbyname_r("three.invalid", &host, room, sizeof(room), &result, &error);
	gethostbyname2_r("four.invalid", AF_INET6, &host, room, sizeof(room), &result, &error);
	gethostbyaddr(&loopback, sizeof(loopback), AF_INET);
}

static long ssl_call(const char *name, const long *arguments)
{
	long (*function)(long, long, long, long) = dlsym(dlopen("libssl.so.3", RTLD_LAZY), name);

	if (!function)
		errx(1, "%s", dlerror());
	return function(arguments[0], arguments[1], arguments[2], arguments[3]);
}

#define SSL(name, ...) ssl_call(name, (long[4]){ __VA_ARGS__ })
#define SET_MAX_PROTO_VERSION 124
#define TLS_1_2 0x303

/* Sends 20 bytes to itself with no explicit handshake, and prints how often it wrote and read. */
static void verb_tls(void)
{
	long context = SSL("SSL_CTX_new", SSL("TLS_method", 0)), ends[2], size;
	int sockets[2], calls = 0;
	char byte = 0;

	SSL("SSL_CTX_ctrl", context, SET_MAX_PROTO_VERSION, TLS_1_2);
	SSL("SSL_CTX_set_cipher_list", context, (long)"AECDH-AES128-SHA:@SECLEVEL=0");
	must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets), "socketpair");
	for (int i = 0; i < 2; i++) {
		ends[i] = SSL("SSL_new", context);
		SSL("SSL_set_fd", ends[i], sockets[i]);
		SSL(i ? "SSL_set_accept_state" : "SSL_set_connect_state", ends[i]);
	}
	for (int got = 0; got < 20; calls++) {
		if (calls > 100)
			errx(1, "no handshake");
		SSL("SSL_write_ex", ends[0], (long)&byte, 1, (long)&size);
		got += (int)SSL("SSL_read_ex", ends[1], (long)&byte, 1, (long)&size);
	}
	printf("%d\n", calls);
}
#endif

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} verbs[] = {
		{ "files", verb_files },     { "names", verb_names },	  { "plain", verb_plain },
		{ "signals", verb_signals }, { "exec", verb_exec },	  { "heap", verb_heap },
		{ "accept", verb_accept },   { "threads", verb_threads },
#ifndef __i386__
		{ "hosts", verb_hosts },     { "tls", verb_tls },
#endif
	};

	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name)) {
			verbs[i].run();
			return 0;
		}
	}
	errx(2, "usage: detours VERB");
}
