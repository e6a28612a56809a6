// SPDX-License-Identifier: GPL-2.0-only
/* u: the probes that a program has marked, with the arguments that its notes describe. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/limits.h"
#include "kernel/arch/arch.h"
#include "process/marks.h"
#include "source/uprobe/file.h"
#include "source/words.h"

/* As in <sys/sdt.h>. */
#define ARGUMENTS_MAX 12

struct argument {
	char name[sizeof("arg12")];
	char text[64]; /* as in the note */
	struct arch_operand operand;
	const struct type *type; /* NULL if it cannot be read */
};

struct mark_context {
	struct site_context site;
	const struct variables *variables;
	u64 address; /* of the mark, in its file */
	struct argument arguments[ARGUMENTS_MAX];
	const char *names[ARGUMENTS_MAX]; /* those that can be read come first */
};

/* /PATH:[PROVIDER:]PROBE */
static int usdt_parse(struct definition *def, char *word, struct diag *d)
{
	char *probe = *word == '/' ? strchr(strrchr(word, '/'), ':') : NULL;

	if (!probe || !probe[1])
		return target_fail(
			def, d, EINVAL,
			"a USDT probe is FILE:[PROVIDER:]PROBE, where FILE is an absolute "
			"path, or the name of a library or a program that is installed");
	if (strchr(probe, '%'))
		return target_fail(def, d, EINVAL, "a USDT probe is one place, and has no return");
	*probe = '\0';
	def->scope = word;
	def->target = probe + 1;
	return path_unescape(def, word, d);
}

static void usdt_print(const struct definition *def, struct text *out)
{
	path_print(def->scope, out);
	text_printf(out, ":%s", def->target);
}

/* A variable is as far from the probe in memory as it is in the file. */
static bool symbol_place(const struct mark_context *context, struct arch_operand *o)
{
	u64 address = variable_address_find(context->variables, o->symbol, o->symbol_length);

	o->base = arch_register_find("ip", strlen("ip"));
	o->number = (s64)(o->number + address - context->address);
	return address;
}

/* [-]SIZE@OPERAND. A floating-point one has an f after its size. */
static void argument_parse(const struct mark_context *context, struct argument *a)
{
	char *end;
	long size = strtol(a->text, &end, 10);

	if (*end != '@' || size < -8 || !arch_operand_parse(end + 1, &a->operand))
		return;
	if (!a->operand.symbol || symbol_place(context, &a->operand))
		a->type = type_decimal(labs(size), size < 0);
}

static size_t argument_length(const char *text)
{
	bool in_brackets = false;
	size_t length = 0;

	for (; text[length] && (in_brackets || text[length] != ' '); length++)
		in_brackets = text[length] == '[' || (in_brackets && text[length] != ']');
	return length;
}

static void arguments_parse(struct mark_context *context, const char *text)
{
	struct site_context *site = &context->site;
	size_t count = 0;

	while (*(text += strspn(text, " ")) && count < ARGUMENTS_MAX) {
		struct argument *a = &context->arguments[count++];
		size_t length = argument_length(text);

		snprintf(a->name, sizeof(a->name), "arg%hhu", (u8)(count % 100));
		snprintf(a->text, sizeof(a->text), "%.*s", (int)length, text);
		if (length < sizeof(a->text))
			argument_parse(context, a);
		if (a->type)
			context->names[site->default_count++] = a->name;
		text += length;
	}
	site->field_count = site->default_count;
	for (size_t i = 0; i < count; i++)
		if (!context->arguments[i].type)
			context->names[site->field_count++] = context->arguments[i].name;
	site->fields = context->names;
}

static const struct node *register_read(struct checker *c, const struct arch_register *r)
{
	return r ? node_context_word(c->arena, r->offset, 8) : node_constant(c->arena, 0);
}

