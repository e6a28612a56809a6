// SPDX-License-Identifier: GPL-2.0-only
/* The variables that debug information gives a site: parameters, locals and globals. */
#include <dwarf.h>

#include "lang/checker.h"

/* DWARF divides and compares with a sign. */
static const struct {
	u8 atom, opcode;
	bool is_signed, compares;
} operations[] = {
	{ DW_OP_minus, BPF_SUB, false, false }, { DW_OP_mul, BPF_MUL, false, false },
	{ DW_OP_div, BPF_DIV, true, false },	{ DW_OP_mod, BPF_MOD, false, false },
	{ DW_OP_and, BPF_AND, false, false },	{ DW_OP_or, BPF_OR, false, false },
	{ DW_OP_xor, BPF_XOR, false, false },	{ DW_OP_shl, BPF_LSH, false, false },
	{ DW_OP_shr, BPF_RSH, false, false },	{ DW_OP_shra, BPF_ARSH, true, false },
	{ DW_OP_eq, BPF_JEQ, false, true },	{ DW_OP_ne, BPF_JNE, false, true },
	{ DW_OP_lt, BPF_JSLT, true, true },	{ DW_OP_le, BPF_JSLE, true, true },
	{ DW_OP_gt, BPF_JSGT, true, true },	{ DW_OP_ge, BPF_JSGE, true, true },
};

/* The entry's program computes a return probe's variables, with the registers as they are there. */
static const struct node *register_node(struct checker *c, u64 offset)
{
	struct operand o;

	if (offset >= ARCH_REGISTERS_SIZE || offset % sizeof(u64))
		return NULL;
	if (c->site->result)
		return node_context_word(c->arena, offset, sizeof(u64));
	return register_read_check(c, offset, 0, &o) ? NULL : o.node;
}

static const struct node *memory_read(struct checker *c, const struct node *address, size_t size)
{
	struct operand memory = { .node = address };

	operand_follow(c, &memory, 0, false);
	return node_load(c->arena, memory.node, size, memory.space);
}

/* A comparison would be false, and not fail, if its side could not be read. */
static const struct node *binary_node(struct arena *a, u64 atom, const struct node *left,
				      const struct node *right)
{
	if (atom == DW_OP_plus)
		return node_sum(a, left, right);
	for (typeof(*operations) *o = operations; o < operations + ARRAY_SIZE(operations); o++) {
		if (o->atom == atom && !o->compares)
			return node_arithmetic(a, o->opcode, o->is_signed, left, right);
		if (o->atom == atom && !left->can_fail && !right->can_fail)
			return node_comparison(a, o->opcode, left, right);
	}
	return NULL;
}

/* Takes the step's operands off the stack. Returns its result, or NULL if it has none. */
static const struct node *step_run(struct checker *c, const struct location_step *step,
				   const struct node **stack, size_t *depth)
{
	static const struct node zero = { .kind = NODE_CONSTANT };
	u64 size = llabs((s32)step->number);
	const struct node *right;

	if (step->atom == DW_OP_constu)
		return node_constant(c->arena, step->number);
	if (step->atom == DW_OP_addr)
		return node_add(c->arena, c->site->load_base ?: &zero, step->number);
	if (step->atom == DW_OP_regx)
		return register_node(c, step->number);
	if (!*depth)
		return NULL;

	right = stack[--*depth];
	if (step->atom == DW_OP_neg)
		return node_arithmetic(c->arena, BPF_SUB, false, &zero, right);
	if (step->atom == DW_OP_not)
		return node_by(c->arena, BPF_XOR, right, -1ULL);
	if (step->atom == DW_OP_convert && type_hex(size))
		return node_cast(c->arena, right, size, (s64)step->number < 0);
	if (step->atom == DW_OP_deref_size && type_hex(size))
		return memory_read(c, right, size);
	return *depth ? binary_node(c->arena, step->atom, stack[--*depth], right) : NULL;
}

/*
 * Computes a variable's address or value, by running the steps of its location on a stack of
 * nodes. The steps are not trusted. Returns NULL if the variable is unavailable.
 */
