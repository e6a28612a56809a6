// SPDX-License-Identifier: GPL-2.0-only
#include <linux/capability.h>
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "kernel/system.h"
#include "process/inspector.h"
#include "process/process.h"

#define OWN_SOCKET 3
#define POLL_MS 250
/* Libraries may take this much address space beside the budget; xz alone can need 128 MiB. */
#define LIBRARY_BYTES (192UL << 20)
#define STUCK_MAX 64
#define BLOCKED_NS (30 * NSEC_PER_SEC)

/* A header goes before each message's bytes on the socket. */
struct message_header {
	size_t size;
	inspector_task *task; /* to the inspector */
	u64 memory; /* to the inspector: its budget */
	int code; /* to the daemon: 0, or an errno whose text is the message */
};

static struct {
	pthread_mutex_t lock; /* guards all that follows */
	pid_t pid; /* of the spawner, or 0 */
	int socket;
	void (*announce)(void *context, pid_t spawner);
	void *context;
	bool is_announced;
	/* These inspectors were killed, and may still be waiting in the kernel. */
	struct stuck {
		char *path; /* NULL if the slot is free */
		int pidfd, error;
		u64 until_ns;
	} stuck[STUCK_MAX];
} spawner = { .lock = PTHREAD_MUTEX_INITIALIZER };

static bool message_send(int socket, struct message_header h, const struct message *p)
{
	h.size = p->bytes.length;
	return bytes_send(socket, &h, sizeof(h), p) &&
	       bytes_send(socket, p->bytes.data, h.size, NULL);
}

static bool is_ready(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) > 0;
}

/* Returns whether the inspector has used the CPU since the last poll, or is waiting for one. */
static bool inspector_progresses(const struct inspector *in, u64 *used_ns)
{
	struct text stat __cleanup(text_free) = {};
	u64 before_ns = *used_ns;
	clockid_t clock;

	if (!clock_getcpuclockid(in->pid, &clock))
		*used_ns = clock_ns(clock);
	proc_read(in->pid, "stat", &stat);
	return skip_prefix(strrchr(text_string(&stat), ')') ?: "", ") R") || *used_ns != before_ns;
}

/*
 * The wait counts polls and not time, so that a suspend or a SIGSTOP does not end it. In an
 * inspector, "from" is the daemon and has no pid, and the wait has no deadline.
 */
static int bytes_receive_all(const struct inspector *from, void *data, size_t size,
			     struct message *with, int *polls)
{
	for (ssize_t got; size; size -= got, data = (char *)data + got) {
		u64 used_ns = 0;

		for (int idle = 0; from->pid && !is_ready(from->socket, POLL_MS);) {
			idle = inspector_progresses(from, &used_ns) ? 0 : idle + 1;
			if (idle * POLL_MS >= LIMIT_FILE_WAIT_S * 1000)
				return -ETIMEDOUT;
			if (++*polls * POLL_MS >= LIMIT_FILE_READ_S * 1000)
				return -ETIME;
		}
		got = bytes_receive(from->socket, data, size, 0, with);
		if (got <= 0)
			return -EPIPE;
	}
	return 0;
}

static int message_receive(const struct inspector *from, struct message_header *h,
			   struct message *p)
{
	int polls = 0, ret = bytes_receive_all(from, h, sizeof(*h), p, &polls);

	if (ret)
		return ret;
	if (h->size > budget_limit / 2 || !text_reserve(&p->bytes, h->size))
		return -ENOMEM;
	p->bytes.length = h->size;
	return bytes_receive_all(from, p->bytes.data, h->size, p, &polls);
}

static void memory_limit(u64 bytes)
{
	char sizes[64];
	rlim_t most;

	budget_limit = bytes;
	if (system_read_start("/proc/self/statm", sizes, sizeof(sizes)) < 0)
		_exit(1);
	most = strtoull(sizes, NULL, 10) * getpagesize() + min(bytes, 1ULL << 46) + LIBRARY_BYTES;
	setrlimit(RLIMIT_AS, &(struct rlimit){ most, most + 2 * LIMIT_DEBUG_FILE });
}

