// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "process/binary.h"

int regular_file_open(const char *path, struct diag *d)
{
	struct stat st;
	int fd;

	/* Before the open, which alone can set a device going. */
	if (!stat(path, &st) && !S_ISREG(st.st_mode))
		return diag_fail(d, EINVAL, 0, "%s is not a regular file", path);
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 && errno == EDEADLK)
		return diag_fail(d, EINVAL, 0, "%s is inside this mount", path);
	return fd < 0 ? diag_errno(d, errno, "cannot open %s", path) : fd;
}

static int segments_read(struct binary *b, Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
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

static int symbol_add(struct binary *b, const GElf_Sym *sym, const char *name)
{
	int type = GELF_ST_TYPE(sym->st_info);

	if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !name || !*name ||
	    sym->st_shndx == SHN_UNDEF)
		return 0;
	vec_for_each(segment, &b->code) {
		struct binary_symbol *symbol;

		if (sym->st_value - segment->address >= segment->size)
			continue;
		name = arena_strndup(&b->names, name, strcspn(name, "@"));
		symbol = name ? vec_push(&b->symbols) : NULL;
		if (!symbol)
			return -ENOMEM;
		*symbol =
			(struct binary_symbol){ sym->st_value - segment->address + segment->offset,
						sym->st_size, type == STT_GNU_IFUNC, name };
		break;
	}
	return 0;
}

static void debug_path_find(Elf_Data *notes, struct text *path)
{
	size_t at = 0, name, id;
	GElf_Nhdr note;

	while ((at = gelf_getnote(notes, at, &note, &name, &id))) {
		if (note.n_type != NT_GNU_BUILD_ID || path->length)
			continue;
		text_puts(path, "/usr/lib/debug/.build-id/");
		for (size_t i = 0; i < min(note.n_descsz, 64); i++)
			text_printf(path, i ? "%02x" : "%02x/", ((u8 *)notes->d_buf)[id + i]);
		text_puts(path, ".debug");
	}
}

static int sections_read(struct binary *b, Elf *elf, struct text *debug_path)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym sym;
	int ret = 0;

	while (!ret && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		bool symbols = header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM;
		Elf_Data *data =
			symbols || header.sh_type == SHT_NOTE ? elf_getdata(section, NULL) : NULL;

		if (data && !symbols)
			debug_path_find(data, debug_path);
		for (int i = 0; data && symbols && !ret && gelf_getsym(data, i, &sym); i++)
			ret = symbol_add(b, &sym, elf_strptr(elf, header.sh_link, sym.st_name));
	}
	return ret;
}

static int debug_file_read(struct binary *b, struct text *path)
{
	int fd = open(text_string(path), O_RDONLY | O_CLOEXEC);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
	int ret = elf ? sections_read(b, elf, path) : 0;

	elf_end(elf);
	fd_close(&fd);
	return ret;
}

/* Of several names for one place, the one that people know comes first. */
static int by_offset(const void *left, const void *right)
{
	const struct binary_symbol *a = left, *b = right;

	return compare(a->offset, b->offset)				   ?:
		       compare(strspn(a->name, "_"), strspn(b->name, "_")) ?:
		       compare(strlen(a->name), strlen(b->name));
}

int binary_read(struct binary *b, int fd, const char *path, struct diag *d)
{
	struct text debug_path = {};
	Elf *elf;
	int ret;

	elf_version(EV_CURRENT);
	/* Not mapped: a file that shrinks meanwhile would raise SIGBUS. */
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return diag_fail(d, ENOEXEC, 0, "%s is not an ELF program or library", path);
	}
	ret = segments_read(b, elf)			 ?:
		      sections_read(b, elf, &debug_path) ?:
							   debug_file_read(b, &debug_path);
	elf_end(elf);
	text_free(&debug_path);
	vec_sort(&b->symbols, by_offset);
	return ret ? diag_no_memory(d) : 0;
}

void binary_free(struct binary *b)
{
	vec_free(&b->symbols);
	vec_free(&b->code);
	arena_free(&b->names);
}

const struct binary_symbol *binary_find(const struct binary *b, u64 offset)
{
	const struct binary_symbol *all = b->symbols.items;
	size_t low = 0, high = b->symbols.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (all[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low--)
		return NULL;
	while (low && all[low - 1].offset == all[low].offset)
		low--;
	return offset - all[low].offset < max(all[low].size, 1) ? &all[low] : NULL;
}

bool binary_is_code(const struct binary *b, u64 offset)
{
	vec_for_each(segment, &b->code)
		if (offset - segment->offset < segment->size)
			return true;
	return false;
}
