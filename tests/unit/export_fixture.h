/* SPDX-License-Identifier: GPL-2.0-only */
/* Layouts that are built by hand, and checks of what an export wrote. */
#ifndef TESTS_EXPORT_FIXTURE_H
#define TESTS_EXPORT_FIXTURE_H

#include "check.h"
#include "export/export.h"

/* What the test exported; export_teardown() empties it. */
extern struct text output;

int export_teardown(void **state);

/* These use the scratch arena, and fail the test if it has no room. */
void *allocate(size_t size);
char *copy(const char *s);

/* These search the output. */
size_t occurrences(const char *part);
void assert_has(const char *part);

/* spec is "NAME:TYPE ...", with a "?" before a field that can fail. */
void layout_fill(struct layout *l, const char *probe, const char *spec);

#endif
