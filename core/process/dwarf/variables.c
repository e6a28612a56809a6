// SPDX-License-Identifier: GPL-2.0-only
/* Lists the variables at a spot: those of its scopes, and the globals that the query names. */
#include "process/dwarf/search.h"

/* A struct that is not in memory is listed as its members, down to this depth. */
#define SCATTERED_DEPTH_MAX 3
#define VARIABLES_MAX 4096

/* Returns 0 for a struct or an array. */
static u64 scalar_size(Dwarf_Die *type)
{
	bool is_scalar = !entry_is_composite(type) && dwarf_tag(type) != DW_TAG_array_type;
	Dwarf_Word size;

	return is_scalar && !dwarf_aggregate_size(type, &size) ? size : 0;
}

u32 text_keep(struct spot_search *s, const char *text)
{
	int offset = btf__add_str(s->types.btf, text);

	return dwarf_fail(s->file, offset < 0 ? -ENOMEM : 0) ? 0 : offset;
}

static void local_add(struct spot_search *s, struct local local, const char *name)
{
	local.name = text_keep(s, name);
	local.first_step = s->steps.count - local.step_count;
	dwarf_fail(s->file, vec_add(&s->locals, local));
}

/* Converts the type that a variable, a member, a function or a reference has. */
static u32 type_of(struct spot_search *s, Dwarf_Die *entry)
{
	return type_convert(&s->types, entry_at(entry, DW_AT_type, &(Dwarf_Die){}));
}

static void variable_list(struct moment *at, Dwarf_Die entry)
{
	const struct line_row *row = at->row;
	struct variable fresh = { .entry = entry };
	const char *name = entry_name(&entry);

	/* Go lists a function's results as its parameters. */
	if (dwarf_tag(&entry) == DW_TAG_formal_parameter &&
	    !entry_number(&entry, DW_AT_variable_parameter))
		fresh.parameter = ++at->parameters;
	else if (dwarf_tag(&entry) != DW_TAG_variable || dwarf_hasattr(&entry, DW_AT_declaration) ||
		 !row)
		return;
	/* A variable has no value until its declaration has run, whatever its place may hold. */
	if (!fresh.parameter &&
	    entry_number(&entry, DW_AT_decl_line) >= (u64)row->line + row->is_in_loop)
		return;
	vec_for_each(outer, &at->variables) {
		if (*name && streq(entry_name(&outer->entry), name)) {
			*outer = fresh;
			return;
		}
	}
	if (at->variables.count < VARIABLES_MAX)
		dwarf_fail(at->search->file, vec_add(&at->variables, fresh));
}

/* Gives the child of a scope that completes the declared entry, or that entry if none does. */
static Dwarf_Die concrete_find(struct dwarf_file *f, Dwarf_Die *scope, Dwarf_Die *declared)
{
	Dwarf_Die origin;

	for_each_child(f, child, scope)
		if (entry_at(&child, DW_AT_abstract_origin, &origin) &&
		    origin.addr == declared->addr)
			return child;
	return *declared;
}

/* A copy's scope has only the variables that are left, and its origin has them all, in order. */
static void scope_list(struct moment *at, Dwarf_Die *scope, int depth)
{
	struct dwarf_file *f = at->search->file;
	Dwarf_Die origin;

	if (entry_at(scope, DW_AT_abstract_origin, &origin))
		for_each_child(f, declared, &origin)
			variable_list(at, concrete_find(f, scope, &declared));
	for_each_child(f, child, scope)
		if (!dwarf_hasattr(&child, DW_AT_abstract_origin) ||
		    !dwarf_hasattr(scope, DW_AT_abstract_origin))
			variable_list(at, child);
	for_each_child(f, child, scope)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < ENTRY_DEPTH_MAX &&
		    at->row && dwarf_haspc(&child, at->address) > 0)
			scope_list(at, &child, depth + 1);
}

/* Returns how many general registers a value of the type takes, or -1 if that is hard to tell. */
static int registers_taken(Dwarf_Die *entry)
{
	Dwarf_Die type;

	if (!bare_type_of(entry, &type))
		return 0;
	if (!scalar_size(&type) || scalar_size(&type) > sizeof(u64) ||
	    entry_number(&type, DW_AT_encoding) == DW_ATE_complex_float)
		return -1;
	return entry_number(&type, DW_AT_encoding) != DW_ATE_float;
}

/* Before the prologue of code that is not optimised, a parameter is where the caller put it. */
static void convention_follow(struct moment *at, struct variable *parameter)
{
	struct copy *function = at->body->copies.items;
	bool is_exported = dwarf_hasattr_integrate(&function->entry, DW_AT_external) &&
			   !dwarf_hasattr(&function->entry, DW_AT_abstract_origin);
	u32 slot = 0;

	if (at->address != function->start || registers_taken(&function->entry) < 0 ||
	    registers_taken(&parameter->entry) != 1 ||
	    at->search->file->code->header.e_machine != ARCH_MACHINE)
		return;
	for (struct variable *v = at->variables.items; v && v < parameter; v++) {
		if (registers_taken(&v->entry) < 0 ||
		    (v->parameter && !is_exported && !location_is_unstored(at, &v->entry)))
			return;
		slot += registers_taken(&v->entry);
	}
	at->local.is_value = slot < ARCH_REGISTER_ARGS;
	step_add(at, DW_OP_regx, at->local.is_value ? arch_argument_offset(slot) : ARCH_SP);
	if (at->local.is_value)
		return;
	step_add(at, DW_OP_constu, arch_argument_stack_offset(slot));
	step_add(at, DW_OP_plus, 0);
}

