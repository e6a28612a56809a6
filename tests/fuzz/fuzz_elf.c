// SPDX-License-Identifier: GPL-2.0-only
/* A file that a traced user has made, as it is read for names, for unwinding and for uprobes. */
#include <sys/mman.h>

#include "base/budget.h"
#include "base/limits.h"
#include "fuzz.h"
#include "kernel/arch/arch.h"
#include "process/demangle.h"
#include "process/jit.h"
#include "process/marks.h"
#include "process/unwind.h"
#include "source/uprobe/code.h"

#define MEMORY_LIMIT (16 << 20)
#define SYMBOLS_TRIED 32

static void place_try(struct user_code *c, u64 offset)
{
	struct user_place place = { offset, binary_find(&c->binary, offset), NULL };
	struct diag d = {};
	int ret = place_check_boundary(c, &place, &d);

	if (!ret)
		ret = place_check_return(c, &place, &d);
	if (ret)
		refusal_check(ret, &d, 0);
	else
		place_hides_arguments(c, &place);
	require(!place.symbol || strlen(place.symbol->name) <= LIMIT_SYMBOL);
}

static void marks_try(struct user_code *c)
{
	struct arch_operand operand;
	struct variables variables;
	mark_list marks = {};

	variables_read(&c->elf, &variables);
	marks_read(&c->elf, &marks);
	vec_for_each(mark, &marks) {
		require(strlen(mark->provider) + strlen(mark->name) <= 2UL * LIMIT_SYMBOL);
		for (const char *at = mark->arguments; (at = strchr(at, '@'));)
			if (arch_operand_parse(++at, &operand) && operand.symbol)
				variable_address_find(&variables, operand.symbol,
						      operand.symbol_length);
	}
	vec_free(&marks);
}

static void unwinding_try(struct elf_file *f)
{
	struct unwind_table t = {};
	union unwind_page *pages;

	if (!unwind_table_read(f, 0, &t)) {
		require(t.rows.count && !t.rows.items[0].offset);
		vec_for_each(row, &t.rows)
			require(row->next < t.rules.count &&
				(row == t.rows.items || row[-1].offset < row->offset));
		pages = calloc(unwind_page_count(&t), sizeof(*pages));
		require(pages);
		unwind_pages_fill(&t, pages);
		free(pages);
	}
	unwind_table_free(&t);
}

static void jit_list_try(int fd)
{
	struct binary list = {};

	if (!jit_list_read(&list, fd, MEMORY_LIMIT))
		vec_for_each(symbol, &list.symbols)
			require(strlen(symbol->name) <= LIMIT_SYMBOL);
	binary_free(&list);
}

static void code_try(struct user_code *c)
{
	struct demangled room;

	for (size_t i = 0; i < min(c->binary.symbols.count, SYMBOLS_TRIED); i++) {
		place_try(c, c->binary.symbols.items[i].offset);
		place_try(c, c->binary.symbols.items[i].offset + 5);
		require(strlen(demangle(c->binary.symbols.items[i].name, i % 2, &room)) <=
			LIMIT_SYMBOL);
	}
	vec_for_each(segment, &c->binary.code)
		place_try(c, segment->offset + segment->size / 2);
	for (int danger = 0; danger < DANGERS; danger++)
		user_code_warning(c, danger);
	user_code_has_semaphore(c, 0);
	marks_try(c);
	unwinding_try(&c->elf);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("input", 0), ret;
	u64 used = budget_used();
	struct user_code code;
	struct diag d = {};

	budget_set_limit(MEMORY_LIMIT);
	require(write(fd, data, size) == (ssize_t)size);
	ret = user_code_open(&code, fd, "input", &d);
	if (ret)
		refusal_check(ret, &d, 0);
	else
		code_try(&code);
	require(budget_used() <= MEMORY_LIMIT);
	user_code_close(&code);
	jit_list_try(fd);
	require(budget_used() == used);
	close(fd);
	return 0;
}
