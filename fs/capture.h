/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * capture.tar holds an instance's finite files as they were at one instant. Its snapshots are
 * printed only as they are read, each twice, since a member's size comes before its contents.
 */
#pragma once

#include "fs.h"

struct capture;

/* Calls taken(), now or later, with 0 or a negative errno. Free *out after that in either case. */
void capture_take(const struct handle *h, struct capture **out,
		  void (*taken)(void *context, int result), void *context);
/* Does as stream_read() does on a snapshot. */
ssize_t capture_read(struct capture *c, u64 offset, size_t size, const char **data);
/* Returns the size, once a read has found the end. */
u64 capture_size(const struct capture *c);
/* Accepts NULL. */
void capture_free(struct capture *c);
