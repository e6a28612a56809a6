// SPDX-License-Identifier: GPL-2.0-only
/* Prints syntax as text again. Parentheses stay, unless they plainly change nothing. */
#include "base/escape.h"
#include "lang/syntax.h"

static void expr_print(const struct expr *e, struct text *out);

static void offset_print(u64 offset, const char *infix, struct text *out)
{
	bool negative = (s64)offset < 0;

	text_printf(out, "%c%s%llu", negative ? '-' : '+', infix, negative ? -offset : offset);
}

/* Prints nothing at all if e is NULL. */
static void enclosed_print(const char *before, const struct expr *e, const char *after,
			   struct text *out)
{
	if (!e)
		return;
	text_puts(out, before);
	expr_print(e, out);
	text_puts(out, after);
}

static void bracketed_print(const struct expr *e, bool brackets, struct text *out)
{
	enclosed_print(brackets ? "(" : "", e, brackets ? ")" : "", out);
}

static void as_written_print(const char *before, const struct expr *e, struct text *out)
{
	if (!e)
		return;
	text_puts(out, before);
	bracketed_print(e, e->bracketed, out);
}

static void side_print(const struct op *op, const struct expr *side, struct text *out)
{
	bool brackets = side->bracketed && side->op;

	if (brackets && operator_is_logical(op))
		brackets = side->op->precedence <= op->precedence;
	bracketed_print(side, brackets, out);
}

/* Tells whether e, right after a minus, would be read as a negative number or offset. */
static bool absorbs_minus(const struct expr *e)
{
	while (!e->bracketed) {
		if (e->kind == EXPR_NUMBER || e->kind == EXPR_DEREF || e->kind == EXPR_PREFIX)
			return true;
		if (!e->left || e->kind == EXPR_CAST)
			break;
		e = e->left;
	}
	return false;
}

/* Prints left[right] or left:type, which may end in [right] too. */
static void postfix_print(const struct expr *e, struct text *out)
{
	const struct type_spec *type = &e->type;

	as_written_print("", e->left, out);
	if (e->kind == EXPR_TYPED)
		text_printf(out, ":%s", type->name);
	if (type->bit_width)
		text_printf(out, "%u@%u/%u", type->bit_width, type->bit_offset,
			    type->container_bits);
	if (type->count)
		text_printf(out, "[%u]", type->count);
	enclosed_print("[", e->right, "]", out);
}

static void expr_print(const struct expr *e, struct text *out)
{
	switch (e->kind) {
	case EXPR_REGISTER:
		return text_printf(out, "%%%s", e->name);
	case EXPR_VARIABLE:
		return text_printf(out, "$%s", e->name);
	case EXPR_NAME:
	case EXPR_NUMBER:
		return text_puts(out, e->name);
	case EXPR_ADDRESS:
		return text_printf(out, "@0x%llx", e->number);
	case EXPR_SYMBOL:
		text_printf(out, "@%s", e->name);
		if (e->number)
			offset_print(e->number, "", out);
		break;
	case EXPR_FILE_OFFSET:
		return text_printf(out, "@+0x%llx", e->number);
	case EXPR_IMMEDIATE:
		return text_printf(out, "\\%lld", (s64)e->number);
	case EXPR_TEXT:
		return text_printf(out, "\\\"%s\"", e->name);
	case EXPR_STRING:
		text_putc(out, '"');
		escape_quoted(out, e->name, strlen(e->name));
		return text_putc(out, '"');
	case EXPR_CPUS:
		return text_printf(out, "CPUS{%s}", e->name);
	case EXPR_DEREF:
		offset_print(e->number, e->user ? "u" : "", out);
		return bracketed_print(e->left, true, out);
	case EXPR_ARROW:
	case EXPR_DOT:
		as_written_print("", e->left, out);
		return text_printf(out, "%s%s", e->kind == EXPR_ARROW ? "->" : ".", e->name);
	case EXPR_INDEX:
	case EXPR_TYPED:
		return postfix_print(e, out);
	case EXPR_CAST:
		text_printf(out, "(%s%s%s", e->name, e->member ? "," : "", e->member ?: "");
		return as_written_print(")", e->left, out);
	case EXPR_CONTENTS:
	case EXPR_POINTER:
		return as_written_print(e->kind == EXPR_CONTENTS ? "*" : "&", e->left, out);
	case EXPR_PREFIX:
		text_puts(out,
			  streq(e->op->text, "-") && absorbs_minus(e->left) ? "- " : e->op->text);
		return bracketed_print(e->left, e->left->bracketed || e->op->operation == NODE_NOT,
				       out);
	case EXPR_BINARY:
		side_print(e->op, e->left, out);
		text_printf(out, " %s ", e->op->text);
		return side_print(e->op, e->right, out);
	}
}

