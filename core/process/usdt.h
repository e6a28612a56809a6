/* SPDX-License-Identifier: GPL-2.0-only */
/* The USDT probes that a program's ELF notes describe. */
#pragma once

#include "process/elf.h"

/* The strings point into the open file. */
struct usdt {
	const char *provider, *name;
	const char *arguments; /* [-]SIZE@OPERAND, with blanks between */
	u64 offset, semaphore; /* offsets in the file; semaphore is 0 if there is none */
	bool lacks_base; /* its ELF note has no base address, though the file has one */
	bool is_shadowed; /* the kernel would raise the semaphore in another copy of its page */
};

typedef vec(struct usdt) usdt_list;

/* Reads the probes that are not damaged. Returns 0 or -ENOMEM; free *out either way. */
int usdts_read(struct elf_file *f, usdt_list *out);

/* Reads the symbols that arguments may name. They last as long as the file is open. */
struct elf_table variables_read(struct elf_file *f);
/* Returns the variable's address, or 0 if there is no variable of that name or several. */
u64 variable_address_find(const struct elf_table *v, const char *name, size_t length);
