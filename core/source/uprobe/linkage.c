// SPDX-License-Identifier: GPL-2.0-only
/* Finds where a jump through the PLT leads, as far as the files tell. Each hit checks that. */
#include "process/search.h"
#include "source/uprobe/analysis.h"

static void relocations_read(struct analysed_file *f, Elf_Scn *section, const GElf_Shdr *header)
{
	struct elf_file *elf = &f->code.elf;
	Elf_Data *all = elf_section_read(elf, section);
	struct elf_table symbols = elf_table_read(elf, elf_getscn(elf->elf, header->sh_link));
	GElf_Rela r;

	for (int i = 0; all && gelf_getrela(all, i, &r); i++) {
		struct slot slot = { .address = r.r_offset };
		GElf_Sym symbol;

		if (GELF_R_TYPE(r.r_info) == ARCH_IRELATIVE)
			slot.resolver = r.r_addend;
		else if (GELF_R_SYM(r.r_info) && symbols.names && !r.r_addend &&
			 gelf_getsym(symbols.entries, GELF_R_SYM(r.r_info), &symbol))
			slot.symbol = elf_name(symbols.names, symbol.st_name);
		if (slot.resolver || slot.symbol)
			vec_add(&f->slots, slot);
	}
}

/* Opens the libraries that the probed file needs. One that is being written takes no probe. */
static void libraries_open(struct analysis *s)
{
	struct needed found[PLACE_FILES] = { { s->files->code.fd, (char *)s->files->path } };
	struct diag ignored;

	s->has_libraries = true;
	s->file_count = needed_open(found, ARRAY_SIZE(found));
	for (size_t i = 1; i < s->file_count; i++) {
		struct analysed_file *f = &s->files[i];

		f->path = found[i].path;
		f->lease = lease_take(found[i].fd, s->daemon);
		f->is_usable = !user_code_open(&f->code, found[i].fd, f->path, &ignored) &&
			       f->lease.state != LEASE_HAS_WRITER &&
			       f->code.is_32_bits == s->files->code.is_32_bits;
	}
}

/* Adds every version of the function, since the slot does not say which one it gets. */
static void definitions_add(struct analysed_file *f, const char *name, struct callees *out)
{
	size_t at = 0;

	if (!f->exports.count) {
		vec_for_each(symbol, &f->code.binary.symbols)
			if (!symbol->is_local)
				vec_add(&f->exports, *symbol);
		vec_sort(&f->exports, binary_name_order);
	}
	/* This finds the first export whose name does not sort before the one that is sought. */
	for (size_t end = f->exports.count; at < end;) {
		size_t middle = (at + end) / 2;

		if (strcmp(f->exports.items[middle].name, name) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (u64 last = 0; at < f->exports.count && streq(f->exports.items[at].name, name); at++) {
		const struct binary_symbol *symbol = &f->exports.items[at];

		if (symbol->offset == last)
			continue;
		last = symbol->offset;
		if (symbol->indirect)
			implementations_find(&f->code, user_code_address(&f->code, last), out);
		else if (out->count < IMPLEMENTATIONS_MAX)
			out->addresses[out->count++] = user_code_address(&f->code, last);
	}
}

struct callees callees_find(struct analysis *s, u32 file, u64 address)
{
	struct analysed_file *f = &s->files[file];
	struct callees found = { .file = file };
	const struct slot *slot;
	GElf_Shdr header;

	if (!f->has_slots) {
		for (Elf_Scn *t = NULL; gelf_getshdr(t = elf_nextscn(f->code.elf.elf, t), &header);)
			if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
				relocations_read(f, t, &header);
		vec_sort(&f->slots, by_leading_address);
		f->has_slots = true;
	}
	slot = address ? vec_search(&f->slots, &address, by_leading_address) : NULL;
	if (slot && slot->resolver)
		implementations_find(&f->code, slot->resolver, &found);
	found.is_certain = found.count;
	for (u32 i = 0; slot && slot->symbol && !found.count && i < s->file_count; i++) {
		found.file = i;
		if (s->files[i].is_usable)
			definitions_add(&s->files[i], slot->symbol, &found);
		if (!found.count && !s->has_libraries)
			libraries_open(s);
	}
	return found;
}
