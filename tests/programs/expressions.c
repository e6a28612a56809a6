// SPDX-License-Identifier: GPL-2.0-only
/*
 * Random expressions, and their values by the rules of tracefs-expr(5). It shares no code with
 * the daemon.
 *
 *   expressions probes SEED COUNT    prints that many definitions
 *   expressions calls SEED COUNT     makes the calls, and prints the records that they must give
 */
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLS 24
#define FIELDS 4
#define NESTING 32
#define WORDS 8
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

/* What a call passes: two ints, and this for its file name. */
static struct input {
	uint64_t words[WORDS];
	const uint64_t *pointer; /* to the words, or to nothing */
	int dfd, mode;
} inputs[CALLS];

enum level {
	OR,
	AND,
	NOT,
	COMPARISON,
	SUM,
	PRODUCT,
	UNARY,
	LEAF
};

/* An expression, with its value for each call. */
struct expr {
	char text[2048];
	enum level level;
	bool is_signed, is_literal, is_hex;
	int size;
	uint64_t values[CALLS];
	bool faults[CALLS];
};

static const struct op {
	const char *text;
	enum level level;
} ops[] = {
	/* The first five lose little, so deep expressions use those most. */
	{ "+", SUM },	     { "-", SUM },	   { "^", SUM },	 { "*", PRODUCT },
	{ "|", SUM },	     { "/", PRODUCT },	   { "%", PRODUCT },	 { "<<", PRODUCT },
	{ ">>", PRODUCT },   { "&", PRODUCT },	   { "==", COMPARISON }, { "!=", COMPARISON },
	{ "<", COMPARISON }, { "<=", COMPARISON }, { ">", COMPARISON },	 { ">=", COMPARISON },
	{ "&&", AND },	     { "||", OR },
};

#define GENTLE_OPS 5
#define ARITHMETIC_OPS 10

static unsigned int below(unsigned int bound)
{
	return (unsigned int)(lrand48() % bound);
}

/* Mostly the values at which something changes. */
static uint64_t number_pick(void)
{
	uint64_t any = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();

	switch (below(6)) {
	case 0:
		return below(3);
	case 1:
		return below(70);
	case 2:
		return -(uint64_t)below(3);
	case 3:
		return (1ULL << ((8U << below(4)) - 1)) - below(2);
	default:
		return any;
	}
}

static uint64_t extend(uint64_t value, int bits, bool is_signed)
{
	value <<= 64 - bits;
	return is_signed ? (uint64_t)((int64_t)value >> (64 - bits)) : value >> (64 - bits);
}

#define text_set(e, ...)                                                               \
	do {                                                                           \
		char text_[sizeof((e)->text)];                                         \
		if (snprintf(text_, sizeof(text_), __VA_ARGS__) >= (int)sizeof(text_)) \
			errx(1, "an expression is too long");                          \
		memcpy((e)->text, text_, sizeof(text_));                               \
	} while (0)

static void literal_make(struct expr *e)
{
	uint64_t value = number_pick();

	e->is_literal = true;
	e->is_signed = (int64_t)value < 0 && below(2);
	if (e->is_signed)
		text_set(e, "%ld", (int64_t)value);
	else
		text_set(e, below(2) ? "%lu" : "0x%lx", value);
	for (int i = 0; i < CALLS; i++)
		e->values[i] = value;
}

static void argument_make(struct expr *e)
{
	bool first = below(2);

	e->is_signed = true;
	e->size = sizeof(int);
	text_set(e, "%s", first ? "dfd" : "mode");
	for (int i = 0; i < CALLS; i++)
		e->values[i] = (int64_t)(first ? inputs[i].dfd : inputs[i].mode);
}

