// SPDX-License-Identifier: GPL-2.0-only
/* What the operators make of operands that have their types. */
#include <linux/bpf.h>

#include "base/limits.h"
#include "lang/checker.h"

static struct operand number_new(const struct node *node, bool is_signed)
{
	return operand_of_number(node, type_decimal(8, is_signed));
}

/* NULL if it is a number. */
static const char *kind_name(const struct operand *o)
{
	const struct btf_type *type = ctype_bare(o->ctype);

	if (shape_is_stack(o->field.shape))
		return "a stack";
	if (operand_is_text(o))
		return "a string";
	if (!field_is_number(&o->field))
		return "an array";
	/* With no type given, these stand for their first word. */
	if (o->in_memory && o->field.type == type_hex(8) && btf_is_composite(type))
		return "a struct";
	return NULL;
}

int number_require(struct checker *c, const struct expr *e, const struct operand *o)
{
	const char *kind = kind_name(o);

	if (!kind)
		return 0;
	return check_fail(c, e->start, "this is %s, and a number is needed here%s", kind,
			  o->is_default_string ? "; for its address give it :x64" : "");
}

int prefix_apply(struct checker *c, const struct expr *e, struct operand *o)
{
	bool negates = e->op->opcode == BPF_SUB;
	const struct node *left = node_constant(c->arena, e->op->left);

	if (negates && o->is_errno)
		return check_fail(c, e->start,
				  "an errno's name is negative already, as it is shown; "
				  "drop the minus, or for the positive number write (0 - %s)",
				  e->left->name);
	*o = number_new(node_arithmetic(c->arena, e->op->opcode, false, left, operand_number(c, o)),
			negates || o->field.is_signed);
	return 0;
}

/*
 * Whether a comparison with this literal takes the other side's top bit for a sign, so that
 * "== -2" and "< 0" mean the same for a register shown in hex as for an int.
 */
static bool literal_implies_sign(const struct operand *literal, const struct operand *other,
				 bool tests_sign)
{
	if (!literal->is_literal || other->is_literal)
		return false;
	if (literal->field.is_signed && (s64)literal->node->number < 0)
		return true;
	return tests_sign && !literal->node->number && (other->field.type->flags & TYPE_HEX);
}

static void comparison_apply(struct checker *c, const struct op *op, struct operand *left,
			     const struct operand *right)
{
	const struct node *a = operand_number(c, left), *b = operand_number(c, right);
	bool is_signed = left->field.is_signed || right->field.is_signed;

	if (literal_implies_sign(right, left, op->opcode == BPF_JLT || op->opcode == BPF_JGE)) {
		a = node_cast(c->arena, a, left->field.size, true);
		is_signed = true;
	}
	if (literal_implies_sign(left, right, op->opcode == BPF_JGT || op->opcode == BPF_JLE)) {
		b = node_cast(c->arena, b, right->field.size, true);
		is_signed = true;
	}
	*left = number_new(
		node_comparison(c->arena, is_signed ? op->signed_opcode : op->opcode, a, b), false);
}

void binary_apply(struct checker *c, const struct op *op, struct operand *left,
		  const struct operand *right)
{
	bool is_signed = left->field.is_signed || right->field.is_signed;
	u8 opcode = is_signed ? op->signed_opcode : op->opcode;
	struct operand result;

	if (op->operation == OPERATION_COMPARISON) {
		comparison_apply(c, op, left, right);
		return;
	}
	result = number_new(node_arithmetic(c->arena, opcode, is_signed, operand_number(c, left),
					    operand_number(c, right)),
			    is_signed);
	result.is_kernels = left->is_kernels || right->is_kernels;
	if (opcode == BPF_AND)
		result.flags = left->field.names ?: left->flags;
	*left = result;
}

bool operand_is_text(const struct operand *o)
{
	return shape_is_text(o->field.shape) && (o->field.shape == SHAPE_CHARS || !o->field.count);
}

static int pattern_set(struct checker *c, const struct expr *e, struct text_test *test)
{
	struct glob *glob = arena_new(c->arena, struct glob);

	if (!glob)
		return diag_no_memory(c->d);
	if (site_is(c, SITE_IN_OBJECT) && value_text_max(&test->subject) > LIMIT_OUTPUT_GLOB)
		return diag_fail(c->d, E2BIG, e->column,
				 "in a b probe, ~ has a limit of %d bytes on its left side; "
				 "use == or a shorter char array",
				 LIMIT_OUTPUT_GLOB);
	/* As in the kernel, a pattern that starts with ! is negated. */
	test->negated = *test->string == '!';
	test->string += test->negated;
	glob_compile(test->string, glob);
	test->glob = glob;
	return 0;
}

int text_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
		    const char *word, struct operand *o)
{
	bool is_match = e->op->operation == OPERATION_MATCH;
	struct text_test *test = arena_new(c->arena, struct text_test);

	if (!test)
		return diag_no_memory(c->d);
	if (!word)
		return check_fail(c, other->start,
				  "the other side is a string, so this must be one in quotes");
	if (!is_match && e->op->opcode != BPF_JEQ && e->op->opcode != BPF_JNE)
		return check_fail(c, e->column, "strings are compared with ==, != or ~");
	*test = (struct text_test){ .subject = operand_value(c, o),
				    .string = word,
				    .negated = e->op->opcode == BPF_JNE };
	if (is_match && pattern_set(c, e, test))
		return diag_code(c->d);
	*o = number_new(node_new(c->arena, (struct node){ .kind = NODE_TEXT_TEST, .test = test }),
			false);
	return 0;
}
