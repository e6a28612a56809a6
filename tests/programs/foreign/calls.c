// SPDX-License-Identifier: GPL-2.0-only
/* Makes many different system calls in the current directory. Some are meant to fail. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define FAR (5LL << 32)
#define NO_CALL 1000

static char buffer[PAGE];

static void use_files(void)
{
	static const char text[] = "a line that is longer than thirty-two bytes\n\0\377";
	int fd = open("a file", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0640);
	struct iovec part = { buffer, 4 };
	struct statfs system;
	struct stat status;

	write(fd, text, sizeof(text));
	pwrite(fd, "\"\\\t", 3, 7);
	lseek(fd, -9, SEEK_END);
	read(fd, buffer, sizeof(buffer));
	pread(fd, buffer, 40, 2);
	pread(fd, buffer, 1, FAR);
	readv(fd, &part, 1);
	writev(fd, &part, 1);
	ftruncate(fd, 20);
	fsync(fd);
	fdatasync(fd);
	flock(fd, LOCK_EX | LOCK_NB);
	fcntl(fd, F_GETFL);
	fchmod(fd, 0600);
	fchown(fd, getuid(), getgid());
	fstat(fd, &status);
	fstatfs(fd, &system);
	posix_fadvise(fd, FAR, 9, POSIX_FADV_DONTNEED);
	fgetxattr(fd, "user.none", buffer, 9);
	ioctl(fd, TIOCGWINSZ, buffer);
	close(dup(fd));
	close(dup3(fd, 77, O_CLOEXEC));
	close(fd);
	close(fd);
	read(-1, buffer, 1);
}

static void use_names(void)
{
	struct statx status;
	int folder;

	umask(027);
	mkdir("folder", 0750);
	mkdir("folder", 0750);
	folder = open("folder", O_RDONLY | O_DIRECTORY);
	symlinkat("../a file", folder, "link");
	readlinkat(folder, "link", buffer, sizeof(buffer));
	linkat(AT_FDCWD, "a file", folder, "hard", AT_SYMLINK_FOLLOW);
	renameat2(folder, "hard", folder, "link", RENAME_NOREPLACE);
	statx(folder, "link", AT_SYMLINK_NOFOLLOW, STATX_SIZE, &status);
	faccessat(folder, "none", R_OK | X_OK, 0);
	utimensat(folder, "link", NULL, AT_SYMLINK_NOFOLLOW);
	syscall(SYS_getdents64, folder, buffer, sizeof(buffer));
	truncate("a file", 3);
	fchdir(folder);
	getcwd(buffer, sizeof(buffer));
	chdir("..");
	unlinkat(folder, "link", 0);
	unlinkat(folder, "hard", 0);
	unlinkat(AT_FDCWD, "folder", AT_REMOVEDIR);
	unlink("a file");
	close(folder);
}

static void use_memory(void)
{
	int fd = memfd_create("memory", MFD_CLOEXEC);
	char *pages;

	ftruncate(fd, 16L * PAGE);
	pwrite(fd, "/untouched", 11, 2L * PAGE);
	pages = mmap(NULL, 2L * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 2L * PAGE);
	/* The kernel has yet to read this page in. */
	chdir(pages);
	msync(pages, PAGE, MS_ASYNC);
	madvise(pages, PAGE, MADV_DONTNEED);
	mprotect(pages, PAGE, PROT_NONE);
	munmap(mremap(pages + PAGE, PAGE, 2L * PAGE, MREMAP_MAYMOVE), 2L * PAGE);
	(void)mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	close(fd);
}

static void use_socket(struct sockaddr *address, socklen_t size)
{
	int server = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int client = socket(address->sa_family, SOCK_STREAM, 0);
	struct sockaddr_storage peer;
	socklen_t length = size, peer_length = sizeof(peer);
	int accepted, on = 1;

	setsockopt(server, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	if (bind(server, address, size))
		return;
	getsockname(server, address, &length);
	(void)connect(client, address, size);
	listen(server, 3);
	(void)connect(client, address, size);
	accepted = accept4(server, (struct sockaddr *)&peer, &peer_length, SOCK_NONBLOCK);
	getpeername(client, address, &length);
	send(client, "ping", 4, MSG_NOSIGNAL);
	recv(accepted, buffer, 9, MSG_PEEK | MSG_DONTWAIT);
	shutdown(client, SHUT_WR);
	close(accepted);
	close(client);
	close(server);
}

static void use_sockets(void)
{
	struct sockaddr_in four = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct sockaddr_un local = { AF_UNIX, "a socket" };
	int pair[2];

	use_socket((struct sockaddr *)&four, sizeof(four));
	use_socket((struct sockaddr *)&six, sizeof(six));
	use_socket((struct sockaddr *)&local, sizeof(local));
	unlink(local.sun_path);
	socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
}

static void use_waits(void)
{
	const struct timespec moment = { 0, 1500 };
	struct epoll_event event = { EPOLLIN };
	int poller = epoll_create1(EPOLL_CLOEXEC), counter = eventfd(1, EFD_NONBLOCK), ends[2];
	struct pollfd ready = { counter, POLLIN, 0 };

	epoll_ctl(poller, EPOLL_CTL_ADD, counter, &event);
	epoll_wait(poller, &event, 1, -1);
	ppoll(&ready, 1, &moment, NULL);
	clock_nanosleep(CLOCK_MONOTONIC, 0, &moment, NULL);
	syscall(SYS_clock_gettime, CLOCK_BOOTTIME, buffer);
	close(timerfd_create(CLOCK_REALTIME, 0));
	pipe2(ends, O_NONBLOCK);
	read(ends[0], buffer, 1);
	sendfile(ends[1], counter, NULL, 1);
	sched_yield();
}

static void on_signal(int number)
{
	getppid();
}

static void use_process(void)
{
	struct utsname system;
	struct rlimit limit;
	cpu_set_t cpus;
	sigset_t signals;

	signal(SIGUSR1, on_signal);
	sigemptyset(&signals);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	kill(getpid(), SIGUSR1);
	tgkill(getpid(), gettid(), SIGUSR1);
	uname(&system);
	getrlimit(RLIMIT_NOFILE, &limit);
	getpriority(PRIO_PROCESS, 0);
	sched_getaffinity(0, sizeof(cpus), &cpus);
	prctl(PR_GET_DUMPABLE);
	getrandom(buffer, 8, GRND_NONBLOCK);
	geteuid();
	getpgid(0);
	syscall(NO_CALL, 1L, 2L, 3L, 4L, 5L, 6L);
}

static void *work(void *unused)
{
	(void)access("from a thread", F_OK);
	return NULL;
}

static void use_tasks(const char *self)
{
	pthread_t thread;
	pid_t child;

	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	child = fork();
	if (!child) {
		execl("/no/program", "none", NULL);
		execl(self, "calls", "exit", "two words", NULL);
	}
	waitpid(child, NULL, WUNTRACED);
	waitpid(-1, NULL, WNOHANG);
}

static void *replace(void *self)
{
	execl(self, "calls", "exit", NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	const char *job = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(job, "exit"))
		return 7;
	if (!strcmp(job, "exec-from-thread")) {
		pthread_create(&thread, NULL, replace, argv[0]);
		pause();
	}
	closefrom(STDERR_FILENO + 1);
	use_files();
	use_names();
	use_memory();
	use_sockets();
	use_waits();
	use_process();
	use_tasks(argv[0]);
	return 0;
}
