/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The daemon: a tracer behind a FUSE session.
 *
 * Threads: all of it belongs to whoever has the mount lock, but for a read that is lent to the
 * reply pool. A request has one owner, which replies once: its handler, a parked read, or a job.
 */
#ifndef FS_FS_H
#define FS_FS_H

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>
#include <limits.h>

#include "instance/reports.h"
#include "instance/tracer.h"
#include "reply_pool.h"

struct fs {
	struct tracer *tracer;
	struct fuse_session *session;
	struct fuse_buf request;
	struct watch fuse_watch, ending_watch, again_watch;
	int signal_fd;
	int owner_fd; /* a pidfd, or -1; not owned */
	int again_fd; /* set when parked reads have more to do */
	bool ended;
	int ready_fd; /* tells the mount command; -1 once it has */

	bool has_group;
	gid_t group;
	struct timespec mounted;

	struct handle *handles;
	size_t handle_count, group_handles, group_copies;
	struct parked *parked;
	bool backlog; /* some of them could be answered, but time ran out */
	struct open_stream *polled;
	size_t stream_count; /* open ones, with the snapshots */
	struct reply_pool replies;
	size_t jobs; /* the requests that a worker will answer */
	bool interrupts_pending;
	struct write *writes;
	struct timer writer_timer;
};

enum folder {
	FOLDER_INSTANCE = 1, /* the top of the mount too */
	FOLDER_CPU,
	FOLDER_PROBES,
	FOLDER_PROBE,
	FOLDER_INSTANCES,
	FOLDER_SPANS,
	FOLDER_SPAN,
	FOLDER_MAPS,
};

/* What an inode number stands for. */
struct entry {
	enum folder folder;
	struct subject subject;
	const struct file *file; /* NULL for the folder itself */
	fuse_ino_t inode;
	u8 alias;
};

/* An open file. Each kind embeds it first. */
struct handle {
	struct handle *prev, *next;
	struct fs *fs;
	struct entry entry; /* its subject is held */
	bool by_root;
	int refs; /* the kernel's, and that of a read in the reply pool */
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
	/* Undoes open(), also one that failed. */
	void (*release)(struct handle *h);
	bool is_finite; /* it has an end, though stat() cannot tell where */
	bool is_copy; /* it holds much memory while it is open */
};

struct file {
	const char *name;
	const struct file_kind *kind;
	int (*report)(struct report *r); /* of a view */
	enum {
		FILE_JSON = 1,
		FILE_ROOT_ONLY = 2,
		FILE_OF_TABLE = 4,
		FILE_LISTING = 8,
		FILE_OF_TREES = 16,
	} flags;
	const struct encoding *encoding; /* of a stream or a snapshot */
};

static inline enum style style_of(const struct handle *h)
{
	return h->entry.file->flags & FILE_JSON ? STYLE_JSON : STYLE_TEXT;
}

extern const struct file_kind kind_ctl, kind_stream, kind_snapshot, kind_quick_view, kind_slow_view;
extern const struct fuse_lowlevel_ops fs_operations;

/* tree.c */
#define CHILD_NAME_MAX (NAME_MAX + 1)
int entry_find(struct fs *fs, fuse_ino_t inode, struct entry *out);
/* What FUSE knows it by. */
fuse_ino_t entry_id(const struct entry *entry);
struct entry entry_of_instance(struct instance *in);
/* The child at *index or the next one there is, advancing it. NULL at the end. */
const char *entry_child(struct fs *fs, const struct entry *parent, u64 *index, struct entry *out,
			char name[CHILD_NAME_MAX]);
int entry_lookup(struct fs *fs, const struct entry *parent, const char *name, struct entry *out);
void entry_stat(const struct fs *fs, const struct entry *entry, struct stat *out);

/* folders.c: FUSE's requests about names. */
void on_lookup(fuse_req_t req, fuse_ino_t inode, const char *name);
void on_getattr(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi);
void on_setattr(fuse_req_t req, fuse_ino_t inode, struct stat *st, int which,
		struct fuse_file_info *fi);
void on_readdir(fuse_req_t req, fuse_ino_t inode, size_t size, off_t offset,
		struct fuse_file_info *fi);
void on_mkdir(fuse_req_t req, fuse_ino_t inode, const char *name, mode_t mode);
void on_rmdir(fuse_req_t req, fuse_ino_t inode, const char *name);

/* handle.c. The first replies, now or later. */
void handle_open(struct fs *fs, const struct entry *entry, fuse_req_t req,
		 const struct fuse_file_info *fi);
void handle_opened(struct handle *h, fuse_req_t req, int error);
void handle_put(struct handle *h);
void reply_part(fuse_req_t req, const struct text *text, size_t size, off_t offset);

/* ctl.c: cancels the writes whose writers have got a signal that matters. */
void writers_check(struct timer *timer);
void ctl_alias_choose(struct fs *fs, struct entry *entry);

/* stream.c */
void streams_serve(struct fs *fs);
void streams_interrupt(struct fs *fs);

/* help.c */
int report_help(struct report *r);

/* loop.c */
void fs_ending_signals(sigset_t *set);
int fs_open(struct fs *fs, int fuse_fd, struct diag *d);
void fs_run(struct fs *fs);
void fs_close(struct fs *fs);

#endif
