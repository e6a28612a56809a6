// SPDX-License-Identifier: GPL-2.0-only
/* Walks an expression, and applies its operators. Other files say what each kind of fetch means. */
#include <arpa/inet.h>

#include "base/number.h"
#include "lang/checker.h"

#define USER_SYMBOL_REFUSAL "a user symbol gets its name only when it is printed; use grep"

static void untyped_check(struct checker *c, const struct expr *e, struct operand *o);

/* These apply operators to operands that have their types. */
static void number_require(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct field *f = &o->field;
	const char *kind = "an array";

	if (shape_is_stack(f->shape))
		kind = "a stack";
	else if (operand_is_text(o) || f->type == &type_socket_descriptor ||
		 (f->type->flags & TYPE_CGROUP_NAME))
		kind = "a string";
	else if (field_is_number(f))
		return;
	else if (f->shape == SHAPE_STRUCT || (f->parts && !ctype_element(o->ctype).btf))
		kind = "a struct";
	else if (f->shape == SHAPE_COPY && !f->count)
		kind = "floating-point, which the kernel cannot compute with";
	refuse(c, e->start, "this is %s, and a number is needed here%s", kind,
	       o->is_default_string ? "; for its address give it :x64" : "");
	type_default(c, o);
}

static struct operand prefix_apply(struct checker *c, const struct expr *e, struct operand o)
{
	bool negates = e->op->opcode == BPF_SUB;
	const struct node *n = node_constant(c->arena, e->op->left);

	if (negates && o.is_errno)
		refuse(c, e->start,
		       "an errno's name is negative already, as it is shown; "
		       "drop the minus, or for the positive number write (0 - %s)",
		       e->left->name);
	n = node_arithmetic(c->arena, e->op->opcode, false, n, operand_number(c, &o));
	return operand_of_decimal(n, negates || o.field.is_signed);
}

/*
 * Tells whether a comparison with this literal takes the other side's top bit for a sign, so that
 * "== -2" and "< 0" mean the same for a register shown in hex as for an int.
 */
static bool literal_implies_sign(const struct operand *literal, const struct operand *other,
				 bool tests_sign)
{
	if (!literal->is_literal || other->is_literal)
		return false;
	if (literal->field.is_signed && (s64)literal->node->number < 0)
		return true;
	return tests_sign && !literal->node->number &&
	       ((other->field.type->flags & TYPE_HEX) || other->may_be_int);
}

static const struct node *signed_number(struct checker *c, const struct operand *o)
{
	const struct node *n = operand_number(c, o), *carry;
	struct arena *a = c->arena;
	size_t size = o->field.size;

	if (o->may_be_int && size == sizeof(u64)) {
		caveat_add(c,
			   "a value of unknown width is compared with a sign, so 0xff000000 to "
			   "0xffffffff count as negative ints; give it :s32 or :s64 to be exact");
		/* Such values nearly always are negative ints. The carry is 1 only for them. */
		carry = node_by(a, BPF_XOR, node_bits(a, n, 24, 40, false), 0xff);
		carry = node_bits(a, node_add(a, carry, -1), 63, 1, false);
		return node_arithmetic(a, BPF_SUB, false, n, node_by(a, BPF_LSH, carry, 32));
	}
	if (o->is_raw && btf_is_int(ctype_bare(o->ctype)))
		size = min(ctype_size(o->ctype), size);
	return node_cast(a, n, size, true);
}

/* A kernel pointer has its top bit set, but only the last 4,095 values are errors. */
static bool is_tested_for_error(const struct operand *o, const struct operand *literal)
{
	return btf_is_ptr(ctype_bare(o->ctype)) && o->field.size == sizeof(u64) &&
	       !(o->field.type->flags & TYPE_DECIMAL) && literal->is_literal &&
	       -literal->node->number <= ERRNO_MAX;
}

