// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds the BPF iterator's symbols against the kernel's own lists. Prints:
 *   differs NAME    for a symbol that the two do not have alike
 *   misleads NAME   for a function that is taken for hooked, and is not in the list of traceable ones
 *   misses NAME     for one that is in the list, though no function of its name is taken for hooked
 *   hooked COUNT    how many are taken for hooked
 */
#include <stdio.h>

#include "bpf/programs.h"

/* BPF programs come and go, the iterator's own too. */
static const struct ksym *lasting_from(const struct ksyms *all, const struct ksym *symbol)
{
	for (; symbol < all->symbols.items + all->symbols.count; symbol++)
		if (!streq(ksym_module(symbol) ?: "", "bpf"))
			return symbol;
	return NULL;
}

static bool alike(const struct ksym *a, const struct ksym *b)
{
	return a && b && a->address == b->address && streq(a->name, b->name) &&
	       streq(ksym_module(a) ?: "", ksym_module(b) ?: "") &&
	       ksym_is_function(a) == ksym_is_function(b);
}

static bool has_hooked_namesake(const struct ksyms *all, const struct ksym *symbol)
{
	symbol = ksyms_find(all, symbol->address);
	vec_for_each(other, &all->symbols)
		if (ksym_is_hooked(other) && streq(other->name, symbol->name))
			return true;
	return false;
}

int main(void)
{
	struct kernel *quick = kernel_new(""), *slow = kernel_new("");
	struct ksyms *packed, *text;
	const struct ksym *a, *b;
	size_t hooked = 0;
	struct diag d;

	if (!quick || !slow)
		return 1;
	kernel_use_readers(quick, &quick_symbol_readers);
	kernel_lock(quick);
	kernel_lock(slow);
	if (kernel_symbols(quick, &packed, &d) || kernel_symbols(slow, &text, &d)) {
		fprintf(stderr, "%s\n", d.text);
		return 1;
	}
	for (a = packed->symbols.items, b = text->symbols.items;; a++, b++) {
		a = lasting_from(packed, a);
		b = lasting_from(text, b);
		if (!alike(a, b) || (ksym_is_function(a) && !ksym_module(a) &&
				     ksyms_size(packed, a) != ksyms_size(text, b)))
			break;
		if (!ksym_is_function(a))
			continue;
		hooked += ksym_is_hooked(a);
		if (kernel_forbids(slow, b) && !kernel_forbids(quick, a))
			printf("misleads %s\n", a->name);
		if (!kernel_forbids(slow, b) && kernel_forbids(quick, a) &&
		    !has_hooked_namesake(packed, a))
			printf("misses %s\n", a->name);
	}
	if (a || b)
		printf("differs %s\n", (a ?: b)->name);
	printf("hooked %zu\n", hooked);
	kernel_unlock(slow);
	kernel_unlock(quick);
	kernel_free(quick);
	kernel_free(slow);
	return 0;
}
