// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>

#include "process/elf.h"

int regular_file_open(const char *path, struct diag *d)
{
	/* The first open uses O_PATH, because an ordinary open can set a device going. */
	int place __cleanup(fd_close) = open(path, O_PATH | O_CLOEXEC), fd;
	struct stat st;

	if (place < 0)
		return diag_errno(d, errno, "cannot open %s", path);
	if (fstat(place, &st) || !S_ISREG(st.st_mode))
		return diag_fail(d, EINVAL, 0, "%s is not a regular file", path);
	fd = open(path_format("/proc/self/fd/%d", place), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 && errno == EDEADLK)
		return diag_fail(d, EINVAL, 0, "%s is inside this mount", path);
	return fd < 0 ? diag_errno(d, errno, "cannot open %s", path) : fd;
}

void fd_path_read(int fd, char out[PATH_MAX])
{
	ssize_t length = readlink(path_format("/proc/self/fd/%d", fd), out, PATH_MAX - 1);

	out[max(length, 0)] = '\0';
}

int elf_file_open(struct elf_file *f, int fd, size_t max_bytes, const char *path, struct diag *d)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} h = {};
	bool is_elf = pread(fd, &h, sizeof(h), 0) == sizeof(h) && !memcmp(&h, ELFMAG, SELFMAG) &&
		      h.wide.e_ident[EI_DATA] == ELFDATA2LSB;
	bool is_wide = h.wide.e_ident[EI_CLASS] == ELFCLASS64;
	size_t sections = is_wide ? h.wide.e_shnum : h.narrow.e_shnum;
	size_t segments = is_wide ? h.wide.e_phnum : h.narrow.e_phnum;
	/* A count of 0 says that the true one is too large for the header. */
	bool is_uncounted = !sections && (is_wide ? h.wide.e_shoff : h.narrow.e_shoff);

	*f = (struct elf_file){ .fd = fd, .bytes_left = max_bytes };
	/* libelf makes room for every section as it opens a file, so it must not see a huge count. */
	if (is_elf &&
	    (sections > LIMIT_ELF_SECTIONS || is_uncounted || segments > LIMIT_ELF_SEGMENTS))
		return diag_fail(d, E2BIG, 0, "%s is past the limit of %d sections and %d segments",
				 path, LIMIT_ELF_SECTIONS, LIMIT_ELF_SEGMENTS);
	elf_version(EV_CURRENT);
	/* The file is read and not mapped, because one that shrinks would raise SIGBUS. */
	f->elf = is_elf ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	if (!gelf_getehdr(f->elf, &f->header))
		return diag_fail(d, ENOEXEC, 0, "%s is not an ELF program or library", path);
	f->section_names = elf_section_read(f, elf_getscn(f->elf, f->header.e_shstrndx));
	return 0;
}

void elf_file_close(struct elf_file *f)
{
	elf_end(f->elf);
	charge_release(&f->charge);
	f->elf = NULL;
}

bool elf_file_spend(struct elf_file *f, size_t bytes)
{
	if (bytes > f->bytes_left || !charge_take(&f->charge, bytes, CLAIM_PASSING)) {
		f->is_too_large = true;
		return false;
	}
	f->bytes_left -= bytes;
	return true;
}

Elf_Data *elf_section_read(struct elf_file *f, Elf_Scn *section)
{
	GElf_Shdr header;
	GElf_Chdr packed;
	Elf_Data *data;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
	    !elf_file_spend(f, header.sh_size))
		return NULL;
	if ((header.sh_flags & SHF_COMPRESSED) &&
	    (!gelf_getchdr(section, &packed) || !elf_file_spend(f, packed.ch_size) ||
	     elf_compress(section, 0, 0) < 0))
		return NULL;
	data = elf_getdata(section, NULL);
	return data && data->d_buf ? data : NULL;
}

struct elf_table elf_table_read(struct elf_file *f, Elf_Scn *section)
{
	struct elf_table table = { .entries = elf_section_read(f, section) };
	GElf_Shdr header;

	if (table.entries && gelf_getshdr(section, &header))
		table.names = elf_section_read(f, elf_getscn(f->elf, header.sh_link));
	return table;
}

u64 elf_symbol_address(struct elf_table table, const char *name)
{
	GElf_Sym sym;

	for (int i = 0; table.names && gelf_getsym(table.entries, i, &sym); i++)
		if (sym.st_shndx && streq(elf_name(table.names, sym.st_name), name))
			return sym.st_value;
	return 0;
}

int elf_variable_find(struct elf_table table, const char *name, size_t length, GElf_Sym *out)
{
	int count = 0;
	GElf_Sym sym;

	*out = (GElf_Sym){};
	for (int i = 0; table.names && gelf_getsym(table.entries, i, &sym); i++) {
		const char *own = elf_name(table.names, sym.st_name);

		if (GELF_ST_TYPE(sym.st_info) != STT_OBJECT || sym.st_shndx == SHN_UNDEF ||
		    strncmp(own, name, length) != 0 || own[length])
			continue;
		count += sym.st_value != out->st_value;
		*out = sym;
	}
	return count;
}

u64 elf_offset_of(struct elf_file *f, u64 address, u32 permissions)
{
	GElf_Phdr h;

	for (int i = 0; gelf_getphdr(f->elf, i, &h); i++)
		if (h.p_type == PT_LOAD && (h.p_flags & permissions) &&
		    address - h.p_vaddr < h.p_filesz)
			return address - h.p_vaddr + h.p_offset;
	return 0;
}

const char *elf_string(const char *table, size_t size, size_t offset)
{
	if (offset >= size || !memchr(table + offset, 0, min(size - offset, LIMIT_SYMBOL + 1)))
		return "";
	return table + offset;
}

Elf_Scn *elf_section_named(struct elf_file *f, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	header = header ?: &unwanted;
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(f->elf, s), header);)
		if (f->section_names && streq(elf_name(f->section_names, header->sh_name), name))
			return s;
	return NULL;
}

bool elf_file_is_go(struct elf_file *f)
{
	return elf_section_named(f, ".go.buildinfo", NULL) ||
	       elf_section_named(f, ".gopclntab", NULL);
}

Elf_Scn *elf_section_of_type(struct elf_file *f, u32 type)
{
	GElf_Shdr header;

	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(f->elf, s), &header);)
		if (header.sh_type == type)
			return s;
	return NULL;
}
