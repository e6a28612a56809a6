// SPDX-License-Identifier: GPL-2.0-only
/* The walk over an expression. What each kind of node means is in the files that it calls. */
#include <linux/bpf.h>

#include "kernel/arch/arch.h"
#include "lang/checker.h"

static int untyped_check(struct checker *c, const struct expr *e, struct operand *o);

int expr_check(struct checker *c, const struct expr *e, struct operand *out)
{
	int ret = untyped_check(c, e, out);

	if (ret)
		return ret;
	return type_default(c, out);
}

/* A field's number is read back from the record, so that what is shown is what was tested. */
static void stored_use(struct checker *c, const struct expr *e, struct operand *o)
{
	int i = e->kind == EXPR_NAME ? own_field_find(c, e->name) : -1;
	struct field field = o->field;

	if (i < 0 || !plan_tests_stored(c->plan) || !field_is_number(&field))
		return;
	c->plan->tested[i] = true;
	/* It was stored in the machine's byte order. */
	if (field.type->flags & TYPE_BIG_ENDIAN)
		field.type = type_decimal(field.size, false);
	*o = (struct operand){ .field = field,
			       .ctype = o->ctype,
			       .is_raw = o->is_raw,
			       .is_kernels = o->is_kernels,
			       .may_be_int = o->may_be_int };
	o->node =
		node_new(c->arena, (struct node){ NODE_FIELD, .number = i, .size = field.size,
						  .can_fail = c->plan->fields[i].field.can_fail });
}

static int number_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret = expr_check(c, e, o);

	if (ret)
		return ret;
	ret = number_require(c, e, o);
	if (!ret)
		stored_use(c, e, o);
	return ret;
}

/* For an index or a length, which has nothing to do with the operator around it. */
static int lone_number_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct operand *beside = c->beside;
	int ret;

	c->beside = NULL;
	ret = number_check(c, e, o);
	c->beside = beside;
	return ret;
}

int condition_check(struct checker *c, const struct expr *e, const struct node **out)
{
	struct operand o;
	const struct node *zero = node_constant(c->arena, 0);
	int ret = lone_number_check(c, e, &o);

	if (ret && c->lacks_others_field) {
		c->lacks_others_field = false;
		*out = node_comparison(c->arena, BPF_JNE, zero, zero);
		return 0;
	}
	if (ret)
		return ret;
	*out = operand_number(c, &o);
	if (!node_is_condition(*out))
		*out = node_comparison(c->arena, BPF_JNE, *out, zero);
	return 0;
}

static int logical_check(struct checker *c, const struct expr *e, enum node_kind kind,
			 struct operand *o)
{
	struct node node = { .kind = kind };
	int ret = condition_check(c, e->left, &node.left);

	if (!ret && e->right)
		ret = condition_check(c, e->right, &node.right);
	if (!ret)
		*o = operand_of_number(node_new(c->arena, node), type_decimal(8, false));
	return ret;
}

static int prefix_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret;

	if (e->op->operation == OPERATION_NOT)
		return logical_check(c, e, NODE_NOT, o);
	ret = number_check(c, e->left, o);
	if (ret)
		return ret;
	return prefix_apply(c, e, o);
}

/* A string or a bare name, which may stand for whatever the other side shows as that. */
static const char *word_of(const struct expr *e)
{
	return e->kind == EXPR_STRING || e->kind == EXPR_NAME ? e->name : NULL;
}

static bool needs_other_side(struct checker *c, const struct expr *e)
{
	return e->kind == EXPR_STRING || (e->kind == EXPR_NAME && !name_is_known(c, e->name));
}

static bool is_string_for_byte(const struct operand *first, const struct expr *e)
{
	return e->kind == EXPR_STRING && first->field.size == 1 && strlen(e->name) == 1;
}

/* The side of an operator that is checked second, and so knows the names of the first. */
static int second_check(struct checker *c, const struct op *op, const struct operand *first,
			const struct expr *e, struct operand *o)
{
	bool tests = op->operation == OPERATION_COMPARISON || op->opcode == BPF_AND;
	const struct operand *beside = c->beside;
	int ret;

	if (tests && word_of(e) && shown_word_find(c, first, e->name, o))
		return 0;
	if (is_string_for_byte(first, e)) {
		*o = operand_of_literal(c, (u8)e->name[0], false);
		o->node = node_cast(c->arena, o->node, 1, first->field.is_signed);
		return 0;
	}
	if (tests && e->kind == EXPR_STRING)
		return check_fail(
			c, e->start,
			"the other side is a number, and \"%s\" names none of its values; "
			"for text give it :string",
			e->name);
	if (first->field.names || first->flags || !beside)
		c->beside = first;
	ret = number_check(c, e, o);
	c->beside = beside;
	return ret;
}

