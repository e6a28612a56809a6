// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "process/demangle.h"
#include "source/uprobe/analysis.h"

static bool name_matches(const struct definition *def, const char *name)
{
	return def->is_quoted ? streq(def->target, name) : !fnmatch(def->target, name, 0);
}

/* A whole clone has its function's name, since the calls that it gets never reach the function. */
static const char *original_name(const struct definition *def, const char *symbol,
				 struct demangled *room)
{
	size_t length;
	unsigned int traits = clone_parse(symbol, &length);

	if (!symbol[length])
		return symbol;
	if ((traits & CLONE_IS_PART) || (traits && (def->offset || def->omits_clones)))
		return NULL;
	snprintf(room->name, sizeof(room->name), "%.*s", (int)length, symbol);
	return room->name;
}

static bool symbol_matches(const struct definition *def, const char *symbol, bool demangles)
{
	struct demangled plain, room;
	const char *original = original_name(def, symbol, &plain);
	bool is_clone = original != symbol;

	if (!demangles)
		return name_matches(def, symbol) ||
		       (is_clone && original && name_matches(def, original));
	if (def->is_quoted && is_clone && name_matches(def, demangle(symbol, true, &room)))
		return true;
	return original && (name_matches(def, demangle(original, false, &room)) ||
			    (def->is_quoted && name_matches(def, demangle(original, true, &room))));
}

static int matches_find(struct analysis *s, bool demangles, symbol_list *out)
{
	vec_for_each(symbol, &s->files->code.binary.symbols)
		if (!symbol->is_wrapper && symbol_matches(s->def, symbol->name, demangles) &&
		    vec_add(out, *symbol))
			return diag_no_memory(s->d);
	return 0;
}

static int absence_explain(struct analysis *s)
{
	const struct definition *def = s->def;
	struct suggestion near = suggestion_for(def->target);
	struct demangled room, best;

	vec_for_each(symbol, &s->files->code.binary.symbols) {
		size_t length;

		clone_parse(symbol->name, &length);
		if (streq(demangle(symbol->name, false, &room), def->target) ||
		    (length == strlen(def->target) && skip_prefix(symbol->name, def->target)))
			return diag_fail(
				s->d, ENOENT, 0,
				"the compiler has left only a part or a clone of \"%s\" in %s; "
				"its name is %s",
				def->target, def->qualifier, symbol->name);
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

/* glibc's resolvers of these functions choose the kernel's vDSO, which is in no file. */
static bool resolves_to_vdso(const char *name)
{
	name += strspn(name, "_");
	return streq(name, "time") || streq(name, "gettimeofday");
}

/* Adds each function that an indirect function's resolver could return. */
static int implementations_add(struct analysis *s, const struct binary_symbol *resolver,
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
		if (vec_add(out, function))
			return diag_no_memory(s->d);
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

/* Sorts by offset, and puts the best known of the names at one offset first. */
static int by_place(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	if (a->offset != b->offset)
		return compare(a->offset, b->offset);
	return compare(a->rank, b->rank) ?: compare(a->is_old, b->is_old);
}

/* Keeps one name for each offset, because a second would report each hit twice. */
static void aliases_drop(symbol_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_place);
	for (size_t i = 0; i < list->count; i++)
		if (!kept || list->items[kept - 1].offset != list->items[i].offset)
			list->items[kept++] = list->items[i];
	list->count = kept;
}

static int matches_filter(struct analysis *s, symbol_list *matches, symbol_list *out)
{
	bool is_one_name = s->def->is_quoted || !is_glob(s->def->target);
	bool drops_old = false;
	int ret;

	vec_for_each(symbol, matches)
		drops_old |= is_one_name && !symbol->is_old;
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
		else if (vec_add(out, *symbol))
			ret = diag_no_memory(s->d);
	}
	aliases_drop(out);
	return ret ?: findings_limit_check(s, out->count);
}

int functions_match(struct analysis *s, symbol_list *out)
{
	symbol_list matches = {};
	int ret = matches_find(s, false, &matches);

	if (!ret && !matches.count)
		ret = matches_find(s, true, &matches);
	if (!ret)
		ret = matches.count ? matches_filter(s, &matches, out) : absence_explain(s);
	vec_free(&matches);
	return ret;
}
