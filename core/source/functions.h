/* SPDX-License-Identifier: GPL-2.0-only */
/* Targets that are functions of the kernel. */
#ifndef SOURCE_FUNCTIONS_H
#define SOURCE_FUNCTIONS_H

#include "source/source.h"

/* What a source does with the functions that are found. */
struct function_rules {
	/* Completes the context, which has the name and the prototype, and adds or skips the site. */
	int (*site_add)(struct resolver *r, struct site *site, struct site_context *context);
	/* Whether a function's site can wait for its module to be loaded. */
	bool waits_for_modules;
	/* Whether it attaches by BTF, which may know the function by another name. */
	bool needs_btf;
};

/* [MODULE:]SYMBOL[+OFFSET][%return], or an address. */
int functions_parse(struct definition *def, char *word, struct diag *d);
/* A site's id is that of its function in BTF. */
int functions_resolve(struct resolver *r, const struct function_rules *rules);

/* Notes in "sites" what may surprise about that function's arguments. */
int function_remarks_add(struct resolver *r, const char *name);

/* The kernel calls these outside its guards against recursion. Not every kernel denies them. */
bool function_starts_programs(const char *name);

#define FUNCTION_NEEDS_NAME "name the function; an address stands alone, in a p or r probe"

#endif
