// SPDX-License-Identifier: GPL-2.0-only
/* The source of u probes: a program's USDT probes, with the arguments that its ELF notes give. */
#include "source/uprobe/file.h"
#include "source/words.h"

static const char names[USDT_ARGUMENTS][sizeof("arg12")] = { "arg1", "arg2",  "arg3",  "arg4",
							     "arg5", "arg6",  "arg7",  "arg8",
							     "arg9", "arg10", "arg11", "arg12" };

/* Parses /PATH:[PROVIDER:]PROBE. */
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
	def->qualifier = word;
	def->target = probe + 1;
	return path_unescape(def, word, d);
}

static void usdt_print(const struct definition *def, struct text *out)
{
	path_print(def->shown ?: def->qualifier, out);
	text_printf(out, ":%s", def->target);
}

static const struct type *argument_type(const struct usdt_argument *a)
{
	return a->size >= -8 && a->size <= 8 && a->size ? type_decimal(abs(a->size), a->size < 0) :
							  NULL;
}

static const struct node *register_read(struct checker *c, int offset)
{
	return offset == NO_REGISTER ? node_constant(c->arena, 0) :
				       node_context_word(c->arena, offset, 8);
}

static int argument_check_at(struct checker *c, size_t i, int column, struct operand *out)
{
	size_t number = (c->site->fields[i] - names[0]) / sizeof(*names);
	const struct usdt_argument *a = &place_of(c)->arguments.items[number];
	const struct node *n = register_read(c, a->place.base);
	const struct type *type = argument_type(a);
	struct arena *arena = c->arena;

	if (!type)
		return check_fail(
			c, column,
			"%s of %s is \"%s\", which a probe cannot read: it takes integers "
			"in general registers, in memory by those or by a symbol that the file has, and constants",
			names[number], c->site->name, a->text);
	if (a->place.index != NO_REGISTER)
		n = node_arithmetic(arena, BPF_ADD, false, n,
				    node_arithmetic(arena, BPF_MUL, false,
						    register_read(c, a->place.index),
						    node_constant(arena, a->place.scale)));
	n = node_add(arena, n, a->place.number);
	if (a->place.in_memory)
		n = node_load(arena, node_cast(arena, n, site_word_size(c), false), type->size,
			      SPACE_USER);
	*out = operand_of_number(node_cast(arena, n, type->size, type->flags & TYPE_SIGNED), type);
	out->is_variable = true;
	return 0;
}

static int usdt_add(struct resolver *r, const struct site *site, struct site_context *context)
{
	const struct user_place *place = site->place;
	const char *fields[USDT_ARGUMENTS];

	context->traits |= SITE_RECORDS_FIELDS | SITE_NUMBERS_FIELDS;
	context->argument = NULL;
	context->field = argument_check_at;
	context->fields = fields;
	/* The readable arguments come first. */
	for (size_t i = 0; i < place->arguments.count; i++)
		if (argument_type(&place->arguments.items[i]))
			fields[context->field_count++] = names[i];
	context->default_count = context->field_count;
	for (size_t i = 0; i < place->arguments.count; i++) {
		if (argument_type(&place->arguments.items[i]))
			continue;
		fields[context->field_count++] = names[i];
		if (remark_add(r, "note %s of %s cannot be read", names[i], site->name))
			return diag_code(r->d);
	}
	return site_add(r, site, context);
}

static int usdt_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, usdts_analyse, usdt_add);
}

const struct source source_usdt = {
	.letter = 'u',
	.traits = SOURCE_QUALIFIER_IN_SITE | SOURCE_IN_FILES,
	.help = "u USDT",
	.example = "/PATH:PROVIDER:PROBE",
	.parse = usdt_parse,
	.print = usdt_print,
	.resolve = usdt_resolve,
	UPROBE_OPERATIONS,
};
