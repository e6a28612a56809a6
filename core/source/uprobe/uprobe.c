// SPDX-License-Identifier: GPL-2.0-only
/* The source of p and r probes on /PATH:SYMBOL, which are uprobes. */
#include "base/number.h"
#include "kernel/modules.h"
#include "process/search.h"
#include "source/uprobe/file.h"
#include "source/words.h"

/* NAME:SYMBOL means a file only if no kernel module has that name. */
static bool uprobe_claims(const char *target)
{
	size_t length = strcspn(target, ":");
	const char *colon = lines_suffix(target);
	char name[NAME_MAX + 1], path[PATH_MAX];

	/* A source file of the kernel has a folder too, and may follow its module. */
	if (target[0] == '/' ||
	    (strchr(target, '/') && !(colon && is_source_file(target, colon - target))))
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)length, target);
	if (!target[length] || !file_search(name, path))
		return false;
	return !module_is_loaded(name) && !module_is_builtin(name) && !module_is_installed(name);
}

/* Finds the colon after the path: that before a quote, else the last that is not in a "::". */
static char *path_end_find(char *word)
{
	char *quote = strstr(word, ":\"");

	if (quote)
		return quote;
	for (char *c = strchr(word, '\0'); c-- > word + 1;)
		if (c[0] == ':' && c[-1] != ':' && c[1] != ':')
			return c;
	return strrchr(word, ':');
}

/* A last ":N" is an offset unless a function or a source file comes between it and the path. */
static int lines_take(struct definition *def, char *word, struct diag *d)
{
	char *colon = (char *)lines_suffix(word), *place;
	bool has_place;

	if (!colon)
		return 0;
	*colon = '\0';
	place = path_end_find(word);
	has_place = place &&
		    (place[1] == '"' ? colon[-1] == '"' :
				       !strchr(place, '/') || is_source_file(place, colon - place));
	*colon = ':';
	return has_place ? lines_cut(def, colon, d) : 0;
}

/* Takes a quoted name, and leaves the dummy name "_" in *place so that the rest parses as usual. */
static int quoted_take(struct definition *def, char **place, char **name, struct diag *d)
{
	char *close = strchr(*place + 1, '"');

	if (!close || close == *place + 1 || (close[1] && !strchr("+(%", close[1])))
		return target_fail(def, d, EINVAL,
				   "the quotes go around a whole name, as in /PATH:\"NAME\"");
	*name = memmove(*place, *place + 1, close - *place - 1);
	close[-1] = '\0';
	*close = '_';
	*place = close;
	def->is_quoted = true;
	return path_unescape(def, *name, d);
}

/* Parses /PATH:PLACE[(SEMAPHORE)], with %return before or after the semaphore. */
static int uprobe_parse(struct definition *def, char *word, struct diag *d)
{
	char *place, *semaphore, *quoted = NULL;

	def->is_return |= suffix_cut(word, "%return");
	if (lines_take(def, word, d))
		return diag_code(d);
	place = path_end_find(word);
	if (def->maxactive)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (word[0] != '/' || !place)
		return target_fail(
			def, d, EINVAL,
			"a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	*place++ = '\0';
	if (*place == '"' && quoted_take(def, &place, &quoted, d))
		return diag_code(d);
	semaphore = strchr(place, '(');
	if (semaphore) {
		*semaphore++ = '\0';
		if (!suffix_cut(semaphore, ")") || !number_parse(semaphore, &def->semaphore))
			return target_fail(
				def, d, EINVAL,
				"the semaphore is written (OFFSET); a name with parentheses goes in double quotes");
	}
	def->is_return |= suffix_cut(place, "%return");
	if (def->lines.kind && semaphore)
		return target_fail(def, d, EINVAL, "a line takes no semaphore");
	def->qualifier = word;
	if (path_unescape(def, word, d) || place_parse(def, place, d))
		return diag_code(d);
	if (quoted)
		def->target = quoted;
	return 0;
}

static void uprobe_print(const struct definition *def, struct text *out)
{
	path_print(def->shown ?: def->qualifier, out);
	text_putc(out, ':');
	place_print(def, out);
	if (def->semaphore)
		text_printf(out, "(0x%llx)", def->semaphore);
}

static int place_add(struct resolver *r, struct site *site, struct place_context *context)
{
	return site_add(r, site, &context->site);
}

static int uprobe_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, functions_analyse, place_add);
}

const struct source source_uprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.traits = SOURCE_QUALIFIER_IN_SITE | SOURCE_IN_FILES,
	.claims = uprobe_claims,
	.parse = uprobe_parse,
	.print = uprobe_print,
	.resolve = uprobe_resolve,
	UPROBE_OPERATIONS,
};
