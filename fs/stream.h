/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that are printed as they are read: streams, snapshots and capture.tar. */
#pragma once

#include "capture.h"
#include "instance/stream.h"

struct open_stream {
	struct handle handle;
	struct stream *stream; /* NULL for a capture */
	struct capture *capture;
	u64 offset; /* where the last read ended */
	bool has_been_read;
	bool is_followed; /* a read that finds nothing gets an end of file, as on a log */
	u64 ends_given; /* to a follower */
	struct parked *lent; /* the read that the reply pool has, or NULL */
	struct fuse_pollhandle *poll;
	struct open_stream *prev, *next; /* among those that are polled */
	struct job opening; /* these two serve the open of a finite file */
	fuse_req_t opener;
};

static inline struct open_stream *stream_of(struct handle *h)
{
	return container_of(h, struct open_stream, handle);
}

/* parked.c. As stream_read(), but gives -EINPROGRESS whenever streams_serve() will come again. */
ssize_t stream_fetch(struct open_stream *s, u64 offset, size_t size, const char **data);
void records_read(struct handle *h, fuse_req_t req, size_t size, off_t offset, bool nonblocking);
/* Measures a finite file, in steps. */
void records_measure(struct handle *h, fuse_req_t req);
bool records_poll(struct handle *h, struct fuse_pollhandle *ph);
void poll_forget(struct open_stream *s);
