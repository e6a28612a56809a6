/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of C++ and Rust functions, as their sources have them. Threads: any. */
#ifndef PROCESS_DEMANGLE_H
#define PROCESS_DEMANGLE_H

#include "base/limits.h"
#include "base/text.h"

struct demangled {
	char name[LIMIT_SYMBOL + 1];
};

/* Returns room->name, or the symbol itself if it is not mangled or its name is too long. */
const char *demangle(const char *symbol, bool with_parameters, struct demangled *room);
/* Replaces the text, which is one symbol, by its demangled name without parameters. */
void demangle_in_place(struct text *symbol);

#endif
