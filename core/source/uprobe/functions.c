// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sites of a p or r probe. */
#include <fnmatch.h>

#include "process/demangle.h"
#include "process/dwarf/file.h"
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

/* The daemon tells by ESRCH that the file is open, and only the name is missing. */
static int absence_explain(struct analysis *s)
{
	const struct definition *def = s->def;
	struct suggestion near = suggestion_for(def->target);
	struct demangled room, best;

	vec_for_each(symbol, &s->files->binary.symbols) {
		size_t length;

		clone_parse(symbol->name, &length);
		if (streq(demangle(symbol->name, false, &room), def->target) ||
		    (length == strlen(def->target) && skip_prefix(symbol->name, def->target)))
			return diag_fail(
				s->d, ESRCH, 0,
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
	diag_set(s->d, ESRCH, 0,
		 "no function \"%s\" in %s, which may be stripped or may only call it", def->target,
		 def->qualifier);
	return suggestion_add(&near, s->d);
}

/* Adds each function that an indirect function's resolver could return. */
static int implementations_add(struct analysis *s, struct binary_symbol symbol, symbol_list *out)
{
	const char *bare = symbol.name + strspn(symbol.name, "_");
	struct user_code *c = s->files;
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
	finding_add(s, FOUND_OBSTACLE, &(struct user_place){ .name = symbol.name });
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

/* Lists the functions that the definition names, with each address once. */
static int functions_match(struct analysis *s, symbol_list *out)
{
	bool is_one_name = s->def->is_quoted || !is_glob(s->def->target), drops_old = false;
	symbol_list matches __cleanup(vec_free) = {};

	/* Names are demangled only if none matches as it is. */
	for (int pass = 0; pass < 2 && !matches.count; pass++)
		vec_for_each(symbol, &s->files->binary.symbols)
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

/* Adds a place or an obstacle. The symbol may be NULL. A spot is numbered from 1; 0 means none. */
static int place_add(struct analysis *s, u64 offset, const struct binary_symbol *symbol, u32 spot,
		     bool is_copy)
{
	struct user_code *c = s->files;
	char number[32];
	struct user_place place = { .offset = offset,
				    .in_function = symbol ? offset - symbol->offset : 0,
				    .semaphore = s->def->semaphore,
				    .spot = spot,
				    .is_entry = symbol && offset == symbol->offset,
				    .is_static = symbol && symbol->is_local,
				    .is_32_bits = c->is_32_bits,
				    .name = symbol ? symbol->name : number };
	int ret = 0;

	snprintf(number, sizeof(number), "0x%llx", offset);
	if (binary_segment(&c->binary, offset) &&
	    user_code_is_go_at(c, user_code_address(c, offset)))
		place.convention = symbol && symbol->may_use_stack ? CONVENTION_GO_STACK : s->go;
	if (is_copy && s->def->is_return)
		ret = diag_fail(s->d, EINVAL, 0,
				"this inlined copy of %s has no return; a p probe sees it",
				s->def->target);
	else if (!s->def->is_return || !place.in_function)
		ret = breakpoint_choose(c, &place, s->d);
	/* Other functions jump into an IFUNC's implementations, and so share their returns. */
	if (!ret && s->def->is_return)
		ret = returns_add(s, place, symbol && symbol->indirect);
	else if (!ret)
		finding_add(s, FOUND_PLACE, &place);
	if (ret && ret != -ENOMEM)
		finding_add(s, FOUND_OBSTACLE, &place);
	return ret == -ENOMEM ? ret : 0;
}

static bool semaphore_exists(struct elf_file *elf, u64 offset)
{
	usdt_list usdts __cleanup(vec_free) = {};
	GElf_Shdr header;

	usdts_read(elf, &usdts);
	vec_for_each(usdt, &usdts)
		if (usdt->semaphore == offset)
			return true;
	return elf_section_named(elf, ".probes", &header) &&
	       offset - header.sh_offset < header.sh_size;
}

int functions_analyse(struct analysis *s)
{
	const struct definition *def = s->def;
	struct user_code *c = s->files;
	/* Go has given its assembler's functions this suffix ever since its own take registers. */
	bool go_has_registers = c->binary.is_named_by_go ||
				(c->is_go && binary_mentions(&c->binary, "runtime.goexit.abi0"));
	symbol_list functions __cleanup(vec_free) = {};
	int ret;

	s->go = go_has_registers ? CONVENTION_GO : CONVENTION_GO_STACK;
	if (def->lines.kind)
		return 0;
	/* The kernel would add 1 to whatever is at the offset. */
	if (def->semaphore && !semaphore_exists(&c->elf, def->semaphore))
		return diag_fail(
			s->d, EINVAL, 0,
			"the file has no semaphore at 0x%llx, and a probe would change what is there",
			def->semaphore);
	if (!def->target)
		return place_add(s, def->offset, binary_find(&c->binary, def->offset), 0, false);
	ret = functions_match(s, &functions);
	s->has_matched = !ret;
	vec_for_each(symbol, &functions) {
		if (!ret && def->offset && def->offset >= symbol->size)
			ret = diag_fail(s->d, EINVAL, 0, "%s is only 0x%x bytes long", symbol->name,
					symbol->size);
		if (!ret)
			ret = place_add(s, symbol->offset + def->offset, symbol, 0, false);
	}
	return ret;
}

int spots_analyse(struct analysis *s, struct message *given)
{
	size_t count;
	const struct spot *spots = message_take_array(given, sizeof(*spots), &count);
	int ret = 0;

	for (const struct spot *spot = spots; !ret && spot < spots + count; spot++) {
		const struct binary_symbol *symbol = binary_find(&s->files->binary, spot->position);
		bool is_part = symbol && clone_is(symbol->name, CLONE_IS_PART);

		if (!spot->is_asked && (spot->kind != SPOT_ENTRY || (!is_part && !s->has_matched)))
			ret = place_add(s, spot->position, symbol, spot - spots + 1,
					spot->kind == SPOT_COPY);
	}
	return ret;
}

int file_spots_search(struct analysis *s, struct spot_query *query)
{
	struct dwarf_file f __cleanup(dwarf_file_close);
	symbol_list functions __cleanup(vec_free) = {};
	const char *path = s->files->path;
	char real[PATH_MAX];

	/* A line's function may be named as any of its symbols is. */
	if (query->lines.kind && !query->lines.is_in_file && !functions_match(s, &functions) &&
	    functions.count) {
		query->positions = &functions.items->offset;
		query->position_count = 1;
	}
	/* The notes that matching has made are not wanted. */
	message_free(s->answer);
	return dwarf_file_open(&f, &s->files->elf, "", realpath(path, real) ?: path, s->d) ?:
		       spots_search(&f, query, s->answer, s->d);
}
