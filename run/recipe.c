// SPDX-License-Identifier: GPL-2.0-only
/* Finds and reads recipes. */
#include "lang/lines.h"
#include "run.h"

#define RECIPE_MAX (8 << 20)

/* Returns the names of the installed recipes, in order. */
static string_list names_list(void)
{
	string_list files __cleanup(strings_free) = {}, names = {};

	if (!folder_list(AT_FDCWD, recipes_path, &files))
		err(1, "%s", recipes_path);
	vec_for_each(file, &files) {
		if (!has_suffix(*file, ".ctl"))
			continue;
		*strrchr(*file, '.') = '\0';
		string_add(&names, *file);
	}
	return names;
}

static const char *installed_path(const char *name, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s.ctl", recipes_path, name);
	return path;
}

/* Appends the lines, with each that ends in a backslash joined to the next, as a shell would. */
static void lines_join(char *rest, struct text *out)
{
	for (char *line; (line = text_next_line(&rest));) {
		size_t length = strlen(line);
		bool goes_on = length && line[length - 1] == '\\' &&
			       line[strspn(line, BLANKS)] != '#';

		text_add(out, line, length - goes_on);
		if (length && !goes_on)
			text_putc(out, '\n');
	}
	text_putc(out, '\n');
}

/* The daemon's splitter takes off a byte order mark and carriage returns, and refuses a binary. */
static void file_read(const char *path, struct text *out)
{
	int fd __cleanup(fd_close) = open(path, O_RDONLY | O_CLOEXEC);
	struct lines lines __cleanup(lines_free) = {};
	struct text text __cleanup(text_free) = {};
	char block[4096];
	struct diag d;
	ssize_t got;

	do {
		got = fd < 0 ? -1 : read(fd, block, sizeof(block));
		if (got < 0)
			err(1, "%s", path);
		if (lines_feed(&lines, got ? block : "\n", got ?: 1, &text, &d))
			errx(1, "%s: %s", path, d.text);
		if (text.length > RECIPE_MAX)
			errx(1, "%s is larger than the limit of %d bytes", path, RECIPE_MAX);
	} while (got);
	lines_join(text_whole(&text), out);
}

void recipes_list(void)
{
	string_list names __cleanup(strings_free) = names_list();
	char path[PATH_MAX];

	vec_for_each(name, &names) {
		struct text text __cleanup(text_free) = {};
		const char *summary;

		file_read(installed_path(*name, path), &text);
		summary = skip_prefix(text_whole(&text), "# ") ?: "";
		printf("%-15s %.*s\n", *name, (int)strcspn(summary, "\n"), summary);
	}
}

static _Noreturn void word_refuse(const char *word)
{
	struct suggestion near = suggestion_for(word);
	string_list names = names_list();

	vec_for_each(name, &names)
		suggestion_offer(&near, *name);
	if (near.best)
		errx(STATUS_USAGE, "no recipe or file \"%s\"; did you mean \"%s\"?", word,
		     near.best);
	errx(STATUS_USAGE,
	     "no recipe or file \"%s\"; tracefs-run -l lists the recipes, "
	     "a definition goes in quotes, and a command after --",
	     word);
}

static bool is_file(const char *path)
{
	struct stat st;

	return !stat(path, &st) && !S_ISDIR(st.st_mode);
}

void recipe_take(const char *word, string_list *recipes, struct text *definitions)
{
	char installed[PATH_MAX];
	const char *path = is_file(installed_path(word, installed)) ? installed : word;
	struct text text __cleanup(text_free) = {};

	if (is_file(path)) {
		file_read(path, &text);
		string_add(recipes, text_whole(&text));
	} else if (strpbrk(word, BLANKS "\n")) {
		for (const char *at = word; *at; at++)
			text_putc(&text, *at == '\r' ? '\n' : *at);
		lines_join(text_whole(&text), definitions);
	} else {
		word_refuse(word);
	}
}

char *word_next(char **rest)
{
	return strtok_r(*rest, BLANKS, rest);
}

string_list directives_find(const char *recipe, const char *name)
{
	char *copy = must_have(strdup(recipe)), *rest = copy, *line;
	string_list found = {};

	while ((line = text_next_line(&rest)))
		if (*line == '#' && streq(word_next(&line) + 1, name))
			string_add(&found, line + strspn(line, BLANKS));
	free(copy);
	return found;
}
