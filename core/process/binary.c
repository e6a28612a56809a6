// SPDX-License-Identifier: GPL-2.0-only
#include "base/limits.h"
#include "process/binary.h"
#include "process/debug.h"

#define VERSION_HIDDEN 0x8000
#define UNDERSCORES_RANKED 15

int binary_segments_read(struct binary *b, struct elf_file *f)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(f->elf, i, &header); i++) {
		struct binary_segment *segment;

		if (header.p_type != PT_LOAD || !(header.p_flags & PF_X))
			continue;
		segment = vec_push(&b->code);
		if (!segment)
			return -ENOMEM;
		*segment =
			(struct binary_segment){ header.p_vaddr, header.p_offset, header.p_filesz };
	}
	return 0;
}

static u16 obscurity_of(const char *name)
{
	size_t underscores = 0;

	while (underscores < UNDERSCORES_RANKED && name[underscores] == '_')
		underscores++;
	return underscores * (LIMIT_SYMBOL + 1) + strlen(name);
}

static int symbol_add(struct binary *b, const GElf_Sym *sym, const struct binary_names *names,
		      bool is_old)
{
	int type = GELF_ST_TYPE(sym->st_info);
	const char *name;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || sym->st_shndx == SHN_UNDEF)
		return 0;
	name = elf_string(names->data, names->size, sym->st_name);
	vec_for_each(segment, &b->code) {
		struct binary_symbol *symbol;

		if (!*name || sym->st_value - segment->address >= segment->size)
			continue;
		symbol = vec_push(&b->symbols);
		if (!symbol)
			return -ENOMEM;
		*symbol = (struct binary_symbol){
			.offset = sym->st_value - segment->address + segment->offset,
			.size = sym->st_size,
			.obscurity = obscurity_of(name),
			.indirect = type == STT_GNU_IFUNC,
			.is_local = GELF_ST_BIND(sym->st_info) == STB_LOCAL,
			.is_old = is_old,
			.name = name,
		};
		break;
	}
	return 0;
}

/* One copy of the whole table: any number of symbols may share a name. NULL if out of memory. */
static const struct binary_names *names_keep(struct binary *b, const Elf_Data *table)
{
	struct binary_names *names = vec_push(&b->names);
	char *data = names ? budget_realloc(NULL, 0, table->d_size) : NULL;

	if (!data)
		return NULL;
	*names = (struct binary_names){ data, table->d_size };
	memcpy(data, table->d_buf, names->size);
	/* A symbol's version is no part of its name. */
	while ((data = memchr(data, '@', names->data + names->size - data)))
		*data = '\0';
	return names;
}

/* Dynamic symbols have a table of versions. Others are called NAME@OLD and NAME@@DEFAULT. */
static bool is_old_version(Elf_Data *versions, int i, const Elf_Data *strings, const GElf_Sym *sym)
{
	const char *at = strchr(elf_string(strings->d_buf, strings->d_size, sym->st_name), '@');
	GElf_Versym version;

	if (versions && gelf_getversym(versions, i, &version))
		return version & VERSION_HIDDEN;
	return at && at[1] != '@';
}

/* A file has one table of each type. */
static int symbols_read(struct binary *b, struct elf_file *f, u32 type)
{
	Elf_Data *symbols, *strings, *versions = NULL;
	const struct binary_names *names;
	GElf_Shdr header;
	GElf_Sym sym;
	int ret = 0;

	symbols = elf_section_read(f, elf_section_of_type(f, type, &header));
	strings = symbols ? elf_section_read(f, elf_getscn(f->elf, header.sh_link)) : NULL;
	if (!strings || !strings->d_size)
		return 0;
	if (type == SHT_DYNSYM)
		versions = elf_section_read(f, elf_section_of_type(f, SHT_GNU_versym, &header));
	names = names_keep(b, strings);
	if (!names)
		return -ENOMEM;
	for (int i = 0; !ret && gelf_getsym(symbols, i, &sym); i++)
		ret = symbol_add(b, &sym, names, is_old_version(versions, i, strings, &sym));
	return ret;
}

