// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes sockets and packets in a network namespace of its own: network VERB
 * It stops itself once it has the namespace, and again wherever the test has to look.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "common.h"

#define LOOPBACK 1
#define CROWD 66000

struct address {
	union {
		struct sockaddr any;
		struct sockaddr_in four;
		struct sockaddr_in6 six;
		struct sockaddr_un local;
	};
	socklen_t size;
};

static struct address inet(const char *host, int port)
{
	struct address a = { .four = { AF_INET, htons(port) }, sizeof(a.four) };

	if (inet_pton(AF_INET, host, &a.four.sin_addr) == 1)
		return a;
	a = (struct address){ .six = { AF_INET6, htons(port) }, sizeof(a.six) };
	inet_pton(AF_INET6, host, &a.six.sin6_addr);
	return a;
}

/* An @ stands for a NUL. */
static struct address local(const char *name)
{
	struct address a = { .local = { AF_UNIX }, sizeof(sa_family_t) + strlen(name) };

	for (size_t i = 0; name[i]; i++)
		a.local.sun_path[i] = name[i] == '@' ? '\0' : name[i];
	return a;
}

static void option_set(int fd, int level, int name, int value)
{
	must(setsockopt(fd, level, name, &value, sizeof(value)), "setsockopt");
}

static int bound(int type, struct address a)
{
	int fd = must(socket(a.any.sa_family, type, 0), "socket");

	if (a.any.sa_family != AF_UNIX)
		option_set(fd, SOL_IP, IP_FREEBIND, 1);
	must(bind(fd, &a.any, a.size), "bind");
	if (type == SOCK_STREAM)
		must(listen(fd, 5), "listen");
	return fd;
}

static int connected(int type, struct address a)
{
	int fd = must(socket(a.any.sa_family, type, 0), "socket");

	must(connect(fd, &a.any, a.size), "connect");
	return fd;
}

static int accepted(int listener)
{
	return must(accept(listener, NULL, NULL), "accept");
}

/* Leaves a listener, a connection, one in TIME-WAIT, and one that is still a request. */
static void tcp_states(const char *own, const char *peer, int port)
{
	int listener = bound(SOCK_STREAM, inet(own, port)), server;
	char byte;

	connected(SOCK_STREAM, inet(peer, port));
	accepted(listener);
	close(connected(SOCK_STREAM, inet(peer, port)));
	server = accepted(listener);
	must(read(server, &byte, 1), "read");
	close(server);
	option_set(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, 600);
	connected(SOCK_STREAM, inet(peer, port));
}

static void unix_sockets(void)
{
	struct address peer = local("peer");
	char longest[sizeof(peer.local.sun_path) + 1] = "";
	const char *names[] = { "db.sock", "@abstract@name@", longest };
	int ends[2];

	memset(longest, 'n', sizeof(longest) - 1);
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		int listener = bound(SOCK_STREAM, local(names[i]));

		connected(SOCK_STREAM, local(names[i]));
		accepted(listener);
	}
	bound(SOCK_DGRAM, peer);
	must(connect(bound(SOCK_DGRAM, local("own")), &peer.any, peer.size), "connect");
	must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
	must(socket(AF_UNIX, SOCK_DGRAM, 0), "socket");
}

/* Ends by asking for the name of each socket that has a descriptor. */
static void verb_sockets(void)
{
	static const unsigned short groups[] = { 0x2001, 0xf, 0xa0, 0xb00, 0xffff, 1, 0x1000, 0x9 };
	struct address a;
	int last;

	tcp_states("127.0.100.9", "127.0.100.9", 1);
	tcp_states("::1", "::1", 65535);
	tcp_states("::", "127.0.0.10", 10000);
	bound(SOCK_DGRAM, inet("0.0.0.0", 53));
	connected(SOCK_DGRAM, inet("127.255.199.200", 9999));
	connected(SOCK_DGRAM, inet("::1", 53));
	/* These addresses have zeros in every choice of their groups. */
	for (int zeros = 0; zeros < 256; zeros++) {
		a = inet("::", 20000 + zeros);
		for (int i = 0; i < 8; i++)
			a.six.sin6_addr.s6_addr16[i] = zeros >> i & 1 ? 0 : htons(groups[i]);
		bound(SOCK_DGRAM, a);
	}
	unix_sockets();
	last = must(socket(AF_INET, SOCK_RAW, IPPROTO_ICMP), "socket");
	for (int fd = 3; fd <= last; fd++)
		getsockname(fd, &a.any, &(socklen_t){ sizeof(a.local) });
	raise(SIGSTOP);
}

/* Each descriptor is asked for its name as number 99, and then closed. */
static void verb_descriptors(void)
{
	int all[] = { bound(SOCK_DGRAM, inet("::1", 53)), bound(SOCK_DGRAM, local("a b\n\"")),
		      must(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), "socket"),
		      must(open("/dev/null", O_RDONLY), "open") };

	for (size_t i = 0; i < sizeof(all) / sizeof(*all); i++) {
		dup2(all[i], 99);
		getsockname(99, &(struct sockaddr){}, &(socklen_t){ 0 });
		close(99);
	}
	close(all[0]);
	close(99);
}

