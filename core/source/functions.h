/* SPDX-License-Identifier: GPL-2.0-only */
/* Parses and resolves targets that are functions of the kernel. */
#pragma once

#include "source/source.h"

/* An adder completes a context that has the name and the prototype, and adds or skips the site. */
typedef int function_adder(struct resolver *r, struct site *site, struct site_context *context);

/* Parses [MODULE:]SYMBOL[+OFFSET][%return], a list of such names, or an address. */
int functions_parse(struct definition *def, char *word, struct diag *d);
/*
 * A site's id is that of its function in BTF. A source that attaches by BTF may find a function
 * under another name there. A site that waits for its module has no address; if the kernel cannot
 * wait for it, its attachment is retired from the start, until a renewal replaces that.
 */
int functions_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf);

/* This is the sites_print() of a source whose sites may wait for their modules. */
void functions_sites_print(const struct attachment *a, struct text *out);

/* Needs kernel_lock(). Returns why no probe may go at that offset of a function, or NULL. */
const char *function_refusal(struct kernel *kernel, const struct ksyms *all,
			     const struct ksym *symbol, u64 offset);

/*
 * Sorts a list by name and module. Two names or two globs that lead to one address would give each
 * hit twice, so only the first stays, or with is_fit the first that is fit, if any is.
 */
void matches_sort(struct resolver *r, ksym_list *list,
		  bool (*is_fit)(struct resolver *r, const struct ksym *symbol));
/* Tells whether a neighbour in such a list has the same name, and is in the module (ksym_is_in()). */
bool name_repeats(const ksym_list *list, size_t i, const char *module);

/* Adds a note to "sites" if the function's arguments may come as a surprise. */
int function_remarks_add(struct resolver *r, const char *name);

/* The kernel calls these functions before it guards a program against recursion. */
#define PROGRAM_STARTERS                                                                          \
	"__bpf_prog_enter*,__bpf_prog_exit*,__bpf_tramp_e[nx]*,__rcu_read_*lock,migrate_disable," \
	"migrate_enable,rcu_read_unlock_strict,preempt_count_*,bpf_prog_inc_misses_counter"

#define FUNCTION_NEEDS_NAME "name the function; an address stands alone, in a p or r probe"
