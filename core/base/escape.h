/* SPDX-License-Identifier: GPL-2.0-only */
/* These functions make any bytes safe to show. Those with an "out" append to it. */
#pragma once

#include "base/text.h"

/* Escapes what stands between the quotes of a string in a record. */
void escape_quoted(struct text *out, const char *s, size_t length);

/* Copies a string that needs no escapes in quotes or JSON, and returns the end; else NULL. */
char *escape_copy_plain(char *to, const char *s, size_t length);

/* Escapes a word that has no quotes, such as a process name, a symbol or a key. */
void escape_word(struct text *out, const char *s, size_t length);

/* Escapes prose for a terminal: only control characters and invalid UTF-8 change. */
void escape_message(struct text *out, const char *s, size_t length);

/* Appends a JSON string with its quotes, or {"hex":"..."} if s is not UTF-8. */
void escape_json(struct text *out, const char *s, size_t length);

/* Undoes \xNN in place. Returns the new length; the result may hold NULs. */
size_t unescape(char *s);

/* Returns the length of the UTF-8 character at s, or 0 if it is not valid. */
size_t utf8_decode(const char *s, size_t length, u32 *code);
