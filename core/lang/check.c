// SPDX-License-Identifier: GPL-2.0-only
/* Walks an expression. The files that it calls say what each kind of expression means. */
#include "lang/checker.h"

#define USER_SYMBOL_REFUSAL "a user symbol gets its name only when it is printed; use grep"

static int untyped_check(struct checker *c, const struct expr *e, struct operand *o);

int expr_check(struct checker *c, const struct expr *e, struct operand *out)
{
	return untyped_check(c, e, out) ?: type_default(c, out);
}

/* A field's number is read back from the record, so that what is shown is what was tested. */
static void stored_field_use(struct checker *c, const struct expr *e, struct operand *o)
{
	int i = e->kind == EXPR_NAME ? own_field_find(c, e->name) : -1;
	struct node stored = { NODE_FIELD, .number = i, .size = o->field.size };

	if (i < 0 || !plan_tests_stored(c->plan) || !field_is_number(&o->field))
		return;
	c->plan->tested[i] = true;
	*o = (struct operand){ .field = o->field,
			       .ctype = o->ctype,
			       .is_raw = o->is_raw,
			       .is_from_kernel = o->is_from_kernel,
			       .may_be_int = o->may_be_int };
	stored.can_fail = c->plan->fields[i].field.can_fail;
	operand_set_stored(c, o, node_new(c->arena, stored));
}

/* Checks a number, whose names may be those of the other side's values if that is not NULL. */
static int number_check(struct checker *c, const struct expr *e, const struct operand *other_side,
			struct operand *o)
{
	const struct operand *outer = c->other_side;
	int ret;

	c->other_side = other_side;
	ret = expr_check(c, e, o) ?: number_require(c, e, o);
	c->other_side = outer;
	if (!ret)
		stored_field_use(c, e, o);
	return ret;
}

int condition_check(struct checker *c, const struct expr *e, const struct node **out)
{
	const struct node *zero = node_constant(c->arena, 0), *n = zero;
	struct operand o;

	if (!number_check(c, e, NULL, &o))
		n = operand_number(c, &o);
	else if (c->lacks_others_field)
		c->lacks_others_field = false;
	else
		return diag_code(c->d);
	*out = node_is_condition(n) ? n : node_comparison(c->arena, BPF_JNE, n, zero);
	return 0;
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
	bool tests = op->operation == NODE_COMPARISON || op->opcode == BPF_AND;
	bool is_character = e->kind == EXPR_STRING && first->field.size == 1 &&
			    strlen(e->name) == 1;
	bool gives_names = first->field.names || first->flags || !c->other_side;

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
	return number_check(c, e, gives_names ? first : c->other_side, o);
}

/* The kernel's filters write NAME.ustring and NAME.function. */
static int compared_check(struct checker *c, const struct expr *e, struct operand *o)
{
	bool has_suffix = e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
			  !is_span_member(c, e);
	bool is_function = has_suffix && streq(e->name, "function");
	struct expr typed = { EXPR_TYPED, e->start, e->column, .left = e->left,
			      .type = { .name = e->name, .column = e->column } };

	if (has_suffix && streq(e->name, "ustring"))
		e = &typed;
	if (expr_check(c, is_function ? e->left : e, o))
		return diag_code(c->d);
	if (is_function && field_is_number(&o->field))
		o->field.type = &type_function;
	socket_text_take(c, o);
	return 0;
}

/* Refuses a first side that is no text, if this test cannot take it for a number. */
static int compared_refuse(struct checker *c, const struct expr *e, const struct expr *side,
			   const struct field *f)
{
	if (f->shape == SHAPE_STRUCT || f->shape == SHAPE_TREE)
		return check_fail(c, side->start,
				  "a %s gets its text only when it is printed; use grep",
				  f->type->name);
	if (!field_is_number(f) || e->op->operation != NODE_TEXT_TEST)
		return 0;
	if (f->type->flags & TYPE_USER_SYMBOL)
		return check_fail(c, side->start, USER_SYMBOL_REFUSAL);
	return check_fail(c, e->column,
			  "~ matches strings, and the left side is a number; give it :string");
}

static int binary_check(struct checker *c, const struct expr *e, struct operand *o)
{
	bool swapped = e->op->operation != NODE_TEXT_TEST && needs_other_side(c, e->left) &&
		       !needs_other_side(c, e->right);
	const struct expr *first = swapped ? e->right : e->left;
	const struct expr *second = swapped ? e->left : e->right;
	bool compares = e->op->operation != NODE_ARITHMETIC, is_symbol;
	struct operand other;

	if (compares ? compared_check(c, first, o) : expr_check(c, first, o))
		return diag_code(c->d);
	cgroup_name_fetch(c, o);
	is_symbol = field_is_number(&o->field) && (o->field.type->flags & TYPE_KERNEL_SYMBOL);
	if (compares && (operand_is_text(o) || (is_symbol && word_of(second)))) {
		/* A bare word is text only on the right. On the left it is a misspelt name. */
		if (swapped && second->kind == EXPR_NAME && expr_check(c, second, &other))
			return diag_code(c->d);
		return text_test_apply(c, e, second, word_of(second), o);
	}
	if (compares && o->field.type == type_find("ip6") && second->kind == EXPR_STRING)
		return address_test_apply(c, e, second, o);
	if ((compares && compared_refuse(c, e, first, &o->field)) || number_require(c, first, o))
		return diag_code(c->d);
	stored_field_use(c, first, o);
	if (second_check(c, e->op, o, second, &other))
		return diag_code(c->d);
	return binary_apply(c, e, swapped ? other : *o, swapped ? *o : other, o);
}

static int operator_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct node *left, *right = NULL;

	if (operator_is_logical(e->op)) {
		if (condition_check(c, e->left, &left) ||
		    (e->right && condition_check(c, e->right, &right)))
			return diag_code(c->d);
		*o = operand_of_decimal(node_pair(c->arena, e->op->operation, left, right), false);
		return 0;
	}
	if (e->kind == EXPR_BINARY && e->right->kind != EXPR_CPUS)
		return binary_check(c, e, o);
	if (number_check(c, e->left, c->other_side, o))
		return diag_code(c->d);
	return e->kind == EXPR_PREFIX ? prefix_apply(c, e, o) : cpus_test_apply(c, e, o);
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
	if (untyped_check(c, e->left, o) ||
	    (e->right && number_check(c, e->right, NULL, &subscript)))
		return diag_code(c->d);
	/* A number with a type is read as that type first. */
	if (e->left->kind == EXPR_TYPED && field_is_number(&o->field))
		*o = (struct operand){ operand_number(c, o), .is_from_kernel = o->is_from_kernel,
				       .field = field_of_type(type_decimal(8, o->field.is_signed),
							      0) };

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
		if (!site_is(c, SITE_IN_FILE) || c->site->result)
			return check_fail(c, e->column,
					  "only an entry uprobe can read at an offset in its file");
		if (register_read_check(c, ARCH_IP, e->column, o))
			return diag_code(c->d);
		o->node = node_arithmetic(c->arena, BPF_SUB, false, o->node, c->site->file_offset);
		operand_follow(c, o, e->number, true);
		return 0;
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
