// SPDX-License-Identifier: GPL-2.0-only
/* Prints ctl lines for "tracefs --list". The process then ends, and so closes no file. */
#include "base/escape.h"
#include "process/demangle.h"
#include "process/dwarf/file.h"
#include "process/search.h"
#include "source/spots.h"
#include "source/uprobe/analysis.h"
#include "source/uprobe/list.h"
#include "source/words.h"

static struct analysis listed;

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

/* Opens a file by its path or its name, and prints it as a target begins. */
static int program_open(const char *file, struct text *target, struct diag *d)
{
	static char path[PATH_MAX];
	int fd;

	if (!file_search(file, path) && !realpath(file, path))
		return diag_errno(d, errno, "cannot find a library, a program or a file \"%s\"",
				  file);
	path_print(path, target);
	text_putc(target, ':');
	fd = regular_file_open(path, d);
	return fd < 0 ? fd : user_code_open(listed.files, fd, path, d);
}

int file_targets_print(const char *file, struct text *out, struct diag *d)
{
	struct text target __cleanup(text_free) = {};
	struct binary *binary = &listed.files->binary;
	usdt_list usdts __cleanup(vec_free) = {};
	struct demangled room;

	if (program_open(file, &target, d))
		return diag_code(d);
	if (usdts_read(&listed.files->elf, &usdts))
		return diag_no_memory(d);

	vec_sort(&binary->symbols, binary_name_order);
	vec_for_each(symbol, &binary->symbols) {
		if (symbol > binary->symbols.items && streq(symbol[-1].name, symbol->name))
			continue;
		text_printf(out, "p %s", text_string(&target));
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
		if (is_plain(usdt->provider) && is_plain(usdt->name))
			text_printf(out, "u %s%s:%s\n", text_string(&target), usdt->provider,
				    usdt->name);
	}
	return out->failed || target.failed ? diag_no_memory(d) : 0;
}

static int by_line(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare(a->lines_below, b->lines_below) ?:
		       compare(a->line, b->line)       ?:
							 compare(a->position, b->position);
}

static void name_print(const char *name, struct text *out)
{
	text_putc(out, ' ');
	escape_word(out, name, strlen(name));
}

/* A line that has several sites lists what is available at any. Namesakes have a ";" between. */
static void lines_print(struct spots *s, const char *target, struct text *out)
{
	struct text names __cleanup(text_free) = {};
	bool shares_line = false;

	qsort((void *)s->items, s->count, sizeof(*s->items), by_line);
	for_each_spot(spot, s) {
		const struct spot *next = spot + 1 < s->items + s->count ? spot + 1 : NULL;

		for_each_local(local, s, spot) {
			size_t before = names.length;

			name_print(spots_text(s, local->name), &names);
			text_putc(&names, ' ');
			if (!local->step_count ||
			    memmem(text_string(&names), before + 1, names.data + before,
				   names.length - before))
				names.length = before;
			else
				names.length--;
		}
		if (next && next->lines_below == spot->lines_below && next->line == spot->line)
			continue;
		if (!shares_line)
			text_printf(out, "p %s:%u #", target, spot->lines_below);
		shares_line = next && next->lines_below == spot->lines_below;
		name_print(spots_text(s, spot->line), out);
		text_printf(out, "%s%c", text_string(&names), shares_line ? ';' : '\n');
		names.length = 0;
	}
}

int function_lines_print(const char *file, const char *function, struct text *out, struct diag *d)
{
	struct spot_query query = { { .kind = LINES_ALL }, function, .words = " " ASK_ALL " " };
	struct definition def = { .qualifier = file, .target = function, .lines = query.lines };
	struct text target __cleanup(text_free) = {};
	struct message given __cleanup(message_free) = {}, answer __cleanup(message_free) = {};
	struct arena arena __cleanup(arena_free) = {};
	const char *module = streq(file, "kernel") ? NULL : file;
	static struct dwarf_file f;
	struct spots s = {};
	int ret;

	if (!module || (!strchr(module, '/') && module_is_loaded(module))) {
		if (module)
			text_printf(&target, "%s:", module);
		ret = dwarf_kernel_ask(module, &given, d);
		/* No position is printed, so any start will do. */
		message_put(&given, &(u64){ 1ULL << 63 }, sizeof(u64));
		ret = ret ?: dwarf_kernel_open(&f, &given, d);
		ret = ret ?: spots_search(&f, &query, &answer, d);
	} else {
		listed = (struct analysis){ &def, .answer = &answer, .d = d };
		ret = program_open(file, &target, d) ?: file_spots_search(&listed, &query);
	}
	if (strpbrk(function, " (+*/"))
		quoted_print(function, &target);
	else
		text_puts(&target, function);
	ret = ret ?: spots_take(&s, &answer, file, &arena, d);
	if (!ret)
		lines_print(&s, text_string(&target), out);
	btf__free(s.btf);
	return ret;
}
