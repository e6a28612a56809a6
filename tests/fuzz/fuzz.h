/* SPDX-License-Identifier: GPL-2.0-only */
/* What a target defines, for libFuzzer and for replay.c alike. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdio.h>

#include "base/diag.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#define require(condition)                                                                        \
	do {                                                                                      \
		if (!(condition)) {                                                               \
			fprintf(stderr, "%s:%d: not true: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                  \
		}                                                                                 \
	} while (0)

/* A refusal has an errno, a cause, and a column that is in the line. */
static inline void refusal_check(int ret, const struct diag *d, size_t length)
{
	require(ret < 0 && ret == -d->code);
	require(d->text[0]);
	require(d->column >= 0 && (size_t)d->column <= length + 1);
}

#endif
