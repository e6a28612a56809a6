// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>

#include "base/escape.h"
#include "process/demangle.h"
#include "process/marks.h"
#include "process/search.h"
#include "source/uprobe/code.h"
#include "source/uprobe/list.h"
#include "source/words.h"

/* Whether ctl takes the name as it is, and for nothing else. */
static bool is_plain(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((u8)*c) && !strchr("_.$-", *c))
			return false;
	return (isalpha((u8)*name) || *name == '_') && !streq(name, "if") && !streq(name, "do");
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct binary_symbol *)left)->name,
		      ((const struct binary_symbol *)right)->name);
}

static void line_begin(char kind, const char *path, struct text *out)
{
	text_printf(out, "%c ", kind);
	path_print(path, out);
}

static void functions_print(struct binary *b, const char *path, struct text *out)
{
	struct demangled room;

	vec_sort(&b->symbols, by_name);
	vec_for_each(symbol, &b->symbols) {
		if (symbol > b->symbols.items && !by_name(symbol - 1, symbol))
			continue;
		line_begin('p', path, out);
		text_putc(out, ':');
		if (is_plain(symbol->name))
			text_puts(out, symbol->name);
		else
			quoted_print(symbol->name, out);
		if (demangle(symbol->name, true, &room) == room.name) {
			text_puts(out, " # ");
			escape_message(out, room.name, strlen(room.name));
		}
		text_putc(out, '\n');
	}
}

static int by_mark_name(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

static void marks_print(mark_list *marks, const char *path, struct text *out)
{
	vec_sort(marks, by_mark_name);
	vec_for_each(mark, marks) {
		if (mark > marks->items && !by_mark_name(mark - 1, mark))
			continue;
		if (!is_plain(mark->provider) || !is_plain(mark->name))
			continue;
		line_begin('u', path, out);
		text_printf(out, ":%s:%s\n", mark->provider, mark->name);
	}
}

int file_targets_print(const char *file, struct text *out, struct diag *d)
{
	struct user_code code = {};
	char path[PATH_MAX];
	mark_list marks = {};
	int fd, ret;

	if (!file_search(file, path) && !realpath(file, path))
		return diag_errno(d, errno, "cannot find a library, a program or a file \"%s\"",
				  file);
	fd = regular_file_open(path, d);
	ret = fd < 0 ? fd : user_code_open(&code, fd, path, d);
	if (!ret && marks_read(&code.elf, &marks))
		ret = diag_no_memory(d);
	if (!ret) {
		functions_print(&code.binary, path, out);
		marks_print(&marks, path, out);
	}
	vec_free(&marks);
	user_code_close(&code);
	fd_close(&fd);
	return !ret && out->failed ? diag_no_memory(d) : ret;
}
