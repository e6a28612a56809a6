/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Prints records for people. A stream cannot see ahead and mixes its probes, and a snapshot may be
 * read from anywhere. So only what every record has is a column, of a fixed width; the fields carry
 * their names; and a record's text does not depend on those before it.
 */
#pragma once

#include "record/record.h"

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
