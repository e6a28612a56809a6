// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives a program a symbol table that is costly to read, and leaves it able to run.
 *
 *   bloat names FILE      4,000 symbols share one name of a megabyte
 *   bloat symbols FILE    the table claims 3 GiB, which are a hole in the file
 *   bloat sections FILE   the header claims 60,000 sections
 */
#include <elf.h>
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define NAME_SIZE (1 << 20)
#define SYMBOLS 4000

static int fd;
static Elf64_Ehdr head;
static Elf64_Shdr sections[64];

static void put(const void *data, size_t size, size_t offset)
{
	if (pwrite(fd, data, size, (off_t)offset) != (ssize_t)size)
		err(1, "write");
}

static void section_replace(Elf64_Shdr *section, const void *data, size_t size)
{
	section->sh_offset = (lseek(fd, 0, SEEK_END) + 7) & ~7;
	section->sh_size = size;
	put(data, size, section->sh_offset);
}

static void names_share(Elf64_Shdr *table)
{
	static Elf64_Sym symbols[SYMBOLS];
	static char name[NAME_SIZE];

	memset(name + 1, 'a', NAME_SIZE - 2);
	for (int i = 0; i < SYMBOLS; i++)
		symbols[i] = (Elf64_Sym){
			1, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, head.e_entry + i % 512, 1
		};
	section_replace(table, symbols, sizeof(symbols));
	section_replace(&sections[table->sh_link], name, sizeof(name));
}

int main(int argc, char **argv)
{
	Elf64_Shdr *table = sections;

	fd = argc == 3 ? open(argv[2], O_RDWR) : -1;
	if (read(fd, &head, sizeof(head)) < 0 ||
	    pread(fd, sections, sizeof(sections), (off_t)head.e_shoff) < 0)
		errx(2, "usage: bloat names|symbols|sections FILE");
	while (table->sh_type != SHT_SYMTAB)
		table++;
	if (!strcmp(argv[1], "names")) {
		names_share(table);
	} else if (!strcmp(argv[1], "symbols")) {
		table->sh_size = sizeof(Elf64_Sym) << 27;
		put("", 1, table->sh_offset + table->sh_size);
	}
	put(sections, head.e_shnum * sizeof(*sections), head.e_shoff);
	if (!strcmp(argv[1], "sections")) {
		head.e_shnum = 60000;
		put("", 1, head.e_shoff + head.e_shnum * sizeof(*sections));
	}
	put(&head, sizeof(head), 0);
	return 0;
}