static const struct node *location_compute(struct checker *c, const struct local *local)
{
	const struct node *stack[LOCATION_STEPS_MAX], *top = NULL;
	size_t depth = 0;

	for (size_t i = 0; i < local->step_count; i++) {
		top = step_run(c, &c->site->spots->steps[local->first_step + i], stack, &depth);
		if (!top)
			return NULL;
		stack[depth++] = top;
	}
	return top;
}

static const struct local *local_at(const struct spots *s, const struct spot *spot,
				    const char *name, bool or_global)
{
	for_each_local(local, s, spot)
		if (local->kind <= (or_global ? LOCAL_GLOBAL : LOCAL_SCATTERED) && local->type &&
		    streq(spots_text(s, local->name), name))
			return local;
	return NULL;
}

/* Prefers a site where the variable has a location. */
static const struct local *local_anywhere(const struct spots *s, const char *name, bool or_global)
{
	const struct local *found = NULL;

	for_each_spot(spot, s) {
		found = local_at(s, spot, name, or_global) ?: found;
		if (found && found->step_count)
			break;
	}
	return found;
}

bool local_is_known(struct checker *c, const char *name, bool or_global)
{
	const struct site_context *site = c->site;

	if (!site->spot)
		return false;
	/* A struct that is scattered at one site has its members in memory at another. */
	return local_at(site->spots, site->spot, name, or_global) ||
	       (!strchr(name, '.') && local_anywhere(site->spots, name, or_global));
}

static struct operand operand_unavailable(struct checker *c, const struct local *local)
{
	struct node fault = { NODE_FAULT, .can_fail = true, .is_unavailable = true };

	return (struct operand){ node_new(c->arena, fault), .in_memory = true,
				 .space = site_is(c, SITE_IN_FILE) ? SPACE_USER : SPACE_BY_ADDRESS,
				 .ctype = site_type(c, local->type), .is_variable = true };
}

struct operand operand_of_local(struct checker *c, const struct local *local)
{
	struct ctype type = site_type(c, local->type);
	const struct btf_type *bare = ctype_bare(type);
	bool is_word = btf_is_int(bare) || btf_is_ptr(bare) || btf_is_any_enum(bare);
	/* A return sees a parameter as it was at the entry, and a global as it is then. */
	bool is_read_at_entry = c->site->result && !local->is_value && local->kind != LOCAL_GLOBAL;
	struct operand o = { .node = location_compute(c, local) };

	if (!o.node || (local->is_value && !is_word) ||
	    (is_read_at_entry && (!is_word || !type_hex(ctype_size(type)))))
		return operand_unavailable(c, local);
	if (c->site->module)
		kernel_use_add(c->kernel, c->site->module);
	if (is_read_at_entry)
		o.node = memory_read(c, o.node, ctype_size(type));
	if (c->site->result && o.node->kind != NODE_CONSTANT)
		o.node = argument_save(c, ARCH_EVENT_ARGS, o.node);
	if (!local->is_value && !is_read_at_entry)
		operand_follow(c, &o, 0, false);
	o.ctype = type;
	o.is_variable = true;
	return o;
}

int local_check(struct checker *c, const char *name, int column, struct operand *out)
{
	const struct spots *s = c->site->spots;
	const struct local *own = local_at(s, c->site->spot, name, true);
	const struct local *best = local_anywhere(s, name, true);

	*out = own ? operand_of_local(c, own) : operand_unavailable(c, best);
	if (!out->node->is_unavailable)
		return 0;
	/* The kernel's function has its arguments at its symbol by BTF. */
	if (c->site->symbol_address || (s->count != 1 && best->step_count)) {
		if (c->knows_own)
			caveat_add(c, "a variable is unavailable at some sites, "
				      "and a test of it is false there");
		return 0;
	}
	if (best->kind == LOCAL_SCATTERED)
		return check_fail(c, column,
				  "the compiler has taken \"%s\" apart; name a member, as in %s.%s",
				  name, name, strchrnul(spots_text(s, best[1].name), '.') + 1);
	if (best->kind == LOCAL_GLOBAL && !site_is(c, SITE_IN_FILE))
		return check_fail(c, column, "\"%s\" has no one address; write @%s", name, name);
	diag_set(c->d, EINVAL, column,
		 "\"%s\" is unavailable at every site: "
		 "the compiler has not kept it where a probe can read it",
		 name);
	if (best->parameter && site_is_at(c, SPOT_ENTRY))
		diag_append(c->d, "; a line inside the function may have it");
	return -EINVAL;
}

