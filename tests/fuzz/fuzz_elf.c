// SPDX-License-Identifier: GPL-2.0-only
/* A file that a traced user has made, as it is read for names, for unwinding and for uprobes. */
#include <sys/mman.h>

#include "base/budget.h"
#include "base/limits.h"
#include "fuzz.h"
#include "kernel/arch/arch.h"
#include "process/demangle.h"
#include "process/jit.h"
#include "process/unwind.h"
#include "source/uprobe/analysis.h"

#define MEMORY_LIMIT (16 << 20)
#define SYMBOLS_TRIED 32

/* As an inspector does for that line, but for the libraries, which are no part of the input. */
static void analysis_try(struct analysis *s, analyser *analyse, struct definition def)
{
	struct message answer = {};
	struct diag d = {};
	int ret;

	def.qualifier = "input";
	s->def = &def;
	s->answer = &answer;
	s->d = &d;
	ret = analyse(s);
	if (ret)
		refusal_check(ret, &d, 0);
	require(budget_used() <= MEMORY_LIMIT);
	message_free(&answer);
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

static void code_try(struct analysis *s)
{
	struct user_code *c = &s->files->code;
	struct demangled room;

	for (size_t i = 0; i < min(c->binary.symbols.count, SYMBOLS_TRIED); i++) {
		const struct binary_symbol *symbol = &c->binary.symbols.items[i];

		analysis_try(s, functions_analyse,
			     (struct definition){ .is_return = true, .offset = symbol->offset });
		analysis_try(s, functions_analyse,
			     (struct definition){ .offset = symbol->offset + 5 });
		require(strlen(symbol->name) <= LIMIT_SYMBOL);
		require(strlen(demangle(symbol->name, i % 2, &room)) <= LIMIT_SYMBOL);
	}
	vec_for_each(segment, &c->binary.code)
		analysis_try(s, functions_analyse,
			     (struct definition){ .offset = segment->offset + segment->size / 2 });
	analysis_try(s, functions_analyse, (struct definition){ .target = "a*", .semaphore = 2 });
	analysis_try(s, usdts_analyse, (struct definition){ .target = "*" });
	unwinding_try(&c->elf);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("input", 0), ret;
	u64 used = budget_used();
	struct analysis analysis = { .file_count = 1, .has_libraries = true };
	struct diag d = {};

	budget_set_limit(MEMORY_LIMIT);
	require(write(fd, data, size) == (ssize_t)size);
	analysis.files->path = "input";
	analysis.files->is_usable = true;
	ret = user_code_open(&analysis.files->code, fd, "input", &d);
	if (ret)
		refusal_check(ret, &d, 0);
	else
		code_try(&analysis);
	require(budget_used() <= MEMORY_LIMIT);
	vec_free(&analysis.files->slots);
	vec_free(&analysis.files->exports);
	user_code_close(&analysis.files->code);
	jit_list_try(fd);
	require(budget_used() == used);
	close(fd);
	return 0;
}