void inspector_mapping_allow(size_t bytes)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_AS, &limit) || limit.rlim_cur == RLIM_INFINITY)
		return;
	limit.rlim_cur = min(limit.rlim_cur + bytes, limit.rlim_max);
	setrlimit(RLIMIT_AS, &limit);
}

void inspector_drop_privileges(void)
{
	const u32 kept = 1 << CAP_DAC_READ_SEARCH | 1 << CAP_LEASE;
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct had[2] = {}, left[2] = {};

	syscall(SYS_capget, &header, had);
	left[0].effective = left[0].permitted = had[0].permitted & kept;
	if (syscall(SYS_capset, &header, left) || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		_exit(1);
}

/* Closes every descriptor but the socket, which becomes OWN_SOCKET, and names the process. */
static void process_isolate(int socket, const char *name)
{
	dup2(socket, OWN_SOCKET);
	close_range(0, OWN_SOCKET - 1, 0);
	close_range(OWN_SOCKET + 1, ~0U, 0);
	for (int fd = 0; fd < OWN_SOCKET; fd++)
		open("/dev/null", O_RDWR);
	prctl(PR_SET_NAME, name);
}

static _Noreturn void inspector_main(int socket)
{
	const struct inspector daemon = { .socket = OWN_SOCKET };
	struct message_header h;
	struct diag d;

	process_isolate(socket, "tracefs-inspect");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	bytes_send(OWN_SOCKET, &(pid_t){ getpid() }, sizeof(pid_t), NULL);
	for (int i = 0;; i++) {
		struct message given __cleanup(message_free) = {};
		struct message answer __cleanup(message_free) = {};
		int ret;

		if (message_receive(&daemon, &h, &given))
			_exit(0);
		if (!i)
			memory_limit(h.memory);
		ret = h.task(&given, &answer, &d);
		if (!ret && answer.bytes.failed)
			ret = diag_no_memory(&d);
		if (ret) {
			message_free(&answer);
			message_put_string(&answer, d.text);
		}
		message_send(OWN_SOCKET, (struct message_header){ .code = -ret }, &answer);
	}
}

/* Forks an inspector for each socket that it is sent, until the daemon has gone. */
static _Noreturn void spawner_main(int socket)
{
	struct message request = {};
	sigset_t all;
	char byte;

	process_isolate(socket, "tracefs-spawner");
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGCHLD, SIG_IGN);
	budget_keep_at(NULL);
	budget_give(budget_used());
	if (chdir("/"))
		_exit(1);
	while (bytes_receive(OWN_SOCKET, &byte, 1, 0, &request) > 0) {
		if (request.fd_count && !fork())
			inspector_main(request.fds[0]);
		message_free(&request);
	}
	_exit(0);
}

void inspectors_stop(void)
{
	if (!spawner.pid)
		return;
	close(spawner.socket);
	kill(spawner.pid, SIGKILL);
	waitpid(spawner.pid, NULL, 0);
	spawner.pid = 0;
}

static void spawner_start(void)
{
	int ends[2];
	pid_t pid;

	inspectors_stop();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return;
	pid = fork();
	if (!pid)
		spawner_main(ends[1]);
	close(ends[1]);
	if (pid < 0)
		close(ends[0]);
	spawner.pid = max(pid, 0);
	spawner.socket = ends[0];
	spawner.is_announced = false;
}

void inspectors_start(void (*announce)(void *context, pid_t spawner), void *context)
{
	spawner.announce = announce;
	spawner.context = context;
	spawner_start();
}

pid_t inspectors_spawner(void)
{
	hold_mutex(&spawner.lock);
	return spawner.pid;
}

/*
 * Returns the error of a task about that path that recently hung or died, or 0. While too many
 * inspectors are stuck, every path is refused.
 */
static int path_error(const char *path)
{
	bool has_room = false;
	int error = 0;

	hold_mutex(&spawner.lock);
	for (struct stuck *s = spawner.stuck; s < spawner.stuck + STUCK_MAX; s++) {
		if (s->path && now_ns() > s->until_ns && is_ready(s->pidfd, 0)) {
			close(s->pidfd);
			free(s->path);
			s->path = NULL;
		}
		has_room |= !s->path;
		if (s->path && streq(s->path, path))
			error = s->error;
	}
	return has_room ? error : -ETIMEDOUT;
}

