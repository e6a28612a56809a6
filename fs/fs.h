/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The daemon: a tracer behind a FUSE session.
 *
 * Threads: all of it belongs to whoever has the tracer's baton. A request has
 * one owner, which replies once: its handler, a parked read, or a job.
 */
#ifndef FS_FS_H
#define FS_FS_H

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include <signal.h>

#include "base/limits.h"
#include "instance/probe.h"

#define ERRORS_KEPT 256

struct refusal {
	u64 number; /* 0 for none */
	pid_t pid, parent; /* the parent only if it is another program */
	char *text;
};

struct fs {
	struct tracer tracer;
	struct fuse_session *session;
	struct fuse_buf request;
	struct watch fuse_watch, signal_watch, again_watch;
	int signal_fd;
	int again_fd; /* set when parked reads have more to do */
	bool ended;
	int ready_fd; /* tells the mount command; -1 once it has */

	bool has_group;
	gid_t group;
	struct timespec mounted;

	struct printer *printers[2]; /* text and JSON */
	struct bookmark (*bookmarks)[BOOKMARKS]; /* for each CPU, and then for all */
	struct handle *handles;
	size_t handle_count, group_handles, group_copies, readers;
	struct parked *parked;
	bool backlog; /* some of them could be answered, but time ran out */
	struct write *writes;
	bool interrupts_pending;
	struct stream *polled;
	struct job symbols_job;
	bool symbols_queued;

	u64 sessions;
	struct refusal refusals[ERRORS_KEPT];
	u64 refusal_count;
};

enum folder {
	FOLDER_TOP = 1,
	FOLDER_CPU,
	FOLDER_PROBES,
	FOLDER_PROBE
};

/* What an inode number stands for. */
struct entry {
	enum folder folder;
	int cpu; /* else NO_CPU */
	struct probe *probe; /* else NULL */
	const struct file *file; /* NULL for the folder itself */
	fuse_ino_t inode;
};

/* An open file. Each kind embeds it first. */
struct handle {
	struct handle *prev, *next;
	struct fs *fs;
	struct entry node; /* its probe is held */
	bool by_root;
};

/* Each handler replies, or leaves the request with something that will. */
struct file_kind {
	size_t handle_size;
	/* On success it calls handle_opened(), now or later. */
	int (*open)(struct handle *h, fuse_req_t req, const struct fuse_file_info *fi);
	void (*read)(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking);
	void (*write)(struct handle *h, fuse_req_t req, const char *data, size_t size);
	void (*flush)(struct handle *h, fuse_req_t req);
	/* Takes over the poll handle, which may be NULL. Returns if a read would not block. */
	bool (*poll)(struct handle *h, struct fuse_pollhandle *ph);
	/* Calls handle_free(), now or later. It must accept a failed open. */
	void (*release)(struct handle *h);
	bool is_copy; /* it holds much memory while it is open */
};

/* What a finite file is made into. */
struct view {
	struct fs *fs;
	const struct entry *node;
	pid_t reader;
	struct text text;
	int fd; /* -1, or the contents are in this file instead */
};

struct file {
	const char *name;
	const struct file_kind *kind;
	/* Of a view. A quick one has the baton; a slow one is on a worker and takes it. */
	int (*render)(struct view *v);
	enum {
		FILE_JSON = 1,
		FILE_ROOT_ONLY = 2,
		FILE_OF_TABLE = 4
	} flags;
	const struct encoding *encoding; /* of a snapshot */
};

extern const struct file_kind kind_ctl, kind_stream, kind_snapshot, kind_quick_view, kind_slow_view;
extern const struct fuse_lowlevel_ops fs_operations;

/* tree.c */
int node_find(struct fs *fs, fuse_ino_t inode, struct entry *out);
/* The child at *index or the next one there is, advancing it. NULL at the end. */
const char *node_child(struct fs *fs, const struct entry *parent, u64 *index, struct entry *out,
		       char name[16]);
int node_lookup(struct fs *fs, const struct entry *parent, const char *name, struct entry *out);
void node_stat(const struct fs *fs, const struct entry *node, struct stat *out);

/* operations.c */
void handle_opened(struct handle *h, fuse_req_t req, int error);
void handle_free(struct handle *h);
void reply_part(fuse_req_t req, const struct text *text, size_t size, off_t offset);

/* stream.c */
int streams_init(struct fs *fs);
void streams_serve(struct fs *fs);
void streams_interrupt(struct fs *fs);
void streams_free(struct fs *fs);

/* ctl.c */
void ctl_interrupt(struct fs *fs);

/* error.c */
void refusal_keep(struct fs *fs, pid_t thread, const char *line, const struct diag *d);
void refusals_free(struct fs *fs);

/* loop.c */
void fs_ending_signals(sigset_t *set);
int fs_open(struct fs *fs, int fuse_fd, struct diag *d);
void fs_run(struct fs *fs);
void fs_announce(struct fs *fs);
void fs_close(struct fs *fs);

#endif
