/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lays out values for people, in the .txt files. A value comes as the word that field_print() gave
 * in a text style, so a type needs no code here, and a table's keys look like a record's fields.
 * Only the escapes of printable ASCII are undone, so what was safe for a terminal stays so.
 *
 * Threads: any.
 */
#pragma once

#include "record/record.h"

/* Lines are folded to fit this many columns, but a value is never split. */
#define PRETTY_WIDTH 100
/* What follows a record's first line is indented at least this far. */
#define PRETTY_MARGIN 4

/* Counts the terminal's columns that the last line of the text takes. */
size_t pretty_column(const struct text *t);
/* Adds blanks up to that column. */
void pretty_pad(struct text *out, size_t column);

/* Prints the first three digits and a unit, or with is_exact all digits that are not zeros. */
void pretty_duration(__int128 ns, bool is_exact, struct text *out);
/* Prints a value that has a column to itself. The field is NULL for plain text. */
void pretty_value(const struct field *f, const char *word, struct text *out);
/* Appends name=value to the line. If there is no room, it begins another line at indent. */
void pretty_field(const struct field *f, const char *word, size_t indent, struct text *out);

/* A line has the fields of rank 0. Structs and stacks follow it by rank, the leaf's stack first. */
#define PRETTY_RANKS 4
int pretty_rank(const struct field *f);
/* Prints frames or members one beneath another, from the present column on. It ends no line. */
void pretty_frames(const char *word, struct text *out);
/* Does the same on a new line, after the field's name. */
void pretty_stack(const struct field *f, const char *word, struct text *out);

/* Prints a line that tells of lost hits. The probe may be NULL, and the CPU negative. */
void pretty_loss(enum loss cause, u64 count, const char *probe, int cpu, struct text *out);

/*
 * The rest prints records. A stream cannot see ahead and mixes its probes, and a snapshot may be
 * read from anywhere. So only what every record has is a column, of a fixed width; the fields carry
 * their names; and a record's text does not depend on those before it.
 */
#define PRETTY_RECORD_HEADER "TIME                TID COMMAND         EVENT\n"
#define PRETTY_OPEN_HEADER "BEGAN                 AGE     TID COMMAND         EVENT\n"

/* Does as printer_print(). For both functions, the printer must have STYLE_TEXT. */
bool pretty_record_print(struct printer *p, const struct tracefs_record *record, int cpu,
			 struct text *out);
/*
 * Prints a record that is ready. Only a span's entry has an age and a key, which is a word, or empty
 * if the span shows none. For other records the key is NULL.
 */
void pretty_line_print(struct printer *p, const struct tracefs_record *record, int cpu,
		       const char *key, u64 age_ns, struct text *out);
