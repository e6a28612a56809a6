/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions in a file that a target names. */
#ifndef SOURCE_UPROBE_MATCH_H
#define SOURCE_UPROBE_MATCH_H

#include "source/source.h"
#include "source/uprobe/code.h"

typedef vec(struct binary_symbol) symbol_list;

/* One for each place, by offset. Fails if there is none. Free *out whatever it returns. */
int functions_match(struct resolver *r, struct user_code *c, symbol_list *out);

#endif
