// SPDX-License-Identifier: GPL-2.0-only
/* Applies the operators to operands that have their types. */
#include <arpa/inet.h>
#include <linux/bpf.h>

#include "base/limits.h"
#include "base/number.h"
#include "lang/checker.h"

static struct operand number_new(const struct node *node, bool is_signed)
{
	return operand_of_number(node, type_decimal(8, is_signed));
}

/* Says for a message what the operand is. Returns NULL for a number. */
static const char *kind_name(const struct operand *o)
{
	if (shape_is_stack(o->field.shape))
		return "a stack";
	if (operand_is_text(o) || o->field.type == &type_socket_descriptor ||
	    (o->field.type->flags & TYPE_CGROUP_NAME))
		return "a string";
	if (field_is_number(&o->field))
		return NULL;
	if (o->field.shape == SHAPE_STRUCT || (o->field.parts && !ctype_element(o->ctype).btf))
		return "a struct";
	if (o->field.shape == SHAPE_COPY && !o->field.count)
		return "floating-point, which the kernel cannot compute with";
	return "an array";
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

/* Takes 0xff000000 to 0xffffffff for the negative ints that they nearly always are. */
static const struct node *int_widen(struct arena *a, const struct node *word)
{
	const struct node *n = node_bits(a, word, 24, 40, false);

	n = node_add(a, node_arithmetic(a, BPF_XOR, false, n, node_constant(a, 0xff)), -1);
	n = node_arithmetic(a, BPF_LSH, false, node_bits(a, n, 63, 1, false), node_constant(a, 32));
	return node_arithmetic(a, BPF_SUB, false, word, n);
}

static const struct node *signed_number(struct checker *c, const struct operand *o)
{
	const struct node *n = operand_number(c, o);
	size_t size = o->field.size;

	if (o->may_be_int && size == sizeof(u64)) {
		caveat_add(c,
			   "a value of unknown width is compared with a sign, so 0xff000000 to "
			   "0xffffffff count as negative ints; give it :s32 or :s64 to be exact");
		return int_widen(c->arena, n);
	}
	if (o->is_raw && btf_is_int(ctype_bare(o->ctype)))
		size = min(ctype_size(o->ctype), size);
	return node_cast(c->arena, n, size, true);
}

/* A kernel pointer has its top bit set, but only the last 4,095 values are errors. */
static bool is_tested_for_error(const struct operand *o, const struct operand *literal)
{
	return btf_is_ptr(ctype_bare(o->ctype)) && o->field.size == sizeof(u64) &&
	       !(o->field.type->flags & TYPE_DECIMAL) && literal->is_literal &&
	       -literal->node->number <= ERRNO_MAX;
}

static void comparison_apply(struct checker *c, const struct op *op, struct operand *left,
			     const struct operand *right)
{
	const struct node *a = operand_number(c, left), *b = operand_number(c, right);
	bool is_signed = left->field.is_signed || right->field.is_signed;
	bool orders = op->opcode != BPF_JEQ && op->opcode != BPF_JNE;
	bool tests_below_zero = op->opcode == BPF_JLT && right->is_literal && !right->node->number;

	if (orders && (is_tested_for_error(left, right) || is_tested_for_error(right, left))) {
		/* After this addition the errors sort first, then null, and then every address. */
		a = node_add(c->arena, a, ERRNO_MAX);
		b = node_add(c->arena, b, ERRNO_MAX);
		is_signed = false;
	} else if (literal_implies_sign(right, left,
					op->opcode == BPF_JLT || op->opcode == BPF_JGE)) {
		a = signed_number(c, left);
		is_signed = true;
	} else if (literal_implies_sign(left, right,
					op->opcode == BPF_JGT || op->opcode == BPF_JLE)) {
		b = signed_number(c, right);
		is_signed = true;
	} else if (!is_signed && tests_below_zero && !left->is_literal) {
		caveat_add(c, "an unsigned value is never < 0; give it a type such as :s64");
	}
	*left = number_new(
		node_comparison(c->arena, is_signed ? op->signed_opcode : op->opcode, a, b), false);
}

int size_on_time_refuse(struct checker *c, int column)
{
	return check_fail(c, column,
			  "k, m and g are powers of 1,024, and this goes with a time; "
			  "its units are ns, us, ms, s and min");
}

static int units_check(struct checker *c, const struct expr *e, const struct operand *left,
		       const struct operand *right)
{
	u8 opcode = e->op->opcode;
	bool is_arithmetic = e->op->operation == OPERATION_ARITHMETIC;

	if (is_arithmetic && opcode == BPF_MUL)
		return 0;
	if (left->field.is_time && right->is_size)
		return size_on_time_refuse(c, e->right->start);
	/* A size that is divided by a time is a rate. */
	if (left->is_size && right->field.is_time && !(is_arithmetic && opcode == BPF_DIV))
		return size_on_time_refuse(c, e->left->start);
	return 0;
}

/* A sum is a time if either side is. A product or a quotient is if it only scales one. */
static bool gives_time(u8 opcode, const struct operand *left, const struct operand *right)
{
	if (opcode == BPF_ADD || opcode == BPF_SUB)
		return left->field.is_time || right->field.is_time;
	if (opcode == BPF_MUL && left->is_literal)
		return right->field.is_time;
	return left->field.is_time && right->is_literal;
}

/* An address and a __be32 have the same bytes, so both must be read in one order. */
static void byte_orders_agree(struct operand *address, const struct operand *other)
{
	if (address->field.type == type_find("ip4") && other->field.type == type_declared("__be32"))
		address->field.type = other->field.type;
}

int binary_apply(struct checker *c, const struct expr *e, struct operand *left,
		 struct operand *right)
{
	const struct op *op = e->op;
	bool is_signed = left->field.is_signed || right->field.is_signed;
	u8 opcode = is_signed ? op->signed_opcode : op->opcode;
	struct operand result;

	if (units_check(c, e, left, right))
		return diag_code(c->d);
	if (op->operation == OPERATION_COMPARISON) {
		byte_orders_agree(left, right);
		byte_orders_agree(right, left);
		comparison_apply(c, op, left, right);
		return 0;
	}
	result = number_new(node_arithmetic(c->arena, opcode, is_signed, operand_number(c, left),
					    operand_number(c, right)),
			    is_signed);
	result.is_from_kernel = left->is_from_kernel || right->is_from_kernel;
	if (opcode == BPF_AND)
		result.flags = left->field.names ?: left->flags;
	result.field.is_time = gives_time(opcode, left, right);
	result.is_size = result.node->kind == NODE_CONSTANT && (left->is_size || right->is_size);
	*left = result;
	return 0;
}

int address_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
		       struct operand *o)
{
	const struct node *halves[2];
	u8 opcode = e->op->opcode;
	u64 words[2];

