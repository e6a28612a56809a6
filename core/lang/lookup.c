// SPDX-License-Identifier: GPL-2.0-only
/*
 * Names, registers and symbols. A name is the first of these that has it: the probe's own
 * fields, the site's fields, the function's arguments and variables, the names that the kernel's
 * filters give to what every event has, the constants, and the global variables.
 */
#include "lang/checker.h"

int operands_find(const struct operands *list, const char *name)
{
	for (size_t i = 0; i < list->count; i++)
		if (streq(list->items[i].field.name, name))
			return (int)i;
	return -1;
}

/* Returns the variable that the kernel's filters know by this name, or NULL. */
static const char *common_find(const struct checker *c, const char *name)
{
	/* Among a function's fields, such a name is more likely a mistaken argument. */
	if ((!c->knows_own && !c->site->field) || site_is(c, SITE_IN_OBJECT))
		return NULL;
	if (word_is_in(name, "comm COMM common_comm"))
		return "comm";
	if (word_is_in(name, "cpu CPU common_cpu"))
		return "cpu";
	return streq(name, "common_pid") ? "tid" : NULL;
}

bool name_is_known(struct checker *c, const char *name)
{
	return operands_find(&c->own, name) >= 0 || site_field_find(c->site, name) >= 0 ||
	       common_find(c, name) || parameter_find(c, name) >= 0 ||
	       local_is_known(c, name, false);
}

bool shown_word_find(struct checker *c, const struct operand *other, const char *word,
		     struct operand *out)
{
	const struct field *f = other ? &other->field : NULL;
	u64 value;

	if (f && names_parse(f->names ?: other->flags, word, &value)) {
		*out = operand_of_literal(c, value, f->is_signed);
		out->node = node_cast(c->arena, out->node, f->size, f->is_signed);
	} else if (errno_parse(word, &value)) {
		*out = operand_of_literal(c, value, true);
		out->is_errno = true;
	} else if (signal_parse(word, &value) ||
		   (f && f->type->parse && f->type->parse(word, &value))) {
		*out = operand_of_literal(c, value, false);
	} else {
		return false;
	}
	return true;
}

/* Returns false if the name is no constant's. */
static bool constant_find(struct checker *c, const char *name, int column, struct operand *out)
{
	bool has_capitals = strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	bool is_negative;
	u64 value;
	int ret;

	if (shown_word_find(c, c->other_side, name, out))
		return true;
	if (syscall_constant_find(name, &value)) {
		*out = operand_of_literal(c, value, (s64)value < 0);
		return true;
	}
	/* A lower-case name may be another site's argument, and must not become an enumerator. */
	if (site_is(c, SITE_AMONG_OTHERS) && !has_capitals)
		return false;
	ret = kernel_enumerator(c->kernel, c->site->module, name, &value, &is_negative);
	if (ret == -ENOTUNIQ)
		refuse(c, column,
		       "the kernel has several constants named %s, with different "
		       "values; write the number",
		       name);
	else if (ret == -ENOMEM)
		check_result(c, diag_no_memory(c->d));
	else if (!ret)
		*out = operand_of_literal(c, value, is_negative);
	return ret != -ENOENT;
}

static void parameters_list(struct checker *c, const char *lead, struct suggestion *near)
{
	diag_append(c->d, "%s", parameter_count(c) ? lead : "");
	for (size_t i = 0; i < parameter_count(c); i++)
		name_list(c, parameter_name(c, i), near);
}

static int name_unknown(struct checker *c, const char *name, int column)
{
	const struct site_context *site = c->site;
	const struct names *shown = c->other_side ? c->other_side->field.names : NULL;
	struct suggestion near = suggestion_for(name);
	bool is_output = site_is(c, SITE_IN_OBJECT);

	c->lacks_others_field = site->other_sites_have && site->other_sites_have(c, name);
	for (size_t i = 0; i < c->own.count; i++)
		suggestion_offer(&near, c->own.items[i].field.name);
	if (is_output || site->field) {
		diag_set(c->d, ENOENT, column, "%s has no %s \"%s\"; it has%s",
			 is_output ? "this output" : site->name, is_output ? "member" : "field",
			 name, site->field_count ? "" : " none");
		for (size_t i = 0; i < site->field_count; i++)
			name_list(c, site->fields[i], &near);
		parameters_list(c, ", and the arguments", &near);
	} else if (!site->proto.btf && local_unknown(c, name, column, &near)) {
		/* It has said what there is. */
	} else if (site_is(c, SITE_SHARES_NAME)) {
		diag_set(c->d, ENOENT, column,
			 "\"%s\" is unknown: several functions are named %s, and BTF does not say "
			 "whose arguments it has; use $arg1, with a cast for its members",
			 name, site->name);
	} else if (site->proto.btf) {
		diag_set(c->d, ENOENT, column, "%s has no argument \"%s\"; it has%s", site->name,
			 name, parameter_count(c) ? "" : " none");
		parameters_list(c, "", &near);
	} else if (site->module && !kernel_module_is_loaded(c->kernel, site->module)) {
		diag_set(c->d, ENOENT, column,
			 "\"%s\" is unknown while %s is not loaded; load it first, or use $arg1",
			 name, site->module);
	} else {
		diag_set(c->d, ENOENT, column,
			 "\"%s\" is unknown: %s has no BTF that names arguments; "
			 "use $arg1 or a register",
			 name, site->name);
	}
	if (variable_field_name(name) || streq(name, "retval") || streq(name, "comm")) {
		diag_append(c->d, "; did you mean \"$%s\"?", name);
		return -ENOENT;
	}
	for (size_t i = 0; shown && i < shown->count; i++)
		suggestion_offer(&near, shown->items[i].name);
	return suggestion_add(&near, c->d);
}

