// SPDX-License-Identifier: GPL-2.0-only
#include "splice.h"

off_t splice_noted_size(const struct entry *entry)
{
	if (!entry->file)
		return 0;
	/* ">>" writes at this offset, which must stay below any "ulimit -f". */
	return entry->file->kind->write ? 1 : SPLICE_NOTED_SIZE;
}

void splice_keep_size(struct fs *fs, const struct entry *entry)
{
	/* The kernel passes on, but does not note, a reply that an invalidation has overtaken. */
	fuse_lowlevel_notify_inval_inode(fs->session, entry_id(entry), -1, 0);
}

bool splice_is_cache_read(const struct fuse_file_info *fi)
{
	return !fi->lock_owner;
}
