// SPDX-License-Identifier: GPL-2.0-only
/* What the recipes look for, on this machine alone: provoke VERB */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <err.h>
#include <linux/filter.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common.h"

#define PORT 4661
#define BACKLOG 7
#define SWAPPED_PAGES 64

/* Sends 1,000 bytes, which the receiver drops until they have been sent again. */
static void exchange(int client, int server)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };
	struct tcp_info info = {};
	char data[1000] = "";

	must(setsockopt(server, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)), "filter");
	must(write(client, data, sizeof(data)), "write");
	while (!info.tcpi_total_retrans) {
		usleep(20000);
		getsockopt(client, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	}
	must(setsockopt(server, SOL_SOCKET, SO_DETACH_FILTER, &(int){ 0 }, sizeof(int)), "filter");
	must(recv(server, data, sizeof(data), MSG_WAITALL), "recv");
	must(shutdown(client, SHUT_WR), "shutdown");
	must(read(server, data, 1), "read");
	close(server);
	must(read(client, data, 1), "read");
	close(client);
}

static void converse(const struct sockaddr *address, socklen_t size)
{
	int listener = must(socket(address->sa_family, SOCK_STREAM, 0), "socket");
	int client = must(socket(address->sa_family, SOCK_STREAM, 0), "socket");

	must(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)), "reuse");
	must(bind(listener, address, size), "bind");
	must(listen(listener, BACKLOG), "listen");
	must(connect(client, address, size), "connect");
	exchange(client, must(accept(listener, NULL, NULL), "accept"));
	close(listener);
}

static void verb_tcp(void)
{
	struct sockaddr_in four = { AF_INET, htons(PORT), .sin_addr = { htonl(INADDR_LOOPBACK) } };
	struct sockaddr_in6 six = { AF_INET6, htons(PORT), .sin6_addr = in6addr_loopback };

	converse((void *)&four, sizeof(four));
	converse((void *)&six, sizeof(six));
}

static void verb_unix(void)
{
	char word[6];
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
	must(write(ends[0], "hello world!", 12), "write");
	must(read(ends[1], word, sizeof(word)), "read");
	must(read(ends[1], word, sizeof(word)), "read");
}

static void verb_host(void)
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo("127.0.0.1", NULL, &hints, &found))
		errx(1, "getaddrinfo");
	freeaddrinfo(found);
}

static void *library_call(void *library, const char *name, void *argument)
{
	void *(*function)(void *) = dlsym(library, name);

	if (!function)
		errx(1, "%s", dlerror());
	return function(argument);
}

/* With no peer and no role it fails at once, with -1. */
static void verb_ssl(void)
{
	void *ssl = dlopen("libssl.so.3", RTLD_LAZY), *context;

	if (!ssl)
		errx(1, "%s", dlerror());
	context = library_call(ssl, "SSL_CTX_new", library_call(ssl, "TLS_method", NULL));
	library_call(ssl, "SSL_do_handshake", library_call(ssl, "SSL_new", context));
}

static void *worker(void *unused)
{
	return unused;
}

static void verb_thread(void)
{
	thread_run(worker, NULL);
}

static void verb_setuid(void)
{
	must(setresuid(7, 8, 8), "setresuid");
	if (!setuid(0))
		errx(1, "root again");
}

static char *pages_touch(size_t size)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		err(1, "mmap");
	return memset(pages, 1, size);
}

static void verb_swap(void)
{
	size_t page = getpagesize();
	volatile char *pages = pages_touch(SWAPPED_PAGES * page);

	must(madvise((void *)pages, SWAPPED_PAGES * page, MADV_PAGEOUT), "madvise");
	for (size_t i = 0; i < SWAPPED_PAGES; i++)
		pages[i * page]++;
}

static void verb_hog(void)
{
	pages_touch(64 << 20);
}

/* Sleeps 2 ms, 400 times, once its input has ended. */
static void verb_naps(void)
{
	char byte;

	must(read(0, &byte, 1), "read");
	for (int i = 0; i < 400; i++)
		usleep(2000);
}

static void *sleep_long(void *unused)
{
	sleep(3600);
	return NULL;
}

/* Has 600 threads sleep until it is killed. */
static void verb_crowd(void)
{
	for (int i = 0; i < 600; i++)
		thread_start(sleep_long, NULL);
	pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} verbs[] = {
		{ "tcp", verb_tcp },	 { "unix", verb_unix },	    { "host", verb_host },
		{ "ssl", verb_ssl },	 { "thread", verb_thread }, { "setuid", verb_setuid },
		{ "swap", verb_swap },	 { "hog", verb_hog },	    { "naps", verb_naps },
		{ "crowd", verb_crowd },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (!strcmp(argv[1], verbs[i].name)) {
			verbs[i].run();
			return 0;
		}
	}
	errx(2, "usage: provoke VERB");
}
