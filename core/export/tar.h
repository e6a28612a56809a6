/* SPDX-License-Identifier: GPL-2.0-only */
/* The ustar format. A member is a header, its contents, and zeros to the end of a block. */
#pragma once

#include "base/base.h"

#define TAR_BLOCK 512UL
/* So many zeros follow the last member. */
#define TAR_END_SIZE (2 * TAR_BLOCK)

static inline u64 tar_member_size(u64 size)
{
	return TAR_BLOCK + (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
}

/* A folder ends in a slash, or is empty. */
bool tar_path_fits(const char *folder, const char *name);
void tar_header_fill(char out[TAR_BLOCK], const char *folder, const char *name, u64 size,
		     u64 mtime_s);
