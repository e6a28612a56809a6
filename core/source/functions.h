/* SPDX-License-Identifier: GPL-2.0-only */
/* Parses and resolves targets that are functions of the kernel. */
#ifndef SOURCE_FUNCTIONS_H
#define SOURCE_FUNCTIONS_H

#include "source/source.h"

/* These rules say what a source does with the functions that are found. */
struct function_rules {
	/* Completes a context that has the name and the prototype, and adds or skips the site. */
	int (*site_add)(struct resolver *r, struct site *site, struct site_context *context);
	/* This is set if a function's site can wait for its module to be loaded. */
	bool waits_for_modules;
	/* This is set if the source attaches by BTF, which may have another name for a function. */
	bool needs_btf;
};

/* Parses [MODULE:]SYMBOL[+OFFSET][%return], or an address. */
int functions_parse(struct definition *def, char *word, struct diag *d);
/* A site's id is that of its function in BTF. */
int functions_resolve(struct resolver *r, const struct function_rules *rules);

/* Adds a note to "sites" if the function's arguments may come as a surprise. */
int function_remarks_add(struct resolver *r, const char *name);

/* Tells whether the kernel calls the function before it guards a program against recursion. */
bool function_starts_programs(const char *name);

#define FUNCTION_NEEDS_NAME "name the function; an address stands alone, in a p or r probe"

#endif
