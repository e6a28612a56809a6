/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "base/base.h"

/* A diag says why something was refused. The function that finds the fault fills it in. */
struct diag {
	int code; /* positive errno, for the failed write(2) */
	int column; /* 1-based byte in the line; 0 if none applies */
	char text[2048]; /* lower case, no final stop or newline */
};

void diag_set(struct diag *d, int code, int column, const char *fmt, ...) __printf(4, 5);

/* Fills in *d and returns -code. It is a macro so that analysers can see that it fails. */
#define diag_fail(d, code, column, ...) (diag_set(d, code, column, __VA_ARGS__), diag_code(d))

static inline int diag_code(const struct diag *d)
{
	int ret = -d->code;

	return ret < 0 ? ret : -EINVAL;
}

void diag_append(struct diag *d, const char *fmt, ...) __printf(2, 3);

/* Takes the code for an errno of either sign, and appends its description. */
void diag_errno_append(struct diag *d);
#define diag_set_errno(d, error, ...) (diag_set(d, error, 0, __VA_ARGS__), diag_errno_append(d))

/* Fails with the text "WHAT: strerror". The errno may have either sign. */
#define diag_errno(d, error, ...) (diag_set_errno(d, error, __VA_ARGS__), diag_code(d))

static inline int diag_no_memory(struct diag *d)
{
	diag_set(d, ENOMEM, 0, "out of memory");
	return -ENOMEM;
}

/* To say "did you mean", offer every name that would have worked, and then add the best. */
struct suggestion {
	const char *wrong;
	const char *best; /* not copied */
	size_t distance;
};

struct suggestion suggestion_for(const char *wrong);
void suggestion_offer(struct suggestion *s, const char *name);

/* Extends a filled-in diag if a name was close. Returns -d->code. */
int suggestion_add(const struct suggestion *s, struct diag *d);