void name_check(struct checker *c, const char *name, int column, struct operand *out)
{
	const char *common = common_find(c, name);
	bool is_at_line = site_is_from_source(c) && site_is_at(c, SPOT_INSIDE);
	int own = operands_find(&c->own, name), field = site_field_find(c->site, name);
	int parameter = parameter_find(c, name);

	if (own >= 0) {
		*out = c->own.items[own];
		return;
	}
	if (field >= 0)
		return check_result(c, c->site->field(c, field, column, out));
	/* A tracepoint has the common names as fields, so they hide its arguments. */
	if (parameter >= 0 && !(common && c->site->field))
		return parameter_check(c, parameter, column, out);
	/* Saved filters of a function in a file mean the CPU by "cpu", whatever its parameters. */
	if (local_is_known(c, name, is_at_line) && (!common || site_is_from_source(c)))
		return check_result(c, local_check(c, name, column, out));
	if (common && local_is_known(c, name, false))
		caveat_add(c,
			   "a filter's cpu or comm is the task's; list the parameter as a field");
	if (common)
		variable_check(c, common, column, out);
	else if (!constant_find(c, name, column, out))
		check_result(c, local_is_known(c, name, true) ? local_check(c, name, column, out) :
								name_unknown(c, name, column));
}

void register_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const struct arch_register *reg = arch_register_find(e->name, strlen(e->name));
	struct suggestion near = suggestion_for(e->name);

	if (!site_is(c, SITE_HAS_REGISTERS))
		return refuse(c, e->column,
			      "this kind of probe has no registers; name an argument or a field");
	if (!reg) {
		for (reg = arch_registers; reg->name; reg++)
			suggestion_offer(&near, reg->name);
		diag_set(c->d, EINVAL, e->column, "no register \"%%%s\"", e->name);
		return check_result(c, suggestion_add(&near, c->d));
	}
	check_result(c, copy_refuse(c, e->column));
	check_result(c, register_read_check(c, reg->offset, e->column, out));
	if (!streq(e->name, reg->name) && !streq(e->name, reg->full_name))
		out->node = node_cast(c->arena, out->node, 4, false);
}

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
static void global_check(struct checker *c, const struct ksyms *all, const struct ksym *symbol,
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
		return refuse(c, e->column,
			      "a member takes no offset; to add, put blanks around the sign");
	if (rest && !out->ctype.btf)
		return refuse(c, e->column,
			      "neither BTF nor debug information gives a type for %s; "
			      "cast its address, as in (STRUCT)(&@%s)->%s",
			      symbol->name, symbol->name, rest);
	for (const char *name; (name = strsep(&rest, "."));)
		member_follow(c, out, name, false, e->column);
}

void symbol_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const char *module = c->site->module;
	/* The plan of a site that waits for its module is made again before it may run. */
	bool waits = module && !kernel_module_is_loaded(c->kernel, module);
	char *name = arena_strdup(c->arena, e->name), *dot;
	const struct ksym *found, *rival;
	struct ksyms *all;

	if (site_is(c, SITE_IN_FILE))
		return refuse(c, e->column,
			      "a uprobe cannot read a symbol; use @+OFFSET, an offset in its file");
	check_result(c, kernel_symbols(c->kernel, &all, c->d));
	if (!name || is_refused(c))
		return;
	/* A symbol's own name may have dots, so its members are what follows the longest such name. */
	while (!(found = symbol_find(c, all, name, &rival)) && (dot = strrchr(name, '.')))
		*dot = '\0';
	if (!found && !waits) {
		struct suggestion near = suggestion_for(e->name);

		vec_for_each(symbol, &all->symbols)
			suggestion_offer(&near, symbol->name);
		diag_set(c->d, ENOENT, e->column, "no symbol \"%s\" in this kernel", e->name);
		return check_result(c, suggestion_add(&near, c->d));
	}
	if (rival && !waits)
		return refuse(c, e->column,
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
}

bool is_span_member(const struct checker *c, const struct expr *e)
{
	const char *span = actions_span_found(c->plan->actions);

	return span && e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
	       streq(e->left->name, span);
}

void span_member_check(struct checker *c, const struct expr *e, struct operand *out)
{
	const struct field *f = layout_field(c->kept, e->name);
	struct suggestion near = suggestion_for(e->name);
	struct layout *used = &c->plan->kept_used;

	if (streq(e->name, "latency")) {
		*out = operand_of_time(c, NODE_SPAN_LATENCY);
		return;
	}
	if (!f) {
		diag_set(c->d, ENOENT, e->column, "the span %s keeps no field \"%s\"; it has",
			 e->left->name, e->name);
		name_list(c, "latency", &near);
		for (size_t i = 0; i < c->kept->field_count; i++)
			name_list(c, c->kept->fields[i].name, &near);
		if (!near.best)
			diag_append(c->d, "; all probes that begin it must list a field alike, "
					  "and in the same place");
		return check_result(c, suggestion_add(&near, c->d));
	}
	if (f->shape == SHAPE_STRING && f->count)
		return refuse(c, e->column, "an array of strings shows in the file \"open\" only");
	if (arena_push(c->arena, used->fields, used->field_count))
		used->fields[used->field_count - 1] = *f;
	*out = operand_of_kept(c, f, KEPT_BY_SPAN);
}
