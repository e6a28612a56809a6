/* SPDX-License-Identifier: GPL-2.0-only */
/* A scan is a parser's position in a line. */
#pragma once

#include "base/arena.h"
#include "base/diag.h"

struct scan {
	const char *line, *at;
	struct arena *arena;
	struct diag *diag;
};

static inline int scan_column(const struct scan *s)
{
	return (int)(s->at - s->line) + 1;
}

#define scan_fail(s, ...) diag_fail((s)->diag, EINVAL, scan_column(s), __VA_ARGS__)

/* The list has blanks between its words. */
bool word_is_in(const char *word, const char *list);
/* Returns what follows any letters, digits, "_" and bytes in also. */
const char *skip_name(const char *at, const char *also);

static inline bool is_glob(const char *name)
{
	return name && strpbrk(name, "*?[");
}

/* Skips blanks. Returns false at the end of the line or at a comment. */
bool scan_more(struct scan *s);
bool scan_at_word_end(const struct scan *s);
size_t scan_word_length(const struct scan *s);

/* These advance only if they match. A keyword must be a whole word. */
bool scan_accept(struct scan *s, const char *text);
bool scan_keyword(struct scan *s, const char *word);
bool scan_at_keyword(const struct scan *s, const char *word);

/* Each copies to the arena, advances, and returns 0 or a negative errno. */
int scan_take(struct scan *s, size_t length, char **out);
int scan_word(struct scan *s, char **out);
/* Takes letters, digits, "_" and the bytes in also. The name may be empty. */
int scan_name(struct scan *s, const char *also, char **out);
int scan_quoted(struct scan *s, char **out);
/* Undoes \xNN in text, which began at column. */
int scan_unescape(struct scan *s, char *text, int column);

/* These refuse whatever stands here, unless the word, or the line, has ended. */
int scan_expect_word_end(struct scan *s);
int scan_expect_end(struct scan *s);

/* Refuses the characters that word processors put in place of ASCII. */
int scan_check_characters(const struct scan *from);