static void memory_make(struct expr *e, bool may_fault)
{
	int word = (int)below(WORDS), bits = 8 << below(4), width = bits, offset = 0;
	char kind = "ussxb"[below(5)], type[16];

	e->size = bits / 8;
	e->is_signed = kind == 's';
	e->is_hex = kind == 'x';
	if (kind == 'b') {
		width = 1 + (int)below(bits);
		offset = (int)below(bits - width + 1);
		snprintf(type, sizeof(type), "b%d@%d/%d", width, offset, bits);
	} else {
		snprintf(type, sizeof(type), "%c%d", kind, bits);
	}
	text_set(e, may_fault ? "+u%d(+u64($arg2)):%s" : "+u%d($arg2):%s", word * 8, type);
	for (int i = 0; i < CALLS; i++) {
		e->values[i] = extend(inputs[i].words[word] >> offset, width, e->is_signed);
		e->faults[i] = may_fault && !inputs[i].pointer;
	}
}

static void leaf_make(struct expr *e, bool may_fault)
{
	unsigned int kind = below(10);

	*e = (struct expr){ .level = LEAF, .size = 8 };
	if (kind < 3)
		literal_make(e);
	else if (kind < 5)
		argument_make(e);
	else
		memory_make(e, may_fault && kind == 5);
}

/* Only where precedence asks for them, so that it is tested too. */
static void bracket_below(struct expr *e, enum level level)
{
	if (e->level >= level)
		return;
	text_set(e, "(%s)", e->text);
	e->level = LEAF;
}

static bool is_true(const struct expr *e, int call)
{
	return !e->faults[call] && e->values[call];
}

static void result_set(struct expr *e, enum level level, bool is_signed)
{
	e->level = level;
	e->is_signed = is_signed;
	e->is_literal = e->is_hex = false;
	e->size = 8;
}

static void prefix_apply(struct expr *e, char op)
{
	enum level level = op == '!' ? NOT : UNARY;

	bracket_below(e, level);
	text_set(e, "%c %s", op, e->text);
	for (int i = 0; i < CALLS; i++) {
		if (op == '!') {
			e->values[i] = !is_true(e, i);
			e->faults[i] = false;
		} else {
			e->values[i] = op == '-' ? -e->values[i] : ~e->values[i];
		}
	}
	result_set(e, level, op == '-' || (op == '~' && e->is_signed));
}

static __int128 widen(uint64_t value, bool is_signed)
{
	return is_signed ? (__int128)(int64_t)value : (__int128)value;
}

static uint64_t calculate(const char *op, uint64_t a, uint64_t b, bool is_signed)
{
	switch (*op) {
	case '+':
		return a + b;
	case '-':
		return a - b;
	case '^':
		return a ^ b;
	case '|':
		return a | b;
	case '&':
		return a & b;
	case '*':
		return a * b;
	case '/':
		return b ? (uint64_t)(widen(a, is_signed) / widen(b, is_signed)) : 0;
	case '%':
		return b ? (uint64_t)(widen(a, is_signed) % widen(b, is_signed)) : 0;
	case '<':
		return b < 64 ? a << b : 0;
	default:
		return (uint64_t)(widen(a, is_signed) >> (b < 64 ? b : 64));
	}
}

static bool compare(const char *op, __int128 a, __int128 b)
{
	if (a == b)
		return op[1] == '=' && op[0] != '!';
	return op[0] == '!' || op[0] == (a < b ? '<' : '>');
}

/* Against a negative number, and as hex in a test of its sign, a value's top bit is a sign. */
static void sign_imply(struct expr *e, const struct expr *literal, bool tests_sign)
{
	bool is_negative = literal->is_signed;

	if (!literal->is_literal || e->is_literal)
		return;
	if (!is_negative && !(tests_sign && e->is_hex && !literal->values[0]))
		return;
	e->is_signed = true;
	for (int i = 0; i < CALLS; i++)
		e->values[i] = extend(e->values[i], e->size * 8, true);
}

