/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules for all the code of a file, from its .eh_frame. Threads: any but the loop. */
#ifndef PROCESS_UNWIND_H
#define PROCESS_UNWIND_H

#include "base/vec.h"
#include "kernel/arch/arch.h"
#include "process/elf.h"
#include "process/rule.h"

/* A zeroed one is empty. */
struct unwind_table {
	vec(struct unwind_row) rows; /* by offset, from 0 on; each one's next is its rule's index */
	vec(struct rule) rules;
};

#define SIGNAL_RETURN_SIZE (sizeof(ARCH_SIGNAL_RETURN) - 1)

/*
 * signal_return is the offset of ARCH_SIGNAL_RETURN in it, or 0. Returns 0, -ENOEXEC or -ENOMEM.
 * Free *out whatever it returns.
 */
int unwind_table_read(struct elf_file *f, u64 signal_return, struct unwind_table *out);
/* The same for an open file, in that much memory. */
int unwind_table_make(int fd, size_t room, u64 signal_return, struct unwind_table *out);
/* The rule for the code at that offset, or NULL if the table is empty. */
const struct rule *unwind_rule_at(const struct unwind_table *t, u64 offset);
void unwind_table_free(struct unwind_table *t);

size_t unwind_page_count(const struct unwind_table *t);
void unwind_pages_fill(const struct unwind_table *t, union unwind_page *pages);

#endif