/* Receives the frame as a driver does, which marks no header but the link's. */
static void frame_receive(const unsigned char *frame, size_t size)
{
	const struct bpf_insn passes[] = { { BPF_ALU64 | BPF_MOV, .imm = XDP_PASS },
					   { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr a;
	int program;

	memset(&a, 0, sizeof(a));
	a.prog_type = BPF_PROG_TYPE_XDP;
	a.insn_cnt = 2;
	a.insns = (long)passes;
	a.license = (long)"GPL";
	program = must(syscall(SYS_bpf, BPF_PROG_LOAD, &a, sizeof(a)), "XDP");
	memset(&a, 0, sizeof(a));
	a.test.prog_fd = program;
	a.test.data_in = (long)frame;
	a.test.data_size_in = size;
	a.test.flags = BPF_F_TEST_XDP_LIVE_FRAMES;
	a.test.batch_size = 1;
	must(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &a, sizeof(a)), "test run");
}

/* Each line of the input is a frame in hexadecimal, from its type on. It arrives twice. */
static void frames_send(void)
{
	struct sockaddr_ll link = { AF_PACKET, .sll_ifindex = LOOPBACK };
	int fd = must(socket(AF_PACKET, SOCK_RAW, 0), "socket");
	char line[1024];

	while (fgets(line, sizeof(line), stdin)) {
		unsigned char frame[sizeof(line)] = {};
		size_t size = 12;

		for (int at = 0, used; sscanf(line + at, "%2hhx%n", &frame[size], &used) == 1;
		     at += used)
			size++;
		must(sendto(fd, frame, size, 0, (void *)&link, sizeof(link)), "sendto");
		frame_receive(frame, size);
	}
}

static void verb_packets(void)
{
	static const char *const hosts[] = { "127.0.0.9", "::1" };
	static const unsigned char options[8] = { [2] = 1, 4 };
	char data[3000] = "";

	for (size_t i = 0; i < 2; i++) {
		int listener = bound(SOCK_STREAM, inet(hosts[i], 80));
		int fd = connected(SOCK_DGRAM, inet(hosts[i], 7000));

		bound(SOCK_DGRAM, inet(hosts[i], 7000));
		connected(SOCK_STREAM, inet(hosts[i], 80));
		accepted(listener);
		must(write(fd, data, sizeof(data)), "write");
		if (i) {
			must(setsockopt(fd, SOL_IPV6, IPV6_HOPOPTS, options, 8), "options");
			must(setsockopt(fd, SOL_IPV6, IPV6_DSTOPTS, options, 8), "options");
			must(write(fd, data, sizeof(data)), "write");
		}
		must(write(connected(SOCK_DGRAM, inet(hosts[i], 7001)), data, 1), "write");
	}
	frames_send();
	raise(SIGSTOP);
}

static void deafen(int fd)
{
	struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
	struct sock_fprog filter = { 1, &drop };

	must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)), "filter");
}

static unsigned int drops(int fd)
{
	unsigned int info[SK_MEMINFO_VARS];

	must(getsockopt(fd, SOL_SOCKET, SO_MEMINFO, info, &(socklen_t){ sizeof(info) }), "meminfo");
	return info[SK_MEMINFO_DROPS];
}

/* The server drops what the client sends, which so has to be sent again. */
static void suffer(int client, int server, int closes)
{
	unsigned int before = drops(server);
	char byte;

	deafen(server);
	must(closes ? close(client) : write(client, "", 1), "send");
	while (drops(server) == before)
		usleep(10000);
	option_set(server, SOL_SOCKET, SO_DETACH_FILTER, 0);
	must(read(server, &byte, 1), "read");
}

/* In each round an old connection loses a byte, a closed one its FIN, and a datagram is sent. */
static void verb_sick(void)
{
	int listener = bound(SOCK_STREAM, inet("::", 80));
	int old = connected(SOCK_STREAM, inet("::1", 80)), server = accepted(listener);

	for (;;) {
		int client;

		raise(SIGSTOP);
		suffer(old, server, 0);
		client = connected(SOCK_STREAM, inet("127.0.0.1", 80));
		suffer(client, accepted(listener), 1);
		must(write(connected(SOCK_DGRAM, inet("10.9.0.2", 53)), "", 1), "write");
	}
}

/* The client drops the answer to its SYN, so the listener sends that again. */
static void verb_deaf(void)
{
	struct address a = inet("::1", 80);
	int client = must(socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");

	bound(SOCK_STREAM, a);
	deafen(client);
	if (!connect(client, &a.any, a.size))
		errx(1, "connected");
	while (drops(client) < 2)
		usleep(10000);
}

/* Asks for the name of each of 66,000 sockets, while all are open. */
static void verb_crowd(void)
{
	must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 2 * CROWD, 2 * CROWD }), "setrlimit");
	for (int i = 0; i < CROWD; i++)
		getsockname(must(socket(AF_UNIX, SOCK_DGRAM, 0), "socket"), &(struct sockaddr){},
			    &(socklen_t){ 0 });
}

static void verb_burn(void)
{
	bound(SOCK_STREAM, inet("::", 80));
	for (;;)
		;
}

static void namespace_enter(void)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	struct ifreq mtu = { .ifr_name = "lo", .ifr_mtu = 1500 };
	int fd;

	must(unshare(CLONE_NEWNET), "unshare");
	fd = must(socket(AF_INET, SOCK_DGRAM, 0), "socket");
	must(ioctl(fd, SIOCSIFMTU, &mtu), "mtu");
	must(ioctl(fd, SIOCSIFFLAGS, &up), "up");
	close(fd);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} verbs[] = {
		{ "sockets", verb_sockets }, { "descriptors", verb_descriptors },
		{ "packets", verb_packets }, { "sick", verb_sick },
		{ "burn", verb_burn },	     { "deaf", verb_deaf },
		{ "crowd", verb_crowd },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(verbs) / sizeof(*verbs); i++) {
		if (strcmp(argv[1], verbs[i].name) != 0)
			continue;
		closefrom(3);
		cpu_pin(1);
		namespace_enter();
		raise(SIGSTOP);
		verbs[i].run();
		return 0;
	}
	errx(2, "usage: network VERB");
}