/* a becomes the result. */
static void binary_apply(const struct op *op, struct expr *a, struct expr *b)
{
	bool is_signed, divides = strchr("/%", *op->text);

	if (op->level == COMPARISON) {
		sign_imply(a, b, !strcmp(op->text, "<") || !strcmp(op->text, ">="));
		sign_imply(b, a, !strcmp(op->text, ">") || !strcmp(op->text, "<="));
	}
	is_signed = a->is_signed || b->is_signed;
	for (int i = 0; i < CALLS; i++) {
		uint64_t x = a->values[i], y = b->values[i];
		bool fault = a->faults[i] || b->faults[i] || (divides && !y);

		if (op->level == OR)
			x = is_true(a, i) || is_true(b, i);
		else if (op->level == AND)
			x = is_true(a, i) && is_true(b, i);
		else if (op->level == COMPARISON)
			x = !fault && compare(op->text, widen(x, is_signed), widen(y, is_signed));
		else
			x = calculate(op->text, x, y, is_signed);
		a->values[i] = x;
		a->faults[i] = fault && op->level >= SUM;
	}
	bracket_below(a, op->level);
	bracket_below(b, op->level + 1);
	text_set(a, "%s %s %s", a->text, op->text, b->text);
	result_set(a, op->level, is_signed && op->level >= SUM);
}

static void tree_make(struct expr *e, int height, unsigned int op_count)
{
	struct expr right;

	if (!height) {
		leaf_make(e, true);
		return;
	}
	tree_make(e, below(4) ? height - 1 : 0, COUNT_OF(ops));
	if (!below(6)) {
		prefix_apply(e, "-~!"[below(3)]);
		return;
	}
	tree_make(&right, below(4) ? height - 1 : 0, COUNT_OF(ops));
	binary_apply(&ops[below(op_count)], e, &right);
}

/* With the parentheses of its field it is nested to the limit. */
static void deep_make(struct expr *e)
{
	leaf_make(e, true);
	for (int depth = 1; depth < NESTING; depth++) {
		const struct op *op = &ops[below(below(8) ? GENTLE_OPS : ARITHMETIC_OPS)];
		struct expr other;

		leaf_make(&other, false);
		bracket_below(e, LEAF + 1);
		if (below(2)) {
			binary_apply(op, e, &other);
		} else {
			binary_apply(op, &other, e);
			*e = other;
		}
	}
}

static void records_print(int probe, const struct expr *fields, const struct expr *filter)
{
	for (int i = 0; i < CALLS; i++) {
		if (!is_true(filter, i))
			continue;
		printf("e%d call=%d", probe, i);
		for (int n = 0; n < FIELDS; n++) {
			printf(" v%d=", n);
			if (fields[n].faults[i])
				printf("(fault)");
			else
				printf(fields[n].is_signed ? "%ld" : "%lu", fields[n].values[i]);
		}
		putchar('\n');
	}
}

static void probe_make(int probe, bool prints_records)
{
	struct expr fields[FIELDS], filter;

	deep_make(&fields[0]);
	tree_make(&fields[1], 1, COUNT_OF(ops));
	tree_make(&fields[2], 2, ARITHMETIC_OPS);
	tree_make(&fields[3], 4, ARITHMETIC_OPS);
	tree_make(&filter, 3, COUNT_OF(ops));
	if (prints_records) {
		records_print(probe, fields, &filter);
		return;
	}
	printf("p:e%d do_faccessat call=flags", probe);
	for (int n = 0; n < FIELDS; n++)
		printf(" v%d=(%s)", n, fields[n].text);
	printf(" if $comm == \"subject\" && (%s)\n", filter.text);
}

int main(int argc, char **argv)
{
	bool calls = argc == 4 && !strcmp(argv[1], "calls");

	if (argc != 4)
		errx(2, "usage: expressions probes|calls SEED COUNT");
	srand48(strtol(argv[2], NULL, 0));
	for (struct input *in = inputs; in < inputs + CALLS; in++) {
		for (int i = 0; i < WORDS; i++)
			in->words[i] = number_pick();
		in->pointer = below(4) ? in->words : NULL;
		in->dfd = (int)number_pick();
		in->mode = (int)number_pick();
	}
	for (int probe = 0; probe < strtol(argv[3], NULL, 0); probe++)
		probe_make(probe, calls);
	prctl(PR_SET_NAME, "subject");
	for (int i = 0; calls && i < CALLS; i++)
		syscall(SYS_faccessat2, inputs[i].dfd, &inputs[i], inputs[i].mode, i);
	return 0;
}