static int debug_symbols_read(struct binary *b, struct elf_file *f, const char *root,
			      const char *path)
{
	struct debug_file debug;
	int ret = 0;

	if (debug_file_open(&debug, f, root, path))
		ret = symbols_read(b, &debug.elf, SHT_SYMTAB);
	debug_file_close(&debug);
	return ret;
}

static int by_offset(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	return compare(a->offset, b->offset) ?: compare(a->obscurity, b->obscurity);
}

void binary_sort(struct binary *b)
{
	vec_sort(&b->symbols, by_offset);
}

int binary_read(struct binary *b, struct elf_file *f, const char *root, const char *path,
		struct diag *d)
{
	bool failed = binary_segments_read(b, f) || symbols_read(b, f, SHT_DYNSYM) ||
		      symbols_read(b, f, SHT_SYMTAB) || debug_symbols_read(b, f, root, path);

	binary_sort(b);
	if (f->is_too_large)
		return diag_fail(
			d, ENOMEM, 0,
			"the symbols of %s are past the memory limit; mount with a larger memory=",
			path);
	return failed ? diag_no_memory(d) : 0;
}

void binary_free(struct binary *b)
{
	vec_for_each(names, &b->names)
		budget_free(names->data, names->size);
	vec_free(&b->names);
	vec_free(&b->symbols);
	vec_free(&b->code);
}

size_t binary_bytes(const struct binary *b)
{
	size_t bytes = b->symbols.capacity * sizeof(*b->symbols.items) +
		       b->code.capacity * sizeof(*b->code.items);

	vec_for_each(names, &b->names)
		bytes += names->size;
	return bytes;
}

/* In the parcel, a name is an offset into all the tables together. */
void binary_pack(struct binary *b, struct parcel *to)
{
	struct text all = {};

	vec_for_each(symbol, &b->symbols) {
		size_t before = 0;

		vec_for_each(names, &b->names) {
			if ((size_t)(symbol->name - names->data) < names->size) {
				symbol->name = (char *)(before + (symbol->name - names->data));
				break;
			}
			before += names->size;
		}
	}
	vec_for_each(names, &b->names)
		text_add(&all, names->data, names->size);
	text_putc(&all, '\0');
	to->bytes.failed |= all.failed;
	parcel_put(to, all.data, all.length);
	parcel_put(to, b->symbols.items, b->symbols.count * sizeof(*b->symbols.items));
	text_free(&all);
}

int binary_unpack(struct binary *b, struct parcel *from)
{
	struct binary_names *names = vec_push(&b->names);

	if (!names || !(names->data = parcel_take_copy(from, 1, &names->size)) ||
	    !parcel_take_vec(from, &b->symbols))
		return -ENOMEM;
	vec_for_each(symbol, &b->symbols)
		symbol->name = elf_string(names->data, names->size, (size_t)symbol->name);
	return 0;
}

/* How many symbols start below the offset. */
static size_t count_below(const struct binary *b, u64 offset)
{
	size_t low = 0, high = b->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (b->symbols.items[middle].offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct binary_symbol *binary_find(const struct binary *b, u64 offset)
{
	size_t count = count_below(b, offset + 1);
	const struct binary_symbol *symbol;

	if (!count)
		return NULL;
	symbol = &b->symbols.items[count_below(b, b->symbols.items[count - 1].offset)];
	return offset - symbol->offset < max(symbol->size, 1) ? symbol : NULL;
}

const struct binary_segment *binary_segment(const struct binary *b, u64 offset)
{
	vec_for_each(segment, &b->code)
		if (offset - segment->offset < segment->size)
			return segment;
	return NULL;
}

/* A table may keep one name as the end of another, so this can say yes too often. */
bool binary_mentions(const struct binary *b, const char *name)
{
	vec_for_each(names, &b->names)
		if (names->data && memmem(names->data, names->size, name, strlen(name) + 1))
			return true;
	return false;
}
