// SPDX-License-Identifier: GPL-2.0-only
/* The survey for a u probe. */
#include <fnmatch.h>
#include <stdio.h>

#include "base/limits.h"
#include "process/marks.h"
#include "source/uprobe/survey.h"

#define NAME_SIZE (2 * (LIMIT_SYMBOL + 1))

static s16 offset_of(const struct arch_register *r)
{
	return (s16)(r ? (int)r->offset : NO_REGISTER);
}

/* [-]SIZE@OPERAND. A floating-point one has an f after its size. */
static void argument_parse(const struct variables *variables, u64 address, struct mark_argument *a)
{
	char *end;
	long size = strtol(a->text, &end, 10);
	struct arch_operand o;
	u64 variable;

	if (*end != '@' || size < -8 || size > 8 || !arch_operand_parse(end + 1, &o))
		return;
	a->place = (struct arch_place){ o.number, offset_of(o.base), offset_of(o.index), o.scale,
					o.in_memory };
	if (o.symbol) {
		/* A variable is as far from the probe in memory as it is in the file. */
		variable = variable_address_find(variables, o.symbol, o.symbol_length);
		if (!variable)
			return;
		a->place.base = ARCH_IP;
		a->place.number = (s64)(o.number + variable - address);
	}
	a->size = (int)size;
}

static size_t argument_length(const char *text)
{
	bool in_brackets = false;
	size_t length = 0;

	for (; text[length] && (in_brackets || text[length] != ' '); length++)
		in_brackets = text[length] == '[' || (in_brackets && text[length] != ']');
	return length;
}

static size_t arguments_parse(const struct variables *variables, u64 address, const char *text,
			      struct mark_argument out[MARK_ARGUMENTS])
{
	size_t count = 0;

	while (*(text += strspn(text, " ")) && count < MARK_ARGUMENTS) {
		struct mark_argument *a = &out[count++];
		size_t length = argument_length(text);

		snprintf(a->text, sizeof(a->text), "%.*s", (int)length, text);
		if (length < sizeof(a->text))
			argument_parse(variables, address, a);
		text += length;
	}
	return count;
}

/* The nop must be a whole instruction, and one that takes a probe or was made long to take one. */
static int nop_check(struct user_code *c, const struct mark *mark, struct diag *d)
{
	struct user_place place = { .offset = mark->offset };
	instruction_list code = {};
	bool is_nop;

	if (user_code_has_offset(c, mark->offset))
		user_code_decode(c, user_code_address(c, mark->offset), 1, &code);
	is_nop = code.count && code.items->is_nop;
	if (is_nop && !code.items->may_become_call)
		is_nop = !place_settle(c, &place, d) && !place.moved;
	vec_free(&code);
	if (is_nop)
		return 0;
	return diag_fail(d, EINVAL, 0, "its note gives the offset 0x%llx, where there is no nop",
			 mark->offset);
}

static void mark_add(struct survey *s, const struct variables *variables, const struct mark *mark)
{
	struct mark_argument arguments[MARK_ARGUMENTS] = {};
	struct user_code *c = &s->files->code;
	char name[NAME_SIZE];
	struct user_place place = { .offset = mark->offset,
				    .semaphore = mark->semaphore,
				    .is_32_bits = c->is_32_bits,
				    .lacks_base = mark->lacks_base,
				    .name = name,
				    .arguments = arguments };

	snprintf(name, sizeof(name), "%s:%s", mark->provider, mark->name);
	if (nop_check(c, mark, s->d)) {
		finding_add_obstacle(s, &place);
		return;
	}
	place.argument_count = arguments_parse(variables, user_code_address(c, mark->offset),
					       mark->arguments, arguments);
	finding_add_place(s, &place);
}

static bool mark_matches(const struct mark *mark, const char *pattern)
{
	char whole[NAME_SIZE];

	snprintf(whole, sizeof(whole), "%s:%s", mark->provider, mark->name);
	return !fnmatch(pattern, strchr(pattern, ':') ? whole : mark->name, 0);
}

static int absence_explain(struct survey *s, const mark_list *marks)
{
	const struct definition *def = s->def;
	const char *colon = strrchr(def->target, ':');
	struct suggestion near = suggestion_for(colon ? colon + 1 : def->target);

	if (!marks->count)
		return diag_fail(s->d, ENOENT, 0, "%s has no USDT probes", def->qualifier);
	vec_for_each(mark, marks)
		suggestion_offer(&near, mark->name);
	diag_set(s->d, ENOENT, 0, "no USDT probe \"%s\" in %s; tracefs --list shows them",
		 def->target, def->qualifier);
	return suggestion_add(&near, s->d);
}

int marks_survey(struct survey *s)
{
	struct elf_file *elf = &s->files->code.elf;
	struct variables variables;
	mark_list marks = {};
	size_t count = 0;
	int ret = marks_read(elf, &marks) ? diag_no_memory(s->d) : 0;

	variables_read(elf, &variables);
	vec_for_each(mark, &marks)
		count += mark_matches(mark, s->def->target);
	if (!ret)
		ret = count ? findings_limit_check(s, count) : absence_explain(s, &marks);
	vec_for_each(mark, &marks)
		if (!ret && mark_matches(mark, s->def->target))
			mark_add(s, &variables, mark);
	vec_free(&marks);
	return ret;
}
