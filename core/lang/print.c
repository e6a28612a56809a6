// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "lang/syntax.h"

static void offset_print(u64 offset, const char *infix, struct text *out)
{
	bool negative = (s64)offset < 0;

	text_printf(out, "%c%s%llu", negative ? '-' : '+', infix, negative ? -offset : offset);
}

static void fetch_print(const struct fetch *f, struct text *out)
{
	switch (f->kind) {
	case FETCH_REGISTER:
		text_printf(out, "%%%s", f->name);
		break;
	case FETCH_VARIABLE:
		text_printf(out, "$%s", f->name);
		break;
	case FETCH_NAME:
		text_puts(out, f->name);
		break;
	case FETCH_ADDRESS:
		text_printf(out, "@0x%llx", f->number);
		break;
	case FETCH_SYMBOL:
		text_printf(out, "@%s", f->name);
		if (f->number)
			offset_print(f->number, "", out);
		break;
	case FETCH_FILE_OFFSET:
		text_printf(out, "@+0x%llx", f->number);
		break;
	case FETCH_NUMBER:
		text_printf(out, "\\%lld", (s64)f->number);
		break;
	case FETCH_STRING:
		text_printf(out, "\\\"%s\"", f->name);
		break;
	case FETCH_DEREF:
		offset_print(f->number, f->user ? "u" : "", out);
		text_putc(out, '(');
		fetch_print(f->inner, out);
		text_putc(out, ')');
		break;
	case FETCH_ARROW:
	case FETCH_DOT:
		fetch_print(f->inner, out);
		text_printf(out, "%s%s", f->kind == FETCH_ARROW ? "->" : ".", f->name);
		break;
	}
}

void field_spec_print(const struct field_spec *field, struct text *out)
{
	const struct type_spec *type = &field->type;

	if (field->name)
		text_printf(out, "%s=", field->name);
	fetch_print(field->fetch, out);
	if (type->name)
		text_printf(out, ":%s", type->name);
	if (type->bit_width)
		text_printf(out, "%u@%u/%u", type->bit_width, type->bit_offset,
			    type->container_bits);
	if (type->count)
		text_printf(out, "[%u]", type->count);
}

static void comparison_print(const struct filter_spec *f, struct text *out)
{
	field_spec_print(&f->left, out);
	text_printf(out, " %s ", filter_op_names[f->op]);
	if (f->number) {
		text_puts(out, f->number);
	} else if (f->string) {
		text_putc(out, '"');
		escape_quoted(out, f->string, strlen(f->string));
		text_putc(out, '"');
	} else {
		field_spec_print(&f->right, out);
	}
}

static void filter_print(const struct filter_spec *f, struct text *out)
{
	if (f->op > FILTER_NOT) {
		comparison_print(f, out);
		return;
	}
	for (const struct filter_spec *part = f->first; part; part = part->next) {
		bool bracket = f->op == FILTER_NOT || part->op <= f->op;

		if (f->op == FILTER_NOT)
			text_putc(out, '!');
		else if (part != f->first)
			text_printf(out, " %s ", filter_op_names[f->op]);
		text_puts(out, bracket ? "(" : "");
		filter_print(part, out);
		text_puts(out, bracket ? ")" : "");
	}
}

/* Curly quotes and dashes start with 0xe2, and outside quotes are refused. */
static void path_print(const char *path, struct text *out)
{
	for (const char *odd; (odd = strchr(path, '\xe2')); path = odd + 1) {
		escape_quoted(out, path, odd - path);
		text_puts(out, "\\xe2");
	}
	escape_quoted(out, path, strlen(path));
}

static void actions_print(const struct actions *a, struct text *out)
{
	if (a->one_cpu)
		text_printf(out, " do cpu %llu", a->cpu);
	if (a->run_object) {
		text_puts(out, " do run ");
		path_print(a->run_object, out);
		text_printf(out, ":%s", a->run_program);
	}
	if (a->every)
		text_printf(out, " do every %llu", a->every);
	if (a->rate)
		text_printf(out, " do rate %llu", a->rate);
	if (a->limit)
		text_printf(out, " do limit %llu", a->limit);
	if (a->aggregate)
		text_printf(out, " do %s", aggregate_names[a->aggregate]);
	if (a->operand.fetch) {
		text_putc(out, ' ');
		field_spec_print(&a->operand, out);
	}
	for (size_t i = 0; i < a->key_count; i++) {
		text_puts(out, i ? "," : " by ");
		field_spec_print(&a->keys[i], out);
	}
	if (a->stop)
		text_puts(out, " do stop");
}

void definition_print_target(const struct definition *def, struct text *out)
{
	if (definition_is_uprobe(def))
		path_print(def->scope, out);
	else if (def->scope)
		text_puts(out, def->scope);
	if (def->scope)
		text_putc(out, ':');

	if (def->kind == 'c')
		text_printf(out, "%lluhz", def->offset);
	else if (def->kind == 'b')
		path_print(def->target, out);
	else if (!def->target)
		text_printf(out, "0x%llx", def->offset);
	else if (def->offset)
		text_printf(out, "%s+0x%llx", def->target, def->offset);
	else
		text_puts(out, def->target);

	if (def->semaphore)
		text_printf(out, "(0x%llx)", def->semaphore);
	if (def->kind == 'f' && def->is_return)
		text_puts(out, "%return");
}

void definition_print_clauses(const struct definition *def, struct text *out)
{
	if (def->filter) {
		text_puts(out, " if ");
		filter_print(def->filter, out);
	}
	actions_print(&def->actions, out);
}

void definition_print(const struct definition *def, struct text *out)
{
	text_putc(out, def->kind == 'p' && def->is_return ? 'r' : def->kind);
	if (def->maxactive)
		text_printf(out, "%u", def->maxactive);
	text_printf(out, ":%s%s%s ", def->group ?: "", def->group ? "/" : "", def->name);
	definition_print_target(def, out);
	for (size_t i = 0; i < def->field_count; i++) {
		text_putc(out, ' ');
		field_spec_print(&def->fields[i], out);
	}
	definition_print_clauses(def, out);
}
