// SPDX-License-Identifier: GPL-2.0-only
/* What all open files have in common: who may open them, how many, and what they hold. */
#include <fcntl.h>
#include <signal.h>
#include <utlist.h>

#include "base/limits.h"
#include "fs.h"

/* Whatever is open, root can still reach ctl and error. */
#define ROOT_RESERVE 64
#define GROUP_FILES 1024
#define GROUP_COPIES 16

static size_t handle_count;

void handle_put(struct handle *h)
{
	if (--h->refs)
		return;
	if (h->kind->release)
		h->kind->release(h);
	session_close(h->session);
	report_free(&h->report);
	handle_count--;
	DL_DELETE(fs.handles, h);
	subject_put(&h->entry.subject);
	free(h);
}

/* A stat() does not fail for a file that cannot be made: it gives size 0. */
static void open_refuse(fuse_req_t req, const struct entry *entry, bool is_only_measured, int error)
{
	struct diag d = {};

	if (is_only_measured && !entry->is_sought) {
		size_reply(req, entry, NULL, 0);
		return;
	}
	if (error == -ENOMEM)
		diag_set(
			&d, ENOMEM, 0,
			"out of memory for %s, under the limit of memory=%lluk; close other files, "
			"write \"clear\", or mount with a larger memory=",
			entry->file->name, budget_limit() >> 10);
	else if (error == -EMFILE && handle_count >= LIMIT_OPEN_FILES)
		diag_set(&d, EMFILE, 0, "more open files than the limit of %d", LIMIT_OPEN_FILES);
	if (d.code)
		refusal_keep(entry->subject.instance, fuse_req_ctx(req)->pid, NULL, &d);
	fuse_reply_err(req, -error);
}

void handle_opened(struct handle *h, int error)
{
	struct fuse_file_info fi = { .fh = (u64)h, .direct_io = 1 };

	fs.jobs--;
	if (error) {
		open_refuse(h->opener, &h->entry, h->is_only_measured, error);
	} else if (h->entry.is_sought) {
		entry_reply(h->opener, &h->entry);
	} else if (h->is_only_measured) {
		h->kind->measure(h, h->opener);
	} else {
		h->user = fuse_req_ctx(h->opener)->pid;
		fi.noflush = h->kind != &kind_ctl;
		if (!fuse_reply_open(h->opener, &fi))
			return;
	}
	handle_put(h);
}

static int open_check(const struct fuse_ctx *caller, const struct entry *entry,
		      const struct file_kind *kind, int flags)
{
	bool reserved = entry->file->flags & FILE_ROOT_ONLY;
	bool writes = flags & (O_ACCMODE | O_TRUNC);
	size_t group_files = 0, group_copies = 0;

	for (const struct handle *h = fs.handles; caller->uid && h; h = h->next) {
		group_files += !h->by_root;
		group_copies += !h->by_root && h->kind->is_copy;
	}
	/* One of our own threads, following a path that a user gave it. */
	if (caller->pid && !tgkill(getpid(), caller->pid, 0))
		return -EDEADLK;
	if ((reserved && caller->uid) || (writes && kind != &kind_ctl))
		return -EACCES;
	if (group_files >= GROUP_FILES || (kind->is_copy && group_copies >= GROUP_COPIES))
		return -EMFILE;
	if (kind->poll && budget_used() >= budget_limit())
		return -ENOMEM;
	return handle_count < LIMIT_OPEN_FILES + (reserved ? ROOT_RESERVE : 0) ? 0 : -EMFILE;
}

void handle_open(const struct entry *entry, fuse_req_t req, const struct fuse_file_info *fi)
{
	const struct file_kind *kind = entry->file->kind;
	int flags = fi ? fi->flags : O_RDONLY, ret;
	struct handle *h;

	if (kind == &kind_stream && caller_is_sweeping(req, entry, flags))
		kind = &kind_snapshot;
	ret = open_check(fuse_req_ctx(req), entry, kind, flags);
	h = ret ? NULL : calloc(1, kind->handle_size);
	if (!h) {
		open_refuse(req, entry, !fi, ret ?: -ENOMEM);
		return;
	}
	*h = (struct handle){ .entry = *entry, .kind = kind, .opener = req, .refs = 1 };
	h->opened_ns = now_ns();
	h->by_root = !fuse_req_ctx(req)->uid;
	h->is_only_measured = !fi;
	report_init(&h->report, &entry->subject, style_of(entry->file));
	subject_get(&entry->subject);
	DL_APPEND(fs.handles, h);
	handle_count++;
	fs.jobs++;
	kind->open(h, flags);
}
