// SPDX-License-Identifier: GPL-2.0-only
/* A file that a traced user has made, as it is read for names, for unwinding, for uprobes and its DWARF. */
#include <sys/mman.h>

#include "base/budget.h"
#include "base/limits.h"
#include "fuzz.h"
#include "kernel/arch/arch.h"
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "process/opened.h"
#include "process/python.h"
#include "process/unwind.h"
#include "source/spots.h"
#include "source/uprobe/analysis.h"

#define MEMORY_LIMIT (16 << 20)
#define SYMBOLS_TRIED 32

/* As an inspector does for that line, but for the libraries, which are no part of the input. */
static void analysis_try(struct analysis *s, int (*analyse)(struct analysis *s),
			 struct definition def)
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

/* As an inspector answers that query, and as the daemon then takes the answer. */
static void query_try(struct analysis *s, struct line_choice lines, const char *name, u64 position)
{
	struct spot_query query = { lines, name, " =* =total (order .next .* ", &position, 1 };
	struct definition def = { .qualifier = "input", .target = name, .lines = lines };
	struct message answer = {};
	struct arena arena = {};
	struct spots spots = {};
	struct diag d = {};
	int ret;

	s->def = &def;
	s->answer = &answer;
	s->d = &d;
	ret = file_spots_search(s, &query) ?: spots_take(&spots, &answer, "input", &arena, &d);
	if (ret)
		refusal_check(ret, &d, 0);
	btf__free(spots.btf);
	arena_free(&arena);
	message_free(&answer);
}

static void debug_try(struct analysis *s)
{
	struct user_code *c = s->files;
	u64 position = c->binary.symbols.count ?
			       c->binary.symbols.items[c->binary.symbols.count / 2].offset :
			       0;
	struct message given = {}, answer = {};
	struct dwarf_file f;
	struct diag d = {};

	query_try(s, (struct line_choice){}, "clamp", position);
	query_try(s, (struct line_choice){ .kind = LINES_ALL }, "walk", position);
	query_try(s, (struct line_choice){ LINES_ONE, 51, true }, "ledger.c", position);
	message_put(&given, (u64[]){ position, position + 40 }, 2 * sizeof(u64));
	if (!dwarf_file_open(&f, &c->elf, "", "input", &d))
		places_describe(&f, &given, &answer, &d);
	dwarf_file_close(&f);
	message_free(&given);
	message_free(&answer);
}

static void code_try(struct analysis *s)
{
	struct user_code *c = s->files;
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
	debug_try(s);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("input", 0), ret;
	u64 used = budget_used();
	struct analysis analysis = { .has_libraries = true };
	struct diag d = {};

	budget_limit = MEMORY_LIMIT;
	require(write(fd, data, size) == (ssize_t)size);
	ret = user_code_open(analysis.files, fd, "input", &d);
	if (ret)
		refusal_check(ret, &d, 0);
	else
		code_try(&analysis);
	require(budget_used() <= MEMORY_LIMIT);
	user_code_close(analysis.files);
	jit_list_try(fd);
	python_build_read(fd);
	require(budget_used() == used);
	close(fd);
	return 0;
}
