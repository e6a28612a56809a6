// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <fnmatch.h>

#include "kernel/arch/arch.h"
#include "kernel/modules.h"
#include "process/demangle.h"
#include "source/functions.h"
#include "source/words.h"

struct search {
	struct resolver *r;
	function_adder *add;
	bool attaches_by_btf;
	const char *module; /* the loaded module that the target names, if any */
	struct ksyms *all;
};

int functions_parse(struct definition *def, char *word, struct diag *d)
{
	int ret;

	def->is_return |= suffix_cut(word, "%return");
	if (strchr(word, '/'))
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	ret = place_parse(def, qualifier_cut(def, word, ":"), d);
	if (!ret && !def->target && def->qualifier)
		return target_fail(def, d, EINVAL, FUNCTION_NEEDS_NAME);
	return ret;
}

static bool in_module(const struct ksym *symbol, const char *module)
{
	return !module || streq(ksym_module(symbol) ?: "", module);
}

static bool is_cold(const char *name)
{
	return strstr(name, ".cold");
}

/* A suffix from link-time optimisation only keeps a static function's name apart. */
static bool is_clone(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot, '.')); dot++)
		if (!isdigit((u8)dot[1]) && !skip_prefix(dot, ".llvm.") &&
		    !skip_prefix(dot, ".lto_priv.") && !skip_prefix(dot, ".localalias"))
			return true;
	return false;
}

/* Each module has its own BTF, so only a namesake in the same module can be confused there. */
static bool has_namesake(const struct ksyms *all, const struct ksym *symbol)
{
	vec_for_each(other, &all->symbols)
		if (other->name[0] == symbol->name[0] && streq(other->name, symbol->name) &&
		    other->address != symbol->address && ksym_is_function(other) &&
		    in_module(other, ksym_module(symbol) ?: ""))
			return true;
	return false;
}

/* Tries each name of the site's address, since BTF has a function under only one of them. */
static struct function alias_find(struct search *s, const struct site *site)
{
	const struct ksym *alias = ksyms_find(s->all, site->address);

	for (; alias && alias < s->all->symbols.items + s->all->symbols.count &&
	       alias->address == site->address;
	     alias++) {
		struct function f = kernel_function(s->r->kernel, site->qualifier, alias->name);

		if (f.btf_id && !has_namesake(s->all, alias))
			return f;
	}
	return (struct function){};
}

/* Needs kernel_lock(). A clone that BTF does not know gets the prototype of its original. */
static int function_add(struct search *s, struct site *site, bool shares_name)
{
	struct resolver *r = s->r;
	struct function f = kernel_function(r->kernel, site->qualifier, site->name);
	struct site_context context = { .name = site->name, .module = site->qualifier };
	size_t length = strcspn(site->name, ".");

	context.may_lack_result = clone_parse(site->name, &(size_t){ 0 }) & CLONE_DROPS_RESULT;
	if (is_clone(site->name) && (shares_name || !f.btf_id))
		context.traits = SITE_ARGUMENTS_MOVED;
	if (shares_name) {
		context.traits |= SITE_SHARES_NAME;
		return s->add(r, site, &context);
	}
	if (!f.btf_id && s->attaches_by_btf)
		f = alias_find(s, site);
	context.proto = f.proto;
	context.proto_is_exact = f.btf_id;
	if (!f.btf_id && site->name[length]) {
		const char *original = arena_strndup(r->arena, site->name, length);

		if (!original)
			return diag_no_memory(r->d);
		context.proto = kernel_function(r->kernel, site->qualifier, original).proto;
	}
	site->id = f.btf_id;
	return s->add(r, site, &context);
}

int function_remarks_add(struct resolver *r, const char *name)
{
	const char *syscall = skip_prefix(name, ARCH_SYSCALL_PREFIX);

	if (is_glob(r->def->target))
		return 0;
	if (syscall)
		return remark_add(
			r,
			"note %s has one argument, a struct pt_regs; the tracepoint syscalls:sys_%s_%s has the real ones",
			name, r->def->is_return ? "exit" : "enter", syscall);
	if (is_clone(name))
		return remark_add(
			r,
			"note %s is a clone made by the compiler, which may have moved its arguments",
			name);
	return 0;
}