const struct local *local_parameter(struct checker *c, u64 number)
{
	for_each_local(local, c->site->spots, c->site->spot)
		if (number && local->parameter == number && local->type)
			return local;
	return NULL;
}

int local_parameter_check(struct checker *c, u64 number, int column, struct operand *out)
{
	const struct local *local = local_parameter(c, number);
	const struct type *own;

	if (!local)
		return check_fail(c, column, "%s has no argument %llu",
				  spots_text(c->site->spots, c->site->spot->function), number);
	*out = operand_of_local(c, local);
	/* It is shown as a register is, but its memory may be shorter than that. */
	own = out->in_memory ? type_hex(ctype_size(out->ctype)) : NULL;
	out->field = field_of_type(own ?: type_hex(sizeof(u64)), 0);
	*out = (struct operand){ operand_number(c, out), .ctype = out->ctype, .is_raw = true };
	return 0;
}

/* $argN counts registers, so only after other words is it parameter N. */
struct ctype local_parameter_type(struct checker *c, u64 number)
{
	struct ctype type = {};

	if (!site_is_at(c, SPOT_ENTRY))
		return type;
	for (u64 n = 0; n <= number; n++) {
		const struct local *local = local_parameter(c, n);
		const struct btf_type *bare;

		type = site_type(c, local ? local->type : c->site->spot->result);
		bare = ctype_bare(type);
		if ((n && !local) || btf_is_composite(bare) || (n && btf_is_float(bare)) ||
		    ctype_size(type) > sizeof(u64))
			return (struct ctype){};
	}
	return btf_is_ptr(ctype_bare(type)) ? type : (struct ctype){};
}

struct ctype local_type(struct checker *c, enum local_kind kind, const char *name)
{
	for (const struct spots *s = c->answers; s && s < c->answers + c->answer_count; s++) {
		const struct spot all = { .local_count = s->local_count };

		if (!s->btf || (kind == LOCAL_CAST && (s != c->site->spots || !c->site->spot)))
			continue;
		for_each_local(local, s, kind == LOCAL_CAST ? c->site->spot : &all)
			if (local->kind == kind && streq(spots_text(s, local->name), name))
				return (struct ctype){ s->btf, .id = local->type };
	}
	return (struct ctype){};
}

bool local_unknown(struct checker *c, const char *name, int column, struct suggestion *near)
{
	const struct spots *s = c->site->spots;
	const char *lead = "; it has";

	if (!c->site->spot && s && site_is(c, SITE_IN_FILE))
		diag_set(c->d, ENOENT, column, "\"%s\" is unknown: %s; or use $arg1 or a register",
			 name, s->absence ?: "the debug information lacks this function");
	if (!c->site->spot)
		return s && site_is(c, SITE_IN_FILE);
	diag_set(c->d, ENOENT, column, "%s has no variable \"%s\" at %s",
		 spots_text(s, c->site->spot->function), name, spots_text(s, c->site->spot->line));
	for_each_local(local, s, c->site->spot) {
		if (local->kind > LOCAL_SCATTERED)
			continue;
		diag_append(c->d, "%s", lead);
		name_list(c, spots_text(s, local->name), near);
		lead = "";
	}
	return true;
}

int copy_refuse(struct checker *c, int column)
{
	if (!site_is_at(c, SPOT_COPY))
		return 0;
	return check_fail(
		c, column,
		"this is an inlined copy, whose arguments are not in their registers; name them");
}
