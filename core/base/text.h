/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A text is a growing byte buffer, and a zeroed one is empty. When memory runs out it drops what is
 * added and sets "failed", so that callers need to check only once.
 */
#pragma once

#include "base/base.h"

struct text {
	char *data;
	size_t length, capacity;
	bool failed;
	struct spool *spool; /* NULL, or what takes its front; see base/spool.h */
};

char *text_grow(struct text *t, size_t size);

/* Returns the end of the text with room for size bytes, or NULL. Call text_commit() after. */
static inline char *text_reserve(struct text *t, size_t size)
{
	return likely(size < t->capacity - t->length) ? t->data + t->length : text_grow(t, size);
}

static inline void text_commit(struct text *t, const char *end)
{
	t->length = end - t->data;
}

static inline void text_add(struct text *t, const void *data, size_t size)
{
	char *end = text_reserve(t, size);

	if (end && size)
		text_commit(t, mempcpy(end, data, size));
}

static inline void text_puts(struct text *t, const char *s)
{
	text_add(t, s, strlen(s));
}

static inline void text_putc(struct text *t, char c)
{
	text_add(t, &c, 1);
}

void text_printf(struct text *t, const char *fmt, ...) __printf(2, 3);

/* Returns the contents with a NUL after them, valid until the next change. It is never NULL. */
const char *text_string(struct text *t);

/* Prints a path into a buffer that lasts to the end of the block, and returns that. */
#define path_format(...) path_format_in((char[PATH_MAX]){ 0 }, __VA_ARGS__)
char *path_format_in(char path[PATH_MAX], const char *fmt, ...) __printf(2, 3);

/* Appends a whole file, relative to dir_fd. Returns 0 or a negative errno. */
int text_read_file(struct text *t, int dir_fd, const char *path);

/* Cuts the next line off *rest, in place. Returns NULL at the end. */
char *text_next_line(char **rest);

void text_free(struct text *t);
