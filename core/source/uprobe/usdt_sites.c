// SPDX-License-Identifier: GPL-2.0-only
/* Finds the sites of a u probe. */
#include <fnmatch.h>

#include "process/usdt.h"
#include "source/uprobe/analysis.h"

/* Parses [-]SIZE@OPERAND. A floating-point argument has an f after its size, and is unreadable. */
static void argument_parse(const struct elf_table *variables, u64 address, struct usdt_argument *a)
{
	char *end;
	long size = strtol(a->text, &end, 10);
	const char *symbol = NULL;
	size_t length;
	u64 variable;

	if (*end != '@' || size < -8 || size > 8 ||
	    !arch_operand_parse(end + 1, &a->place, &symbol, &length))
		return;
	if (symbol) {
		/* A variable is as far from the probe in memory as it is in the file. */
		variable = variable_address_find(variables, symbol, length);
		if (!variable)
			return;
		a->place.base = ARCH_IP;
		a->place.number = (s64)(a->place.number + variable - address);
	}
	a->size = (int)size;
}

/* Returns the length of the first argument. Blanks part the arguments, except in brackets. */
static size_t argument_length(const char *text)
{
	bool in_brackets = false;
	size_t length = 0;

	for (; text[length] && (in_brackets || text[length] != ' '); length++)
		in_brackets = text[length] == '[' || (in_brackets && text[length] != ']');
	return length;
}

/* The site must be a whole nop, which either takes a breakpoint or was made long for a probe. */
static int site_check(struct user_code *c, const struct usdt *usdt, struct diag *d)
{
	struct user_place place = { .offset = usdt->offset };
	instruction_list code __cleanup(vec_free) = {};
	bool is_nop;

	if (user_code_has_offset(c, usdt->offset))
		user_code_decode(c, user_code_address(c, usdt->offset), 1, &code);
	is_nop = code.count && code.items->is_nop;
	if (is_nop && !code.items->may_become_call)
		is_nop = !breakpoint_choose(c, &place, d) && !place.moved;
	if (!is_nop)
		return diag_fail(d, EINVAL, 0,
				 "its note gives the offset 0x%llx, where there is no nop",
				 usdt->offset);
	if (!usdt->is_shadowed)
		return 0;
	return diag_fail(
		d, EINVAL, 0,
		"its semaphore shares a page of the file with an earlier segment, where the "
		"kernel would raise it in a new process; link with -z separate-loadable-segments, "
		"or for processes that run already use p FILE:0x%llx(0x%llx)",
		usdt->offset, usdt->semaphore);
}

static void usdt_add(struct analysis *s, const struct elf_table *variables, const struct usdt *usdt,
		     const char *name)
{
	struct usdt_argument arguments[USDT_ARGUMENTS] = {};
	struct user_code *c = &s->files->code;
	const char *text = usdt->arguments;
	struct user_place place = { .offset = usdt->offset,
				    .semaphore = usdt->semaphore,
				    .is_32_bits = c->is_32_bits,
				    .lacks_base = usdt->lacks_base,
				    .name = name,
				    .arguments.items = arguments };

	if (site_check(c, usdt, s->d)) {
		finding_add(s, FOUND_OBSTACLE, &place);
		return;
	}
	while (*(text += strspn(text, " ")) && place.arguments.count < USDT_ARGUMENTS) {
		struct usdt_argument *a = &arguments[place.arguments.count++];
		size_t length = argument_length(text);

		snprintf(a->text, sizeof(a->text), "%.*s", (int)length, text);
		if (length < sizeof(a->text))
			argument_parse(variables, user_code_address(c, usdt->offset), a);
		text += length;
	}
	finding_add(s, FOUND_PLACE, &place);
}

int usdts_analyse(struct analysis *s)
{
	const char *target = s->def->target, *colon = strrchr(target, ':');
	struct suggestion near = suggestion_for(colon ? colon + 1 : target);
	usdt_list usdts __cleanup(vec_free) = {};
	struct elf_table variables;
	size_t count = 0;

	if (usdts_read(&s->files->code.elf, &usdts))
		return diag_no_memory(s->d);
	if (!usdts.count)
		return diag_fail(s->d, ENOENT, 0, "%s has no USDT probes", s->def->qualifier);
	variables = variables_read(&s->files->code.elf);
	vec_for_each(usdt, &usdts) {
		char whole[2 * (LIMIT_SYMBOL + 1)];

		snprintf(whole, sizeof(whole), "%s:%s", usdt->provider, usdt->name);
		if (fnmatch(target, colon ? whole : usdt->name, 0))
			suggestion_offer(&near, usdt->name);
		else if (++count <= LIMIT_FILE_SITES)
			usdt_add(s, &variables, usdt, whole);
	}
	if (count)
		return findings_limit_check(s, count);
	diag_set(s->d, ENOENT, 0, "no USDT probe \"%s\" in %s; tracefs --list shows them", target,
		 s->def->qualifier);
	return suggestion_add(&near, s->d);
}