static void path_block(const char *path, int pidfd, int error)
{
	struct stuck *s = spawner.stuck;

	hold_mutex(&spawner.lock);
	while (s < spawner.stuck + STUCK_MAX && s->path)
		s++;
	if (s < spawner.stuck + STUCK_MAX && (s->path = strdup(path)))
		*s = (struct stuck){ s->path, fcntl(pidfd, F_DUPFD_CLOEXEC, 0), error,
				     now_ns() + BLOCKED_NS };
}

/* Asks for an inspector that has this end of a socket, and closes the end. */
static bool spawner_ask(int end)
{
	struct message request __cleanup(message_free) = { .fds = { end }, .fd_count = 1 };

	hold_mutex(&spawner.lock);
	/* The spawner never writes, so its socket is ready only if someone has killed it. */
	if (!spawner.pid || is_ready(spawner.socket, 0))
		spawner_start();
	if (spawner.pid && spawner.announce && !spawner.is_announced)
		spawner.announce(spawner.context, spawner.pid);
	spawner.is_announced = true;
	return spawner.pid && bytes_send(spawner.socket, "", 1, &request);
}

static int inspector_start(struct inspector *in)
{
	int ends[2], own __cleanup(fd_close) = -1;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	own = ends[0];
	if (!spawner_ask(ends[1]) || read(own, &pid, sizeof(pid)) != sizeof(pid))
		return -EAGAIN;
	in->pidfd = pidfd_open(pid, 0);
	if (in->pidfd < 0)
		return -errno;
	in->pid = pid;
	in->socket = fd_take(&own);
	return 0;
}

void inspector_end(struct inspector *in)
{
	if (!in->pid)
		return;
	pidfd_send_signal(in->pidfd, SIGKILL, NULL, 0);
	close(in->socket);
	/* Wait for the exit: until then, the open files would keep a writer or an umount out. */
	is_ready(in->pidfd, POLL_MS);
	close(in->pidfd);
	in->pid = 0;
}

int inspector_answer_refuse(const char *path, struct diag *d)
{
	return diag_fail(d, EIO, 0, "the process that was reading %s has failed", path);
}

static int failure_explain(int error, const char *path, struct diag *d)
{
	if (error == -ETIMEDOUT)
		return diag_fail(d, ETIMEDOUT, 0,
				 "the file system of %s has not answered within the limit of %d s",
				 path, LIMIT_FILE_WAIT_S);
	if (error == -ETIME)
		return diag_fail(d, ETIMEDOUT, 0, "reading %s takes longer than the limit of %d s",
				 path, LIMIT_FILE_READ_S);
	return error == -ENOMEM ? diag_no_memory(d) : inspector_answer_refuse(path, d);
}

int inspector_run(struct inspector *in, const char *path, inspector_task *task,
		  struct message *given, struct message *answer, struct diag *d)
{
	struct message sent __cleanup(message_free) = *given, got __cleanup(message_free) = {};
	u64 ceiling = budget_ceiling(CLAIM_PASSING);
	struct message_header h = { .task = task, .memory = ceiling - min(budget_used(), ceiling) };
	int ret = sent.bytes.failed ? -ENOMEM : path_error(path);

	*given = *answer = (struct message){};
	if (ret)
		return failure_explain(ret, path, d);
	ret = in->pid ? 0 : inspector_start(in);
	if (ret)
		return diag_errno(d, ret, "cannot start a process to read %s", path);
	ret = message_send(in->socket, h, &sent) ? message_receive(in, &h, &got) : -EPIPE;
	if (ret && ret != -ENOMEM)
		path_block(path, in->pidfd, ret);
	if (ret) {
		in->losses++;
		inspector_end(in);
		return failure_explain(ret, path, d);
	}
	if (h.code)
		return diag_fail(d, h.code > 0 && h.code <= ERRNO_MAX ? h.code : EIO, 0, "%s",
				 message_take_string(&got) ?: "");
	*answer = got;
	got = (struct message){};
	return 0;
}
