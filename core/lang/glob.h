/* SPDX-License-Identifier: GPL-2.0-only */
/* Patterns as the kernel's filters have them: * ? [a-z] [!a-z] and \. */
#ifndef LANG_GLOB_H
#define LANG_GLOB_H

#include "base/base.h"

#define GLOB_WORDS 3

/* A shift-and automaton: bit n of the state says "n characters matched". */
struct glob {
	u64 accepts[256][GLOB_WORDS]; /* the states that a byte may enter */
	u64 stars[GLOB_WORDS]; /* the states that any byte may stay in */
	u32 length; /* the final state */
};

/* *out must be zeroed. */
void glob_compile(const char *pattern, struct glob *out);

#endif
