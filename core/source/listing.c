// SPDX-License-Identifier: GPL-2.0-only
/* Lists the lines of a function that take probes, for "tracefs --list FILE:FUNCTION". */
#include "base/escape.h"
#include "process/dwarf/file.h"
#include "source/spots.h"
#include "source/uprobe/analysis.h"
#include "source/uprobe/list.h"
#include "source/words.h"

static int by_line(const void *left, const void *right)
{
	const struct spot *a = left, *b = right;

	return compare(a->lines_below, b->lines_below) ?: compare(a->position, b->position);
}

static void name_print(const char *name, struct text *out)
{
	text_putc(out, ' ');
	escape_word(out, name, strlen(name));
}

/* A line that has several sites lists what is available at any. */
static void lines_print(struct spots *s, const char *target, struct text *out)
{
	struct text names __cleanup(text_free) = {};

	qsort((void *)s->items, s->count, sizeof(*s->items), by_line);
	for_each_spot(spot, s) {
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
		if (spot + 1 < s->items + s->count && spot[1].lines_below == spot->lines_below)
			continue;
		text_printf(out, "p %s:%u #", target, spot->lines_below);
		name_print(spots_text(s, spot->line), out);
		text_printf(out, "%s\n", text_string(&names));
		names.length = 0;
	}
}

static int program_search_lines(const char *path, struct spot_query *query, struct message *answer,
				struct diag *d)
{
	struct definition def = { .qualifier = path, .target = query->name, .lines = query->lines };
	static struct analysis s;
	int fd __cleanup(fd_close) = regular_file_open(path, d), ret;

	if (fd < 0)
		return fd;
	s = (struct analysis){ &def, .file_count = 1, .answer = answer, .d = d };
	s.files->path = path;
	ret = user_code_open(&s.files->code, fd, path, d) ?: file_spots_search(&s, query);
	user_code_close(&s.files->code);
	return ret;
}

static int kernel_search_lines(const char *module, const struct spot_query *query,
			       struct message *answer, struct diag *d)
{
	struct message given __cleanup(message_free) = {};
	struct dwarf_file f = {};
	int ret = dwarf_kernel_ask(module, &given, d);

	/* No position is printed, so any start will do. */
	message_put(&given, &(u64){ 1ULL << 63 }, sizeof(u64));
	ret = ret ?: dwarf_kernel_open(&f, &given, d) ?: spots_search(&f, query, answer, d);
	dwarf_file_close(&f);
	return ret;
}

int function_lines_print(const char *file, const char *function, struct text *out, struct diag *d)
{
	struct spot_query query = { { .kind = LINES_ALL }, function, .words = " " ASK_ALL " " };
	bool is_kernel = streq(file, "kernel"),
	     is_module = !strchr(file, '/') && module_is_loaded(file);
	struct text target __cleanup(text_free) = {};
	struct message answer __cleanup(message_free) = {};
	struct arena arena __cleanup(arena_free) = {};
	struct spots s = {};
	char path[PATH_MAX];
	int ret;

	if (is_kernel || is_module) {
		text_printf(&target, "%s%s", is_kernel ? "" : file, is_kernel ? "" : ":");
		ret = kernel_search_lines(is_kernel ? NULL : file, &query, &answer, d);
	} else if (!(ret = listed_file_find(file, path, d))) {
		path_print(path, &target);
		text_putc(&target, ':');
		ret = program_search_lines(path, &query, &answer, d);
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