	if (e->op->operation != OPERATION_COMPARISON || (opcode != BPF_JEQ && opcode != BPF_JNE))
		return check_fail(c, e->column, "IPv6 addresses are compared with == or !=");
	if (inet_pton(AF_INET6, other->name, words) != 1)
		return check_fail(
			c, other->start,
			"this is not an IPv6 address, such as \"::1\" or \"::ffff:10.0.0.1\"");
	for (size_t i = 0; i < ARRAY_SIZE(halves); i++) {
		const struct node *at = node_add(c->arena, o->node, i * sizeof(u64));

		halves[i] = node_comparison(c->arena, opcode,
					    node_load(c->arena, at, sizeof(u64), o->space),
					    node_constant(c->arena, words[i]));
	}
	*o = number_new(node_new(c->arena, (struct node){ opcode == BPF_JEQ ? NODE_AND : NODE_OR,
							  halves[0], .right = halves[1] }),
			false);
	return 0;
}

int cpus_test_apply(struct checker *c, const struct expr *e, struct operand *o)
{
	const struct node *cpu = operand_number(c, o), *test = NULL;
	const char *list = e->right->name;
	u8 opcode = e->op->opcode;
	u64 first, last;

	if (e->op->operation == OPERATION_COMPARISON && !strpbrk(list, ",-")) {
		cpu_range_next(&list, &first, &last);
		test = node_comparison(c->arena, opcode, cpu, node_constant(c->arena, first));
	} else if (e->op->operation != OPERATION_ARITHMETIC || opcode != BPF_AND) {
		return check_fail(c, e->column, "a CPU is tested against a list with &");
	}
	while (cpu_range_next(&list, &first, &last)) {
		const struct node *within = node_comparison(c->arena, BPF_JLE,
							    node_add(c->arena, cpu, -first),
							    node_constant(c->arena, last - first));

		test = test ? node_new(c->arena, (struct node){ NODE_OR, test, .right = within }) :
			      within;
	}
	*o = number_new(test, false);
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
	if (field_is_number(&o->field) && symbol_test_adapt(c, other, is_match, test))
		return diag_code(c->d);
	if (is_match) {
		struct glob *glob = arena_new(c->arena, struct glob);

		if (!glob)
			return diag_no_memory(c->d);
		if (site_is(c, SITE_IN_OBJECT) &&
		    value_text_max(&test->subject) > LIMIT_OUTPUT_GLOB)
			return diag_fail(
				c->d, E2BIG, e->column,
				"in a b probe, ~ has a limit of %d bytes on its left side; "
				"use == or a shorter char array",
				LIMIT_OUTPUT_GLOB);
		/* As in the kernel, a pattern that starts with ! is negated. */
		test->negated = *word == '!';
		test->string += test->negated;
		glob_compile(test->string, glob);
		glob->blank = test->blank;
		test->glob = glob;
	}
	*o = number_new(node_new(c->arena, (struct node){ .kind = NODE_TEXT_TEST, .test = test }),
			false);
	return 0;
}
