// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's variables, as @SYMBOL reads them. */
#include <linux/bpf.h>

#include "lang/checker.h"

/* The modules' per-CPU variables lie within this distance after the kernel's own. */
#define MODULES_PER_CPU_BYTES (256 << 10)

static bool is_per_cpu(const struct ksyms *all, const struct ksym *symbol)
{
	const struct ksym *start = ksyms_named(all, "__per_cpu_start");
	const struct ksym *end = ksyms_named(all, "__per_cpu_end");

	return start && end && symbol->address >= start->address &&
	       symbol->address < end->address + (ksym_module(symbol) ? MODULES_PER_CPU_BYTES : 0);
}

int global_check(struct checker *c, const struct ksyms *all, const struct ksym *symbol,
		 const struct expr *e, struct operand *out)
{
	bool per_cpu = is_per_cpu(all, symbol);
	/* A kernel that is built for one CPU has no such table, and uses the symbol's own address. */
	const struct ksym *offsets = per_cpu ? ksyms_named(all, "__per_cpu_offset") : NULL;
	struct ctype variable =
		ctype_variable(kernel_btf(c->kernel, ksym_module(symbol)), symbol->name, per_cpu);
	const struct node *base = node_constant(c->arena, 0);
	const char *members = skip_prefix(e->name + strlen(symbol->name), ".");
	char *rest = members ? arena_strdup(c->arena, members) : NULL;

	if (offsets) {
		base = node_arithmetic(c->arena, BPF_MUL, false,
				       node_helper(c->arena, BPF_FUNC_get_smp_processor_id),
				       node_constant(c->arena, sizeof(u64)));
		base = node_load(c->arena, node_add(c->arena, base, offsets->address), sizeof(u64),
				 SPACE_KERNEL);
	}
	*out = (struct operand){ .node = base, .is_from_kernel = true };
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
