// SPDX-License-Identifier: GPL-2.0-only
/* The targets of kprobes and fentry probes. */
#include <fnmatch.h>

#include "base/limits.h"
#include "kernel/arch.h"
#include "kernel/modules.h"
#include "lang/resolver.h"

typedef vec(const struct ksym *) ksym_list;

#define target_fail(r, code, ...) diag_fail((r)->d, code, (r)->def->target_column, __VA_ARGS__)

static enum hook hook_of(const struct resolver *r)
{
	return r->def->kind == 'f' ? HOOK_FENTRY : HOOK_KPROBE;
}

static bool in_module(const struct ksym *symbol, const char *module)
{
	return !module || streq(ksym_module(symbol) ?: "", module);
}

static bool is_cold(const char *name)
{
	return strstr(name, ".cold");
}

/* The name that the compiler made a clone of, in the arena; else the name. */
static const char *original_name(struct resolver *r, const char *name)
{
	return arena_strndup(r->arena, name, strcspn(name, ".")) ?: name;
}

static int remarks_add(struct resolver *r, const char *name)
{
	const char *syscall = skip_prefix(name, ARCH_SYSCALL_PREFIX);

	if (is_glob(r->def->target))
		return 0;
	if (syscall)
		return remark_add(
			r,
			"note %s has one argument, a struct pt_regs; the tracepoint syscalls:sys_%s_%s has the real ones",
			name, r->def->is_return ? "exit" : "enter", syscall);
	if (strchr(name, '.'))
		return remark_add(
			r,
			"note %s is a clone made by the compiler; its arguments may differ from the source's",
			name);
	return 0;
}

/* For r->site, which kprobes allow. */
static int function_resolve(struct resolver *r)
{
	const char *name = r->site.name, *module = r->site.scope;
	struct function f = kernel_function(r->kernel, module, name);
	enum hook hook = hook_of(r);

	r->proto_is_exact = f.btf_id && !r->site.by_address;
	r->proto = f.btf_id || !strchr(name, '.') ?
			   f.proto :
			   kernel_function(r->kernel, module, original_name(r, name)).proto;
	if (hook != HOOK_FENTRY || r->proto_is_exact)
		return remarks_add(r, name) ?: site_resolve(r, hook, f.btf_id);
	target_fail(r, EINVAL, "%s has no BTF of its own, which an f probe needs; use p or r",
		    name);
	return site_skip(r, hook);
}

/*
 * A glob can lose a site as it attaches. Not an f probe's, though: where there
 * is no hook, the kernel would patch whatever looks like one.
 */
static enum certainty certainty_needed(const struct resolver *r)
{
	return hook_of(r) == HOOK_KPROBE && r->def->target && is_glob(r->def->target) ? LIKELY :
											CERTAIN;
}

