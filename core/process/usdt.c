// SPDX-License-Identifier: GPL-2.0-only
#include "process/usdt.h"

#define NT_STAPSDT 3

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
	out->is_shadowed = out->semaphore && is_shadowed(f, out->semaphore);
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

struct elf_table variables_read(struct elf_file *f)
{
	Elf_Scn *full = elf_section_of_type(f, SHT_SYMTAB);

	return elf_table_read(f, full ?: elf_section_of_type(f, SHT_DYNSYM));
}

u64 variable_address_find(const struct elf_table *v, const char *name, size_t length)
{
	GElf_Sym sym;

	return elf_variable_find(*v, name, length, &sym) == 1 ? sym.st_value : 0;
}