static void field_spec_print(const char *before, const struct field_spec *field, struct text *out)
{
	text_printf(out, "%s%s", before, field->name ?: "");
	as_written_print(field->name ? "=" : "", field->expr, out);
}

void fields_print(const struct clauses *clauses, struct text *out)
{
	for (size_t i = 0; i < clauses->field_count; i++)
		field_spec_print(" ", &clauses->fields[i], out);
}

/* Escapes 0xe2 too: it starts curly quotes and dashes, which are refused outside quotes. */
void path_print(const char *path, struct text *out)
{
	for (const char *odd; (odd = strchr(path, '\xe2')); path = odd + 1) {
		escape_quoted(out, path, odd - path);
		text_puts(out, "\\xe2");
	}
	escape_quoted(out, path, strlen(path));
}

static void span_print(const struct span_use *use, struct text *out)
{
	if (use->name)
		text_printf(out, " do %s %s", use->action, use->name);
	for (size_t i = 0; i < use->key_count; i++)
		as_written_print(i ? "," : " by ", use->keys[i], out);
}

static void amount_print(const char *words, u64 amount, struct text *out)
{
	if (amount)
		text_printf(out, " %s %llu", words, amount);
}

void filter_and_actions_print(const struct clauses *clauses, struct text *out)
{
	const struct actions *a = &clauses->actions;

	enclosed_print(" if ", clauses->filter, "", out);
	if (a->one_cpu)
		text_printf(out, " do cpu %llu", a->cpu);
	if (a->run_object) {
		text_puts(out, " do run ");
		path_print(a->run_object, out);
		text_printf(out, ":%s", a->run_program);
	}
	as_written_print(" do for ", a->task, out);
	as_written_print(" do owner ", a->owned, out);
	span_print(&a->taken, out);
	enclosed_print(" if ", a->taken_filter, "", out);
	span_print(&a->begun, out);
	if (a->summed)
		text_printf(out, " sum %s", a->summed);
	amount_print("do depth", a->depth, out);
	amount_print("do every", a->every, out);
	amount_print("do rate", a->rate, out);
	amount_print("do limit", a->limit, out);

	if (a->aggregate)
		text_printf(out, " do %s", aggregate_names[a->aggregate]);
	as_written_print(" ", a->value, out);
	amount_print("step", a->step, out);
	for (size_t i = 0; i < a->key_count; i++)
		field_spec_print(i ? "," : " by ", &a->keys[i], out);
	if (a->interval_ns % NSEC_PER_MSEC)
		text_printf(out, " do interval %lluns", a->interval_ns);
	else if (a->interval_ns % NSEC_PER_SEC)
		text_printf(out, " do interval %llums", a->interval_ns / NSEC_PER_MSEC);
	else if (a->interval_ns)
		text_printf(out, " do interval %llus", a->interval_ns / NSEC_PER_SEC);
	if (a->unfinished_column)
		text_puts(out, " do unfinished");
	amount_print("do keys", a->room, out);
	if (a->stop)
		text_puts(out, " do stop");
}