static const struct node *comparison_of(struct checker *c, const struct op *op,
					const struct operand *left, const struct operand *right)
{
	const struct node *a = operand_number(c, left), *b = operand_number(c, right);
	bool is_signed = left->field.is_signed || right->field.is_signed;
	u8 opcode = op->opcode;

	if (opcode != BPF_JEQ && opcode != BPF_JNE &&
	    (is_tested_for_error(left, right) || is_tested_for_error(right, left)))
		/* After this addition the errors sort first, then null, and then every address. */
		return node_comparison(c->arena, opcode, node_add(c->arena, a, ERRNO_MAX),
				       node_add(c->arena, b, ERRNO_MAX));
	if (literal_implies_sign(right, left, opcode == BPF_JLT || opcode == BPF_JGE))
		return node_comparison(c->arena, op->signed_opcode, signed_number(c, left), b);
	if (literal_implies_sign(left, right, opcode == BPF_JGT || opcode == BPF_JLE))
		return node_comparison(c->arena, op->signed_opcode, a, signed_number(c, right));
	if (!is_signed && opcode == BPF_JLT && right->is_literal && !right->node->number &&
	    !left->is_literal)
		caveat_add(c, "an unsigned value is never < 0; give it a type such as :s64");
	return node_comparison(c->arena, is_signed ? op->signed_opcode : opcode, a, b);
}

static void binary_apply(struct checker *c, const struct expr *e, struct operand left,
			 struct operand right, struct operand *out)
{
	bool is_signed = left.field.is_signed || right.field.is_signed;
	u8 opcode = is_signed ? e->op->signed_opcode : e->op->opcode;
	bool compares = e->op->operation == NODE_COMPARISON;
	bool multiplies = !compares && opcode == BPF_MUL, divides = !compares && opcode == BPF_DIV;
	const struct node *n;

	if (left.field.is_time && right.is_size && !multiplies)
		return refuse(c, e->right->start, SIZE_ON_TIME_REFUSAL);
	/* A size that is divided by a time is a rate. */
	if (left.is_size && right.field.is_time && !multiplies && !divides)
		return refuse(c, e->left->start, SIZE_ON_TIME_REFUSAL);
	if (compares) {
		const struct type *address = type_find("ip4"), *declared = type_declared("__be32");

		/* An address and a __be32 have the same bytes, so both must be read in one order. */
		if ((left.field.type == address && right.field.type == declared) ||
		    (left.field.type == declared && right.field.type == address))
			left.field.type = right.field.type = declared;
		*out = operand_of_decimal(comparison_of(c, e->op, &left, &right), false);
		return;
	}
	n = node_arithmetic(c->arena, opcode, is_signed, operand_number(c, &left),
			    operand_number(c, &right));
	*out = operand_of_decimal(n, is_signed);
	out->is_from_kernel = left.is_from_kernel || right.is_from_kernel;
	out->is_size = n->kind == NODE_CONSTANT && (left.is_size || right.is_size);
	if (opcode == BPF_AND)
		out->flags = left.field.names ?: left.flags;
	/* A sum is a time if either side is. A product or a quotient is if it only scales one. */
	if (opcode == BPF_ADD || opcode == BPF_SUB)
		out->field.is_time = left.field.is_time || right.field.is_time;
	else if (multiplies && left.is_literal)
		out->field.is_time = right.field.is_time;
	else
		out->field.is_time = left.field.is_time && right.is_literal;
}

/* Replaces *o, an IPv6 address, by its test against the string other. */
static void address_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
			       struct operand *o)
{
	const struct node *high, *low;
	struct arena *a = c->arena;
	u8 opcode = e->op->opcode;
	u64 words[2];

	if (e->op->operation != NODE_COMPARISON || (opcode != BPF_JEQ && opcode != BPF_JNE))
		return refuse(c, e->column, "IPv6 addresses are compared with == or !=");
	if (inet_pton(AF_INET6, other->name, words) != 1)
		return refuse(
			c, other->start,
			"this is not an IPv6 address, such as \"::1\" or \"::ffff:10.0.0.1\"");
	high = node_test(a, opcode, node_load(a, o->node, 8, o->space), words[0]);
	low = node_test(a, opcode, node_load(a, node_add(a, o->node, 8), 8, o->space), words[1]);
	*o = operand_of_decimal(node_pair(a, opcode == BPF_JEQ ? NODE_AND : NODE_OR, high, low),
				false);
}

