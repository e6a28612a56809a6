/* SPDX-License-Identifier: GPL-2.0-only */
/* A struct stream is an open stream or snapshot of a subject's records. */
#pragma once

#include "instance/tracer.h"
#include "stream/reader.h"

struct stream {
	struct instance *instance;
	enum style style;
	struct reader *reader; /* the owner may use it too, other than to read or to lend */
	struct pipeline *pipeline; /* NULL if its readers are traced like anyone */
	bool counted; /* it is counted among the instance's readers */
	bool is_lent;
	/* The rest serves reads without the mount lock, and is unset until the first. */
	struct printer *own_printer;
	struct ksyms *ksyms;
	struct charge charge;
};

/* The subject must stay held. Close the stream whatever these return. */
int stream_open(const struct subject *subject, enum style style, const struct encoding *encoding,
		pid_t reader, bool by_root, struct stream *s);
/* It shows the records of that instant, or with NULL those that are held now. */
int stream_open_snapshot(const struct subject *subject, const struct instant *instant,
			 enum style style, const struct encoding *encoding, struct stream *s);
/* Accepts a zeroed stream. */
void stream_close(struct stream *s);

/* Call this for each read, so that the reader and its pipeline stay out of the trace. */
void stream_track_reader(struct stream *s, pid_t thread);
/* Returns false until the reader's pipeline is out of the trace, as a reply would be traced. */
bool stream_may_reply(const struct stream *s);

/*
 * Does as reader_read(), but returns -EBUSY while the pool reads symbols that it needs. The
 * callback of tracer_notify() runs when that is done.
 */
ssize_t stream_read(struct stream *s, u64 offset, size_t size, const char **data);
/* Returns the instance's printer for the stream, ready for a batch. */
struct printer *stream_printer(const struct stream *s);

/* These do as reader_lend() says. Between them, stream_read() needs no mount lock. */
bool stream_lend(struct stream *s, u64 offset, size_t size);
void stream_take_back(struct stream *s);
