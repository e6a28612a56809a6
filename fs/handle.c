// SPDX-License-Identifier: GPL-2.0-only
/* What all open files have in common: who may open them, how many, and what they hold. */
#include <fcntl.h>
#include <signal.h>
#include <utlist.h>

#include "base/limits.h"
#include "fs.h"
#include "base/budget.h"

/* Whatever is open, root can still reach ctl and error. */
#define ROOT_RESERVE 64
#define GROUP_FILES 1024
#define GROUP_COPIES 16

static void handle_count(const struct handle *h, int step)
{
	struct fs *fs = h->fs;

	fs->handle_count += step;
	if (h->by_root)
		return;
	fs->group_handles += step;
	if (h->entry.file->kind->is_copy)
		fs->group_copies += step;
}

void handle_put(struct handle *h)
{
	if (--h->refs)
		return;
	h->entry.file->kind->release(h);
	handle_count(h, -1);
	DL_DELETE(h->fs->handles, h);
	subject_put(&h->entry.subject);
	free(h);
}

static int memory_refuse(const struct entry *entry, pid_t caller)
{
	struct diag d;

	diag_set(&d, ENOMEM, 0,
		 "out of memory for %s, under the limit of memory=%lluk; close other files, "
		 "write \"clear\", or mount with a larger memory=",
		 entry->file->name, budget_limit() >> 10);
	refusal_keep(entry->subject.instance, caller, NULL, &d);
	return -ENOMEM;
}

void handle_opened(struct handle *h, fuse_req_t req, int error)
{
	struct fuse_file_info fi = { .fh = (u64)h,
				     .direct_io = 1,
				     .noflush = !h->entry.file->kind->flush };

	if (error == -ENOMEM)
		memory_refuse(&h->entry, fuse_req_ctx(req)->pid);
	if (error)
		fuse_reply_err(req, -error);
	if (error || fuse_reply_open(req, &fi))
		handle_put(h);
}

static bool group_is_full(const struct fs *fs, const struct file_kind *kind)
{
	return fs->group_handles >= GROUP_FILES ||
	       (kind->is_copy && fs->group_copies >= GROUP_COPIES);
}

static int open_check(struct fs *fs, const struct fuse_ctx *caller, const struct entry *entry,
		      int flags)
{
	bool reserved = entry->file->flags & FILE_ROOT_ONLY;
	bool writes = flags & (O_ACCMODE | O_TRUNC);
	struct diag d;

	/* One of our own threads, following a path that a user gave it. */
	if (caller->pid && !tgkill(getpid(), caller->pid, 0))
		return -EDEADLK;
	if ((reserved && caller->uid) || (writes && !entry->file->kind->write))
		return -EACCES;
	if (caller->uid && group_is_full(fs, entry->file->kind))
		return -EMFILE;
	if (entry->file->kind->poll && budget_used() >= budget_limit())
		return memory_refuse(entry, caller->pid);
	if (fs->handle_count < LIMIT_OPEN_FILES + (reserved ? ROOT_RESERVE : 0))
		return 0;
	diag_set(&d, EMFILE, 0, "more open files than the limit of %d", LIMIT_OPEN_FILES);
	refusal_keep(entry->subject.instance, caller->pid, NULL, &d);
	return -EMFILE;
}

void handle_open(struct fs *fs, const struct entry *entry, fuse_req_t req,
		 const struct fuse_file_info *fi)
{
	int ret = open_check(fs, fuse_req_ctx(req), entry, fi->flags);
	struct handle *h;

	if (ret) {
		fuse_reply_err(req, -ret);
		return;
	}
	h = calloc(1, entry->file->kind->handle_size);
	if (!h) {
		fuse_reply_err(req, ENOMEM);
		return;
	}
	*h = (struct handle){
		.fs = fs, .entry = *entry, .by_root = !fuse_req_ctx(req)->uid, .refs = 1
	};
	subject_get(&entry->subject);
	DL_APPEND(fs->handles, h);
	handle_count(h, 1);
	ret = entry->file->kind->open(h, req, fi);
	if (ret)
		handle_opened(h, req, ret);
}

void reply_part(fuse_req_t req, const struct text *text, size_t size, off_t offset)
{
	size_t left = text->length - min((size_t)offset, text->length);

	fuse_reply_buf(req, left ? text->data + offset : NULL, min(size, left));
}
