// SPDX-License-Identifier: GPL-2.0-only
#include "process/debug.h"
#include "process/golang.h"

#define VERSION_HIDDEN 0x8000
#define UNDERSCORES_RANKED 15

int binary_segments_read(struct binary *b, struct elf_file *f)
{
	GElf_Phdr h;

	for (int i = 0; gelf_getphdr(f->elf, i, &h); i++)
		if (h.p_type == PT_LOAD && (h.p_flags & PF_X) &&
		    vec_add(&b->code, (struct binary_segment){ h.p_vaddr, h.p_offset, h.p_filesz }))
			return -ENOMEM;
	return 0;
}

/* People know a function by its name with the fewest leading underscores, then the shortest. */
static u16 rank_of(const char *name)
{
	return min(strspn(name, "_"), UNDERSCORES_RANKED) * (LIMIT_SYMBOL + 1) + strlen(name);
}

/* Makes each symbol's name, which counts from one address, count from another. */
static void names_move(struct binary *b, uintptr_t from, uintptr_t to)
{
	vec_for_each(symbol, &b->symbols)
		symbol->name = (char *)((uintptr_t)symbol->name - from + to);
}

/* Copies the whole table once, since many symbols may share a name. Returns NULL on failure. */
static const char *names_keep(struct binary *b, const Elf_Data *table)
{
	uintptr_t former = (uintptr_t)b->names.items;
	char *names =
		budget_realloc(b->names.items, b->names.bytes, b->names.bytes + table->d_size);

	if (!names)
		return NULL;
	names_move(b, former, (uintptr_t)names);
	b->names.items = names;
	names = memcpy(names + b->names.bytes, table->d_buf, table->d_size);
	b->names.count = b->names.bytes += table->d_size;
	/* A symbol's version is no part of its name. */
	for (char *at = names; (at = memchr(at, '@', names + table->d_size - at));)
		*at = '\0';
	return names;
}

/* Reads the symbol table of that type. A file has at most one. */
static int symbols_read(struct binary *b, struct elf_file *f, u32 type)
{
	struct elf_table table = elf_table_read(f, elf_section_of_type(f, type));
	const char *names, *at;
	Elf_Data *versions = NULL;
	GElf_Versym version;
	GElf_Sym sym;

	if (!table.names || !table.names->d_size)
		return 0;
	if (type == SHT_DYNSYM)
		versions = elf_section_read(f, elf_section_of_type(f, SHT_GNU_versym));
	names = names_keep(b, table.names);
	if (!names)
		return -ENOMEM;
	for (int i = 0; gelf_getsym(table.entries, i, &sym); i++) {
		const struct binary_segment *segment = binary_segment_at(b, sym.st_value);
		const char *name = elf_string(names, table.names->d_size, sym.st_name);
		int kind = GELF_ST_TYPE(sym.st_info);
		struct binary_symbol symbol = { .size = sym.st_size, .name = name };

		if ((kind != STT_FUNC && kind != STT_GNU_IFUNC) || !sym.st_shndx || !*name ||
		    !segment)
			continue;
		symbol.offset = sym.st_value - segment->address + segment->offset;
		symbol.rank = rank_of(name);
		symbol.indirect = kind == STT_GNU_IFUNC;
		symbol.is_local = GELF_ST_BIND(sym.st_info) == STB_LOCAL;
		/* Dynamic symbols have a table of versions. Others are NAME@OLD and NAME@@DEFAULT. */
		at = strchr(elf_name(table.names, sym.st_name), '@');
		symbol.is_old = gelf_getversym(versions, i, &version) ? version & VERSION_HIDDEN :
									at && at[1] != '@';
		symbol.may_use_stack = strstr(name, ".abi0");
		if (vec_add(&b->symbols, symbol))
			return -ENOMEM;
	}
	return 0;
}

static int go_symbols_read(struct binary *b, const struct go_table *t)
{
	const char *names = names_keep(b, &t->names);
	struct go_function g;

	b->is_named_by_go = true;
	for (u64 i = 0; names && i < t->h.count; i++) {
		if (!go_function_read(t, i, &g) || !*g.code.name ||
		    !binary_segment(b, g.code.offset))
			continue;
		g.code.rank = rank_of(g.code.name);
		g.code.name = names + (g.code.name - (char *)t->names.d_buf);
		if (vec_add(&b->symbols, g.code))
			return -ENOMEM;
	}
	return names ? 0 : -ENOMEM;
}

static int by_offset(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	return compare(a->offset, b->offset) ?: compare(a->rank, b->rank);
}

int binary_name_order(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare(a->offset, b->offset);
}

int binary_read(struct binary *b, struct elf_file *f, const char *root, const char *path,
		struct diag *d)
{
	struct debug_file debug = { .fd = -1 };
	struct go_table go;
	bool failed = binary_segments_read(b, f) || symbols_read(b, f, SHT_DYNSYM) ||
		      symbols_read(b, f, SHT_SYMTAB);

	if (!failed && debug_file_open(&debug, f, root, path))
		failed = symbols_read(b, &debug.elf, SHT_SYMTAB);
	debug_file_close(&debug);
	if (!failed && elf_file_is_go(f) && !binary_mentions(b, "runtime.main") &&
	    go_table_find(f, &go))
		failed = go_symbols_read(b, &go);
	vec_sort(&b->symbols, by_offset);
	if (f->is_too_large)
		return diag_fail(
			d, ENOMEM, 0,
			"the symbols of %s are past the memory limit; mount with a larger memory=",
			path);
	return failed ? diag_no_memory(d) : 0;
}

void binary_free(struct binary *b)
{
	vec_free(&b->names);
	vec_free(&b->symbols);
	vec_free(&b->code);
}

size_t binary_bytes(const struct binary *b)
{
	return b->symbols.bytes + b->code.bytes + b->names.bytes;
}

/* In the message, each name is an offset into the names. */
void binary_pack(struct binary *b, struct message *to)
{
	names_move(b, (uintptr_t)b->names.items, 0);
	message_put_vec(to, &b->names);
	message_put_vec(to, &b->symbols);
}

int binary_unpack(struct binary *b, struct message *from)
{
	if (!message_take_vec(from, &b->names) || !message_take_vec(from, &b->symbols))
		return -ENOMEM;
	vec_for_each(symbol, &b->symbols)
		symbol->name = elf_string(b->names.items, b->names.count, (size_t)symbol->name);
	return 0;
}

/* Returns how many symbols start below the offset. */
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

const struct binary_segment *binary_segment_at(const struct binary *b, u64 address)
{
	vec_for_each(segment, &b->code)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

/* A table may keep one name as the end of another, so this can say yes too often. */
bool binary_mentions(const struct binary *b, const char *name)
{
	return b->names.count && memmem(b->names.items, b->names.count, name, strlen(name) + 1);
}
