// SPDX-License-Identifier: GPL-2.0-only
/*
 * Replies with an entry's attributes. sizes.c decides on the size.
 *
 * splice(2) and sendfile(2) must not see a false end of file. From Linux 6.5 on, and until a later
 * fix, they read even a direct_io file through the page cache, and so stop at the size that the
 * kernel has noted. A file whose size is unknown must show 0, or wc(1) would trust it. So the
 * kernel and stat(2) are told different sizes, and on_read() refuses the page cache's read that
 * follows, upon which the cats fall back to read(2).
 */
#include "fs.h"

#define CACHE_SECONDS 3600.0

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

u64 settled_ns(const struct entry *entry)
{
	u64 stopped_ns = instance_stopped_ns(entry->subject.instance);

	return stopped_ns ? max(stopped_ns, fs.commanded_ns) : 0;
}

void attributes_reply(fuse_req_t req, const struct entry *entry, u64 size, u64 changed_ns)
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
		fs.measure = (struct measure){ h->entry.inode, fuse_req_ctx(req)->pid, size,
					       h->opened_ns, now_ns() };
	size_reply(req, &h->entry, h, size);
}