/* The kernel's filters write NAME.ustring and NAME.function. */
static bool has_suffix(const struct expr *e, const char *suffix)
{
	return e->kind == EXPR_DOT && e->left->kind == EXPR_NAME && streq(e->name, suffix);
}

static int compared_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret;

	if (is_span_member(c, e))
		return expr_check(c, e, o);
	if (has_suffix(e, "ustring")) {
		struct expr typed = { EXPR_TYPED, e->start, e->column, .left = e->left,
				      .type = { .name = e->name, .column = e->column } };

		return expr_check(c, &typed, o);
	}
	if (!has_suffix(e, "function"))
		return expr_check(c, e, o);
	ret = expr_check(c, e->left, o);
	if (!ret && field_is_number(&o->field))
		o->field.type = &type_function;
	return ret;
}

static bool compares_as_text(const struct operand *o, const struct expr *other)
{
	bool is_symbol = field_is_number(&o->field) && (o->field.type->flags & TYPE_KERNEL_SYMBOL);

	return operand_is_text(o) || (is_symbol && word_of(other));
}

/* Refuses a first side that is no number, or is one that this test cannot take. */
static int compared_number_require(struct checker *c, const struct expr *e, const struct expr *side,
				   const struct operand *o)
{
	if (o->field.shape == SHAPE_STRUCT || o->field.shape == SHAPE_TREE)
		return check_fail(c, side->start,
				  "a %s gets its text only when it is printed; use grep",
				  o->field.type->name);
	if (!field_is_number(&o->field))
		return check_fail(c, side->start,
				  "only numbers and strings can be compared, not arrays or stacks");
	if (e->op->operation != OPERATION_MATCH)
		return 0;
	if (o->field.type->flags & TYPE_USER_SYMBOL)
		return check_fail(c, side->start,
				  "a user symbol gets its name only when it is printed; use grep");
	return check_fail(c, e->column,
			  "~ matches strings, and the left side is a number; give it :string");
}

static int binary_check(struct checker *c, const struct expr *e, struct operand *o)
{
	bool swapped = e->op->operation != OPERATION_MATCH && needs_other_side(c, e->left) &&
		       !needs_other_side(c, e->right);
	const struct expr *first = swapped ? e->right : e->left;
	const struct expr *second = swapped ? e->left : e->right;
	bool compares = e->op->operation != OPERATION_ARITHMETIC;
	struct operand other;
	int ret = compares ? compared_check(c, first, o) : expr_check(c, first, o);

	if (ret)
		return ret;
	if (compares && compares_as_text(o, second)) {
		/* A bare word is text on the right only; on the left it is a slip. */
		if (swapped && second->kind == EXPR_NAME && expr_check(c, second, &other))
			return diag_code(c->d);
		return text_test_apply(c, e, second, word_of(second), o);
	}
	ret = compares ? compared_number_require(c, e, first, o) : number_require(c, first, o);
	if (ret)
		return ret;
	stored_use(c, first, o);
	ret = second_check(c, e->op, o, second, &other);
	if (ret)
		return ret;
	binary_apply(c, e->op, swapped ? &other : o, swapped ? o : &other);
	if (swapped)
		*o = other;
	return 0;
}

static int operator_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (e->op->operation == OPERATION_AND)
		return logical_check(c, e, NODE_AND, o);
	if (e->op->operation == OPERATION_OR)
		return logical_check(c, e, NODE_OR, o);
	if (e->right->kind != EXPR_CPUS)
		return binary_check(c, e, o);
	if (number_check(c, e->left, o))
		return diag_code(c->d);
	return cpus_test_apply(c, e, o);
}

