// SPDX-License-Identifier: GPL-2.0-only
/* FILTER: gives each comparison its operands. */
#include <arpa/inet.h>

#include "base/limits.h"
#include "lang/resolver.h"

#define ERRNO_MAX 512
#define SIGNAL_MAX 32

static bool is_scalar(const struct field *f)
{
	return f->shape == SHAPE_INTEGER && !f->count;
}

static bool enum_value(const struct names *names, const char *word, u64 *value)
{
	*value = 0;
	for (size_t i = 0; i < names->count; i++) {
		if (streq(word, names->items[i].name)) {
			*value = names->items[i].value;
			return true;
		}
	}
	return names->none && streq(word, names->none);
}

/* The value that a field would show as this word. */
static bool word_value(const struct field *f, const char *word, u64 *value)
{
	u32 address;

	if (f->names && enum_value(f->names, word, value))
		return true;
	for (int i = 1; word[0] == 'E' && f->is_signed && i < ERRNO_MAX; i++) {
		*value = -(u64)i;
		if (streq(word, strerrorname_np(i) ?: ""))
			return true;
	}
	for (int i = 1; skip_prefix(word, "SIG") && i < SIGNAL_MAX; i++) {
		*value = i;
		if (streq(word + 3, sigabbrev_np(i) ?: "?"))
			return true;
	}
	if (streq(f->type->name, "ip4") && inet_pton(AF_INET, word, &address) == 1) {
		*value = address;
		return true;
	}
	*value = (u8)word[0];
	return streq(f->type->name, "char") && strlen(word) == 1;
}

static int string_test_resolve(struct resolver *r, const struct filter_spec *spec,
			       const char *string, struct test *t)
{
	if (!string)
		return resolve_fail(r, spec->right_column,
				    "the left side is a string, so this must be one in quotes");
	if (t->op != FILTER_EQ && t->op != FILTER_NE && t->op != FILTER_GLOB)
		return resolve_fail(r, spec->column, "strings are compared with ==, != or ~");
	t->left_field = -1;
	if (t->op != FILTER_GLOB) {
		t->string = string;
		return 0;
	}
	if (r->output && value_text_max(&t->left) > LIMIT_OUTPUT_GLOB)
		return diag_fail(
			r->d, E2BIG, spec->column,
			"in a b probe, ~ has a limit of %d bytes on its left side; use == or a shorter char array",
			LIMIT_OUTPUT_GLOB);
	/* As in the kernel, a pattern that starts with ! is negated. */
	t->op = *string == '!' ? FILTER_NE : FILTER_EQ;
	string += *string == '!';
	t->glob = arena_new(r->arena, struct glob);
	if (!t->glob)
		return diag_no_memory(r->d);
	glob_compile(string, t->glob);
	return 0;
}

static int integer_test_resolve(struct resolver *r, const struct filter_spec *spec,
				const char *word, struct test *t)
{
	const struct field *left = &t->left.field;
	struct place right = { .value.constant = spec->value };
	int ret;

	if (t->op == FILTER_GLOB)
		return resolve_fail(
			r, spec->column,
			"~ matches strings, and the left side is a number; give it :string");
	if (spec->number || (word && word_value(left, word, &right.value.constant))) {
		bool negative = spec->number ? spec->number[0] == '-' : left->is_signed;
		bool sign_test = !right.value.constant &&
				 (t->op == FILTER_LT || t->op == FILTER_GE);

		/* "< 0" and "== -2" mean the same for a register shown in hex. */
		t->extends_left = negative || (sign_test && left->type->name[0] == 'x');
		t->is_signed = left->is_signed || t->extends_left;
		if (!spec->number && !left->is_signed)
			right.value.constant &= ~0ULL >> (64 - left->size * 8);
		place_set_integer(&right, type_find("u64"), 8);
		t->right = right.value;
		return 0;
	}
	if (spec->string)
		return resolve_fail(
			r, spec->right_column,
			"the left side is a number, and \"%s\" names none of its values; for text give it :string",
			spec->string);
	ret = operand_resolve(r, &spec->right, &right);
	if (!ret && !is_scalar(&right.value.field))
		return resolve_fail(r, spec->right_column,
				    "the left side is a number, and this is not");
	t->right = right.value;
	t->is_signed = left->is_signed || right.value.field.is_signed;
	return ret;
}

static const char *bare_name(const struct field_spec *spec)
{
	return spec->fetch && spec->fetch->kind == FETCH_NAME && !spec->type.name ?
		       spec->fetch->name :
		       NULL;
}

/* The kernel's filters write NAME.ustring and NAME.function. */
static int left_resolve(struct resolver *r, struct field_spec spec, struct place *p)
{
	const char *suffix = spec.fetch->kind == FETCH_DOT &&
					     spec.fetch->inner->kind == FETCH_NAME ?
				     spec.fetch->name :
				     "";
	int ret;

	if (streq(suffix, "ustring"))
		spec.type.name = suffix;
	if (streq(suffix, "ustring") || streq(suffix, "function"))
		spec.fetch = spec.fetch->inner;
	ret = operand_resolve(r, &spec, p);
	if (!ret && streq(suffix, "function") && is_scalar(&p->value.field))
		p->value.field.type = &type_function;
	return ret;
}

static int comparison_resolve(struct resolver *r, const struct filter_spec *spec, struct test *t)
{
	const char *word = spec->string ?: bare_name(&spec->right);
	const struct field *f = &t->left.field;
	struct place left;
	int ret = left_resolve(r, spec->left, &left);

	if (ret)
		return ret;
	t->left = left.value;
	t->left_field = -1;
	for (size_t i = 0; bare_name(&spec->left) && i < r->plan->field_count; i++)
		if (!r->def->actions.aggregate &&
		    streq(r->plan->fields[i].field.name, spec->left.fetch->name))
			t->left_field = (int)i;
	if ((shape_is_text(f->shape) && (f->shape == SHAPE_CHARS || !f->count)) ||
	    (is_scalar(f) && (f->type->flags & TYPE_KERNEL_SYMBOL) && word))
		return string_test_resolve(r, spec, word, t);
	if (!is_scalar(f))
		return resolve_fail(
			r, spec->left.column,
			"only numbers and strings can be compared, not arrays or stacks");
	return integer_test_resolve(r, spec, word, t);
}

int filter_resolve(struct resolver *r, const struct filter_spec *spec, struct test **out)
{
	int ret = 0;

	for (; !ret && spec; spec = spec->next) {
		struct test *t = arena_new(r->arena, struct test);

		if (!t)
			return diag_no_memory(r->d);
		t->op = spec->op;
		ret = spec->op <= FILTER_NOT ? filter_resolve(r, spec->first, &t->first) :
					       comparison_resolve(r, spec, t);
		*out = t;
		out = &t->next;
	}
	return ret;
}
