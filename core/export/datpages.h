/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes events as the pages of ftrace's ring buffer, one CPU after another.
 * Threads: one at a time.
 */
#pragma once

#include "base/text.h"
#include "base/budget.h"

/* An event must fit in one page, and escaping can turn a record's 16 KiB into 64 KiB. */
#define DAT_PAGE_SIZE (128U << 10)
#define DAT_EVENT_MAX (DAT_PAGE_SIZE - 64)

struct datpages {
	int fd;
	struct charge *charge; /* pays for what is written, since the file lies in memory */
	u64 offset; /* of the page being filled */
	u64 time_ns; /* of the last event in it */
	struct text page; /* the owner frees it */
};

/* These print the kernel's files header_page and header_event, which describe the pages. */
void datpages_header_page(struct text *out);
void datpages_header_event(struct text *out);

/* The size is a multiple of 4. Time may go backwards. */
int datpages_add(struct datpages *p, u64 time_ns, const void *event, u32 size);
/* Ends the page, if one is begun. */
int datpages_flush(struct datpages *p);

/* Writes all of the text. Returns -ENOMEM if the text itself ran out of memory. */
int dat_write(int fd, const struct text *t, u64 offset);

static inline void dat_put32(struct text *t, u32 value)
{
	text_add(t, &value, sizeof(value));
}

static inline void dat_put64(struct text *t, u64 value)
{
	text_add(t, &value, sizeof(value));
}

/* Appends zeros up to that length. */
void dat_pad(struct text *t, size_t length);
