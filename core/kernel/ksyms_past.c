// SPDX-License-Identifier: GPL-2.0-only
/*
 * A newly loaded module often gets the addresses of one that has gone, or of another's __init
 * functions. So a name is given only within its code's lifetime, and a table keeps the symbols of
 * the code that went last.
 */
#include "kernel/ksyms.h"

#define UNLOADED_KEPT 64

static struct lifetime *lifetime_of(const struct ksyms *k, const char *module)
{
	vec_for_each(lifetime, &k->lifetimes)
		if (streq(lifetime->module, module))
			return lifetime;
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
	for (size_t i = 0; i <= k->unloaded.count; i++) {
		const struct ksyms *table = i ? k->unloaded.items[i - 1] : k;
		const struct ksym *symbol = ksyms_find(table, address);
		const struct lifetime *lifetime =
			symbol ? lifetime_of(table, ksym_module(symbol) ?: "") : NULL;
		struct period known;

		if (!lifetime)
			continue;
		known = (struct period){ lifetime->known.from_ns,
					 load_acquire(&lifetime->known.to_ns) };
		name.depends_on_time |= known.from_ns || known.to_ns != FOREVER;
		if (known.from_ns > when.to_ns || known.to_ns < when.from_ns)
			continue;
		if (present && !same_place(present, symbol))
			return (struct kname){ .depends_on_time = true };
		present = symbol;
		if (known.from_ns <= when.from_ns)
			name = (struct kname){ symbol, table, name.depends_on_time };
	}
	return name;
}

void ksyms_module_gone(struct ksyms *k, const char *module, u64 present_ns)
{
	vec_for_each(lifetime, &k->lifetimes)
		if (lifetime->known.to_ns == FOREVER &&
		    (!module || streq(lifetime->module, module)))
			store_release(&lifetime->known.to_ns, present_ns);
	store_release(&k->changes, k->changes + 1);
}

static bool symbol_copy(struct ksyms *to, const struct ksym *symbol)
{
	const char *start = (const char *)ksym_traits(symbol);
	const char *end = strchr(ksym_module(symbol), '\0') + 1;
	const char *copy = arena_copy(&to->names, start, end - start);

	return copy && !vec_add(&to->symbols, (struct ksym){ symbol->address,
							     copy + sizeof(struct ksym_traits) });
}

/* Returns a table of that module alone, or NULL. */
static struct ksyms *module_copy(const ksym_array *from, const struct lifetime *lifetime)
{
	struct ksyms *k = ksyms_get(calloc(1, sizeof(*k)));
	bool works = k && vec_push(&k->lifetimes);

	vec_for_each(symbol, from)
		if (works && ksym_is_in(symbol, lifetime->module))
			works = symbol_copy(k, symbol);
	if (!works || !k->symbols.count) {
		ksyms_put(k);
		return NULL;
	}
	k->lifetimes.items[0] = (struct lifetime){ ksym_module(k->symbols.items), lifetime->known };
	return k;
}

/* Takes over the reference. The symbols of a module that is not kept show as addresses. */
static void unloaded_keep(struct ksyms *k, struct ksyms *unloaded)
{
	if (!unloaded || k->unloaded.count >= UNLOADED_KEPT || vec_add(&k->unloaded, unloaded))
		ksyms_put(unloaded);
}

static void arrival_apply(struct ksyms *k, const struct ksyms *old, const struct module_arrival *a,
			  u64 last_release_ns)
{
	struct lifetime *lifetime = lifetime_of(k, a->module), init;
	const struct lifetime *early = lifetime_of(old, a->module);
	struct ksyms *freed;
	bool is_newest;

	if (!lifetime)
		return;
	lifetime->known.from_ns = min(lifetime->known.from_ns, a->since_ns);
	/* A later module may have taken the addresses before the daemon heard of this one. */
	is_newest = lifetime == k->lifetimes.items && a->loaded_ns == last_release_ns;
	init = *lifetime;
	init.known.to_ns = is_newest ? a->loaded_ns : a->loading_ns;
	/* A table that was read during the load has all of the __init functions. */
	freed = module_copy(early && early->known.to_ns == FOREVER ? &old->symbols : &k->freed,
			    &init);
	/*
	 * Of a module's several __init functions, ftrace lists one twice and leaves one out. The code
	 * of that one would get its neighbour's name.
	 */
	for (size_t i = 1; freed && i < freed->symbols.count; i++) {
		if (same_place(&freed->symbols.items[i - 1], &freed->symbols.items[i])) {
			ksyms_put(freed);
			return;
		}
	}
	unloaded_keep(k, freed);
}

void ksyms_inherit(struct ksyms *fresh, const struct ksyms *old, u64 last_release_ns,
		   const struct module_arrival *arrivals, size_t arrival_count)
{
	vec_for_each(lifetime, &fresh->lifetimes) {
		const struct lifetime *before = lifetime_of(old, lifetime->module);
		bool goes_on = before && before->known.to_ns == FOREVER;

		lifetime->known.from_ns = goes_on ? before->known.from_ns : last_release_ns;
	}
	vec_for_each(lifetime, &old->lifetimes)
		if (lifetime->known.to_ns != FOREVER && fresh->unloaded.count < UNLOADED_KEPT)
			unloaded_keep(fresh, module_copy(&old->symbols, lifetime));
	while (arrival_count--)
		arrival_apply(fresh, old, &arrivals[arrival_count], last_release_ns);
	vec_for_each(unloaded, &old->unloaded)
		unloaded_keep(fresh, ksyms_get(*unloaded));
	fresh->changes = last_release_ns ? old->changes + 1 : 0;
}
