/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Prints the entries of a map in a user's object, a line each. libbpf's type printer would not do:
 * it has no JSON, and before 1.6 it spells a string as an array of characters.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "record/sink.h"
#include "state/user_map.h"

/* ksyms may be NULL. Returns 0 or a negative errno. */
int entries_print(const struct user_map *map, enum style style, const struct ksyms *ksyms,
		  struct text *out);
