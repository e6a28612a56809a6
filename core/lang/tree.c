// SPDX-License-Identifier: GPL-2.0-only
/* Makes the fields that the root of a call tree adds to its record. */
#include "lang/checker.h"
#include "record/calls.h"

u64 result_form(struct ctype proto)
{
	const struct btf_type *bare;
	struct ctype type;
	u64 kind, size;

	if (!proto.btf)
		return CALL_OF_UNKNOWN;
	type = ctype_at(proto, ctype_bare(proto)->type);
	bare = ctype_bare(type);
	size = ctype_size(type);
	if (!type.id)
		return CALL_OF_VOID;
	if (btf_is_ptr(bare))
		return CALL_OF_POINTER;
	if ((!btf_is_int(bare) && !btf_is_any_enum(bare)) || size > sizeof(u64))
		return CALL_OF_UNKNOWN;
	if (btf_is_int(bare) && (btf_int_encoding(bare) & BTF_INT_BOOL))
		kind = CALL_OF_BOOL;
	else if (!ctype_is_signed(type))
		kind = CALL_OF_UNSIGNED;
	else
		kind = size < sizeof(int) ? CALL_OF_NARROW : CALL_OF_SIGNED;
	return kind | (64 - 8 * size) << FORM_SHIFT;
}

bool root_result_find(struct checker *c, struct operand *out)
{
	static const struct type_spec as_errno = { .name = "errno" };
	u8 kind = result_form(c->site->proto);

	if (kind == CALL_OF_VOID || variable_check(c, "retval", 0, out))
		return false;
	if (kind == CALL_OF_SIGNED || kind == CALL_OF_POINTER)
		return !type_apply(c, &as_errno, NULL, out);
	return !type_default(c, out);
}

struct operand operand_of_tree(struct checker *c)
{
	c->plan->follows_calls = true;
	c->plan->result_form = c->site->proto_is_exact ? result_form(c->site->proto) :
							 CALL_OF_UNKNOWN;
	return (struct operand){ .node = node_constant(c->arena, 0),
				 .space = SPACE_OWN,
				 .field = field_of_type(&type_tree, 0) };
}
