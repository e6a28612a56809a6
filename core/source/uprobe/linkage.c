// SPDX-License-Identifier: GPL-2.0-only
/* Where a jump through the PLT leads, as far as the files tell. The probe checks it at each hit. */
#include "process/needed.h"
#include "source/uprobe/survey.h"

static int by_address(const void *a, const void *b)
{
	return compare(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

static void relocations_read(struct surveyed_file *f, Elf_Scn *section, const GElf_Shdr *header)
{
	struct elf_file *elf = &f->code.elf;
	Elf_Scn *table = elf_getscn(elf->elf, header->sh_link);
	Elf_Data *all = elf_section_read(elf, section), *symbols = elf_section_read(elf, table);
	Elf_Data *names = NULL;
	GElf_Shdr of_symbols;
	GElf_Rela r;

	if (symbols && gelf_getshdr(table, &of_symbols))
		names = elf_section_read(elf, elf_getscn(elf->elf, of_symbols.sh_link));
	for (int i = 0; all && gelf_getrela(all, i, &r); i++) {
		struct slot slot = { .address = r.r_offset }, *kept;
		GElf_Sym symbol;

		if (GELF_R_TYPE(r.r_info) == ARCH_IRELATIVE)
			slot.resolver = r.r_addend;
		else if (GELF_R_SYM(r.r_info) && names && !r.r_addend &&
			 gelf_getsym(symbols, GELF_R_SYM(r.r_info), &symbol))
			slot.symbol = elf_string(names->d_buf, names->d_size, symbol.st_name);
		if ((slot.resolver || slot.symbol) && (kept = vec_push(&f->slots)))
			*kept = slot;
	}
}

static const struct slot *slot_find(struct surveyed_file *f, u64 address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	/* The first, at address 0, only says that they have been read. */
	if (!f->slots.count && vec_push(&f->slots)) {
		while ((section = elf_nextscn(f->code.elf.elf, section)) &&
		       gelf_getshdr(section, &header))
			if (header.sh_type == SHT_RELA && (header.sh_flags & SHF_ALLOC))
				relocations_read(f, section, &header);
		vec_sort(&f->slots, by_address);
	}
	if (!address || !f->slots.count)
		return NULL;
	return bsearch(&(struct slot){ .address = address }, f->slots.items, f->slots.count,
		       sizeof(struct slot), by_address);
}

/* One that is being written takes no probe. */
static void libraries_open(struct survey *s)
{
	struct needed found[PLACE_FILES] = { { s->files->code.fd, (char *)s->files->path } };
	struct diag ignored;

	s->has_libraries = true;
	s->file_count = needed_open(found, ARRAY_SIZE(found));
	for (size_t i = 1; i < s->file_count; i++) {
		struct surveyed_file *f = &s->files[i];

		f->path = found[i].path;
		f->lease = lease_take(found[i].fd, s->daemon);
		f->is_usable = !user_code_open(&f->code, found[i].fd, f->path, &ignored) &&
			       !f->lease.has_writer &&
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

static int by_name(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare(a->offset, b->offset);
}

/* The index of the first whose name is not less. */
static size_t export_find(struct surveyed_file *f, const char *name)
{
	size_t low = 0, high;

	if (!f->exports.count) {
		vec_for_each(symbol, &f->code.binary.symbols) {
			struct binary_symbol *kept = symbol->is_local ? NULL :
									vec_push(&f->exports);

			if (kept)
				*kept = *symbol;
		}
		vec_sort(&f->exports, by_name);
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

/* All of its versions, since the slot does not say which. */
static void definitions_add(struct surveyed_file *f, const char *name, struct callees *out)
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

void callees_find(struct survey *s, u32 file, u64 slot_address, struct callees *out)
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

void survey_close(struct survey *s)
{
	for (size_t i = 0; i < s->file_count; i++) {
		vec_free(&s->files[i].slots);
		vec_free(&s->files[i].exports);
		user_code_close(&s->files[i].code);
		if (!i)
			continue;
		close(s->files[i].code.fd);
		free((char *)s->files[i].path);
	}
}
