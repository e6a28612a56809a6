/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of C++ and Rust functions, as their sources have them. Threads: any. */
#pragma once

#include "base/text.h"

struct demangled {
	char name[LIMIT_SYMBOL + 1];
};

/* Returns room->name, or the symbol itself if it is not mangled or its name is too long. */
const char *demangle(const char *symbol, bool with_parameters, struct demangled *room);
/* Replaces the text, which is one symbol, by its demangled name without parameters. */
void demangle_in_place(struct text *symbol);

/* These say what a compiler's suffixes, such as .isra.0, tell about a function. */
enum clone_traits {
	CLONE_MOVES_ARGUMENTS = 1 << 0,
	CLONE_DROPS_RESULT = 1 << 1,
	CLONE_IS_PART = 1 << 2, /* only some calls of the function get there */
};

/* Returns those traits, and gives the symbol's length without the suffixes. */
unsigned int clone_parse(const char *symbol, size_t *length);
#define clone_is(symbol, trait) (clone_parse(symbol, &(size_t){ 0 }) & (trait))