/* What a fetch starts from. A number that was given a type is of that type from here on. */
static int base_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret = untyped_check(c, e, o);

	if (ret || e->kind != EXPR_TYPED || !field_is_number(&o->field))
		return ret;
	*o = (struct operand){ .node = operand_number(c, o),
			       .is_kernels = o->is_kernels,
			       .field = field_of_type(type_decimal(8, o->field.is_signed), 0) };
	return 0;
}

static int typed_check(struct checker *c, const struct expr *e, struct operand *o)
{
	struct operand length;
	int ret = base_check(c, e->left, o);

	if (!ret && e->right)
		ret = lone_number_check(c, e->right, &length);
	if (ret)
		return ret;
	return type_apply(c, &e->type, e->right ? &length : NULL, o);
}

static int index_check(struct checker *c, const struct expr *e, struct operand *o)
{
	struct operand index;
	int ret = base_check(c, e->left, o);

	if (ret)
		return ret;
	ret = lone_number_check(c, e->right, &index);
	if (ret)
		return ret;
	return element_follow(c, e, &index, o);
}

static int deref_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret = base_check(c, e->left, o);

	if (ret)
		return ret;
	ret = pointer_require(c, e->left, o);
	if (!ret)
		operand_follow(c, o, e->number, e->user);
	return ret;
}

/* "a.b.c" as one name, which is how an object's outputs have their members; else NULL. */
static const char *dotted_name(struct checker *c, const struct expr *e)
{
	const char *outer;

	if (e->kind == EXPR_NAME)
		return e->name;
	outer = e->kind == EXPR_DOT ? dotted_name(c, e->left) : NULL;
	return outer ? arena_printf(c->arena, "%s.%s", outer, e->name) : NULL;
}

static int member_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const char *name = site_is(c, SITE_IN_OBJECT) ? dotted_name(c, e) : NULL;
	int ret;

	if (is_span_member(c, e))
		return span_member_check(c, e, o);
	if (name)
		return name_check(c, name, e->column, o);
	ret = base_check(c, e->left, o);
	if (ret)
		return ret;
	return member_follow(c, o, e->name, e->kind == EXPR_ARROW, e->column);
}

static int cast_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret = base_check(c, e->left, o);

	if (ret)
		return ret;
	return cast_apply(c, e, o);
}

static int file_offset_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (!site_is(c, SITE_IN_FILE) || c->site->result)
		return check_fail(c, e->column,
				  "only an entry uprobe can read at an offset in its file");
	if (register_read_check(c, ARCH_IP, e->column, o))
		return diag_code(c->d);
	o->node = node_arithmetic(c->arena, BPF_SUB, false, o->node, c->site->file_offset);
	operand_follow(c, o, e->number, true);
	return 0;
}

/* Leaves the type open where the expression does not give one. */
static int untyped_check(struct checker *c, const struct expr *e, struct operand *o)
{
	switch (e->kind) {
	case EXPR_REGISTER:
		return register_check(c, e, o);
	case EXPR_VARIABLE:
		return variable_check(c, e->name, e->column, o);
	case EXPR_NAME:
		return name_check(c, e->name, e->column, o);
	case EXPR_SYMBOL:
		return symbol_check(c, e, o);
	case EXPR_FILE_OFFSET:
		return file_offset_check(c, e, o);
	case EXPR_ADDRESS:
	case EXPR_IMMEDIATE:
		*o = (struct operand){ .node = node_constant(c->arena, e->number) };
		if (e->kind == EXPR_ADDRESS)
			operand_follow(c, o, 0, false);
		return 0;
	case EXPR_NUMBER:
		*o = operand_of_literal(c, e->number, e->name[0] == '-');
		return 0;
	case EXPR_TEXT:
	case EXPR_STRING:
		*o = operand_of_text(c, e->name);
		return 0;
	case EXPR_CPUS:
		return check_fail(c, e->start,
				  "a list of CPUs stands after &, as in cpu & CPUS{0-3}");
	case EXPR_DEREF:
		return deref_check(c, e, o);
	case EXPR_ARROW:
	case EXPR_DOT:
		return member_check(c, e, o);
	case EXPR_INDEX:
		return index_check(c, e, o);
	case EXPR_CAST:
		return cast_check(c, e, o);
	case EXPR_TYPED:
		return typed_check(c, e, o);
	case EXPR_PREFIX:
		return prefix_check(c, e, o);
	default:
		return operator_check(c, e, o);
	}
}
