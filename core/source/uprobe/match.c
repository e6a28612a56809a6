// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "process/demangle.h"
#include "source/uprobe/analysis.h"

static bool name_matches(const struct definition *def, const char *name)
{
	return def->is_quoted ? streq(def->target, name) : !fnmatch(def->target, name, 0);
}

static bool symbol_matches(const struct definition *def, const char *symbol, bool demangles)
{
	size_t length;
	unsigned int traits = clone_parse(symbol, &length);
	bool is_clone = symbol[length];
	const char *original = symbol;
	struct demangled plain, room;

	if (!demangles && name_matches(def, symbol))
		return true;
	if (is_clone) {
		if (demangles && def->is_quoted && name_matches(def, demangle(symbol, true, &room)))
			return true;
		if ((traits & CLONE_IS_PART) || (traits && (def->offset || def->omits_clones)))
			return false;
		/* A whole clone has its function's name, since its calls never reach the function. */
		snprintf(plain.name, sizeof(plain.name), "%.*s", (int)length, symbol);
		original = plain.name;
	}
	if (!demangles)
		return is_clone && name_matches(def, original);
	return name_matches(def, demangle(original, false, &room)) ||
	       (def->is_quoted && name_matches(def, demangle(original, true, &room)));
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

/* Adds each function that an indirect function's resolver could return. */
static int implementations_add(struct analysis *s, struct binary_symbol symbol, symbol_list *out)
{
	const char *bare = symbol.name + strspn(symbol.name, "_");
	struct user_code *c = &s->files->code;
	struct callees found = {};

	/* glibc's resolvers of these functions choose the kernel's vDSO, which is in no file. */
	if (!s->def->offset && !streq(bare, "time") && !streq(bare, "gettimeofday"))
		implementations_find(c, user_code_address(c, symbol.offset), &found);
	for (size_t i = 0; i < found.count; i++) {
		symbol.offset = user_code_offset(c, found.addresses[i]);
		symbol.size = user_code_extent(c, found.addresses[i]).size;
		if (vec_add(out, symbol))
			return diag_no_memory(s->d);
	}
	if (found.count) {
		finding_add_note(
			s,
			"%s is an indirect function: the probe is on each implementation, and other functions may share those",
			symbol.name);
		return 0;
	}
	diag_set(s->d, EINVAL, 0,
		 "%s is an indirect function, which only picks the code that runs, and %s",
		 symbol.name,
		 s->def->offset ? "takes no offset" : "that cannot be found in this file");
	finding_add_obstacle(s, &(struct user_place){ .name = symbol.name });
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
static int aliases_drop(struct analysis *s, symbol_list *list)
{
	size_t kept = 0;

	vec_sort(list, by_place);
	vec_for_each(symbol, list)
		if (!kept || list->items[kept - 1].offset != symbol->offset)
			list->items[kept++] = *symbol;
	list->count = kept;
	return findings_limit_check(s, kept);
}

int functions_match(struct analysis *s, symbol_list *out)
{
	bool is_one_name = s->def->is_quoted || !is_glob(s->def->target), drops_old = false;
	symbol_list matches __cleanup(vec_free) = {};

	/* Names are demangled only if none matches as it is. */
	for (int pass = 0; pass < 2 && !matches.count; pass++)
		vec_for_each(symbol, &s->files->code.binary.symbols)
			if (!symbol->is_wrapper && symbol_matches(s->def, symbol->name, pass) &&
			    vec_add(&matches, *symbol))
				return diag_no_memory(s->d);
	if (!matches.count)
		return absence_explain(s);
	vec_for_each(symbol, &matches)
		drops_old |= is_one_name && !symbol->is_old;
	if (aliases_drop(s, &matches))
		return diag_code(s->d);
	vec_for_each(symbol, &matches) {
		if (symbol->is_old && drops_old)
			finding_add_note(
				s,
				"%s has an older version too, at 0x%llx, which programs that were linked long ago call instead",
				symbol->name, symbol->offset);
		else if (symbol->indirect ? implementations_add(s, *symbol, out) :
					    vec_add(out, *symbol))
			return diag_no_memory(s->d);
	}
	return aliases_drop(s, out);
}