/* Returns the result of e, which is "o & CPUS{...}". */
static struct operand cpus_test(struct checker *c, const struct expr *e, struct operand o)
{
	const struct node *cpu = operand_number(c, &o), *test = NULL;
	const char *list = e->right->name;
	u64 first, last;

	if (e->op->operation == NODE_COMPARISON && !strpbrk(list, ",-")) {
		cpu_range_next(&list, &first, &last);
		test = node_test(c->arena, e->op->opcode, cpu, first);
	} else if (e->op->operation != NODE_ARITHMETIC || e->op->opcode != BPF_AND) {
		refuse(c, e->column, "a CPU is tested against a list with &");
	}
	while (cpu_range_next(&list, &first, &last)) {
		const struct node *within = node_add(c->arena, cpu, -first);

		within = node_test(c->arena, BPF_JLE, within, last - first);
		test = test ? node_pair(c->arena, NODE_OR, test, within) : within;
	}
	return operand_of_decimal(test, false);
}

/*
 * The kernel's text of a symbol has a blank before its module, and has that even where only a name
 * is shown. A string with a blank is taken to be in the kernel's spelling.
 */
static void symbol_test_adapt(struct checker *c, const struct expr *other, bool is_match,
			      struct text_test *test)
{
	const struct field *f = &test->subject.field;
	const char *module = strchr(test->string, '[');

	if (f->demangles && strstr(test->string, "::"))
		return refuse(c, other->start,
			      "a kernel symbol is demangled only when it is printed; use grep");
	if (strchr(test->string, ' '))
		return;
	if (f->type->flags & TYPE_NO_OFFSET)
		test->blank = BLANK_ENDS;
	else if (is_match)
		test->blank = BLANK_SKIPPED;
	else if (module)
		test->string = arena_printf(c->arena, "%.*s %s", (int)(module - test->string),
					    test->string, module);
}

/* Replaces *o by its test against word, the text of other. A NULL word is refused. */
static void text_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
			    const char *word, struct operand *o)
{
	bool is_match = e->op->operation == NODE_TEXT_TEST;
	struct text_test test = { operand_value(c, o), word, .negated = e->op->opcode == BPF_JNE };
	struct node node = { NODE_TEXT_TEST, test.subject.node, .right = test.subject.length };

	if (!word)
		return refuse(c, other->start,
			      "the other side is a string, so this must be one in quotes");
	if (!is_match && e->op->opcode != BPF_JEQ && e->op->opcode != BPF_JNE)
		return refuse(c, e->column, "strings are compared with ==, != or ~");
	if (field_is_number(&o->field))
		symbol_test_adapt(c, other, is_match, &test);
	if (is_match && site_is(c, SITE_IN_OBJECT) &&
	    value_text_max(&test.subject) > LIMIT_OUTPUT_GLOB)
		return refuse_as(c, E2BIG, e->column,
				 "in a b probe, ~ has a limit of %d bytes on its left side; "
				 "use == or a shorter char array",
				 LIMIT_OUTPUT_GLOB);
	if (is_match) {
		struct glob glob = { .blank = test.blank };

		/* As in the kernel, a pattern that starts with ! is negated. */
		test.negated = *word == '!';
		test.string += test.negated;
		glob_compile(test.string, &glob);
		test.glob = arena_copy(c->arena, &glob, sizeof(glob));
	}
	node.test = arena_copy(c->arena, &test, sizeof(test));
	*o = operand_of_decimal(node_new(c->arena, node), false);
}

struct operand expr_check(struct checker *c, const struct expr *e)
{
	struct operand o = {};

	untyped_check(c, e, &o);
	type_default(c, &o);
	return o;
}

