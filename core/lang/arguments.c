// SPDX-License-Identifier: GPL-2.0-only
/* A function's arguments: by name, through its prototype, and as $argN. */
#include "lang/checker.h"

/* A return probe can carry this many slots over from the entry. */
#define ARGUMENT_SLOTS_MAX 32

/* Counts the parameters that the site offers, with the "..." of a variadic function. */
static size_t declared_count(struct checker *c)
{
	const struct site_context *site = c->site;
	const struct btf_type *proto = ctype_bare(site->proto);

	if (!btf_is_func_proto(proto) || btf_vlen(proto) < site->hidden_parameters)
		return 0;
	return btf_vlen(proto) - site->hidden_parameters;
}

static const struct btf_param *parameter_at(const struct checker *c, size_t i)
{
	return &btf_params(ctype_bare(c->site->proto))[c->site->hidden_parameters + i];
}

static struct ctype parameter_type(const struct checker *c, size_t i)
{
	return ctype_at(c->site->proto, parameter_at(c, i)->type);
}

size_t parameter_count(struct checker *c)
{
	size_t count = declared_count(c);

	return count && !parameter_at(c, count - 1)->type ? count - 1 : count;
}

const char *parameter_name(struct checker *c, size_t i)
{
	return btf__name_by_offset(c->site->proto.btf, parameter_at(c, i)->name_off);
}

int parameter_find(struct checker *c, const char *name)
{
	for (size_t i = 0; i < parameter_count(c); i++)
		if (streq(parameter_name(c, i), name))
			return (int)i;
	return -1;
}

static void slot_check(struct checker *c, u64 slot, int column, struct operand *o)
{
	if (!c->site->argument)
		return refuse(c, column, "this kind of probe has no arguments");
	if (site_is(c, SITE_ARGUMENTS_MOVED))
		return refuse(c, column,
			      "%s is a clone, in which the compiler may have moved or dropped "
			      "arguments; probe its caller, or name a register",
			      c->site->name);
	if (slot >= ARGUMENT_SLOTS_MAX)
		return refuse_as(c, E2BIG, column, "past the limit of %d arguments",
				 ARGUMENT_SLOTS_MAX);
	c->plan->uses_arguments = true;
	o->by_value.is_argument = btf_is_composite(ctype_bare(o->ctype));
	if (ARCH_PASSES_ADDRESS && site_is(c, SITE_HAS_REGISTERS) &&
	    arch_passes_in_memory(o->ctype))
		o->by_value.is_indirect = true;
	if (!o->by_value.is_indirect)
		o->by_value.offset = slot * sizeof(u64);
	o->by_value.slot = slot;
	check_result(c, c->site->argument(c, slot, column, o));
}

void argument_member_take(struct checker *c, struct operand *o, const struct member *m, int column)
{
	u32 offset = o->by_value.offset + m->bit_offset / 8, skipped = offset % sizeof(u64);
	bool is_struct = btf_is_composite(ctype_bare(m->type));
	bool is_indirect = o->by_value.is_indirect;
	struct operand word = { o->node, .by_value = { .offset = offset - skipped, is_indirect } };

	if (m->bit_width || btf_is_array(ctype_bare(m->type)) ||
	    (!is_struct && skipped + ctype_size(m->type) > sizeof(u64)))
		return refuse(c, column,
			      "the struct is passed in registers, where a bitfield, an array "
			      "or a member in two of them cannot be reached");
	slot_check(c, is_indirect ? o->by_value.slot : offset / sizeof(u64), column, &word);
	*o = (struct operand){ node_bits(c->arena, word.node, skipped * 8, 64 - skipped * 8, false),
			       .ctype = m->type, .is_variable = true,
			       .by_value = { is_struct, offset, is_indirect, word.by_value.slot } };
}

/* Returns the first slot of argument i, which may be a variadic function's extra argument. */
static u64 slot_of(struct checker *c, u64 i)
{
	struct arch_call call = arch_call_begin(result_type(c->site->proto));
	u64 slot = 0, packed = 0;

	for (u64 n = 0; n <= min(i, ARGUMENT_SLOTS_MAX); n++) {
		struct ctype type = n < parameter_count(c) ? parameter_type(c, n) :
							     (struct ctype){};

		/* Without registers, the kernel has copied them into a row of words. */
		slot = site_is(c, SITE_HAS_REGISTERS) ? arch_call_next(&call, type) : packed;
		packed += type.btf ? ALIGN(ctype_size(type), 8) / 8 : 1;
	}
	return slot;
}

void parameter_check(struct checker *c, size_t i, int column, struct operand *out)
{
	*out = (struct operand){ .ctype = parameter_type(c, i), .is_variable = true };
	if (ctype_size(out->ctype))
		slot_check(c, slot_of(c, i), column, out);
	else
		out->node = node_constant(c->arena, 0);
}

void argument_check(struct checker *c, u64 number, int column, struct operand *out)
{
	size_t count = parameter_count(c);
	bool variadic = declared_count(c) > count;
	u64 slot = number - 1;

	if (!number)
		return refuse(c, column, "arguments count from $arg1");
	if (site_is_from_source(c))
		return check_result(c, local_parameter_check(c, number, column, out));
	if (c->site->proto_is_exact && !variadic && number > count)
		return refuse(c, column, "%s has %zu argument%s, so there is no $arg%llu",
			      c->site->name, count, count == 1 ? "" : "s", number);
	*out = (struct operand){ .is_raw = true };
	if (c->site->proto_is_exact)
		slot = slot_of(c, number - 1);
	if (number <= count && slot == slot_of(c, number - 1))
		out->ctype = parameter_type(c, number - 1);
	if (!c->site->proto.btf)
		out->ctype = local_parameter_type(c, number);
	slot_check(c, slot, column, out);
}
