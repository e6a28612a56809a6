// SPDX-License-Identifier: GPL-2.0-only
#include "splice.h"

off_t splice_noted_size(const struct entry *node)
{
	/* ">>" writes at this offset, which must stay below any "ulimit -f". */
	return !node->file ? 0 : node->file->kind->write ? 1 : 1LL << 62;
}

void splice_keep_size(struct fs *fs, const struct entry *node, const struct fuse_file_info *fi)
{
	/*
	 * The kernel passes on, but does not note, a reply that an invalidation
	 * has overtaken. With fi it asks for lseek(SEEK_END), which must get the 0.
	 */
	if (node->file && !fi)
		fuse_lowlevel_notify_inval_inode(fs->session, node->inode, -1, 0);
}

bool splice_is_cache_read(const struct fuse_file_info *fi)
{
	return !fi->lock_owner;
}
