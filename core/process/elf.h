/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads an ELF file that a traced user may have made. Whatever sizes the file claims, reading it
 * takes no more than a given amount of memory, and time in proportion to that.
 */
#pragma once

#include <gelf.h>

#include "base/diag.h"
#include "base/text.h"
#include "base/vec.h"

struct elf_file {
	Elf *elf;
	int fd; /* not owned */
	GElf_Ehdr header;
	size_t bytes_left; /* how much more memory the reading may take */
	bool is_too_large; /* something was left unread because of that limit */
	struct charge charge;
	Elf_Data *section_names;
};

/* A section of symbols or of dynamic entries, and the string table that it links to. */
struct elf_table {
	Elf_Data *entries;
	Elf_Data *names; /* NULL if either section cannot be read */
};

/* Opens a regular file, and never a device or a FIFO that has its name. Returns the fd. */
int regular_file_open(const char *path, struct diag *d);
/* Gives the path of an open file, or "". */
void fd_path_read(int fd, char out[PATH_MAX]);

/* The path is only for messages. Close f even on failure; the caller still owns fd. */
int elf_file_open(struct elf_file *f, int fd, size_t max_bytes, const char *path, struct diag *d);
void elf_file_close(struct elf_file *f);
/* Counts the bytes against the file's limit. Returns false if they do not fit. */
bool elf_file_spend(struct elf_file *f, size_t bytes);
/* Returns a section's contents, or NULL if the section is NULL, has no contents or is too large. */
Elf_Data *elf_section_read(struct elf_file *f, Elf_Scn *section);
struct elf_table elf_table_read(struct elf_file *f, Elf_Scn *section);
/* Returns the address of the first symbol that the table defines by that name, or 0. */
u64 elf_symbol_address(struct elf_table table, const char *name);
/* Gives a variable of that name, and returns at how many addresses the table has one. */
int elf_variable_find(struct elf_table table, const char *name, size_t length, GElf_Sym *out);
/* Returns the file offset of an address in a segment with any of those permissions, or 0. */
u64 elf_offset_of(struct elf_file *f, u64 address, u32 permissions);
/* These return the first section with that name or type, or NULL. header may be NULL. */
Elf_Scn *elf_section_named(struct elf_file *f, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(struct elf_file *f, u32 type);
bool elf_file_is_go(struct elf_file *f);
#define elf_word_size(f) ((f)->header.e_ident[EI_CLASS] == ELFCLASS64 ? sizeof(u64) : sizeof(u32))
/* Returns the string at an offset in a table, or "" if it is missing or exceeds LIMIT_SYMBOL. */
const char *elf_string(const char *table, size_t size, size_t offset);
#define elf_name(names, offset) elf_string((names)->d_buf, (names)->d_size, offset)