/* A field's number is read back from the record, so that what is shown is what was tested. */
static void stored_field_use(struct checker *c, const struct expr *e, struct operand *o)
{
	int i = e->kind == EXPR_NAME ? operands_find(&c->own, e->name) : -1;
	struct node stored = { NODE_FIELD, .number = i, .size = o->field.size };

	if (i < 0 || is_refused(c) || !plan_tests_stored(c->plan))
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
static struct operand number_check(struct checker *c, const struct expr *e,
				   const struct operand *other_side)
{
	const struct operand *outer = c->other_side;
	struct operand o;

	c->other_side = other_side;
	o = expr_check(c, e);
	c->other_side = outer;
	number_require(c, e, &o);
	stored_field_use(c, e, &o);
	return o;
}

const struct node *condition_check(struct checker *c, const struct expr *e)
{
	struct diag *d = c->d;
	const struct node *n;
	struct operand o;

	if (!e || is_refused(c))
		return NULL;
	o = number_check(c, e, NULL);
	n = is_refused(c) ? node_constant(c->arena, 0) : operand_number(c, &o);
	if (c->lacks_others_field)
		c->d = d;
	c->lacks_others_field = false;
	return node_is_condition(n) ? n : node_test(c->arena, BPF_JNE, n, 0);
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
static void second_check(struct checker *c, const struct op *op, const struct operand *first,
			 const struct expr *e, struct operand *o)
{
	bool tests = op->operation == NODE_COMPARISON || op->opcode == BPF_AND;
	bool gives_names = first->field.names || first->flags || !c->other_side;

	if (tests && word_of(e) && shown_word_find(c, first, e->name, o))
		return;
	if (e->kind == EXPR_STRING && first->field.size == 1 && strlen(e->name) == 1) {
		*o = operand_of_literal(c, (u8)e->name[0], false);
		o->node = node_cast(c->arena, o->node, 1, first->field.is_signed);
	} else if (!tests || e->kind != EXPR_STRING) {
		*o = number_check(c, e, gives_names ? first : c->other_side);
	} else if (first->field.type->flags & TYPE_USER_SYMBOL) {
		refuse(c, e->start, USER_SYMBOL_REFUSAL);
	} else {
		refuse(c, e->start,
		       "the other side is a number, and \"%s\" names none of its values; "
		       "for text give it :string",
		       e->name);
	}
}

/* Checks the first side of a test. The kernel's filters write NAME.ustring and NAME.function. */
static struct operand compared_check(struct checker *c, const struct expr *e)
{
	bool has_suffix = e->kind == EXPR_DOT && e->left->kind == EXPR_NAME &&
			  !is_span_member(c, e);
	bool is_function = has_suffix && streq(e->name, "function");
	struct expr typed = { EXPR_TYPED, e->start, e->column, .left = e->left,
			      .type = { .name = e->name, .column = e->column } };
	struct operand o;

	if (has_suffix && streq(e->name, "ustring"))
		e = &typed;
	o = expr_check(c, is_function ? e->left : e);
	if (is_function && field_is_number(&o.field))
		o.field.type = &type_function;
	return o;
}

static void binary_check(struct checker *c, const struct expr *e, struct operand *o)
{
	bool is_match = e->op->operation == NODE_TEXT_TEST;
	bool swapped = !is_match && needs_other_side(c, e->left) && !needs_other_side(c, e->right);
	const struct expr *first = swapped ? e->right : e->left;
	const struct expr *second = swapped ? e->left : e->right;
	bool compares = e->op->operation != NODE_ARITHMETIC, is_symbol;
	const struct field *f = &o->field;
	struct operand other = {};

	*o = compares ? compared_check(c, first) : expr_check(c, first);
	operand_spell(c, o);
	is_symbol = field_is_number(f) && (f->type->flags & TYPE_KERNEL_SYMBOL);
	if (compares && (operand_is_text(o) || (is_symbol && word_of(second)))) {
		/* A bare word is text only on the right. On the left it is a misspelt name. */
		if (swapped && second->kind == EXPR_NAME)
			expr_check(c, second);
		return text_test_apply(c, e, second, word_of(second), o);
	}
	if (compares && f->type == type_find("ip6") && second->kind == EXPR_STRING)
		return address_test_apply(c, e, second, o);

	if (compares && (f->shape == SHAPE_STRUCT || f->shape == SHAPE_TREE))
		refuse(c, first->start, "a %s gets its text only when it is printed; use grep",
		       f->type->name);
	else if (is_match && field_is_number(f) && (f->type->flags & TYPE_USER_SYMBOL))
		refuse(c, first->start, USER_SYMBOL_REFUSAL);
	else if (is_match && field_is_number(f))
		refuse(c, e->column,
		       "~ matches strings, and the left side is a number; give it :string");
	number_require(c, first, o);
	stored_field_use(c, first, o);
	second_check(c, e->op, o, second, &other);
	if (!is_refused(c))
		binary_apply(c, e, swapped ? other : *o, swapped ? *o : other, o);
}

static void operator_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (operator_is_logical(e->op)) {
		const struct node *left = condition_check(c, e->left);
		const struct node *right = condition_check(c, e->right);

		*o = operand_of_decimal(node_pair(c->arena, e->op->operation, left, right), false);
	} else if (e->kind == EXPR_PREFIX) {
		*o = prefix_apply(c, e, number_check(c, e->left, c->other_side));
	} else if (e->right->kind == EXPR_CPUS) {
		*o = cpus_test(c, e, number_check(c, e->left, c->other_side));
	} else {
		binary_check(c, e, o);
	}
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
static void fetch_check(struct checker *c, const struct expr *e, struct operand *o)
{
	const char *name = site_is(c, SITE_IN_OBJECT) || c->site->spot ? dotted_name(c, e) : NULL;
	struct operand subscript = {}; /* an index, or the length in a type */

	if (is_span_member(c, e))
		return span_member_check(c, e, o);
	if (name && (!c->site->spot || local_is_known(c, name, false)))
		return name_check(c, name, e->column, o);
	untyped_check(c, e->left, o);
	if (e->right)
		subscript = number_check(c, e->right, NULL);
	if (is_refused(c))
		return;
	/* A number with a type is read as that type first. */
	if (e->left->kind == EXPR_TYPED && field_is_number(&o->field))
		*o = (struct operand){ operand_number(c, o), .is_from_kernel = o->is_from_kernel,
				       .field = field_of_type(type_decimal(8, o->field.is_signed),
							      0) };

	switch (e->kind) {
	case EXPR_DEREF:
		pointer_require(c, e->left, o);
		return operand_follow(c, o, e->number, e->user);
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
static void untyped_check(struct checker *c, const struct expr *e, struct operand *o)
{
	if (is_refused(c))
		return;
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
			return refuse(c, e->column,
				      "only an entry uprobe can read at an offset in its file");
		check_result(c, register_read_check(c, ARCH_IP, e->column, o));
		o->node = node_arithmetic(c->arena, BPF_SUB, false, o->node, c->site->file_offset);
		return operand_follow(c, o, e->number, true);
	case EXPR_ADDRESS:
	case EXPR_IMMEDIATE:
		*o = (struct operand){ .node = node_constant(c->arena, e->number) };
		if (e->kind == EXPR_ADDRESS)
			operand_follow(c, o, 0, false);
		return;
	case EXPR_NUMBER:
		*o = operand_of_literal(c, e->number, e->name[0] == '-');
		o->is_size = has_size_suffix(e->name);
		return;
	case EXPR_TEXT:
	case EXPR_STRING:
		*o = operand_of_text(c, e->name);
		return;
	case EXPR_CPUS:
		return refuse(c, e->start, "a list of CPUs stands after &, as in cpu & CPUS{0-3}");
	case EXPR_PREFIX:
	case EXPR_BINARY:
		return operator_check(c, e, o);
	default:
		return fetch_check(c, e, o);
	}
}
