/* SPDX-License-Identifier: GPL-2.0-only */
/* cmocka, seeded randomness, and checks of refusals. */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/diag.h"
#include "base/text.h"

/* For what a test allocates; check_teardown() empties it. */
extern struct arena scratch;

/* Each test starts from TRACEFS_SEED, so that it fails alone as in company. */
int check_setup(void **state);
int check_teardown(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, check_setup, check_teardown)
/* For a file that has a setup() and a teardown() of its own. */
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

/* cmocka's failures jump away, but do not tell the analyser so. */
#define fail_with(...) (print_error(__VA_ARGS__), fail(), abort())

u64 random_u64(void);
u32 random_below(u32 bound);
/* One of the words in a list that has "|" between them. */
const char *random_choice(const char *list);

/* These return strings in the scratch arena. */
#define format(...) arena_printf(&scratch, __VA_ARGS__)
const char *repeat(const char *s, size_t count);
/* Also frees the text. */
char *text_take(struct text *t);

/*
 * Expects attempt() to fail with that errno and a message that has the text.
 * A "^" in the line is left out and marks the column; with none it must be 0.
 */
void assert_refusal(int (*attempt)(const char *line, struct diag *d), const char *line, int code,
		    const char *text);

#endif
