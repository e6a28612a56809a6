// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <signal.h>

#include "fs.h"

/* A name that is missing here costs time, and never a wrong answer. */
static const struct {
	enum habit habits;
	const char *names[11]; /* NULL after the last */
} programs[] = {
	{ IGNORES_SIZE | COPIES_BYTES, { "cat", "tracefs-run" } },
	{ IGNORES_SIZE,
	  { "awk", "cut", "gawk", "grep", "head", "jq", "less", "mawk", "sed", "sort" } },
	{ IGNORES_SIZE | MAY_BE_TAIL, { "tail" } },
	{ MAY_BE_TAIL, { "busybox" } },
	{ SHOWS_SIZE, { "ls" } },
	{ TESTS_SIZE, { "bash", "dash", "fish", "sh", "zsh" } },
};

/* These are the latest listings of folders, in a ring. */
static struct listing {
	pid_t thread;
	fuse_ino_t folder;
} listings[64];

struct process process_or_none(pid_t thread)
{
	struct process process;

	return process_of(thread, &process) ? (struct process){} : process;
}

enum habit caller_habits(fuse_req_t req)
{
	struct process caller = process_or_none(fuse_req_ctx(req)->pid);

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		for (const char *const *name = programs[i].names; *name; name++)
			if (streq(*name, caller.name))
				return programs[i].habits;
	return 0;
}

void caller_has_listed(fuse_req_t req, const struct entry *folder)
{
	static size_t count;

	listings[count++ % ARRAY_SIZE(listings)] =
		(struct listing){ fuse_req_ctx(req)->pid, folder->inode };
}

/* A folder of 0 stands for any. */
static bool has_listed(pid_t thread, fuse_ino_t folder)
{
	for (size_t i = 0; thread && i < ARRAY_SIZE(listings); i++)
		if (listings[i].thread == thread && (!folder || listings[i].folder == folder))
			return true;
	return false;
}

/* A shell has closed the folder before it uses the names that it has found there. */
static bool is_amid_listing(pid_t thread, fuse_ino_t folder)
{
	return has_listed(thread, folder) && process_holds(thread, folder);
}

bool caller_is_sweeping(fuse_req_t req, const struct entry *file, int open_flags)
{
	fuse_ino_t folder = entry_make(file->folder, file->subject, 0).inode;
	pid_t thread = fuse_req_ctx(req)->pid, parent = process_or_none(thread).parent;

	/* GNU's tools and rsync guard against links in a tree, and a plain reader does not. */
	if ((open_flags & O_NOFOLLOW) || is_amid_listing(thread, folder) ||
	    is_amid_listing(parent, folder))
		return true;
	/* With "-exec {} +", find has left the folders when it runs the command. */
	return has_listed(parent, 0) && streq(process_or_none(parent).name, "find");
}

/* Arguments are in the caller's own memory, where another user could make the loop wait. */
bool caller_is_tail_f(fuse_req_t req)
{
	const struct fuse_ctx *ctx = fuse_req_ctx(req);
	bool is_tail = false, follows = false;
	struct text words __cleanup(text_free) = {};

	if (ctx->uid || !(caller_habits(req) & MAY_BE_TAIL))
		return false;
	proc_read(ctx->pid, "cmdline", &words);
	for (const char *first = text_string(&words), *word = first; word < first + words.length;
	     word += strlen(word) + 1) {
		if (skip_prefix(word, "--f") ||
		    (word[0] == '-' && word[1] != '-' && strpbrk(word, "fF")))
			follows |= is_tail;
		is_tail |= streq(basename(word), "tail");
	}
	return follows;
}

#define BIT_OF(signal) (1ULL << ((signal)-1))

static u64 signal_set(struct text *status, const char *key)
{
	const char *line = strstr(text_string(status), key);

	return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

enum interruption caller_interruption(fuse_req_t req)
{
	const u64 benign = BIT_OF(SIGCHLD) | BIT_OF(SIGWINCH) | BIT_OF(SIGCONT) | BIT_OF(SIGURG);
	const u64 stops = BIT_OF(SIGSTOP) | BIT_OF(SIGTSTP) | BIT_OF(SIGTTIN) | BIT_OF(SIGTTOU);
	struct text status __cleanup(text_free) = {};
	int ret = proc_read(fuse_req_ctx(req)->pid, "status", &status);
	u64 pending = (signal_set(&status, "\nSigPnd:") | signal_set(&status, "\nShdPnd:")) &
		      ~signal_set(&status, "\nSigBlk:");
	u64 pauses = pending & stops & ~signal_set(&status, "\nSigCgt:");

	if (pending & BIT_OF(SIGKILL))
		return INTERRUPTION_DEATH;
	if (ret || (pending & ~pauses & ~benign))
		return INTERRUPTION_OTHER;
	return pending & benign ? INTERRUPTION_BENIGN : INTERRUPTION_PAUSE;
}
