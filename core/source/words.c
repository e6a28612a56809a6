// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>

#include "base/number.h"
#include "source/words.h"

bool suffix_cut(char *word, const char *suffix)
{
	size_t length = strlen(word), size = strlen(suffix);

	if (length < size || strcasecmp(word + length - size, suffix) != 0)
		return false;
	word[length - size] = '\0';
	return true;
}

char *qualifier_cut(struct definition *def, char *word, const char *separators)
{
	char *rest = strpbrk(word, separators);

	if (!rest || rest == word)
		return word;
	*rest = '\0';
	def->qualifier = word;
	return rest + 1;
}

int path_unescape(struct definition *def, char *path, struct diag *d)
{
	return scan_unescape(&(struct scan){ .diag = d }, path, def->target_column);
}

/* Refuses a word that would mean something else once it is printed with no suffix. */
static bool can_name_function(const struct definition *def, const char *word)
{
	bool takes_colons = (def->source->traits & SOURCE_IN_FILES) && *word != ':';
	u64 address;

	return *word && *word != '#' && (takes_colons || !strchr(word, ':')) &&
	       !streq(word, "if") && !streq(word, "do") &&
	       !(isdigit((u8)*word) && number_parse(word, &address));
}

bool is_source_file(const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length);

	return dot &&
	       word_is_in(
		       path_format("%.*s", (int)(name + length - dot - 1), dot + 1),
		       "c h cc cpp cxx c++ C hh hpp hxx h++ H tcc ipp inc inl def rs go s S y l");
}

const char *lines_suffix(const char *word)
{
	const char *colon = strrchr(word, ':');

	if (!colon || colon == word || colon[-1] == ':' || !colon[1])
		return NULL;
	return streq(colon, ":*") || !colon[1 + strspn(colon + 1, "0123456789")] ? colon : NULL;
}

int lines_cut(struct definition *def, char *colon, struct diag *d)
{
	u64 number = strtoull(colon + 1, NULL, 10);

	if (number > INT_MAX)
		return target_fail(def, d, EINVAL, "no source has a line %s", colon + 1);
	def->lines =
		(struct line_choice){ colon[1] == '*' ? LINES_ALL : LINES_ONE, .number = number };
	*colon = '\0';
	return 0;
}

static int lined_place_parse(struct definition *def, char *word, struct diag *d)
{
	def->target = word;
	def->lines.is_in_file = !def->is_quoted && is_source_file(word, strlen(word));
	if (def->is_return || def->source->letter != 'p')
		return target_fail(def, d, EINVAL, "only a p probe goes on a line");
	if (!can_name_function(def, word) || is_glob(word) || strpbrk(word, ",%") ||
	    (!def->lines.is_in_file && strchr(word, '+')))
		return target_fail(def, d, EINVAL,
				   "a line is written FUNCTION:N or FILE:N, with one plain name");
	if (def->lines.is_in_file && def->lines.kind == LINES_ALL)
		return target_fail(def, d, EINVAL,
				   "\":*\" is each line of a function, and %s is a file", word);
	return 0;
}

int place_parse(struct definition *def, char *word, struct diag *d)
{
	char *plus = strchr(word, '+');

	if (def->lines.kind)
		return lined_place_parse(def, word, d);
	if (strchr(word, '%'))
		return target_fail(def, d, EINVAL, "only %%return can follow the target");
	if (word[0] != '-' && word[0] != '+' && number_parse(word, &def->offset))
		return 0;
	if (plus) {
		*plus++ = '\0';
		if (*plus == '-' || !number_parse(plus, &def->offset))
			return target_fail(def, d, EINVAL, "\"%s\" is not an offset", plus);
	}
	def->target = word;
	if (!can_name_function(def, word))
		return target_fail(def, d, EINVAL, "the function's name is missing");
	if (def->offset && def->is_return)
		return target_fail(def, d, EINVAL,
				   "a return probe goes on a function's entry; drop the offset");
	if (def->offset && is_glob(word))
		return target_fail(def, d, EINVAL, ONLY_KPROBES_TAKE_OFFSETS);
	return 0;
}

void quoted_print(const char *name, struct text *out)
{
	text_putc(out, '"');
	path_print(name, out);
	text_putc(out, '"');
}

void place_print(const struct definition *def, struct text *out)
{
	if (!def->target)
		text_printf(out, "0x%llx", def->offset);
	else if (def->is_quoted)
		quoted_print(def->target, out);
	else
		text_puts(out, def->target);
	if (def->target && def->offset)
		text_printf(out, "+0x%llx", def->offset);
	if (def->lines.kind)
		text_printf(out, def->lines.kind == LINES_ALL ? ":*" : ":%u", def->lines.number);
}

void qualified_place_print(const struct definition *def, struct text *out)
{
	if (def->qualifier)
		text_printf(out, "%s:", def->qualifier);
	place_print(def, out);
}

bool globs_have_gap(const char *list)
{
	return *list == ',' || strstr(list, ",,") || list[strlen(list) - 1] == ',';
}

bool glob_next(const char **rest, char out[LIMIT_LINE])
{
	size_t length = strchrnul(*rest, ',') - *rest;

	*(char *)mempcpy(out, *rest, min(length, LIMIT_LINE - 1)) = '\0';
	*rest += length + !!(*rest)[length];
	return length;
}

bool globs_match(const char *list, const char *name)
{
	char glob[LIMIT_LINE];

	while (glob_next(&list, glob))
		if (!fnmatch(glob, name, 0))
			return true;
	return false;
}
