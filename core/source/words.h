/* SPDX-License-Identifier: GPL-2.0-only */
/* Several sources share these parts of a target's syntax. The parsers cut the word up. */
#pragma once

#include "source/source.h"

/* These take globs with commas between. glob_next() copies one, and fails at the end. */
bool globs_have_gap(const char *list);
bool globs_match(const char *list, const char *name);
bool glob_next(const char **rest, char out[LIMIT_LINE]);

#define ONLY_KPROBES_TAKE_OFFSETS "only a p probe on one function takes an offset"
#define FILES_TAKE_PLAIN_PROBES "a function in a file takes a plain p or r probe"

/* Cuts the suffix off, whatever its case, and says whether it was there. */
bool suffix_cut(char *word, const char *suffix);
/* Splits "QUALIFIER:REST" at the first separator, and returns the rest. */
char *qualifier_cut(struct definition *def, char *word, const char *separators);
/* Undoes \xNN in a path. */
int path_unescape(struct definition *def, char *path, struct diag *d);

/* Tells whether a name is that of a source file, by how it ends. */
bool is_source_file(const char *name, size_t length);
/* Returns the colon of a last ":LINE" or ":*", or NULL. */
const char *lines_suffix(const char *word);
/* Cuts the word at that colon. The rest of the word must then be parsed with place_parse(). */
int lines_cut(struct definition *def, char *colon, struct diag *d);
/* Parses SYMBOL[+OFFSET], or a number alone. */
int place_parse(struct definition *def, char *word, struct diag *d);
void quoted_print(const char *name, struct text *out);
void place_print(const struct definition *def, struct text *out);
/* Prints [QUALIFIER:]PLACE. */
void qualified_place_print(const struct definition *def, struct text *out);
