// SPDX-License-Identifier: GPL-2.0-only
/* Applies the operators to operands that have their types. */
#include <arpa/inet.h>

#include "base/number.h"
#include "lang/checker.h"

int number_require(struct checker *c, const struct expr *e, const struct operand *o)
{
	const struct field *f = &o->field;
	const char *kind = "an array";

	if (shape_is_stack(f->shape))
		kind = "a stack";
	else if (operand_is_text(o) || f->type == &type_socket_descriptor ||
		 (f->type->flags & TYPE_CGROUP_NAME))
		kind = "a string";
	else if (field_is_number(f))
		return 0;
	else if (f->shape == SHAPE_STRUCT || (f->parts && !ctype_element(o->ctype).btf))
		kind = "a struct";
	else if (f->shape == SHAPE_COPY && !f->count)
		kind = "floating-point, which the kernel cannot compute with";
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
	left = node_arithmetic(c->arena, e->op->opcode, false, left, operand_number(c, o));
	*o = operand_of_decimal(left, negates || o->field.is_signed);
	return 0;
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

int size_on_time_refuse(struct checker *c, int column)
{
	return check_fail(c, column,
			  "k, m and g are powers of 1,024, and this goes with a time; "
			  "its units are ns, us, ms, s and min");
}

/* An address and a __be32 have the same bytes, so both must be read in one order. */
static void byte_orders_agree(struct operand *address, const struct operand *other)
{
	if (address->field.type == type_find("ip4") && other->field.type == type_declared("__be32"))
		address->field.type = other->field.type;
}

int binary_apply(struct checker *c, const struct expr *e, struct operand left, struct operand right,
		 struct operand *out)
{
	bool is_signed = left.field.is_signed || right.field.is_signed;
	u8 opcode = is_signed ? e->op->signed_opcode : e->op->opcode;
	bool compares = e->op->operation == NODE_COMPARISON;
	bool multiplies = !compares && opcode == BPF_MUL, divides = !compares && opcode == BPF_DIV;
	const struct node *n;

	if (left.field.is_time && right.is_size && !multiplies)
		return size_on_time_refuse(c, e->right->start);
	/* A size that is divided by a time is a rate. */
	if (left.is_size && right.field.is_time && !multiplies && !divides)
		return size_on_time_refuse(c, e->left->start);
	if (compares) {
		byte_orders_agree(&left, &right);
		byte_orders_agree(&right, &left);
		*out = operand_of_decimal(comparison_of(c, e->op, &left, &right), false);
		return 0;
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
	return 0;
}

int address_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
		       struct operand *o)
{
	const struct node *halves[2];
	struct arena *a = c->arena;
	u8 opcode = e->op->opcode;
	u64 words[2];

	if (e->op->operation != NODE_COMPARISON || (opcode != BPF_JEQ && opcode != BPF_JNE))
		return check_fail(c, e->column, "IPv6 addresses are compared with == or !=");
	if (inet_pton(AF_INET6, other->name, words) != 1)
		return check_fail(
			c, other->start,
			"this is not an IPv6 address, such as \"::1\" or \"::ffff:10.0.0.1\"");
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
		halves[i] = node_load(a, node_add(a, o->node, i * 8), 8, o->space);
		halves[i] = node_comparison(a, opcode, halves[i], node_constant(a, words[i]));
	}
	*o = operand_of_decimal(
		node_pair(a, opcode == BPF_JEQ ? NODE_AND : NODE_OR, halves[0], halves[1]), false);
	return 0;
}

int cpus_test_apply(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct node *cpu = operand_number(c, o), *test = NULL;
	const char *list = e->right->name;
	u8 opcode = e->op->opcode;
	u64 first, last;

	if (e->op->operation == NODE_COMPARISON && !strpbrk(list, ",-")) {
		cpu_range_next(&list, &first, &last);
		test = node_comparison(c->arena, opcode, cpu, node_constant(c->arena, first));
	} else if (e->op->operation != NODE_ARITHMETIC || opcode != BPF_AND) {
		return check_fail(c, e->column, "a CPU is tested against a list with &");
	}
	while (cpu_range_next(&list, &first, &last)) {
		const struct node *within = node_add(c->arena, cpu, -first);

		within = node_comparison(c->arena, BPF_JLE, within,
					 node_constant(c->arena, last - first));
		test = test ? node_pair(c->arena, NODE_OR, test, within) : within;
	}
	*o = operand_of_decimal(test, false);
	return 0;
}

bool operand_is_text(const struct operand *o)
{
	return shape_is_text(o->field.shape) && (o->field.shape == SHAPE_CHARS || !o->field.count);
}

/*
 * The kernel's text of a symbol has a blank before its module, and has that even where only a name
 * is shown. A string with a blank is taken to be in the kernel's spelling.
 */
static int symbol_test_adapt(struct checker *c, const struct expr *other, bool is_match,
			     struct text_test *test)
{
	const struct field *f = &test->subject.field;
	const char *module = strchr(test->string, '[');

	if (f->demangles && strstr(test->string, "::"))
		return check_fail(c, other->start,
				  "a kernel symbol is demangled only when it is printed; use grep");
	if (strchr(test->string, ' '))
		return 0;
	if (f->type->flags & TYPE_NO_OFFSET)
		test->blank = BLANK_ENDS;
	else if (is_match)
		test->blank = BLANK_SKIPPED;
	else if (module)
		test->string = arena_printf(c->arena, "%.*s %s", (int)(module - test->string),
					    test->string, module);
	return test->string ? 0 : diag_no_memory(c->d);
}

int text_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
		    const char *word, struct operand *o)
{
	bool is_match = e->op->operation == NODE_TEXT_TEST;
	struct text_test test = { operand_value(c, o), word, .negated = e->op->opcode == BPF_JNE };
	struct node node = { .kind = NODE_TEXT_TEST };

	if (!word)
		return check_fail(c, other->start,
				  "the other side is a string, so this must be one in quotes");
	if (!is_match && e->op->opcode != BPF_JEQ && e->op->opcode != BPF_JNE)
		return check_fail(c, e->column, "strings are compared with ==, != or ~");
	if (field_is_number(&o->field) && symbol_test_adapt(c, other, is_match, &test))
		return diag_code(c->d);
	if (is_match && site_is(c, SITE_IN_OBJECT) &&
	    value_text_max(&test.subject) > LIMIT_OUTPUT_GLOB)
		return diag_fail(c->d, E2BIG, e->column,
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
	return 0;
}
