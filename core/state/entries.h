/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints the entries of a map in a user's object, a line each. Threads: any but the loop. */
#ifndef STATE_ENTRIES_H
#define STATE_ENTRIES_H

#include "record/sink.h"
#include "state/user_map.h"

/* ksyms may be NULL. Returns 0 or a negative errno. */
int entries_print(const struct user_map *map, enum style style, const struct ksyms *ksyms,
		  struct text *out);

#endif
