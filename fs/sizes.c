// SPDX-License-Identifier: GPL-2.0-only
/*
 * Answers stat() and lseek(SEEK_END).
 *
 * A file's size is known only once it has been made. So whoever has a finite file open is told the
 * size of that copy, and on a stopped instance a file is made just to be measured. All else has
 * size 0. The kernel also asks before each open, and does not say why it asks; so the programs that
 * are known to do without a size are spared the wait.
 */
#include <utlist.h>

#include "fs.h"

/* Up to these amounts, a listing of a folder measures its files within a blink. */
#define SMALL_RECORD_BYTES (512 << 10)
#define SMALL_ROW_COUNT 4096

/* A program asks for one size several times in a row: by name, to open the file, and then again. */
#define MEASURE_KEPT_NS NSEC_PER_SEC

static bool is_large(const struct entry *entry)
{
	const struct file *file = entry->file;
	bool of_records = file->kind->is_printed_late || file->report == report_tracedat ||
			  (entry->subject.probe && probe_has_trees(entry->subject.probe));

	if (!file->kind->is_copy || (file->flags & FILE_OF_COUNTS))
		return false;
	if ((file->flags & FILE_LISTING) ||
	    (of_records && subject_record_bytes(&entry->subject) > SMALL_RECORD_BYTES))
		return true;
	return (!of_records || file->kind == &kind_capture) &&
	       subject_row_count(&entry->subject) > SMALL_ROW_COUNT;
}

/* The kernel does not say which open file an fstat() is about, so take the caller's newest. */
static struct handle *handle_of_caller(const struct entry *entry, pid_t thread)
{
	struct handle *h, *found = NULL;

	DL_FOREACH(fs.handles, h)
		if (thread && h->user == thread && h->entry.inode == entry->inode)
			found = h;
	return found;
}

static void file_stat(fuse_req_t req, const struct entry *entry)
{
	const struct file_kind *kind = entry->file->kind;
	pid_t thread = fuse_req_ctx(req)->pid;
	struct handle *h = handle_of_caller(entry, thread);
	const struct measure *m = &fs.measure;
	u64 since_ns = settled_ns(entry);
	bool is_measured = m->inode == entry->inode && m->thread == thread && since_ns &&
			   m->begun_ns > since_ns && now_ns() - m->ended_ns < MEASURE_KEPT_NS;
	enum habit habits;

	if (h && !h->kind->is_printed_late) {
		h->kind->measure(h, req);
		return;
	}
	habits = h || (kind != &kind_stream && since_ns) ? caller_habits(req) : IGNORES_SIZE;
	if ((habits & IGNORES_SIZE) || ((habits & SHOWS_SIZE) && is_large(entry)))
		size_reply(req, entry, h, 0);
	else if ((habits & TESTS_SIZE) && is_large(entry))
		size_reply(req, entry, h, 1);
	else if (is_measured && (!h || kind == &kind_snapshot))
		size_reply(req, entry, h, m->size);
	else if (h)
		h->kind->measure(h, req);
	else
		handle_open(entry, req, NULL);
}

/* The files of a removed probe or instance last for those who have them open. */
static void removed_stat(fuse_req_t req, fuse_ino_t inode)
{
	struct handle *h;

	DL_FOREACH(fs.handles, h) {
		if (entry_id(&h->entry) != inode)
			continue;
		if (handle_of_caller(&h->entry, fuse_req_ctx(req)->pid))
			file_stat(req, &h->entry);
		else
			size_reply(req, &h->entry, NULL, 0);
		return;
	}
	fuse_reply_err(req, ENOENT);
}

void on_getattr(fuse_req_t req, fuse_ino_t inode, struct fuse_file_info *fi)
{
	struct entry entry;

	/* The kernel names an open file only for lseek(SEEK_END). It then notes the reply's size. */
	if (fi) {
		struct handle *h = handle_of(fi);
		off_t end = h->kind->seek_end ? h->kind->seek_end(h, req) : 0;

		if (h->kind->is_finite || end < 0)
			fuse_reply_err(req, ESPIPE);
		else
			attributes_reply(req, &h->entry, end, 0);
	} else if (entry_find(inode, &entry)) {
		removed_stat(req, inode);
	} else if (entry.file) {
		file_stat(req, &entry);
	} else {
		attributes_reply(req, &entry, 0, 0);
	}
}
