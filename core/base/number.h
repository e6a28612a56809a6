/* SPDX-License-Identifier: GPL-2.0-only */
/* Numbers from text. The parsers take the whole string or nothing. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include "base/base.h"

/* As C writes it, with an optional sign; a negative one in two's complement. */
bool number_parse(const char *s, u64 *out);

/* Also with a fraction and a unit: ns us ms s min, or k m g. */
bool number_parse_scaled(const char *s, u64 *out);
bool number_parse_size(const char *s, u64 *bytes);
bool number_parse_duration(const char *s, u64 *ns);

/* Takes "N" or "N-M", and a comma, off a list such as "0-3,8". False if there is none. */
bool cpu_range_next(const char **list, u64 *first, u64 *last);

#endif
