/* SPDX-License-Identifier: GPL-2.0-only */
/* The rules for all the code of a file, from whatever describes it. Threads: any but the loop. */
#pragma once

#include "kernel/arch/arch.h"
#include "process/elf.h"
#include "process/python.h"
#include "process/rule.h"

/* A zeroed table is empty. */
struct unwind_table {
	vec(struct unwind_row) rows; /* sorted by offset, from 0 on; "next" indexes the rules */
	vec(struct rule) rules;
	struct python_build python; /* only opened_rules() fills this in */
};

#define SIGNAL_RETURN_SIZE (sizeof(ARCH_SIGNAL_RETURN) - 1)

/*
 * Builds a file's table. signal_return is the offset of ARCH_SIGNAL_RETURN in the file, or 0.
 * Returns 0, -ENOEXEC or -ENOMEM. Free *out even on failure.
 */
int unwind_table_read(struct elf_file *f, u64 signal_return, struct unwind_table *out);
/* Returns the rule for the code at that offset, or NULL if the table is empty. */
const struct rule *unwind_rule_at(const struct unwind_table *t, u64 offset);
void unwind_table_free(struct unwind_table *t);

size_t unwind_page_count(const struct unwind_table *t);
void unwind_pages_fill(const struct unwind_table *t, union unwind_page *pages);