bool function_starts_programs(const char *name)
{
	static const char *const patterns[] = {
		"__bpf_prog_enter*", "__bpf_prog_exit*",       "__bpf_tramp_e[nx]*",
		"__rcu_read_*lock",  "rcu_read_unlock_strict", "migrate_disable",
		"migrate_enable",    "preempt_count_*",	       "bpf_prog_inc_misses_counter",
	};

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], name, 0))
			return true;
	return false;
}

static int symbol_add(struct search *s, const struct ksym *symbol, u64 offset, bool ambiguous)
{
	struct site site = { symbol->name, ksym_module(symbol), offset, symbol->address,
			     .by_address = ambiguous };
	struct resolver *r = s->r;
	const char *refusal = "is the cold part of a function, and is never called";

	if (offset || !is_cold(symbol->name))
		refusal = kernel_forbids(r->kernel, symbol);
	if (site.qualifier)
		site.module = modules_list_find(kernel_modules(r->kernel), site.qualifier);
	if (!refusal)
		return function_add(s, &site, ambiguous && has_namesake(s->all, symbol));
	diag_set(r->d, EINVAL, r->def->target_column, "%s %s", symbol->name, refusal);
	return site_skip(r, &site);
}

static int by_name(const void *left, const void *right)
{
	const struct ksym *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name) ?: compare(*a, *b);
}

static bool same_name_at(const ksym_list *list, size_t i, size_t j)
{
	return j < list->count && streq(list->items[i]->name, list->items[j]->name);
}

static int matches_add(struct search *s, ksym_list *list)
{
	const struct definition *def = s->r->def;
	size_t count = 0;
	int ret;

	vec_for_each(symbol, list)
		count += ksym_is_function(*symbol);
	ret = sites_limit_check(s->r, count);
	if (ret)
		return ret;
	vec_sort(list, by_name);
	for (size_t i = 0; !ret && i < list->count; i++) {
		const struct ksym *symbol = list->items[i];
		bool ambiguous = same_name_at(list, i, i - 1) || same_name_at(list, i, i + 1);

		if (!ksym_is_function(symbol))
			continue;
		if (def->offset && def->offset >= ksyms_size(s->all, symbol))
			return target_fail(def, s->r->d, EINVAL, "%s is only 0x%llx bytes long",
					   symbol->name, ksyms_size(s->all, symbol));
		ret = symbol_add(s, symbol, def->offset, ambiguous);
	}
	return ret;
}

/* Returns whether any match is a function, or a negative errno. */
static int matches_find(struct search *s, const char *pattern, bool clones, ksym_list *out)
{
	size_t fixed = strcspn(pattern, "*?[\\");
	bool any = false;

	out->count = 0;
	vec_for_each(symbol, &s->all->symbols) {
		if (fixed &&
		    (symbol->name[0] != pattern[0] || strncmp(symbol->name, pattern, fixed) != 0))
			continue;
		if (fnmatch(pattern, symbol->name, 0) || !in_module(symbol, s->module) ||
		    (clones && is_cold(symbol->name)))
			continue;
		/* Two names for one address would give each hit twice. */
		if (out->count && out->items[out->count - 1]->address == symbol->address)
			continue;
		if (vec_add(out, symbol))
			return diag_no_memory(s->r->d);
		any |= ksym_is_function(symbol);
	}
	return any;
}

