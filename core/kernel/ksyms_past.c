// SPDX-License-Identifier: GPL-2.0-only
/*
 * A newly loaded module often gets the addresses of one that has gone. So a name is given only
 * within its module's lifetime, and a table keeps the symbols of the modules that went last.
 */
#include "kernel/ksyms.h"

#define DEPARTED_KEPT 32

static struct stay *stay_of(const struct ksyms *k, const char *module)
{
	vec_for_each(stay, &k->stays)
		if (streq(stay->module, module))
			return stay;
	return NULL;
}

static bool same_place(const struct ksym *a, const struct ksym *b)
{
	return a->address == b->address && streq(a->name, b->name);
}

struct kname ksyms_find_during(const struct ksyms *k, u64 address, struct period when)
{
	struct kname name = { ksyms_find(k, address), k, false };
	const struct ksym *present = NULL;

	if (!k || !load_acquire(&k->changes) || (name.symbol && !ksym_module(name.symbol)))
		return name;
	name.symbol = NULL;
	for (size_t i = 0; i <= k->departed.count; i++) {
		const struct ksyms *table = i ? k->departed.items[i - 1] : k;
		const struct ksym *symbol = ksyms_find(table, address);
		const struct stay *stay = symbol ? stay_of(table, ksym_module(symbol) ?: "") : NULL;
		struct period known;

		if (!stay)
			continue;
		known = (struct period){ stay->known.from_ns, load_acquire(&stay->known.to_ns) };
		name.is_fleeting |= known.from_ns || known.to_ns != FOREVER;
		if (known.from_ns > when.to_ns || known.to_ns < when.from_ns)
			continue;
		if (present && !same_place(present, symbol))
			return (struct kname){ .is_fleeting = true };
		present = symbol;
		if (known.from_ns <= when.from_ns)
			name = (struct kname){ symbol, table, name.is_fleeting };
	}
	return name;
}

void ksyms_module_gone(struct ksyms *k, const char *module, u64 present_ns)
{
	vec_for_each(stay, &k->stays)
		if (stay->known.to_ns == FOREVER && (!module || streq(stay->module, module)))
			store_release(&stay->known.to_ns, present_ns);
	store_release(&k->changes, k->changes + 1);
}

static bool symbol_copy(struct ksyms *to, const struct ksym *symbol)
{
	const char *start = symbol->name - sizeof(struct ksym_traits);
	const char *end = strchr(ksym_module(symbol), '\0') + 1;
	const char *copy = arena_copy(&to->names, start, end - start);
	struct ksym *added = copy ? vec_push(&to->symbols) : NULL;

	if (added)
		*added = (struct ksym){ symbol->address, copy + sizeof(struct ksym_traits) };
	return added;
}

/* Returns a table of that module alone, or NULL. */
static struct ksyms *module_copy(const struct ksyms *from, const struct stay *stay)
{
	struct ksyms *k = ksyms_get(calloc(1, sizeof(*k)));
	bool works = k && vec_push(&k->stays);

	vec_for_each(symbol, &from->symbols)
		if (works && streq(ksym_module(symbol) ?: "", stay->module))
			works = symbol_copy(k, symbol);
	if (!works || !k->symbols.count) {
		ksyms_put(k);
		return NULL;
	}
	k->stays.items[0] = (struct stay){ ksym_module(k->symbols.items), stay->known };
	return k;
}

/* Takes over the reference. The symbols of a module that is not kept show as addresses. */
static void departed_keep(struct ksyms *k, struct ksyms *departed)
{
	struct ksyms **kept = NULL;

	if (departed && k->departed.count < DEPARTED_KEPT)
		kept = vec_push(&k->departed);
	if (kept)
		*kept = departed;
	else
		ksyms_put(departed);
}

void ksyms_succeed(struct ksyms *fresh, const struct ksyms *old, u64 last_removal_ns)
{
	vec_for_each(stay, &fresh->stays) {
		const struct stay *before = stay_of(old, stay->module);
		bool goes_on = before && before->known.to_ns == FOREVER;

		stay->known.from_ns = goes_on ? before->known.from_ns : last_removal_ns;
	}
	vec_for_each(stay, &old->stays)
		if (stay->known.to_ns != FOREVER && fresh->departed.count < DEPARTED_KEPT)
			departed_keep(fresh, module_copy(old, stay));
	vec_for_each(departed, &old->departed)
		departed_keep(fresh, ksyms_get(*departed));
	fresh->changes = last_removal_ns ? old->changes + 1 : 0;
}
