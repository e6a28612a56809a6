// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "process/demangle.h"
#include "process/usdt.h"
#include "process/search.h"
#include "source/uprobe/analysis.h"
#include "source/uprobe/list.h"
#include "source/words.h"

/* Returns whether ctl takes the name without quotes, and cannot mistake it for anything else. */
static bool is_plain(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!isalnum((u8)*c) && !strchr("_.$-", *c))
			return false;
	return (isalpha((u8)*name) || *name == '_') && !streq(name, "if") && !streq(name, "do");
}

static int by_usdt_name(const void *left, const void *right)
{
	const struct usdt *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

int listed_file_find(const char *file, char path[PATH_MAX], struct diag *d)
{
	if (file_search(file, path) || realpath(file, path))
		return 0;
	return diag_errno(d, errno, "cannot find a library, a program or a file \"%s\"", file);
}

int file_targets_print(const char *file, struct text *out, struct diag *d)
{
	int fd __cleanup(fd_close) = -1;
	struct user_code code __cleanup(user_code_close) = {};
	usdt_list usdts __cleanup(vec_free) = {};
	struct demangled room;
	char path[PATH_MAX];

	if (listed_file_find(file, path, d))
		return diag_code(d);
	fd = regular_file_open(path, d);
	if (fd < 0 || user_code_open(&code, fd, path, d))
		return diag_code(d);
	if (usdts_read(&code.elf, &usdts))
		return diag_no_memory(d);

	vec_sort(&code.binary.symbols, binary_name_order);
	vec_for_each(symbol, &code.binary.symbols) {
		if (symbol > code.binary.symbols.items && streq(symbol[-1].name, symbol->name))
			continue;
		text_puts(out, "p ");
		path_print(path, out);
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

	vec_sort(&usdts, by_usdt_name);
	vec_for_each(usdt, &usdts) {
		if (usdt > usdts.items && !by_usdt_name(usdt - 1, usdt))
			continue;
		if (!is_plain(usdt->provider) || !is_plain(usdt->name))
			continue;
		text_puts(out, "u ");
		path_print(path, out);
		text_printf(out, ":%s:%s\n", usdt->provider, usdt->name);
	}
	return out->failed ? diag_no_memory(d) : 0;
}
