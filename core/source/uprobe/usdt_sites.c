// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sites of a u probe. */
#include <fnmatch.h>

#include "base/limits.h"
#include "process/usdt.h"
#include "source/uprobe/analysis.h"

#define NAME_SIZE (2 * (LIMIT_SYMBOL + 1))

static s16 offset_of(const struct arch_register *r)
{
	return (s16)(r ? (int)r->offset : NO_REGISTER);
}

/* Parses [-]SIZE@OPERAND. A floating-point argument has an f after its size, and is unreadable. */
static void argument_parse(const struct elf_table *variables, u64 address, struct usdt_argument *a)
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

static size_t arguments_parse(const struct elf_table *variables, u64 address, const char *text,
			      struct usdt_argument out[USDT_ARGUMENTS])
{
	size_t count = 0;

	while (*(text += strspn(text, " ")) && count < USDT_ARGUMENTS) {
		struct usdt_argument *a = &out[count++];
		size_t length = argument_length(text);

		snprintf(a->text, sizeof(a->text), "%.*s", (int)length, text);
		if (length < sizeof(a->text))
			argument_parse(variables, address, a);
		text += length;
	}
	return count;
}

/* The site must be a whole nop, which either takes a breakpoint or was made long for a probe. */
static int nop_check(struct user_code *c, const struct usdt *usdt, struct diag *d)
{
	struct user_place place = { .offset = usdt->offset };
	instruction_list code = {};
	bool is_nop;

	if (user_code_has_offset(c, usdt->offset))
		user_code_decode(c, user_code_address(c, usdt->offset), 1, &code);
	is_nop = code.count && code.items->is_nop;
	if (is_nop && !code.items->may_become_call)
		is_nop = !breakpoint_choose(c, &place, d) && !place.moved;
	vec_free(&code);
	if (is_nop)
		return 0;
	return diag_fail(d, EINVAL, 0, "its note gives the offset 0x%llx, where there is no nop",
			 usdt->offset);
}

static int shadow_check(const struct usdt *usdt, struct diag *d)
{
	if (!usdt->is_shadowed)
		return 0;
	return diag_fail(
		d, EINVAL, 0,
		"its semaphore shares a page of the file with an earlier segment, where the "
		"kernel would raise it in a new process; link with -z separate-loadable-segments, "
		"or for processes that run already use p FILE:0x%llx(0x%llx)",
		usdt->offset, usdt->semaphore);
}

static void usdt_add(struct analysis *s, const struct elf_table *variables, const struct usdt *usdt)
{
	struct usdt_argument arguments[USDT_ARGUMENTS] = {};
	struct user_code *c = &s->files->code;
	char name[NAME_SIZE];
	struct user_place place = { .offset = usdt->offset,
				    .semaphore = usdt->semaphore,
				    .is_32_bits = c->is_32_bits,
				    .lacks_base = usdt->lacks_base,
				    .name = name,
				    .arguments = arguments };

	snprintf(name, sizeof(name), "%s:%s", usdt->provider, usdt->name);
	if (nop_check(c, usdt, s->d) || shadow_check(usdt, s->d)) {
		finding_add_obstacle(s, &place);
		return;
	}
	place.argument_count = arguments_parse(variables, user_code_address(c, usdt->offset),
					       usdt->arguments, arguments);
	finding_add_place(s, &place);
}

static bool usdt_matches(const struct usdt *usdt, const char *pattern)
{
	char whole[NAME_SIZE];

	snprintf(whole, sizeof(whole), "%s:%s", usdt->provider, usdt->name);
	return !fnmatch(pattern, strchr(pattern, ':') ? whole : usdt->name, 0);
}

static int absence_explain(struct analysis *s, const usdt_list *usdts)
{
	const struct definition *def = s->def;
	const char *colon = strrchr(def->target, ':');
	struct suggestion near = suggestion_for(colon ? colon + 1 : def->target);

	if (!usdts->count)
		return diag_fail(s->d, ENOENT, 0, "%s has no USDT probes", def->qualifier);
	vec_for_each(usdt, usdts)
		suggestion_offer(&near, usdt->name);
	diag_set(s->d, ENOENT, 0, "no USDT probe \"%s\" in %s; tracefs --list shows them",
		 def->target, def->qualifier);
	return suggestion_add(&near, s->d);
}

int usdts_analyse(struct analysis *s)
{
	struct elf_file *elf = &s->files->code.elf;
	usdt_list usdts = {};
	size_t count = 0;
	int ret = usdts_read(elf, &usdts) ? diag_no_memory(s->d) : 0;
	struct elf_table variables = variables_read(elf);

	vec_for_each(usdt, &usdts)
		count += usdt_matches(usdt, s->def->target);
	if (!ret)
		ret = count ? findings_limit_check(s, count) : absence_explain(s, &usdts);
	vec_for_each(usdt, &usdts)
		if (!ret && usdt_matches(usdt, s->def->target))
			usdt_add(s, &variables, usdt);
	vec_free(&usdts);
	return ret;
}
