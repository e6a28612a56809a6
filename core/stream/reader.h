/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A reader makes one open file's bytes. It has a cursor and the text that it made last. That text
 * is served by offset, since shells and head(1) read too much and then seek back.
 *
 * Threads: the mount lock's holder, or the thread that the reader is lent to.
 */
#pragma once

#include "stream/cursor.h"

/* A bookmark says where the next reader of a stream starts. A zeroed one is the beginning. */
struct bookmark {
	struct place_in_history *places;
};

/* An encoding turns records into some file format. A stream's head comes with its first record. */
struct encoding {
	const char *head, *separator, *tail;
	/* This has the contract of printer_print(). */
	bool (*print)(struct printer *p, const struct tracefs_record *record, int cpu,
		      struct text *out);
};

extern const struct encoding encoding_lines, encoding_pretty;

struct reader;

/* The caller frees *out whatever these return. The bookmark must outlive the reader. */
int reader_new_stream(struct store *s, struct selection selection, const struct encoding *encoding,
		      struct bookmark *bookmark, struct reader **out);
int reader_new_snapshot(struct snapshot *snapshot, const struct encoding *encoding,
			struct reader **out);
/* Accepts NULL. */
void reader_free(struct reader *r);

/*
 * Points *data at up to size bytes from that offset, valid until the next call. Never blocks.
 * Returns their number, 0 at the end, -EAGAIN if there are none yet, -ENODATA if usyms_load() has
 * to run first, -EINPROGRESS if it stopped to let others run, or -ESPIPE for an offset that a
 * stream has left behind. A snapshot gives -EIO if it would not read as it did before.
 */
ssize_t reader_read(struct reader *r, struct printer *p, u64 offset, size_t size,
		    const char **data);

/* Returns a snapshot's size, once a read has found its end. */
u64 reader_size(const struct reader *r);
/* Frees a snapshot's text, which the next read prints again. */
void reader_rest(struct reader *r);

/* Makes a stream that has not been read begin at its oldest record, and leave its bookmark. */
void reader_rewind(struct reader *r);
/* Makes a stream keep back the records after that time. FOREVER ends that. */
void reader_hold_back(struct reader *r, u64 time_ns);
/*
 * Gives one byte at the end of a stream that has no record to give, and returns whether it could.
 * The byte begins a @mark line for this moment. The next record's line nearly always begins alike,
 * and then takes that line's place. People get an empty line instead.
 */
bool reader_lead(struct reader *r, struct printer *p, u64 offset, const char **data);

/*
 * Returns true, and keeps the records that it needs, if a read would have much to print. Any thread
 * may then make that one read, and nothing else may use the reader until reader_take_back(). If
 * that read gives no bytes, only a read with the mount lock tells why.
 */
bool reader_lend(struct reader *r, u64 offset, size_t size);
void reader_take_back(struct reader *r);

void bookmark_free(struct bookmark *b);
