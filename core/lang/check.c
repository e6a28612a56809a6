// SPDX-License-Identifier: GPL-2.0-only
/* Walks an expression. The files that it calls say what each kind of expression means. */
#include <linux/bpf.h>

#include "kernel/arch/arch.h"
#include "lang/checker.h"

#define USER_SYMBOL_REFUSAL "a user symbol gets its name only when it is printed; use grep"

static int untyped_check(struct checker *c, const struct expr *e, struct operand *o);

int expr_check(struct checker *c, const struct expr *e, struct operand *out)
{
	if (untyped_check(c, e, out))
		return diag_code(c->d);
	return type_default(c, out);
}

/* A field's number is read back from the record, so that what is shown is what was tested. */
static void stored_field_use(struct checker *c, const struct expr *e, struct operand *o)
{
	int i = e->kind == EXPR_NAME ? own_field_find(c, e->name) : -1;
	struct field field = o->field;
	struct node stored = { NODE_FIELD, .number = i, .size = field.size };

	if (i < 0 || !plan_tests_stored(c->plan) || !field_is_number(&field))
		return;
	c->plan->tested[i] = true;
	*o = (struct operand){ .field = field,
			       .ctype = o->ctype,
			       .is_raw = o->is_raw,
			       .is_from_kernel = o->is_from_kernel,
			       .may_be_int = o->may_be_int };
	stored.can_fail = c->plan->fields[i].field.can_fail;
	operand_set_stored(c, o, node_new(c->arena, stored));
}

static int number_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (expr_check(c, e, o) || number_require(c, e, o))
		return diag_code(c->d);
	stored_field_use(c, e, o);
	return 0;
}

/* Checks a number, such as an index, that takes no names from the operator around it. */
static int lone_number_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct operand *other_side = c->other_side;
	int ret;

	c->other_side = NULL;
	ret = number_check(c, e, o);
	c->other_side = other_side;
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

/* Returns the text of a string or a bare name, which may name a value of the other side. */
static const char *word_of(const struct expr *e)
{
	return e->kind == EXPR_STRING || e->kind == EXPR_NAME ? e->name : NULL;
}

static bool needs_other_side(struct checker *c, const struct expr *e)
{
	return e->kind == EXPR_STRING || (e->kind == EXPR_NAME && !name_is_known(c, e->name));
}

/* Checks an operator's second side, which may use the names of the first side's values. */
static int second_check(struct checker *c, const struct op *op, const struct operand *first,
			const struct expr *e, struct operand *o)
{
	bool tests = op->operation == OPERATION_COMPARISON || op->opcode == BPF_AND;
	bool is_character = e->kind == EXPR_STRING && first->field.size == 1 &&
			    strlen(e->name) == 1;
	const struct operand *other_side = c->other_side;
	int ret;

	if (tests && word_of(e) && shown_word_find(c, first, e->name, o))
		return 0;
	if (is_character) {
		*o = operand_of_literal(c, (u8)e->name[0], false);
		o->node = node_cast(c->arena, o->node, 1, first->field.is_signed);
		return 0;
	}
	if (tests && e->kind == EXPR_STRING && (first->field.type->flags & TYPE_USER_SYMBOL))
		return check_fail(c, e->start, USER_SYMBOL_REFUSAL);
	if (tests && e->kind == EXPR_STRING)
		return check_fail(
			c, e->start,
			"the other side is a number, and \"%s\" names none of its values; "
			"for text give it :string",
			e->name);
	if (first->field.names || first->flags || !other_side)
		c->other_side = first;
	ret = number_check(c, e, o);
	c->other_side = other_side;
	return ret;
}

