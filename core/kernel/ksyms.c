// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/ksyms.h"

/* No function is this long; an address further on belongs to something else. */
#define SYMBOL_SIZE_MAX (1 << 20)
/* A hook that lies further into a function is that of another, which has lost its name. */
#define HOOK_OFFSET_MAX 8

int by_leading_address(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

bool ksym_is_function(const struct ksym *symbol)
{
	return strchr("tTwW", ksym_traits(symbol)->type);
}

bool ksym_is_global(const struct ksym *symbol)
{
	return isupper(ksym_traits(symbol)->type);
}

bool ksym_is_hooked(const struct ksym *symbol)
{
	return ksym_traits(symbol)->is_hooked;
}

const char *ksym_module(const struct ksym *symbol)
{
	const char *module = strchr(symbol->name, '\0') + 1;

	return *module ? module : NULL;
}

struct ksyms *ksyms_get(struct ksyms *k)
{
	if (k)
		__atomic_add_fetch(&k->refs, 1, __ATOMIC_RELAXED);
	return k;
}

void ksyms_put(struct ksyms *k)
{
	if (!k || __atomic_sub_fetch(&k->refs, 1, __ATOMIC_ACQ_REL))
		return;
	vec_for_each(unloaded, &k->unloaded)
		ksyms_put(*unloaded);
	vec_free(&k->unloaded);
	vec_free(&k->lifetimes);
	vec_free(&k->symbols);
	vec_free(&k->freed);
	arena_free(&k->names);
	free(k);
}

/* Returns how many symbols start at or below the address. */
static size_t count_up_to(const struct ksyms *k, u64 address)
{
	size_t low = 0, high = k->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (k->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Returns how far a symbol may extend. A module's last one surely has only the guard page. Newer
 * kernels leave no such page after a module's code, and put its __init functions there.
 */
static u64 reach_of(const struct ksym *symbol, const struct ksym *next)
{
	const char *module = ksym_module(symbol);
	u64 page = getpagesize();

	if (!module || (next && streq(module, ksym_module(next) ?: "") &&
			ksym_is_function(symbol) == ksym_is_function(next)))
		return SYMBOL_SIZE_MAX;
	if (ksym_is_function(symbol) && !streq(module, "bpf"))
		return page - symbol->address % page;
	return 2 * page - symbol->address % page;
}

const struct ksym *ksyms_find(const struct ksyms *k, u64 address)
{
	size_t count = k && (s64)address < 0 ? count_up_to(k, address) : 0;
	const struct ksym *symbol, *next;

	if (!count)
		return NULL;
	/* Of several names for one address, the kernel prints the first. */
	symbol = &k->symbols.items[count - 1];
	while (symbol > k->symbols.items && symbol[-1].address == symbol->address)
		symbol--;
	next = count < k->symbols.count ? &k->symbols.items[count] : NULL;
	return address - symbol->address < reach_of(symbol, next) ? symbol : NULL;
}

/* The hooks come in rising order, so stepping on is far quicker than a search for each. */
void ksyms_hooks_add(struct ksyms *k, const void *records, size_t count, size_t size)
{
	const struct ksym *symbol = NULL, *end = k->symbols.items + k->symbols.count;

	for (size_t i = 0; i < count; i++) {
		u64 hook = *(const u64 *)(records + i * size);

		if (!symbol || hook < symbol->address)
			symbol = ksyms_find(k, hook);
		if (!symbol)
			continue;
		for (const struct ksym *next = symbol + 1; next < end && next->address <= hook;
		     next++)
			if (next->address != symbol->address)
				symbol = next;
		if (hook - symbol->address <= HOOK_OFFSET_MAX)
			ksym_traits(symbol)->is_hooked = true;
	}
}

const struct ksym *ksyms_named(const struct ksyms *k, const char *name)
{
	vec_for_each(symbol, &k->symbols)
		if (symbol->name[0] == name[0] && streq(symbol->name, name))
			return symbol;
	return NULL;
}

u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol)
{
	size_t next = count_up_to(k, symbol->address);
	const struct ksym *after = &k->symbols.items[next];

	if (next == k->symbols.count)
		return 0;
	return after->address - ksym_traits(after)->padding - symbol->address;
}
