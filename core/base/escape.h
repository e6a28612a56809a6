/* SPDX-License-Identifier: GPL-2.0-only */
/* Makes any bytes safe to show. Each function appends to out. */
#ifndef BASE_ESCAPE_H
#define BASE_ESCAPE_H

#include "base/text.h"

/* What stands between the quotes of a string in a record. */
void escape_quoted(struct text *out, const char *s, size_t length);

/* Copies a string that needs no escape between quotes, also in JSON. Else it returns NULL. */
char *escape_copy_plain(char *to, const char *s, size_t length);

/* A word outside quotes: a process name, a symbol, a key. */
void escape_word(struct text *out, const char *s, size_t length);

/* Prose for a terminal: only control characters and invalid UTF-8. */
void escape_message(struct text *out, const char *s, size_t length);

/* A JSON string with its quotes, or {"hex":"..."} if s is not UTF-8. */
void escape_json(struct text *out, const char *s, size_t length);

/* Undoes \xNN in place. Returns the new length; the result may hold NULs. */
size_t unescape(char *s);

/* The length of the UTF-8 character at s, or 0 if there is none. */
size_t utf8_decode(const char *s, size_t length, u32 *code);

#endif
