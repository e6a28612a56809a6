// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's variables, as @SYMBOL reads them. */
#include "lang/checker.h"

/* The modules' per-CPU variables lie within this distance after the kernel's own. */
#define MODULES_PER_CPU_BYTES (256 << 10)

/* As for the linker, a symbol beside the site's code hides a global one, and that all others. */
static int symbol_rank(const struct checker *c, const struct ksym *symbol)
{
	bool has_home = c->site->module || site_is(c, SITE_HAS_ADDRESS);

	if (has_home && streq(ksym_module(symbol) ?: "", c->site->module ?: ""))
		return 3;
	return ksym_is_global(symbol) ? 2 : 1;
}

/* Returns the best symbol of that name or NULL, and in *rival another that is as good. */
static const struct ksym *symbol_find(const struct checker *c, const struct ksyms *all,
				      const char *name, const struct ksym **rival)
{
	const struct ksym *best = NULL;

	*rival = NULL;
	vec_for_each(symbol, &all->symbols) {
		if (symbol->name[0] != name[0] || !streq(symbol->name, name))
			continue;
		if (!best || symbol_rank(c, symbol) > symbol_rank(c, best)) {
			best = symbol;
			*rival = NULL;
		} else if (symbol_rank(c, symbol) == symbol_rank(c, best) &&
			   symbol->address != best->address) {
			*rival = symbol;
		}
	}
	return best;
}

/* Makes the memory that e names, which may be "@SYMBOL.member" or have an offset. */
static int global_check(struct checker *c, const struct ksyms *all, const struct ksym *symbol,
			const struct expr *e, struct operand *out)
{
	const struct ksym *start = ksyms_named(all, "__per_cpu_start");
	const struct ksym *end = ksyms_named(all, "__per_cpu_end");
	const char *module = ksym_module(symbol);
	bool per_cpu = start && end && symbol->address >= start->address &&
		       symbol->address < end->address + (module ? MODULES_PER_CPU_BYTES : 0);
	/* A kernel that is built for one CPU has no such table, and uses the symbol's own address. */
	const struct ksym *offsets = per_cpu ? ksyms_named(all, "__per_cpu_offset") : NULL;
	struct ctype variable =
		ctype_variable(kernel_btf(c->kernel, module), symbol->name, per_cpu);
	const char *members = skip_prefix(e->name + strlen(symbol->name), ".");
	struct arena *a = c->arena;
	char *rest = members ? arena_strdup(a, members) : NULL;

	if (offsets) {
		const struct node *cpu = node_leaf(a, NODE_HELPER, BPF_FUNC_get_smp_processor_id);

		out->node = node_add(a, node_by(a, BPF_MUL, cpu, sizeof(u64)), offsets->address);
		out->node = node_load(a, out->node, sizeof(u64), SPACE_KERNEL);
	}
	operand_follow(c, out, symbol->address + e->number, false);
	/* What lies at an offset is bare memory. */
	if (!e->number)
		out->ctype = variable.btf ? ctype_at(variable, ctype_bare(variable)->type) :
					    local_type(c, LOCAL_SYMBOL, symbol->name);
	/* Only a pointer is followed by ":string". Anything else is read in place. */
	out->is_variable = btf_is_ptr(ctype_bare(out->ctype));
	if (rest && e->number)
		return check_fail(c, e->column,
				  "a member takes no offset; to add, put blanks around the sign");
	if (rest && !out->ctype.btf)
		return check_fail(c, e->column,
				  "neither BTF nor debug information gives a type for %s; "
				  "cast its address, as in (STRUCT)(&@%s)->%s",
				  symbol->name, symbol->name, rest);
	for (const char *name; (name = strsep(&rest, "."));)
		if (member_follow(c, out, name, false, e->column))
			return diag_code(c->d);
	return 0;
}

int symbol_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const char *module = c->site->module;
	/* The plan of a site that waits for its module is made again before it may run. */
	bool waits = module && !kernel_module_is_loaded(c->kernel, module);
	char *name = arena_strdup(c->arena, e->name), *dot;
	const struct ksym *found, *rival;
	struct ksyms *all;

	if (site_is(c, SITE_IN_FILE))
		return check_fail(
			c, e->column,
			"a uprobe cannot read a symbol; use @+OFFSET, an offset in its file");
	if (kernel_symbols(c->kernel, &all, c->d))
		return diag_code(c->d);
	if (!name)
		return diag_no_memory(c->d);
	/* A symbol's own name may have dots, so its members are what follows the longest such name. */
	while (!(found = symbol_find(c, all, name, &rival)) && (dot = strrchr(name, '.')))
		*dot = '\0';
	if (!found && !waits) {
		struct suggestion near = suggestion_for(e->name);

		vec_for_each(symbol, &all->symbols)
			suggestion_offer(&near, symbol->name);
		diag_set(c->d, ENOENT, e->column, "no symbol \"%s\" in this kernel", e->name);
		return suggestion_add(&near, c->d);
	}
	if (rival && !waits)
		return check_fail(c, e->column,
				  "several symbols are named %s, as at 0x%llx in %s and at 0x%llx "
				  "in %s; write @ADDRESS",
				  name, found->address, ksym_module(found) ?: "the kernel",
				  rival->address, ksym_module(rival) ?: "the kernel");
	if (found && ksym_module(found))
		kernel_use_add(c->kernel, ksym_module(found));
	if (module && (!found || ksym_module(found) || !ksym_is_global(found)))
		kernel_use_add(c->kernel, module);
	*out = (struct operand){ .node = node_constant(c->arena, 0), .is_from_kernel = true };
	if (found)
		return global_check(c, all, found, e, out);
	operand_follow(c, out, e->number, false);
	return 0;
}
