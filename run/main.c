// SPDX-License-Identifier: GPL-2.0-only
/* tracefs-run(8): the order of the steps, and the ways in which a trace ends. */
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/pidfd.h>

#include "base/escape.h"
#include "run.h"

/* timeout(1) sends its signal twice at once, which must not count as insisting. */
#define INSISTING_NS NSEC_PER_SEC
#define RECORDER_LOOK_MS 100

static sigset_t ending_signals;
static volatile sig_atomic_t is_tracing;
static pid_t own_pid;
static int signalled_fd;

static void children_end(void)
{
	command_end();
	mount_end();
	command_wait();
}

/* It writes "stop" itself, since the program may be waiting for room in its output. */
static void on_signal(int number)
{
	static u64 first_ns;
	int saved_errno = errno;

	if (is_tracing && !first_ns) {
		first_ns = now_ns();
		mount_stop();
		eventfd_write(signalled_fd, 1);
	} else if (!is_tracing || now_ns() > first_ns + INSISTING_NS) {
		/* The daemon's process has this handler too, until its exec. */
		if (!is_tracing && getpid() == own_pid)
			children_end();
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved_errno;
}

static void signals_catch(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, hangup;

	own_pid = getpid();
	signalled_fd = eventfd(0, EFD_CLOEXEC);
	if (signalled_fd < 0)
		err(1, "eventfd");
	/* These become failed writes. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);
	sigemptyset(&ending_signals);
	sigaddset(&ending_signals, SIGINT);
	sigaddset(&ending_signals, SIGTERM);
	sigaddset(&ending_signals, SIGHUP);
	action.sa_mask = ending_signals;
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	/* Under nohup(1) it goes on. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaction(SIGHUP, &action, NULL);
}

static bool has_scope(void)
{
	return !streq(mount_value("status", "scope"), "all");
}

static void recipe_tell(const char *recipe, const struct options *o, string_list *shown)
{
	string_list unscoped __cleanup(strings_free) = directives_find(recipe, "unscoped");
	string_list shows __cleanup(strings_free) = directives_find(recipe, "show");
	string_list alsos __cleanup(strings_free) = directives_find(recipe, "also");

	if (unscoped.count && has_scope())
		errx(1, "%s So trace with no -p, command or scope.", unscoped.items[0]);
	ctl_tell(recipe);
	vec_for_each(directive, &shows)
		string_add(shown, word_next(&(char *){ *directive }) ?: "");
	vec_for_each(directive, &alsos)
		also_follow(recipe, *directive, o->pid, o->quiet);
}

/* The instance is stopped meanwhile, so that all the probes begin together. */
static void probes_define(struct options *o, string_list *shown)
{
	struct text text __cleanup(text_free) = {};

	if (o->scope.length && has_scope())
		errx(STATUS_USAGE, "-o gives a scope already, so give no -p, -c, -u or command");
	ctl_tell("stop");
	ctl_tell(text_whole(&o->scope));
	text_puts(&text, mount_value("status", "scope"));
	vec_for_each(recipe, &o->recipes)
		recipe_tell(*recipe, o, shown);
	/* A saved ctl file may have its own scope, and may say "start". */
	if (o->scope.length && !streq(text_whole(&text), mount_value("status", "scope")))
		ctl_tell(text_whole(&o->scope));
	if (streq(mount_value("status", "state"), "running"))
		ctl_tell("stop");
	/* The command's first stacks are then whole. A script is refused, which does no harm. */
	if (*command_program && strstr(mount_read("ctl"), "$ustack")) {
		text.length = 0;
		escape_quoted(&text, command_program, strlen(command_program));
		ctl_offer("preload %s", text_whole(&text));
	}
}

/*
 * A flight recorder has no stream to end, and none whose reader is left out of the trace. So this
 * makes no calls while it waits, unless a probe can stop the instance.
 */
static void recorder_await(const struct options *o, int watched_fd, bool stops_itself)
{
	struct pollfd fds[] = { { .fd = watched_fd, .events = POLLIN },
				{ .fd = signalled_fd, .events = POLLIN },
				{ .fd = daemon_pidfd, .events = POLLIN },
				{ .fd = STDOUT_FILENO } };
	u64 began_ns = now_ns(), passed_ns;

	while ((passed_ns = now_ns() - began_ns) < o->duration_ns) {
		u64 left_ms = (o->duration_ns - passed_ns) / NSEC_PER_MSEC + 1;

		if (poll(fds, ARRAY_SIZE(fds),
			 (int)min(left_ms, stops_itself ? RECORDER_LOOK_MS : INT_MAX)) > 0 ||
		    (stops_itself && !streq(mount_value("status", "state"), "running")))
			break;
	}
}

/* Returns 0, or the negative errno of the output. */
static int trace(const struct options *o, struct output *out)
{
	int watched_fd = o->pid ? pidfd_open(o->pid, 0) : command_pidfd, ret = 0;
	bool is_recorder = out->stream_fd < 0;
	bool stops_itself = is_recorder && strstr(mount_read("ctl"), " do stop");
	char lines[64] = "start";

	if (o->pid && watched_fd < 0)
		err(1, "cannot follow process %d", o->pid);
	/* This first read, of a stream that has ended, takes this process out of the trace. */
	if (!is_recorder)
		ret = output_follow(out, -1);
	if (ret)
		return ret;
	/* Now /proc/PID/cwd leads to the files, and no other file system is kept busy. */
	if (fchdir(mount_fd))
		mount_fail(".");

	if (o->duration_ns != FOREVER)
		snprintf(lines, sizeof(lines), "start\nstop after %lluns", o->duration_ns);
	/* The handler's "stop" must not come before this "start". */
	sigprocmask(SIG_BLOCK, &ending_signals, NULL);
	ctl_tell(lines);
	is_tracing = true;
	if (!o->quiet && isatty(STDERR_FILENO))
		warnx("tracing; Ctrl-C ends it");
	command_release();
	sigprocmask(SIG_UNBLOCK, &ending_signals, NULL);

	if (is_recorder)
		recorder_await(o, watched_fd, stops_itself);
	else
		ret = output_follow(out, watched_fd);
	mount_stop();
	return ret ?: output_finish(out);
}

int main(int argc, char **argv)
{
	static string_list shown;
	static struct options o;
	static struct output out;
	int ret, status, fd;

	options_parse(argc, argv, &o);
	/* What is opened later must not get the number of a closed one. The command finds it closed. */
	while ((fd = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
		;
	fd_close(&fd);
	if (o.command)
		text_printf(&o.scope, "scope pid %d", command_fork(o.command));
	atexit(children_end);
	signals_catch();
	mount_start(text_whole(&o.mount));
	probes_define(&o, &shown);
	output_open(&out, &o, &shown);
	if (!o.quiet)
		remarks_of_states(false);
	ret = trace(&o, &out);
	if (ret && ret != -EPIPE)
		warnx("%s: %s", o.output ?: "standard output", strerror(-ret));
	if (!o.quiet)
		remarks_end(&out);
	/* The tables came first, since the command's end would end what it has left unfinished. */
	command_end();
	mount_end();
	status = command_wait();
	if (ret)
		return ret == -EPIPE ? STATUS_OF_SIGNAL(SIGPIPE) : 1;
	return status;
}
