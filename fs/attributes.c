// SPDX-License-Identifier: GPL-2.0-only
/* Replies with an entry's attributes. sizes.c decides on the size. */
#include "fs.h"
#include "splice.h"

#define CACHE_SECONDS 3600.0

/* Probes and instances come and go, and each open of a file needs its size noted afresh. */
double cache_seconds(const struct entry *entry)
{
	bool may_go = entry->subject.probe || entry->subject.span ||
		      instance_serial(entry->subject.instance);

	return may_go || entry->file ? 0 : CACHE_SECONDS;
}

u64 settled_ns(const struct fs *fs, const struct entry *entry)
{
	u64 stopped_ns = instance_stopped_ns(entry->subject.instance);

	return stopped_ns ? max(stopped_ns, fs->commanded_ns) : 0;
}

void attributes_reply(fuse_req_t req, const struct entry *entry, u64 size, u64 changed_ns)
{
	u64 wall_ns = changed_ns + wall_offset();
	struct stat st;

	entry_stat(fuse_req_userdata(req), entry, &st);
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
	struct fs *fs = fuse_req_userdata(req);
	u64 changed_ns = settled_ns(fs, entry) ?: h ? h->opened_ns : now_ns();

	splice_keep_size(fs, entry);
	attributes_reply(req, entry, size, changed_ns);
}

void handle_measured(struct handle *h, fuse_req_t req, u64 size)
{
	if (h->is_only_measured)
		h->fs->measure = (struct measure){ .inode = h->entry.inode,
						   .thread = fuse_req_ctx(req)->pid,
						   .size = size,
						   .begun_ns = h->opened_ns,
						   .ended_ns = now_ns() };
	size_reply(req, &h->entry, h, size);
}

/* Truncating ctl, as ">" does, is taken and changes nothing. */
void on_setattr(fuse_req_t req, fuse_ino_t inode, struct stat *st, int which,
		struct fuse_file_info *fi)
{
	bool of_owner = which & (FUSE_SET_ATTR_MODE | FUSE_SET_ATTR_UID | FUSE_SET_ATTR_GID);
	struct entry entry;

	if (entry_find(fuse_req_userdata(req), inode, &entry))
		fuse_reply_err(req, ENOENT);
	else if (!entry.file || !entry.file->kind->write || of_owner)
		fuse_reply_err(req, EPERM);
	else
		size_reply(req, &entry, NULL, 0);
}