static int argument_check_at(struct checker *c, size_t i, int column, struct operand *out)
{
	const struct mark_context *context = container_of(c->site, struct mark_context, site);
	const struct argument *a = container_of(context->names[i], struct argument, name[0]);
	struct arena *arena = c->arena;
	const struct node *n = register_read(c, a->operand.base);

	if (!a->type)
		return check_fail(
			c, column,
			"%s of %s is \"%s\", which a probe cannot read: it takes integers "
			"in general registers, in memory by those or by a symbol that the file has, and constants",
			a->name, c->site->name, a->text);
	if (a->operand.index)
		n = node_arithmetic(arena, BPF_ADD, false, n,
				    node_arithmetic(arena, BPF_MUL, false,
						    register_read(c, a->operand.index),
						    node_constant(arena, a->operand.scale)));
	n = node_add(arena, n, a->operand.number);
	if (a->operand.in_memory)
		n = node_load(arena, node_cast(arena, n, site_word_size(c), false), a->type->size,
			      SPACE_USER);
	*out = operand_of_number(node_cast(arena, n, a->type->size, a->type->flags & TYPE_SIGNED),
				 a->type);
	out->is_variable = true;
	return 0;
}

static int mark_add(struct resolver *r, struct user_code *c, const struct variables *variables,
		    const struct mark *mark)
{
	struct site site = { .name = arena_printf(r->arena, "%s:%s", mark->provider, mark->name),
			     .scope = r->def->scope,
			     .id = mark->offset,
			     .semaphore = mark->semaphore };
	struct mark_context context = {
		.site = { .name = site.name,
			  .traits = FILE_SITE_TRAITS | SITE_RECORDS_FIELDS | SITE_NUMBERS_FIELDS,
			  .file_offset = mark->offset,
			  .field = argument_check_at },
		.variables = variables,
		.address = user_code_address(c, mark->offset),
	};

	if (!site.name)
		return diag_no_memory(r->d);
	if (c->is_32_bits)
		context.site.traits |= SITE_OF_32_BITS;
	arguments_parse(&context, mark->arguments);
	for (size_t i = context.site.default_count; i < context.site.field_count; i++)
		if (remark_add(r, "note %s of %s cannot be read", context.names[i], site.name))
			return diag_code(r->d);
	return site_add(r, &site, &context.site);
}

static bool mark_matches(const struct mark *mark, const char *pattern)
{
	char whole[2 * (LIMIT_SYMBOL + 1)];

	snprintf(whole, sizeof(whole), "%s:%s", mark->provider, mark->name);
	return !fnmatch(pattern, strchr(pattern, ':') ? whole : mark->name, 0);
}

static int absence_explain(struct resolver *r, const mark_list *marks)
{
	const struct definition *def = r->def;
	const char *colon = strrchr(def->target, ':');
	struct suggestion near = suggestion_for(colon ? colon + 1 : def->target);

	if (!marks->count)
		return target_fail(def, r->d, ENOENT, "%s has no USDT probes", def->scope);
	vec_for_each(mark, marks)
		suggestion_offer(&near, mark->name);
	diag_set(r->d, ENOENT, def->target_column,
		 "no USDT probe \"%s\" in %s; tracefs --list shows them", def->target, def->scope);
	return suggestion_add(&near, r->d);
}

static int marks_add(struct resolver *r, struct user_code *c)
{
	struct variables variables;
	mark_list marks = {};
	size_t count = 0;
	int ret = marks_read(&c->elf, &marks) ? diag_no_memory(r->d) : 0;

	variables_read(&c->elf, &variables);
	vec_for_each(mark, &marks)
		count += mark_matches(mark, r->def->target);
	if (!ret)
		ret = count ? sites_limit_check(r, count) : absence_explain(r, &marks);
	vec_for_each(mark, &marks)
		if (!ret && mark_matches(mark, r->def->target))
			ret = mark_add(r, c, &variables, mark);
	vec_free(&marks);
	return ret;
}

static int usdt_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, marks_add);
}

const struct source source_usdt = {
	.letter = 'u',
	.traits = SOURCE_SCOPE_IN_SITE | SOURCE_IN_FILES,
	.help = "u USDT",
	.example = "/PATH:PROVIDER:PROBE",
	.attachment_size = sizeof(struct uprobe),
	.default_group = "uprobes",
	.expand = uprobe_expand,
	.parse = usdt_parse,
	.print = usdt_print,
	.resolve = usdt_resolve,
	.prepare = uprobe_prepare,
	.attach = uprobe_attach,
	.attach_all = uprobes_attach_all,
};
