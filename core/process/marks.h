/* SPDX-License-Identifier: GPL-2.0-only */
/* The places that a program's authors have marked for tracers: its USDT probes. */
#ifndef PROCESS_MARKS_H
#define PROCESS_MARKS_H

#include "base/vec.h"
#include "process/elf.h"

/* Its strings point into the open file. */
struct mark {
	const char *provider, *name;
	const char *arguments; /* [-]SIZE@OPERAND, with blanks between */
	u64 offset, semaphore; /* in the file; the second is 0 if it has none */
	bool lacks_base; /* its note has none, though the file does */
};

typedef vec(struct mark) mark_list;

/* Leaves out those that are damaged. Returns 0 or -ENOMEM; free *out either way. */
int marks_read(struct elf_file *f, mark_list *out);

/* The symbols that arguments may name. They last as long as the file is open. */
struct variables {
	Elf_Data *symbols, *names;
};

void variables_read(struct elf_file *f, struct variables *out);
/* 0 if it has none of that name, or several. */
u64 variable_address_find(const struct variables *v, const char *name, size_t length);

#endif