static int symbol_resolve(struct resolver *r, const struct ksym *symbol, u64 offset, bool ambiguous)
{
	const char *refusal = is_cold(symbol->name) && !offset ?
				      "is the cold part of a function, and is never called" :
				      kernel_forbids(r->kernel, symbol, certainty_needed(r));

	r->site = (struct site){ symbol->name, ksym_module(symbol), symbol->address, offset,
				 ambiguous };
	if (!refusal)
		return function_resolve(r);
	target_fail(r, EINVAL, "%s %s", symbol->name, refusal);
	return site_skip(r, hook_of(r));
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

static int matches_resolve(struct resolver *r, const struct ksyms *all, ksym_list *list)
{
	size_t count = 0;
	int ret;

	vec_for_each(symbol, list)
		count += ksym_is_function(*symbol);
	ret = sites_limit_check(r, count);
	if (ret)
		return ret;
	vec_sort(list, by_name);
	for (size_t i = 0; !ret && i < list->count; i++) {
		const struct ksym *symbol = list->items[i];

		if (!ksym_is_function(symbol))
			continue;
		if (r->def->offset && r->def->offset >= ksyms_size(all, symbol))
			return target_fail(r, EINVAL, "%s is only 0x%llx bytes long", symbol->name,
					   ksyms_size(all, symbol));
		ret = symbol_resolve(r, symbol, r->def->offset,
				     same_name_at(list, i, i - 1) || same_name_at(list, i, i + 1));
	}
	return ret;
}

static int matches_find(struct resolver *r, const struct ksyms *all, const char *pattern,
			bool clones, ksym_list *out)
{
	size_t fixed = strcspn(pattern, "*?[\\");
	bool any = false;

	out->count = 0;
	vec_for_each(symbol, &all->symbols) {
		const struct ksym **slot;

		if (fixed &&
		    (symbol->name[0] != pattern[0] || strncmp(symbol->name, pattern, fixed) != 0))
			continue;
		if (fnmatch(pattern, symbol->name, 0) || !in_module(symbol, r->module) ||
		    (clones && is_cold(symbol->name)))
			continue;
		/* Two names for one address would give each hit twice. */
		if (out->count && out->items[out->count - 1]->address == symbol->address)
			continue;
		slot = vec_push(out);
		if (!slot)
			return diag_no_memory(r->d);
		*slot = symbol;
		any |= ksym_is_function(symbol);
	}
	return any;
}

static int absence_explain(struct resolver *r, const struct ksyms *all)
{
	const char *name = r->def->target, *module = r->module;
	struct suggestion near = suggestion_for(name);
	bool inlined = kernel_function(r->kernel, module, name).btf_id;

	if (is_glob(name))
		return target_fail(r, ENOENT,
				   "no function matches \"%s\"; the file \"functions\" lists them",
				   name);
	vec_for_each(symbol, &all->symbols) {
		const char *rest = skip_prefix(symbol->name, name);

		if (rest && !*rest && !ksym_is_function(symbol))
			return target_fail(r, EINVAL,
					   "%s is data, not a function; a field can read it as @%s",
					   name, name);
		if (rest && !*rest)
			return target_fail(r, ENOENT, "no function %s in %s; it is in %s", name,
					   module, ksym_module(symbol) ?: "the kernel proper");
		inlined |= rest && *rest == '.';
		if (ksym_is_function(symbol))
			suggestion_offer(&near, symbol->name);
	}
	if (inlined)
		return target_fail(
			r, ENOENT,
			"%s was inlined and has no code of its own; probe a function that calls it",
			name);
	target_fail(r, ENOENT, "no function \"%s\" in this kernel", name);
	if (!near.best)
		diag_append(
			r->d,
			"; if the source has it, it was inlined (probe a caller), or is in a module that is not loaded (write MODULE:%s)",
			name);
	return suggestion_add(&near, r->d);
}

static int names_resolve(struct resolver *r, const struct ksyms *all)
{
	const char *clones = arena_printf(r->arena, "%s.*", r->def->target);
	ksym_list list = {};
	int ret = clones ? matches_find(r, all, r->def->target, false, &list) :
			   diag_no_memory(r->d);

	if (!ret && !r->def->offset)
		ret = matches_find(r, all, clones, true, &list);
	if (ret >= 0)
		ret = ret ? matches_resolve(r, all, &list) : absence_explain(r, all);
	vec_free(&list);
	return ret;
}

static int address_resolve(struct resolver *r, const struct ksyms *all)
{
	const struct ksym *symbol = ksyms_find(all, r->def->offset);

	if (!symbol || !ksym_is_function(symbol))
		return target_fail(r, EINVAL,
				   "no function is at 0x%llx; addresses change with each boot",
				   r->def->offset);
	if (r->def->is_return && r->def->offset - symbol->address > ARCH_ENTRY_SLACK)
		return target_fail(
			r, EINVAL,
			"a return probe goes on a function's entry, and this is inside %s",
			symbol->name);
	return symbol_resolve(r, symbol, r->def->offset - symbol->address, true);
}

static int unloaded_resolve(struct resolver *r)
{
	const struct definition *def = r->def;

	if (!module_is_installed(def->scope))
		return target_fail(r, ENOENT, "no module \"%s\" is loaded or installed",
				   def->scope);
	if (def->kind == 'f' || is_glob(def->target))
		return target_fail(
			r, ENOENT,
			"%s is not loaded, and only a p or r probe on one function can wait for it",
			def->scope);
	r->site = (struct site){ .name = def->target, .scope = def->scope, .offset = def->offset };
	return site_resolve(r, HOOK_KPROBE, 0);
}

/* The usual target, for which the kernel's long lists need not be read; or 0. */
static u64 plain_address(struct resolver *r)
{
	const struct definition *def = r->def;

	if (!def->target || def->scope || def->offset || is_glob(def->target))
		return 0;
	return kernel_plain_function(r->kernel, def->target);
}

int functions_resolve(struct resolver *r)
{
	const char *module = r->def->scope;
	struct ksyms *all;
	int ret;

	if (r->def->kind == 'p' && !kernel_has_kprobes(r->kernel))
		return diag_fail(
			r->d, EOPNOTSUPP, 0,
			"this kernel has no kprobes (CONFIG_KPROBE_EVENTS); the nearest is a tracepoint, as in \"t syscalls:sys_enter_openat\", or an f probe");
	if (module && kernel_module_is_loaded(r->kernel, module))
		r->module = module;
	else if (module && !module_is_builtin(module))
		return unloaded_resolve(r);
	r->site = (struct site){ .name = r->def->target, .address = plain_address(r) };
	if (r->site.address)
		return function_resolve(r);
	ret = kernel_symbols(r->kernel, &all, r->d);
	if (ret)
		return ret;
	if (!all->symbols.count || !all->symbols.items[all->symbols.count - 1].address)
		return diag_fail(
			r->d, EPERM, 0,
			"the kernel hides its addresses even from root; set kernel.kptr_restrict to 1");
	return r->def->target ? names_resolve(r, all) : address_resolve(r, all);
}