static int absence_explain(struct search *s)
{
	struct resolver *r = s->r;
	const char *name = r->def->target, *module = s->module;
	struct suggestion near = suggestion_for(name);
	bool inlined = kernel_function(r->kernel, module, name).btf_id;

	if (is_glob(name))
		return target_fail(r->def, r->d, ENOENT,
				   "no function matches \"%s\"; the file \"functions\" lists them",
				   name);
	vec_for_each(symbol, &s->all->symbols) {
		const char *rest = skip_prefix(symbol->name, name);

		if (rest && !*rest && !ksym_is_function(symbol))
			return target_fail(r->def, r->d, EINVAL,
					   "%s is data, not a function; a field can read it as @%s",
					   name, name);
		if (rest && !*rest)
			return target_fail(r->def, r->d, ENOENT,
					   "no function %s in %s; it is in %s", name, module,
					   ksym_module(symbol) ?: "the kernel proper");
		inlined |= rest && *rest == '.';
		if (ksym_is_function(symbol))
			suggestion_offer(&near, symbol->name);
	}
	if (inlined && module)
		return target_fail(
			r->def, r->d, ENOENT,
			"%s was inlined, or ran only while its module loaded, and has no code",
			name);
	if (inlined)
		return target_fail(
			r->def, r->d, ENOENT,
			"%s was inlined and has no code of its own; probe a function that calls it",
			name);
	diag_set(r->d, ENOENT, r->def->target_column, "no function \"%s\" in %s", name,
		 module ?: "this kernel");
	if (!near.best && !module)
		diag_append(
			r->d,
			"; if the source has it, it was inlined (probe a caller), or is in a module that is not loaded (write MODULE:%s)",
			name);
	return suggestion_add(&near, r->d);
}

static bool hides_addresses(const struct ksyms *all)
{
	return !all->symbols.count || !all->symbols.items[all->symbols.count - 1].address;
}

static int names_resolve(struct search *s)
{
	const struct definition *def = s->r->def;
	const char *clones = arena_printf(s->r->arena, "%s.*", def->target);
	ksym_list list = {};
	int ret;

	if (!clones)
		return diag_no_memory(s->r->d);
	ret = matches_find(s, def->target, false, &list);
	if (!ret && !def->offset)
		ret = matches_find(s, clones, true, &list);
	if (ret >= 0)
		ret = ret ? matches_add(s, &list) : absence_explain(s);
	vec_free(&list);
	return ret;
}

static int address_resolve(struct search *s)
{
	const struct definition *def = s->r->def;
	const struct ksym *symbol = ksyms_find(s->all, def->offset);

	if (!symbol || !ksym_is_function(symbol))
		return target_fail(def, s->r->d, EINVAL,
				   "no function is at 0x%llx; addresses change with each boot",
				   def->offset);
	if (def->is_return && def->offset - symbol->address > ARCH_ENTRY_SLACK)
		return target_fail(
			def, s->r->d, EINVAL,
			"a return probe goes on a function's entry, and this is inside %s",
			symbol->name);
	return symbol_add(s, symbol, def->offset - symbol->address, true);
}

static int unloaded_resolve(struct search *s)
{
	const struct definition *def = s->r->def;
	struct site site = { .name = def->target,
			     .qualifier = def->qualifier,
			     .offset = def->offset };
	struct site_context context = { .name = def->target, .module = def->qualifier };

	if (!module_is_installed(def->qualifier))
		return target_fail(def, s->r->d, ENOENT, "no module \"%s\" is loaded or installed",
				   def->qualifier);
	if (s->attaches_by_btf || is_glob(def->target))
		return target_fail(def, s->r->d, ENOENT,
				   "%s is not loaded, and only a p or r probe on one function can "
				   "wait for it",
				   def->qualifier);
	if (is_clone(def->target))
		context.traits = SITE_ARGUMENTS_MOVED;
	return s->add(s->r, &site, &context);
}

int functions_resolve(struct resolver *r, function_adder *add, bool attaches_by_btf)
{
	const char *module = r->def->qualifier;
	struct search s = { .r = r, .add = add, .attaches_by_btf = attaches_by_btf };
	int ret;

	if (module && kernel_module_is_loaded(r->kernel, module))
		s.module = module;
	else if (module && !module_is_builtin(module))
		return unloaded_resolve(&s);
	kernel_lock(r->kernel);
	ret = kernel_symbols(r->kernel, &s.all, r->d);
	if (!ret && hides_addresses(s.all))
		ret = diag_fail(r->d, EPERM, 0,
				"the kernel hides its addresses even from root; "
				"set kernel.kptr_restrict to 1");
	if (!ret)
		ret = r->def->target ? names_resolve(&s) : address_resolve(&s);
	kernel_unlock(r->kernel);
	return ret;
}
