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

static const struct slot *slot_find(struct analysed_file *f, u64 address)
{
	GElf_Shdr header;

	if (!f->has_slots) {
		for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(f->code.elf.elf, s), &header);)
			if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
				relocations_read(f, s, &header);
		vec_sort(&f->slots, by_leading_address);
		f->has_slots = true;
	}
	return address ? vec_search(&f->slots, &address, by_leading_address) : NULL;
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

static void implementations_add(struct user_code *c, u64 resolver, struct callees *out)
{
	struct binary_symbol found[IMPLEMENTATIONS_MAX];
	size_t count = implementations_find(c, resolver, found);

	for (size_t i = 0; i < count && out->count < IMPLEMENTATIONS_MAX; i++)
		out->addresses[out->count++] = user_code_address(c, found[i].offset);
}

/* Returns the index of the first export whose name does not sort before this one. */
static size_t export_find(struct analysed_file *f, const char *name)
{
	size_t low = 0, high;

	if (!f->exports.count) {
		vec_for_each(symbol, &f->code.binary.symbols)
			if (!symbol->is_local)
				vec_add(&f->exports, *symbol);
		vec_sort(&f->exports, binary_name_order);
	}
	for (high = f->exports.count; low < high;) {
		size_t middle = (low + high) / 2;

		if (strcmp(f->exports.items[middle].name, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Adds every version of the function, since the slot does not say which one it gets. */
static void definitions_add(struct analysed_file *f, const char *name, struct callees *out)
{
	u64 last = 0;

	for (size_t i = export_find(f, name);
	     i < f->exports.count && streq(f->exports.items[i].name, name); i++) {
		const struct binary_symbol *symbol = &f->exports.items[i];

		if (symbol->offset == last)
			continue;
		last = symbol->offset;
		if (symbol->indirect)
			implementations_add(&f->code, user_code_address(&f->code, last), out);
		else if (out->count < IMPLEMENTATIONS_MAX)
			out->addresses[out->count++] = user_code_address(&f->code, last);
	}
}

void callees_find(struct analysis *s, u32 file, u64 slot_address, struct callees *out)
{
	const struct slot *slot = slot_find(&s->files[file], slot_address);

	*out = (struct callees){ .file = file };
	if (slot && slot->resolver) {
		implementations_add(&s->files[file].code, slot->resolver, out);
		out->is_certain = out->count;
		return;
	}
	for (u32 i = 0; slot && !out->count && i < s->file_count; i++) {
		out->file = i;
		if (s->files[i].is_usable)
			definitions_add(&s->files[i], slot->symbol, out);
		if (!out->count && !s->has_libraries)
			libraries_open(s);
	}
}
