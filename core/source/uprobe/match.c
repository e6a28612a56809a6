// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "process/demangle.h"
#include "source/uprobe/survey.h"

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

static int symbol_keep(struct survey *s, const struct binary_symbol *symbol, symbol_list *out)
{
	struct binary_symbol *kept = vec_push(out);

	if (!kept)
		return diag_no_memory(s->d);
	*kept = *symbol;
	return 0;
}

static int matches_find(struct survey *s, const struct binary *b, bool demangles, symbol_list *out)
{
	vec_for_each(symbol, &b->symbols)
		if (symbol_matches(s->def, symbol->name, demangles) && symbol_keep(s, symbol, out))
			return diag_code(s->d);
	return 0;
}

static int absence_explain(struct survey *s, const struct binary *b)
{
	const struct definition *def = s->def;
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
	diag_set(s->d, ENOENT, 0,
		 "no function \"%s\" in %s, which may be stripped or may only call it", def->target,
		 def->qualifier);
	return suggestion_add(&near, s->d);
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

/* Each function that its resolver could return gets a probe. */
static int implementations_add(struct survey *s, const struct binary_symbol *resolver,
			       symbol_list *out)
{
	struct binary_symbol found[IMPLEMENTATIONS_MAX];
	struct user_code *c = &s->files->code;
	size_t count = 0;

	if (!s->def->offset && !resolves_to_vdso(resolver->name))
		count = implementations_find(c, user_code_address(c, resolver->offset), found);
	for (size_t i = 0; i < count; i++) {
		struct binary_symbol function = *resolver;

		function.offset = found[i].offset;
		function.size = found[i].size;
		if (symbol_keep(s, &function, out))
			return diag_code(s->d);
	}
	if (count) {
		finding_add_note(
			s,
			"%s is an indirect function: the probe is on each implementation, and other functions may share those",
			resolver->name);
		return 0;
	}
	diag_set(s->d, EINVAL, 0,
		 "%s is an indirect function, which only picks the code that runs, and %s",
		 resolver->name,
		 s->def->offset ? "takes no offset" : "that cannot be found in this file");
	finding_add_obstacle(s, &(struct user_place){ .name = resolver->name });
	return 0;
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

static int matches_settle(struct survey *s, symbol_list *matches, symbol_list *out)
{
	bool is_one_name = s->def->is_quoted || !is_glob(s->def->target);
	bool drops_old = is_one_name && has_default_version(matches);
	int ret;

	aliases_drop(matches);
	ret = findings_limit_check(s, matches->count);
	for (size_t i = 0; !ret && i < matches->count; i++) {
		const struct binary_symbol *symbol = &matches->items[i];

		if (symbol->is_old && drops_old)
			finding_add_note(
				s,
				"%s has an older version too, at 0x%llx, which programs that were linked long ago call instead",
				symbol->name, symbol->offset);
		else if (symbol->indirect)
			ret = implementations_add(s, symbol, out);
		else
			ret = symbol_keep(s, symbol, out);
	}
	aliases_drop(out);
	return ret ?: findings_limit_check(s, out->count);
}

int functions_match(struct survey *s, symbol_list *out)
{
	const struct user_code *c = &s->files->code;
	symbol_list matches = {};
	int ret = matches_find(s, &c->binary, false, &matches);

	if (!ret && !matches.count)
		ret = matches_find(s, &c->binary, true, &matches);
	if (!ret)
		ret = matches.count ? matches_settle(s, &matches, out) :
				      absence_explain(s, &c->binary);
	vec_free(&matches);
	return ret;
}
