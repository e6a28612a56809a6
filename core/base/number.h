/* SPDX-License-Identifier: GPL-2.0-only */
/* These read numbers from text. The parsers accept the whole string or nothing. */
#pragma once

#include "base/base.h"

/* Reads an integer as C writes it, with an optional sign. Negative ones are two's complement. */
bool number_parse(const char *s, u64 *out);

/* These also accept a fraction and a unit: ns us ms s min for times, and k m g for sizes. */
bool number_parse_scaled(const char *s, u64 *out);
bool number_parse_size(const char *s, u64 *bytes);
bool number_parse_duration(const char *s, u64 *ns);

/* Takes "N" or "N-M", and a comma, off a list such as "0-3,8". Returns false if it cannot. */
bool cpu_range_next(const char **list, u64 *first, u64 *last);
