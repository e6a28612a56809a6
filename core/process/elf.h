/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An ELF file that a traced user may have made. Whatever it claims of itself, reading it takes
 * no more memory than its room, and time in proportion.
 */
#ifndef PROCESS_ELF_H
#define PROCESS_ELF_H

#include <gelf.h>

#include "base/budget.h"
#include "base/diag.h"

struct elf_file {
	Elf *elf;
	GElf_Ehdr header;
	size_t room; /* what it may yet take */
	bool is_too_large; /* something was left unread for want of room */
	struct charge charge;
	Elf_Data *section_names;
};

/* Opens a regular file, and never a device or a FIFO that has its name. Returns the fd. */
int regular_file_open(const char *path, struct diag *d);

/* path is for messages. Close f whatever it returns; fd stays the caller's. */
int elf_file_open(struct elf_file *f, int fd, size_t room, const char *path, struct diag *d);
void elf_file_close(struct elf_file *f);
/* Takes that much of its room, or says that it cannot. */
bool elf_file_spend(struct elf_file *f, size_t bytes);
/* The contents of a section, which may be NULL. NULL if it has none, or they are too large. */
Elf_Data *elf_section_read(struct elf_file *f, Elf_Scn *section);
/* The first with that name or type, or NULL. */
Elf_Scn *elf_section_named(struct elf_file *f, const char *name, GElf_Shdr *header);
Elf_Scn *elf_section_of_type(struct elf_file *f, u32 type, GElf_Shdr *header);
bool elf_file_is_go(struct elf_file *f);
/* The string at that offset of a table, or "" if none within LIMIT_SYMBOL is there. */
const char *elf_string(const char *table, size_t size, size_t offset);

#endif
