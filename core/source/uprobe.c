// SPDX-License-Identifier: GPL-2.0-only
/* p and r on /PATH:SYMBOL: uprobes. A site's id is its offset in the file. */
#include <fnmatch.h>

#include "base/number.h"
#include "kernel/system.h"
#include "process/binary.h"
#include "source/registers.h"
#include "source/words.h"

#define UPROBE_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define UPROBE_RETURN 1
#define UPROBE_SEMAPHORE_SHIFT 32

static bool uprobe_claims(const char *target)
{
	return strchr(target, '/');
}

/* /PATH:PLACE[(SEMAPHORE)], with %return before or after the semaphore. */
static int uprobe_parse(struct definition *def, char *word, struct diag *d)
{
	char *place, *semaphore;
	int ret;

	def->is_return |= suffix_cut(word, "%return");
	place = strrchr(word, ':');
	if (def->maxactive)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (word[0] != '/' || !place)
		return target_fail(
			def, d, EINVAL,
			"a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	semaphore = strchr(place, '(');
	if (semaphore) {
		*semaphore++ = '\0';
		if (!suffix_cut(semaphore, ")") || !number_parse(semaphore, &def->semaphore))
			return target_fail(def, d, EINVAL, "the semaphore is written (OFFSET)");
	}
	*place++ = '\0';
	def->is_return |= suffix_cut(place, "%return");
	def->scope = word;
	ret = path_unescape(def, word, d);
	if (ret)
		return ret;
	return place_parse(def, place, d);
}

static void uprobe_print(const struct definition *def, struct text *out)
{
	path_print(def->scope, out);
	text_putc(out, ':');
	place_print(def, out);
	if (def->semaphore)
		text_printf(out, "(0x%llx)", def->semaphore);
}

static int place_check(struct resolver *r, const struct binary *b,
		       const struct binary_symbol *symbol, const struct site *site)
{
	const struct definition *def = r->def;

	if (!binary_is_code(b, site->id))
		return target_fail(def, r->d, EINVAL, "offset 0x%llx is not in the file's code",
				   site->id);
	if (site->offset && def->is_return)
		return target_fail(
			def, r->d, EINVAL,
			"a return probe goes on a function's entry, and this is %s+0x%llx",
			site->name, site->offset);
	if (symbol && symbol->indirect && def->target)
		return target_fail(
			def, r->d, EINVAL,
			"%s is an indirect function, which only picks the code that runs; "
			"probe that code",
			site->name);
	return 0;
}

/* symbol is NULL if none holds that offset. */
static int place_add(struct resolver *r, const struct binary *b, const struct binary_symbol *symbol,
		     u64 offset)
{
	struct site site = { .scope = r->def->scope, .id = offset };
	struct site_context context = {
		.traits = SITE_HAS_REGISTERS | SITE_HAS_USER_POINTERS | SITE_IN_FILE,
		.file_offset = offset,
		.result = r->def->is_return ? &register_result : NULL,
		.argument = register_argument,
	};

	site.name = symbol ? symbol->name : arena_printf(r->arena, "0x%llx", offset);
	site.offset = symbol ? offset - symbol->offset : 0;
	context.name = site.name;
	if (site.offset)
		context.name = arena_printf(r->arena, "%s+0x%llx", site.name, site.offset);
	if (!context.name)
		return diag_no_memory(r->d);
	if (place_check(r, b, symbol, &site))
		return site_skip(r, &site);
	return site_add(r, &site, &context);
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

static int absence_explain(struct resolver *r, const struct binary *b)
{
	const struct definition *def = r->def;
	struct suggestion near = suggestion_for(def->target);

	vec_for_each(symbol, &b->symbols)
		suggestion_offer(&near, symbol->name);
	diag_set(r->d, ENOENT, def->target_column,
		 "no function \"%s\" in %s, which may be stripped or may only call it", def->target,
		 def->scope);
	return suggestion_add(&near, r->d);
}

static int symbols_add(struct resolver *r, const struct binary *b)
{
	const struct definition *def = r->def;
	u64 last = ~0ULL;
	size_t count = 0;
	int ret;

	vec_for_each(symbol, &b->symbols)
		count += symbol_matches(def->target, symbol, &last);
	if (!count)
		return absence_explain(r, b);
	ret = sites_limit_check(r, count);
	last = ~0ULL;
	vec_for_each(symbol, &b->symbols) {
		if (ret || !symbol_matches(def->target, symbol, &last))
			continue;
		if (def->offset && def->offset >= symbol->size)
			return target_fail(def, r->d, EINVAL, "%s is only 0x%x bytes long",
					   symbol->name, symbol->size);
		ret = place_add(r, b, symbol, symbol->offset + def->offset);
	}
	return ret;
}

static int uprobe_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	int fd = regular_file_open(def->scope, r->d);
	struct binary b = {};
	int ret = fd < 0 ? fd : binary_read(&b, fd, def->scope, r->d);

	fd_close(&fd);
	if (ret)
		r->d->column = def->target_column;
	else if (def->target)
		ret = symbols_add(r, &b);
	else
		ret = place_add(r, &b, binary_find(&b, def->offset), def->offset);
	binary_free(&b);
	return ret;
}

static int uprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	if (system_number(UPROBE_TYPE) < 0)
		return diag_fail(d, EOPNOTSUPP, 0,
				 "this kernel has no uprobes (CONFIG_UPROBE_EVENTS); "
				 "the nearest is a c probe with $ustack");
	a->hook = register_hook();
	/* Its programs can be preempted. */
	a->hook.nests = true;
	return 0;
}

static int uprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d)
{
	const struct definition *def = a->def;
	struct perf_event_attr attr = {
		.type = system_number(UPROBE_TYPE),
		.config = def->semaphore << UPROBE_SEMAPHORE_SHIFT,
		.uprobe_path = (u64)def->scope,
		.probe_offset = a->sites[0].id,
	};
	int ret = a->entry_fd < 0 ? 0 : perf_attach(a, &attr, a->entry_fd);

	if (def->is_return)
		attr.config |= UPROBE_RETURN;
	if (!ret)
		ret = perf_attach(a, &attr, a->main_fd);
	return ret ? system_refused(d, ret, "the kernel refused the uprobe") : 0;
}

const struct source source_uprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.traits = SOURCE_SCOPE_IN_SITE,
	.default_group = "uprobes",
	.claims = uprobe_claims,
	.parse = uprobe_parse,
	.print = uprobe_print,
	.resolve = uprobe_resolve,
	.prepare = uprobe_prepare,
	.attach = uprobe_attach,
};
