// SPDX-License-Identifier: GPL-2.0-only
/* Reads the USDT probes that a program's ELF notes describe, and finds the sites of a u probe. */
#include <fnmatch.h>

#include "source/uprobe/analysis.h"

#define NT_STAPSDT 3

/*
 * An ELF note has three addresses and three strings. The second address is where .stapsdt.base was
 * at link time, which shows how far a later tool has moved everything. Some generators leave it 0.
 */
static bool elf_note_decode(struct elf_file *f, const char *note, size_t size, u64 base,
			    struct usdt *out)
{
	const char **strings[] = { &out->provider, &out->name, &out->arguments };
	size_t word = elf_word_size(f);
	u64 addresses[3] = {}, shift;
	size_t at = 3 * word;

	if (size < at)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		memcpy(&addresses[i], note + i * word, word);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = elf_string(note, size, at);
		at += strlen(*strings[i]) + 1;
	}
	out->lacks_base = base && !addresses[1];
	shift = base && addresses[1] ? base - addresses[1] : 0;
	out->offset = elf_offset_of(f, addresses[0] + shift, PF_X);
	out->semaphore = addresses[2] ? elf_offset_of(f, addresses[2] + shift, PF_W) : 0;
	return *out->provider && *out->name && out->offset && !addresses[2] == !out->semaphore;
}

int usdts_read(struct elf_file *f, usdt_list *out)
{
	GElf_Shdr header;
	u64 base = elf_section_named(f, ".stapsdt.base", &header) ? header.sh_addr : 0;
	Elf_Data *notes = elf_section_read(f, elf_section_named(f, ".note.stapsdt", NULL));
	size_t next = 0, owner, at;
	struct usdt usdt;
	GElf_Nhdr note;

	while (notes && (next = gelf_getnote(notes, next, &note, &owner, &at)))
		if (note.n_type == NT_STAPSDT &&
		    elf_note_decode(f, (char *)notes->d_buf + at, note.n_descsz, base, &usdt) &&
		    vec_add(out, usdt))
			return -ENOMEM;
	return f->is_too_large ? -ENOMEM : 0;
}

/* Parses [-]SIZE@OPERAND. A floating-point argument has an f after its size, and is unreadable. */
static void argument_parse(struct elf_table variables, u64 address, struct usdt_argument *a)
{
	char *end;
	long size = strtol(a->text, &end, 10);
	const char *symbol = NULL;
	GElf_Sym variable;
	size_t length;

	if (*end != '@' || size < -8 || size > 8 ||
	    !arch_operand_parse(end + 1, &a->place, &symbol, &length))
		return;
	if (symbol) {
		/* A variable is as far from the probe in memory as it is in the file. */
		if (elf_variable_find(variables, symbol, length, &variable) != 1)
			return;
		a->place.base = ARCH_IP;
		a->place.number = (s64)(a->place.number + variable.st_value - address);
	}
	a->size = (int)size;
}

/*
 * The kernel raises a semaphore in the first writable mapping of its page of the file. If an
 * earlier segment ends in that page, as lld's RELRO may, that is not where the program looks.
 */
static bool is_shadowed(struct elf_file *f, u64 offset)
{
	u64 page = getpagesize();
	GElf_Phdr h;

	for (int i = 0; gelf_getphdr(f->elf, i, &h); i++)
		if (h.p_type == PT_LOAD && (h.p_flags & PF_W) && h.p_filesz &&
		    offset >= h.p_offset / page * page &&
		    offset < ALIGN(h.p_offset + h.p_filesz, page))
			return offset - h.p_offset >= h.p_filesz;
	return false;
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
	if (!usdt->semaphore || !is_shadowed(&c->elf, usdt->semaphore))
		return 0;
	return diag_fail(
		d, EINVAL, 0,
		"its semaphore shares a page of the file with an earlier segment, where the "
		"kernel would raise it in a new process; link with -z separate-loadable-segments, "
		"or for processes that run already use p FILE:0x%llx(0x%llx)",
		usdt->offset, usdt->semaphore);
}

static void usdt_add(struct analysis *s, struct elf_table variables, const struct usdt *usdt,
		     const char *name)
{
	struct usdt_argument arguments[USDT_ARGUMENTS] = {};
	struct user_code *c = s->files;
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
		size_t length = 0;

		/* Blanks part the arguments, except in brackets. */
		while (text[length] && text[length] != ' ')
			length += text[length] == '[' ? strcspn(text + length, "]") : 1;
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
	struct elf_file *elf = &s->files->elf;
	struct elf_table variables;
	size_t count = 0;

	if (usdts_read(elf, &usdts))
		return diag_no_memory(s->d);
	if (!usdts.count)
		return diag_fail(s->d, ENOENT, 0, "%s has no USDT probes", s->def->qualifier);
	variables = elf_table_read(elf, elf_section_of_type(elf, SHT_SYMTAB) ?:
						elf_section_of_type(elf, SHT_DYNSYM));
	vec_for_each(usdt, &usdts) {
		char whole[2 * (LIMIT_SYMBOL + 1)];

		snprintf(whole, sizeof(whole), "%s:%s", usdt->provider, usdt->name);
		if (fnmatch(target, colon ? whole : usdt->name, 0))
			suggestion_offer(&near, usdt->name);
		else if (++count <= LIMIT_FILE_SITES)
			usdt_add(s, variables, usdt, whole);
	}
	if (count)
		return findings_limit_check(s, count);
	diag_set(s->d, ENOENT, 0, "no USDT probe \"%s\" in %s; tracefs --list shows them", target,
		 s->def->qualifier);
	return suggestion_add(&near, s->d);
}
