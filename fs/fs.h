/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The daemon: a tracer behind a FUSE session.
 *
 * Threads: all of it belongs to whoever has the mount lock, but for a read that is lent to the
 * reply pool. A request has one owner, which replies once: its handler, a parked read, or a job.
 */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "instance/reports.h"
#include "instance/session.h"
#include "options.h"
#include "process/process.h"
#include "record/record.h"

/* A daemon serves one mount, so this is global. What only one file needs is static there. */
extern struct fs {
	struct options options;
	struct tracer *tracer;
	struct fuse_session *session;
	int fuse_fd;
	int ready_fd; /* tells the mount command; -1 once it has */
	int again_fd; /* an eventfd that has streams_again() called */
	bool ended;

	struct timespec mounted;
	u64 commanded_ns; /* when the last command ended */

	struct handle *handles;
	size_t jobs; /* the requests that a worker will answer */
	struct timer writer_timer, reply_timer;
} fs;

enum folder {
	FOLDER_INSTANCE = 1, /* the top of the mount too */
	FOLDER_CPU,
	FOLDER_PROBES,
	FOLDER_PROBE,
	FOLDER_INSTANCES,
	FOLDER_SPANS,
	FOLDER_SPAN,
	FOLDER_MAPS,
	FOLDER_TYPES,
};

/* What an inode number stands for. */
struct entry {
	enum folder folder;
	struct subject subject;
	const struct file *file; /* NULL for the folder itself */
	fuse_ino_t inode;
	u8 alias;
	bool is_sought; /* a lookup waits to learn whether the file can be made */
};

/* An open file. Each kind embeds it first. */
struct handle {
	struct handle *prev, *next;
	struct entry entry; /* its subject is held */
	const struct file_kind *kind; /* its file's, but a sweep opens a stream as a snapshot */
	pid_t user; /* the thread that has opened it, or that follows it */
	u64 opened_ns;
	bool by_root;
	bool is_only_measured; /* it serves a stat(), and the kernel does not know of it */
	int refs; /* the kernel's, and those of parked requests */
	struct report report; /* the contents of a view or of ctl, which are made at the open */
	struct session *session; /* NULL unless it is a ctl */
	fuse_req_t opener; /* these three serve the opening */
	struct job job;
	int result;
};

#define handle_of(fi) ((struct handle *)(fi)->fh)

/* Each handler replies, or leaves the request with something that will. */
struct file_kind {
	size_t handle_size;
	/* It calls handle_opened(), now or later. */
	void (*open)(struct handle *h, int flags);
	void (*read)(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking);
	/* It calls handle_measured(), now or later. */
	void (*measure)(struct handle *h, fuse_req_t req);
	/* Returns the offset for lseek(SEEK_END) or -ESPIPE, and does not reply. */
	off_t (*seek_end)(struct handle *h, fuse_req_t req);
	/* Takes over the poll handle, which may be NULL. Returns if a read would not block. */
	bool (*poll)(struct handle *h, struct fuse_pollhandle *ph);
	/* Undoes open(), also one that failed. It may be NULL. */
	void (*release)(struct handle *h);
	bool is_finite; /* it has an end, though lseek() cannot tell where */
	bool is_printed_late; /* it is printed as it is read, so measuring it prints it twice */
	bool is_copy; /* it holds much memory while it is open */
};

struct file {
	const char *name;
	const struct file_kind *kind;
	int (*report)(struct report *r); /* of a view or of ctl */
	enum {
		FILE_JSON = 1,
		FILE_ROOT_ONLY = 2,
		FILE_OF_TABLE = 4,
		FILE_LISTING = 8,
		FILE_OF_TREES = 16,
		FILE_OF_COUNTS = 32,
		FILE_NOT_CAPTURED = 64,
	} flags;
	const struct encoding *encoding; /* of a stream or a snapshot */
	rows_printer *print; /* see struct report */
};

static inline enum style style_of(const struct file *file)
{
	return file->flags & FILE_JSON ? STYLE_JSON : STYLE_TEXT;
}

extern const struct file_kind kind_ctl, kind_stream, kind_snapshot, kind_capture;
extern const struct file_kind kind_quick_view, kind_slow_view;
extern const struct fuse_lowlevel_ops fs_operations;

/* tree.c */
int entry_find(fuse_ino_t inode, struct entry *out);
/* Returns the number by which FUSE knows the entry. */
fuse_ino_t entry_id(const struct entry *entry);
/* The row is that of one of the folder's files, from 1, or 0 for the folder itself. */
struct entry entry_make(enum folder folder, struct subject subject, size_t row);
/* Finds the next child from *index on. Returns its name, valid until the next call, or NULL. */
const char *entry_child(const struct entry *parent, u64 *index, struct entry *out);
int entry_lookup(const struct entry *parent, const char *name, struct entry *out);
struct stat entry_stat(const struct entry *entry);

/* caller.c: what can be told of the thread that has made a request, without waiting for it. */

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

/* handle.c. The first replies, now or later: to an open, or if fi is NULL to a getattr. */
void handle_open(const struct entry *entry, fuse_req_t req, const struct fuse_file_info *fi);
void handle_opened(struct handle *h, int error);
void handle_measured(struct handle *h, fuse_req_t req, u64 size);
void handle_put(struct handle *h);

#define SPLICE_NOTED_SIZE (1LL << 62)
void entry_reply(fuse_req_t req, const struct entry *entry);
/* The kernel only passes this size on. h is the caller's open file, or NULL. */
void size_reply(fuse_req_t req, const struct entry *entry, const struct handle *h, u64 size);
void on_getattr(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi);

/* operations.c. Cancels the writes whose writers have got a signal that matters, or all at the end. */
void writers_check(struct timer *timer);

/* stream.c. The first answers the parked reads that it can, and all of them at the end. */
void streams_serve(void);
/* The loop calls these for again_fd and for reply_timer. */
void streams_again(struct watch *watch);
void replies_collect(struct timer *timer);

/* capture.c. The first calls handle_opened(), now or later. Free *out after that in any case. */
struct capture;
void capture_take(struct handle *h, struct capture **out);
/* Does as stream_read() does on a snapshot. */
ssize_t capture_read(struct capture *c, u64 offset, size_t size, const char **data);
/* Returns the size, once a read has found the end. */
u64 capture_size(const struct capture *c);
/* Accepts NULL. */
void capture_free(struct capture *c);

/* mount.c. The first checks the directory, clears a dead tracefs off it, and opens /dev/fuse. */
int mount_prepare(const char *directory, struct diag *d);
int mount_attach(const struct options *o, struct diag *d);
/* Unmounts, if what is at the path is still ours. */
void mount_close(void);
