/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps splice(2) and sendfile(2) from seeing a false end of file.
 *
 * From Linux 6.5 on, and until a later fix, they read even a direct_io file
 * through the page cache, and so stop at the size that the kernel has noted.
 * A file whose size is unknown must show 0, or wc(1) would trust it. So the
 * kernel and stat(2) are told different sizes, and the page cache's read that
 * follows is refused, upon which the cats fall back to read(2).
 */
#ifndef FS_SPLICE_H
#define FS_SPLICE_H

#include "fs.h"

#define SPLICE_NOTED_SIZE (1LL << 62)

/* The size for a lookup's reply, which the kernel notes and stat(2) never shows. */
off_t splice_noted_size(const struct entry *entry);

/* Call it before a reply with a file's size, to keep the kernel from noting that. */
void splice_keep_size(struct fs *fs, const struct entry *entry);

bool splice_is_cache_read(const struct fuse_file_info *fi);

#endif
