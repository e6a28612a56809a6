/* SPDX-License-Identifier: GPL-2.0-only */
/* What can be told of the thread that has made a request. None of this waits for that thread. */
#pragma once

#include "fs.h"
#include "process/process.h"

/* The result is zeroed for a caller that has gone, or that is outside the daemon's namespace. */
struct process process_or_none(pid_t thread);

/* What a well-known program does with files. Any other program has none of these. */
enum habit {
	IGNORES_SIZE = 1,
	SHOWS_SIZE = 2, /* a person is waiting for it */
	TESTS_SIZE = 4, /* likewise, but it asks only whether a file is empty */
	COPIES_BYTES = 8, /* it passes each byte on at once, and reads again after EINTR */
	MAY_BE_TAIL = 16,
};

enum habit caller_habits(fuse_req_t req);

/* Notes that the caller has listed a folder, for caller_is_sweeping(). */
void caller_has_listed(fuse_req_t req, const struct entry *folder);
/* Returns whether the caller opens the file only because it opens every file, as "cp -r" does. */
bool caller_is_sweeping(fuse_req_t req, const struct entry *file, int open_flags);
bool caller_is_tail_f(fuse_req_t req);

/* What the signals that have interrupted a request mean, from the least to the most urgent. */
enum interruption {
	INTERRUPTION_PAUSE, /* it is being stopped or frozen, and has no handler to run */
	INTERRUPTION_BENIGN, /* it has a handler for a signal such as SIGCHLD */
	INTERRUPTION_OTHER,
	INTERRUPTION_DEATH,
};

enum interruption caller_interruption(fuse_req_t req);
