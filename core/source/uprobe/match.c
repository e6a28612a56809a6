// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "kernel/arch/arch.h"
#include "process/demangle.h"
#include "source/uprobe/match.h"

#define RESOLVER_BYTES_MAX 4096
#define IMPLEMENTATIONS_MAX 64

/* The compiler's copies of a function, or parts of it, which demangle to its name. */
static bool is_clone(const char *symbol)
{
	static const char *const marks[] = { ".cold", ".part.", ".isra.", ".constprop." };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(symbol, marks[i]))
			return true;
	return false;
}

static bool name_matches(const struct definition *def, const char *name)
{
	return def->is_quoted ? streq(def->target, name) : !fnmatch(def->target, name, 0);
}

static bool symbol_matches(const struct definition *def, const char *symbol, bool demangles)
{
	struct demangled room;

	if (!demangles)
		return name_matches(def, symbol);
	if (!is_clone(symbol) && name_matches(def, demangle(symbol, false, &room)))
		return true;
	return def->is_quoted && name_matches(def, demangle(symbol, true, &room));
}

static int symbol_keep(struct resolver *r, const struct binary_symbol *symbol, symbol_list *out)
{
	struct binary_symbol *kept = vec_push(out);

	if (!kept)
		return diag_no_memory(r->d);
	*kept = *symbol;
	return 0;
}

static int matches_find(struct resolver *r, const struct binary *b, bool demangles,
			symbol_list *out)
{
	vec_for_each(symbol, &b->symbols)
		if (symbol_matches(r->def, symbol->name, demangles) && symbol_keep(r, symbol, out))
			return diag_code(r->d);
	return 0;
}

static int absence_explain(struct resolver *r, const struct binary *b)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);
	struct demangled room, best;

	vec_for_each(symbol, &b->symbols) {
		suggestion_offer(&near, symbol->name);
		suggestion_offer(&near, demangle(symbol->name, false, &room));
		if (near.best == room.name) {
			best = room;
			near.best = best.name;
		}
	}
	diag_set(r->d, ENOENT, def->target_column,
		 "no function \"%s\" in %s, which may be stripped or may only call it", def->target,
		 def->scope);
	return suggestion_add(&near, r->d);
}

static bool has_default_version(const symbol_list *matches)
{
	vec_for_each(symbol, matches)
		if (!symbol->is_old)
			return true;
	return false;
}

/* glibc's resolvers of these choose the kernel's own code, which is in no file. */
static bool resolves_to_vdso(const char *name)
{
	name += strspn(name, "_");
	return streq(name, "time") || streq(name, "gettimeofday");
}

/* To run a resolver is to run a user's code, so each function that it could return gets a probe. */
static int implementations_add(struct resolver *r, struct user_code *c,
			       const struct binary_symbol *resolver, symbol_list *out)
{
	u64 addresses[IMPLEMENTATIONS_MAX];
	u8 code[RESOLVER_BYTES_MAX];
	ssize_t size =
		pread(c->fd, code, min(resolver->size, sizeof(code)), (off_t)resolver->offset);
	size_t before = out->count, count = 0;

	if (size > 0 && !c->is_32_bits && !r->def->offset && !resolves_to_vdso(resolver->name))
		count = arch_addresses_taken(code, size, user_code_address(c, resolver->offset),
					     addresses, ARRAY_SIZE(addresses));
	for (size_t i = 0; i < count; i++) {
		struct binary_symbol function = *resolver;

		if (user_code_function_at(c, addresses[i], &function) &&
		    symbol_keep(r, &function, out))
			return diag_code(r->d);
	}
	if (out->count > before)
		return remark_add(
			r,
			"note %s is an indirect function: the probe is on each implementation, and other functions may share those",
			resolver->name);
	target_fail(r->def, r->d, EINVAL,
		    "%s is an indirect function, which only picks the code that runs, and %s",
		    resolver->name,
		    r->def->offset ? "takes no offset" : "that cannot be found in this file");
	return site_skip(r, &(struct site){ .name = resolver->name, .scope = r->def->scope });
}

/* Of the names of one place, the best known comes first. */
static int by_place(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	if (a->offset != b->offset)
		return compare(a->offset, b->offset);
	if (a->obscurity != b->obscurity)
		return compare(a->obscurity, b->obscurity);
	return compare(a->is_old, b->is_old);
}

/* The further names of one place would give each hit twice. */
static void aliases_drop(symbol_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_place);
	for (size_t i = 0; i < list->count; i++)
		if (!kept || list->items[kept - 1].offset != list->items[i].offset)
			list->items[kept++] = list->items[i];
	list->count = kept;
}

static int matches_settle(struct resolver *r, struct user_code *c, symbol_list *matches,
			  symbol_list *out)
{
	bool is_one_name = r->def->is_quoted || !is_glob(r->def->target);
	bool drops_old = is_one_name && has_default_version(matches);
	int ret;

	aliases_drop(matches);
	ret = sites_limit_check(r, matches->count);
	for (size_t i = 0; !ret && i < matches->count; i++) {
		const struct binary_symbol *symbol = &matches->items[i];

		if (symbol->is_old && drops_old)
			ret = remark_add(
				r,
				"note %s has an older version too, at 0x%llx, which programs that were linked long ago call instead",
				symbol->name, symbol->offset);
		else if (symbol->indirect)
			ret = implementations_add(r, c, symbol, out);
		else
			ret = symbol_keep(r, symbol, out);
	}
	aliases_drop(out);
	return ret ?: sites_limit_check(r, out->count);
}

int functions_match(struct resolver *r, struct user_code *c, symbol_list *out)
{
	symbol_list matches = {};
	int ret = matches_find(r, &c->binary, false, &matches);

	if (!ret && !matches.count)
		ret = matches_find(r, &c->binary, true, &matches);
	if (!ret)
		ret = matches.count ? matches_settle(r, c, &matches, out) :
				      absence_explain(r, &c->binary);
	vec_free(&matches);
	return ret;
}