/* Returns whether any member is available. */
static bool members_add(struct moment *at, Dwarf_Die *variable, Dwarf_Die *type, const char *prefix,
			u64 offset, int depth)
{
	struct spot_search *s = at->search;
	bool any = false;

	for_each_child(s->file, member, type) {
		s64 bits = member_bit_offset(&member);
		char name[LIMIT_NAME + 1];
		Dwarf_Die inner;

		if (bits < 0 || dwarf_hasattr(&member, DW_AT_bit_size) ||
		    !bare_type_of(&member, &inner))
			continue;
		snprintf(name, sizeof(name), *entry_name(&member) ? "%s.%s" : "%s", prefix,
			 entry_name(&member));
		if (entry_is_composite(&inner) && depth < SCATTERED_DEPTH_MAX)
			any |= members_add(at, variable, &inner, name, offset + bits / 8,
					   depth + 1);
		if (entry_is_composite(&inner) || dwarf_tag(&inner) == DW_TAG_array_type)
			continue;
		at->local = (struct local){ .type = type_of(s, &member) };
		location_add(at, variable, offset + bits / 8, scalar_size(&inner));
		local_add(s, at->local, name);
		any |= at->local.step_count;
	}
	return any;
}

static void variable_add(struct moment *at, struct variable *v, enum local_kind kind)
{
	struct spot_search *s = at->search;
	const char *name = entry_name(&v->entry), *words = s->query->words;
	Dwarf_Die bare, *type = bare_type_of(&v->entry, &bare);
	int tag = type ? dwarf_tag(type) : 0;
	bool is_reference = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;
	size_t own = s->locals.count;
	bool is_unstored;

	at->local = (struct local){ kind, .parameter = v->parameter };
	if (!type || !(words_have(words, ASK_VARIABLE, name) || strstr(words, ASK_ALL) ||
		       (v->parameter && strstr(words, ASK_PARAMETERS)))) {
		local_add(s, at->local, name);
		return;
	}
	is_unstored = v->parameter && location_is_unstored(at, &v->entry);
	if (is_unstored)
		convention_follow(at, v);
	else
		location_add(at, &v->entry, 0, scalar_size(type));
	/* A reference stands for what it refers to, as in the source. */
	at->local.type = type_of(s, is_reference ? type : &v->entry);
	if (is_reference && at->local.step_count && !at->local.is_value)
		step_add(at, DW_OP_deref_size, scalar_size(type));
	at->local.is_value &= !is_reference;
	local_add(s, at->local, name);
	if (at->local.step_count || !entry_is_composite(type) || kind == LOCAL_GLOBAL ||
	    s->file->error || is_unstored)
		return;
	if (members_add(at, &v->entry, type, name, 0, 1))
		s->locals.items[own].kind = LOCAL_SCATTERED;
	else
		s->locals.count = own + 1;
}

static bool is_global(Dwarf_Die *entry)
{
	return dwarf_tag(entry) == DW_TAG_variable && (!dwarf_hasattr(entry, DW_AT_declaration) ||
						       dwarf_hasattr(entry, DW_AT_const_value));
}

static bool is_external(Dwarf_Die *entry)
{
	return dwarf_hasattr_integrate(entry, DW_AT_external) && is_global(entry);
}

/* Of several symbols with one name, only a global one can be meant. */
void symbol_type_add(struct spot_search *s, const char *name)
{
	Dwarf_Die variable;

	if (declarations_find(s->file, NULL, name, is_external, &variable, 1) ||
	    declarations_find(s->file, NULL, name, is_global, &variable, 1))
		local_add(s, (struct local){ LOCAL_SYMBOL, .type = type_of(s, &variable) }, name);
}

/* Looks in one unit, or with NULL in all. The kernel's own BTF serves its casts from afar. */
static Dwarf_Die outer_find(struct dwarf_file *f, Dwarf_Die *unit, const char *word)
{
	Dwarf_Die found = {};

	if (*word != ASK_CAST)
		declarations_find(f, unit, word + 1, unit ? is_global : is_external, &found, 1);
	else if (unit || !f->is_kernel)
		found = composite_find(f, unit, word + 1);
	return found;
}

static void outer_add(struct moment *at, struct outer_name *name)
{
	struct spot_search *s = at->search;
	struct variable v = {};

	if (s->outer_unit != at->body->unit->addr)
		name->in_unit = outer_find(s->file, at->body->unit, name->word);
	vec_for_each(inner, &at->variables)
		if (*name->word == ASK_VARIABLE && streq(entry_name(&inner->entry), name->word + 1))
			return;
	if (!name->in_unit.addr && !name->was_sought_anywhere) {
		name->anywhere = outer_find(s->file, NULL, name->word);
		name->was_sought_anywhere = true;
	}
	v.entry = name->in_unit.addr ? name->in_unit : name->anywhere;
	if (v.entry.addr && *name->word == ASK_CAST)
		local_add(s,
			  (struct local){ LOCAL_CAST, .type = type_convert(&s->types, &v.entry) },
			  name->word + 1);
	else if (v.entry.addr)
		variable_add(at, &v, LOCAL_GLOBAL);
}

void variables_add(struct moment *at, struct spot *spot)
{
	Dwarf_Die *function = &at->body->copies.items[at->copy].entry;
	struct spot_search *s = at->search;

	spot->first_local = s->locals.count;
	scope_list(at, function, 0);
	vec_for_each(v, &at->variables)
		variable_add(at, v, LOCAL_VARIABLE);
	vec_for_each(name, &s->outer_names)
		outer_add(at, name);
	s->outer_unit = at->body->unit->addr;
	if (at->kind == SPOT_ENTRY && strstr(s->query->words, ASK_FOLLOWS))
		spot->result = type_of(s, function);
	spot->local_count = s->locals.count - spot->first_local;
	vec_free(&at->variables);
}
