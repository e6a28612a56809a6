// SPDX-License-Identifier: GPL-2.0-only
/*
 * Holds the BPF iterator's symbols against the kernel's own lists. Prints:
 *   differs NAME    for a symbol that the two do not have alike
 *   misleads NAME   for a function that looks hooked and takes no kprobe
 *   hooked COUNT    how many look hooked
 */
#include <stdio.h>

#include "bpf/ksyms.h"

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

int main(void)
{
	struct kernel *quick = kernel_new(""), *slow = kernel_new("");
	struct ksyms *packed, *text;
	const struct ksym *a, *b;
	size_t hooked = 0;
	struct diag d;

	if (!quick || !slow)
		return 1;
	kernel_use_opener(quick, ksyms_iterator_open);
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
		if (!ksym_is_function(a) || !ksym_looks_hooked(a))
			continue;
		hooked++;
		if (kernel_forbids(slow, b, CERTAIN) && !kernel_forbids(quick, a, LIKELY))
			printf("misleads %s\n", a->name);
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