static int compared_check(struct checker *c, const struct expr *e, struct operand *o)
{
	/* The kernel's filters write NAME.ustring and NAME.function. */
	bool has_suffix = e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
			  !is_span_member(c, e);
	int ret;

	if (has_suffix && streq(e->name, "ustring")) {
		struct expr typed = { EXPR_TYPED, e->start, e->column, .left = e->left,
				      .type = { .name = e->name, .column = e->column } };

		return expr_check(c, &typed, o);
	}
	if (!has_suffix || !streq(e->name, "function"))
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
		return number_require(c, side, o);
	if (e->op->operation != OPERATION_MATCH)
		return 0;
	if (o->field.type->flags & TYPE_USER_SYMBOL)
		return check_fail(c, side->start, USER_SYMBOL_REFUSAL);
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
	if (compares)
		socket_text_take(c, o);
	cgroup_name_fetch(c, o);
	if (compares && compares_as_text(o, second)) {
		/* A bare word is text only on the right. On the left it is a misspelt name. */
		if (swapped && second->kind == EXPR_NAME && expr_check(c, second, &other))
			return diag_code(c->d);
		return text_test_apply(c, e, second, word_of(second), o);
	}
	if (compares && o->field.type == type_find("ip6") && second->kind == EXPR_STRING)
		return address_test_apply(c, e, second, o);
	ret = compares ? compared_number_require(c, e, first, o) : number_require(c, first, o);
	if (ret)
		return ret;
	stored_field_use(c, first, o);
	ret = second_check(c, e->op, o, second, &other);
	if (ret)
		return ret;
	ret = binary_apply(c, e, swapped ? &other : o, swapped ? o : &other);
	if (swapped)
		*o = other;
	return ret;
}

static int operator_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (e->op->operation == OPERATION_AND)
		return logical_check(c, e, NODE_AND, o);
	if (e->op->operation == OPERATION_OR)
		return logical_check(c, e, NODE_OR, o);
	if (e->op->operation == OPERATION_NOT)
		return logical_check(c, e, NODE_NOT, o);
	if (e->kind == EXPR_BINARY && e->right->kind != EXPR_CPUS)
		return binary_check(c, e, o);
	if (number_check(c, e->left, o))
		return diag_code(c->d);
	return e->kind == EXPR_PREFIX ? prefix_apply(c, e, o) : cpus_test_apply(c, e, o);
}

/* Checks what a fetch starts from. A number with a type is read as that type first. */
static int base_check(struct checker *c, const struct expr *e, struct operand *o)
{
	int ret = untyped_check(c, e, o);

	if (ret || e->kind != EXPR_TYPED || !field_is_number(&o->field))
		return ret;
	*o = (struct operand){ .node = operand_number(c, o),
			       .is_from_kernel = o->is_from_kernel,
			       .field = field_of_type(type_decimal(8, o->field.is_signed), 0) };
	return 0;
}

/* Returns "a.b.c" as one name, as outputs and scattered structs name members; or NULL. */
static const char *dotted_name(struct checker *c, const struct expr *e)
{
	const char *outer;

	if (e->kind == EXPR_NAME)
		return e->name;
	outer = e->kind == EXPR_DOT ? dotted_name(c, e->left) : NULL;
	return outer ? arena_printf(c->arena, "%s.%s", outer, e->name) : NULL;
}

/* Checks one step of a fetch: an offset, a member, an index, a cast or a type. */
static int fetch_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const char *name = site_is(c, SITE_IN_OBJECT) || c->site->spot ? dotted_name(c, e) : NULL;
	struct operand subscript; /* an index, or the length in a type */

	if (is_span_member(c, e))
		return span_member_check(c, e, o);
	if (name && (!c->site->spot || local_is_known(c, name, false)))
		return name_check(c, name, e->column, o);
	if (base_check(c, e->left, o) || (e->right && lone_number_check(c, e->right, &subscript)))
		return diag_code(c->d);

	switch (e->kind) {
	case EXPR_DEREF:
		if (pointer_require(c, e->left, o))
			return diag_code(c->d);
		operand_follow(c, o, e->number, e->user);
		return 0;
	case EXPR_INDEX:
		return element_follow(c, e, &subscript, o);
	case EXPR_CAST:
		return cast_apply(c, e, o);
	case EXPR_CONTENTS:
		return contents_follow(c, e, o);
	case EXPR_POINTER:
		return address_take(c, e, o);
	case EXPR_TYPED:
		return type_apply(c, &e->type, e->right ? &subscript : NULL, o);
	default:
		return member_follow(c, o, e->name, e->kind == EXPR_ARROW, e->column);
	}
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

/* Checks an expression, and leaves the type open where the expression gives none. */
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
		o->is_size = has_size_suffix(e->name);
		return 0;
	case EXPR_TEXT:
	case EXPR_STRING:
		*o = operand_of_text(c, e->name);
		return 0;
	case EXPR_CPUS:
		return check_fail(c, e->start,
				  "a list of CPUs stands after &, as in cpu & CPUS{0-3}");
	case EXPR_PREFIX:
	case EXPR_BINARY:
		return operator_check(c, e, o);
	default:
		return fetch_check(c, e, o);
	}
}
