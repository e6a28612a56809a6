// SPDX-License-Identifier: GPL-2.0-only
/* The sources of probes in files: p and r probes on /PATH:SYMBOL, and u probes, which are USDT. */
#include "base/number.h"
#include "kernel/modules.h"
#include "process/search.h"
#include "source/uprobe/file.h"
#include "source/words.h"

#define UPROBE_OPERATIONS                                                                          \
	.traits = SOURCE_QUALIFIER_IN_SITE | SOURCE_IN_FILES,                                      \
	.attachment_size = sizeof(struct uprobe), .default_group = "uprobes",                      \
	.expand = uprobe_expand, .prepare = uprobe_prepare, .attach = uprobe_attach,               \
	.detach = uprobe_detach, .release = uprobe_release, .scope_changed = uprobe_scope_changed, \
	.sites_bytes = uprobe_sites_bytes, .notes_print = uprobe_notes_print

/* Finds the library or the program whose name comes before the target's first colon. */
static bool named_file_find(const char *target, char name[NAME_MAX + 1], char path[PATH_MAX])
{
	size_t length = strcspn(target, ":");

	snprintf(name, NAME_MAX + 1, "%.*s", (int)length, target);
	return target[length] && file_search(name, path);
}

/* Replaces such a name by its path. */
static char *uprobe_expand(char *target, struct arena *arena)
{
	char name[NAME_MAX + 1], path[PATH_MAX];
	struct text whole __cleanup(text_free) = {};

	if (!named_file_find(target, name, path))
		return target;
	path_print(path, &whole);
	text_puts(&whole, strchr(target, ':'));
	return whole.failed ? NULL : arena_strndup(arena, whole.data, whole.length);
}

/* NAME:SYMBOL means a file only if no kernel module has that name. */
static bool uprobe_claims(const char *target)
{
	const char *colon = lines_suffix(target);
	char name[NAME_MAX + 1], path[PATH_MAX];

	/* A source file of the kernel has a folder too, and may follow its module. */
	if (target[0] == '/' ||
	    (strchr(target, '/') && !(colon && is_source_file(target, colon - target))))
		return true;
	return named_file_find(target, name, path) && !module_is_loaded(name) &&
	       !module_is_builtin(name) && !module_is_installed(name);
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
static bool is_line_suffix(char *word, char *colon)
{
	char *place;
	bool has_place;

	*colon = '\0';
	place = path_end_find(word);
	has_place = place &&
		    (place[1] == '"' ? colon[-1] == '"' :
				       !strchr(place, '/') || is_source_file(place, colon - place));
	*colon = ':';
	return has_place;
}

/* Parses /PATH:PLACE[(SEMAPHORE)], with %return before or after the semaphore. */
static int uprobe_parse(struct definition *def, char *word, struct diag *d)
{
	char *colon, *place, *semaphore, *quoted = NULL;

	def->is_return |= suffix_cut(word, "%return");
	colon = (char *)lines_suffix(word);
	if (colon && is_line_suffix(word, colon) && lines_cut(def, colon, d))
		return diag_code(d);
	place = path_end_find(word);
	if (def->maxactive)
		return target_fail(def, d, EINVAL, FILES_TAKE_PLAIN_PROBES);
	if (word[0] != '/' || !place)
		return target_fail(
			def, d, EINVAL,
			"a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	*place++ = '\0';
	if (*place == '"') {
		quoted = place + 1;
		place = strchr(quoted, '"');
		if (!place || place == quoted || (place[1] && !strchr("+(%", place[1])))
			return target_fail(
				def, d, EINVAL,
				"the quotes go around a whole name, as in /PATH:\"NAME\"");
		/* The dummy name "_" takes the place of the quoted one, so the rest parses as usual. */
		quoted = memmove(quoted - 1, quoted, place - quoted);
		place[-1] = '\0';
		*place = '_';
		def->is_quoted = true;
		if (path_unescape(def, quoted, d))
			return diag_code(d);
	}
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

static int uprobe_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, functions_analyse, site_add);
}

const struct source source_uprobe = {
	.letter = 'p',
	.return_letter = 'r',
	.claims = uprobe_claims,
	.parse = uprobe_parse,
	.print = uprobe_print,
	.resolve = uprobe_resolve,
	UPROBE_OPERATIONS,
};

/* Parses /PATH:[PROVIDER:]PROBE. */
static int usdt_parse(struct definition *def, char *word, struct diag *d)
{
	char *probe = *word == '/' ? strchr(strrchr(word, '/'), ':') : NULL;

	if (!probe || !probe[1])
		return target_fail(
			def, d, EINVAL,
			"a USDT probe is FILE:[PROVIDER:]PROBE, where FILE is an absolute "
			"path, or the name of a library or a program that is installed");
	if (strchr(probe, '%'))
		return target_fail(def, d, EINVAL, "a USDT probe is one place, and has no return");
	*probe = '\0';
	def->qualifier = word;
	def->target = probe + 1;
	return path_unescape(def, word, d);
}

static void usdt_print(const struct definition *def, struct text *out)
{
	path_print(def->shown ?: def->qualifier, out);
	text_printf(out, ":%s", def->target);
}

static int usdt_resolve(struct resolver *r)
{
	return uprobe_file_resolve(r, usdts_analyse, usdt_site_add);
}

const struct source source_usdt = {
	.letter = 'u',
	.help = "u USDT",
	.example = "/PATH:PROVIDER:PROBE",
	.parse = usdt_parse,
	.print = usdt_print,
	.resolve = usdt_resolve,
	UPROBE_OPERATIONS,
};
