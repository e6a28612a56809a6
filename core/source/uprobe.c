// SPDX-License-Identifier: GPL-2.0-only
/* The targets of uprobes. */
#include <fnmatch.h>

#include "lang/resolver.h"
#include "process/binary.h"

static int place_resolve(struct resolver *r, const struct binary *b,
			 const struct binary_symbol *symbol, u64 offset)
{
	const char *name = symbol ? symbol->name : NULL;
	int column = r->def->target_column;
	u64 inside = symbol ? offset - symbol->offset : 0;

	if (!symbol)
		name = arena_printf(r->arena, "0x%llx", offset);
	else if (inside)
		name = arena_printf(r->arena, "%s+0x%llx", name, inside);
	if (!name)
		return diag_no_memory(r->d);
	r->site = (struct site){ .name = name, .scope = r->def->scope, .offset = offset };
	if (!binary_is_code(b, offset))
		resolve_fail(r, column, "offset 0x%llx is not in the file's code", offset);
	else if (inside && r->def->is_return)
		resolve_fail(r, column, "a return probe goes on a function's entry, and this is %s",
			     name);
	else if (symbol && symbol->indirect && r->def->target)
		resolve_fail(
			r, column,
			"%s is an indirect function, which only picks the code that runs; probe that code",
			name);
	else
		return site_resolve(r, HOOK_UPROBE, 0);
	return site_skip(r, HOOK_UPROBE);
}

/* Skips the further names of one place, which would give each hit twice. */
static bool symbol_matches(const char *pattern, const struct binary_symbol *symbol,
			   u64 *last_offset)
{
	if (symbol->offset == *last_offset || fnmatch(pattern, symbol->name, 0))
		return false;
	*last_offset = symbol->offset;
	return true;
}

static int symbols_resolve(struct resolver *r, const struct binary *b)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);
	u64 last = ~0ULL;
	size_t count = 0;
	int ret;

	vec_for_each(symbol, &b->symbols)
		count += symbol_matches(def->target, symbol, &last);
	ret = sites_limit_check(r, count);
	last = ~0ULL;
	vec_for_each(symbol, &b->symbols) {
		if (!count)
			suggestion_offer(&near, symbol->name);
		if (ret || !symbol_matches(def->target, symbol, &last))
			continue;
		if (def->offset && def->offset >= symbol->size)
			return resolve_fail(r, def->target_column, "%s is only 0x%x bytes long",
					    symbol->name, symbol->size);
		ret = place_resolve(r, b, symbol, symbol->offset + def->offset);
	}
	if (count)
		return ret;
	diag_set(r->d, ENOENT, def->target_column,
		 "no function \"%s\" in %s, which may be stripped or may only call it", def->target,
		 def->scope);
	return suggestion_add(&near, r->d);
}

int uprobes_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	int fd = regular_file_open(def->scope, r->d);
	struct binary b = {};
	int ret = fd < 0 ? fd : binary_read(&b, fd, def->scope, r->d);

	fd_close(&fd);
	if (ret)
		r->d->column = def->target_column;
	else if (def->target)
		ret = symbols_resolve(r, &b);
	else
		ret = place_resolve(r, &b, binary_find(&b, def->offset), def->offset);
	binary_free(&b);
	return ret;
}
