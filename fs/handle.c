// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opens files: for a caller, or only to answer stat(). It decides who may open them, and how many.
 *
 * A file's size is known only once it has been made. So whoever has a finite file open is told the
 * size of that copy, and on a stopped instance a file is made just to be measured. All else has
 * size 0. The kernel also asks before each open, and does not say why it asks; so the programs that
 * are known to do without a size are spared the wait.
 *
 * splice(2) and sendfile(2) must not see a false end of file. From Linux 6.5 on, and until a later
 * fix, they read even a direct_io file through the page cache, and so stop at the size that the
 * kernel has noted. A file whose size is unknown must show 0, or wc(1) would trust it. So the
 * kernel and stat(2) are told different sizes, and on_read() refuses the page cache's read that
 * follows, upon which the cats fall back to read(2).
 */
#include <fcntl.h>
#include <signal.h>
#include <utlist.h>

#include "fs.h"

/* Whatever is open, root can still reach ctl and error. */
#define ROOT_RESERVE 64
#define GROUP_FILES 1024
#define GROUP_COPIES 16

#define CACHE_SECONDS 3600.0

/* Up to these amounts, a listing of a folder measures its files within a blink. */
#define SMALL_RECORD_BYTES (512 << 10)
#define SMALL_ROW_COUNT 4096

/* A program asks for one size several times in a row: by name, to open the file, and then again. */
#define MEASURE_KEPT_NS NSEC_PER_SEC

/* The size of the file that was last made only to be measured. */
static struct measure {
	fuse_ino_t inode;
	pid_t thread;
	u64 size, begun_ns, ended_ns;
} measured;

static size_t handle_count;

/* Probes and instances come and go, and each open of a file needs its size noted afresh. */
static double cache_seconds(const struct entry *entry)
{
	bool may_go = entry->subject.probe || entry->subject.span ||
		      subject_serial(&(struct subject){ .instance = entry->subject.instance });

	return may_go || entry->file ? 0 : CACHE_SECONDS;
}

/* The kernel notes this reply's size, and stat(2) never shows it. */
void entry_reply(fuse_req_t req, const struct entry *entry)
{
	struct fuse_entry_param reply = { .ino = entry_id(entry), .attr = entry_stat(entry) };

	reply.attr_timeout = reply.entry_timeout = cache_seconds(entry);
	/* ">>" writes at this offset, which must stay below any "ulimit -f". */
	if (entry->file)
		reply.attr.st_size = entry->file->kind == &kind_ctl ? 1 : SPLICE_NOTED_SIZE;
	fuse_reply_entry(req, &reply);
}

/* Returns when a stopped instance's files last changed, or 0 if it runs. */
static u64 settled_ns(const struct entry *entry)
{
	u64 stopped_ns = instance_stopped_ns(entry->subject.instance);

	return stopped_ns ? max(stopped_ns, fs.commanded_ns) : 0;
}

/* The kernel notes this size. A time of 0 stands for that of the mount. */
static void attributes_reply(fuse_req_t req, const struct entry *entry, u64 size, u64 changed_ns)
{
	u64 wall_ns = changed_ns + wall_offset();
	struct stat st = entry_stat(entry);

	st.st_size = (off_t)size;
	st.st_blocks = (blkcnt_t)((size + 511) / 512);
	if (changed_ns)
		st.st_mtim = st.st_ctim = (struct timespec){ (time_t)(wall_ns / NSEC_PER_SEC),
							     (long)(wall_ns % NSEC_PER_SEC) };
	fuse_reply_attr(req, &st, cache_seconds(entry));
}

/* rsync skips a file whose time is the same, and tar checks that it stays so while it reads. */
void size_reply(fuse_req_t req, const struct entry *entry, const struct handle *h, u64 size)
{
	u64 changed_ns = settled_ns(entry) ?: h ? h->opened_ns : now_ns();

	/* The kernel passes on, but does not note, a reply that an invalidation has overtaken. */
	fuse_lowlevel_notify_inval_inode(fs.session, entry_id(entry), -1, 0);
	attributes_reply(req, entry, size, changed_ns);
}

void handle_measured(struct handle *h, fuse_req_t req, u64 size)
{
	if (h->is_only_measured)
		measured = (struct measure){ h->entry.inode, fuse_req_ctx(req)->pid, size,
					     h->opened_ns, now_ns() };
	size_reply(req, &h->entry, h, size);
}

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
			entry->file->name, budget_limit >> 10);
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
	/* The caller may be one of our own threads, following a path that a user gave it. */
	if (caller->pid && !tgkill(getpid(), caller->pid, 0))
		return -EDEADLK;
	if ((reserved && caller->uid) || (writes && kind != &kind_ctl))
		return -EACCES;
	if (group_files >= GROUP_FILES || (kind->is_copy && group_copies >= GROUP_COPIES))
		return -EMFILE;
	if (kind->poll && budget_used() >= budget_limit)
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
	report_init(&h->report, &entry->subject, style_of(entry->file), entry->file->print);
	subject_get(&entry->subject);
	DL_APPEND(fs.handles, h);
	handle_count++;
	fs.jobs++;
	kind->open(h, flags);
}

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
	u64 since_ns = settled_ns(entry);
	bool is_known = measured.inode == entry->inode && measured.thread == thread && since_ns &&
			measured.begun_ns > since_ns &&
			now_ns() - measured.ended_ns < MEASURE_KEPT_NS;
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
	else if (is_known && (!h || kind == &kind_snapshot))
		size_reply(req, entry, h, measured.size);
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
