// SPDX-License-Identifier: GPL-2.0-only
/* The second word of a definition, for each kind of probe. */
#include <ctype.h>
#include <strings.h>

#include "base/number.h"
#include "lang/scan.h"

#define CLOCK_HZ_MAX 100000

#define target_fail(s, def, ...) diag_fail((s)->diag, EINVAL, (def)->target_column, __VA_ARGS__)

static bool suffix_cut(char *word, const char *suffix)
{
	size_t length = strlen(word), size = strlen(suffix);

	if (length < size || strcasecmp(word + length - size, suffix) != 0)
		return false;
	word[length - size] = '\0';
	return true;
}

/* Not what would mean something else once it is printed with no suffix. */
static bool can_name_function(const char *word)
{
	u64 address;

	return *word && *word != '#' && !strchr(word, ':') && !streq(word, "if") &&
	       !streq(word, "do") && !(isdigit((u8)*word) && number_parse(word, &address));
}

/* SYMBOL[+OFFSET], or a number alone. */
static int place_parse(struct scan *s, struct definition *def, char *word)
{
	char *plus = strchr(word, '+');

	if (strchr(word, '%'))
		return target_fail(s, def, "only %%return can follow the target");
	if (word[0] != '-' && word[0] != '+' && number_parse(word, &def->offset))
		return 0;
	if (plus) {
		*plus++ = '\0';
		if (*plus == '-' || !number_parse(plus, &def->offset))
			return target_fail(s, def, "\"%s\" is not an offset", plus);
	}
	def->target = word;
	if (!can_name_function(word))
		return target_fail(s, def, "the function's name is missing");
	if (def->offset && def->is_return)
		return target_fail(s, def,
				   "a return probe goes on a function's entry; drop the offset");
	if (def->offset && (def->kind == 'f' || is_glob(word)))
		return target_fail(s, def, "only a p probe on one function takes an offset");
	return 0;
}

static int uprobe_parse(struct scan *s, struct definition *def, char *word)
{
	char *place = strrchr(word, ':');
	char *semaphore = place ? strchr(place, '(') : NULL;

	if (def->kind != 'p' || def->maxactive)
		return target_fail(s, def, "a function in a file takes a plain p or r probe");
	if (word[0] != '/' || !place)
		return target_fail(
			s, def, "a uprobe is /PATH:SYMBOL or /PATH:OFFSET, with an absolute path");
	if (semaphore) {
		*semaphore++ = '\0';
		if (!suffix_cut(semaphore, ")") || !number_parse(semaphore, &def->semaphore))
			return target_fail(s, def, "the semaphore is written (OFFSET)");
	}
	*place++ = '\0';
	def->is_return |= suffix_cut(place, "%return");
	def->scope = word;
	return scan_unescape(s, word, def->target_column) ?: place_parse(s, def, place);
}

/* Splits "SCOPE:REST" at the first separator, and returns the rest. */
static char *scope_cut(struct definition *def, char *word, const char *separators)
{
	char *rest = strpbrk(word, separators);

	if (!rest || rest == word)
		return word;
	*rest = '\0';
	def->scope = word;
	return rest + 1;
}

static int function_parse(struct scan *s, struct definition *def, char *word)
{
	int ret;

	def->is_return |= suffix_cut(word, "%return");
	if (strchr(word, '/'))
		return uprobe_parse(s, def, word);
	ret = place_parse(s, def, scope_cut(def, word, ":"));
	if (!ret && !def->target && (def->kind == 'f' || def->scope))
		return target_fail(s, def,
				   "name the function; an address stands alone, in a p or r probe");
	return ret;
}

static int tracepoint_parse(struct scan *s, struct definition *def, char *word)
{
	def->target = scope_cut(def, word, ":/");
	if (!*def->target || strpbrk(def->target, ":/"))
		return target_fail(
			s, def, "a tracepoint is [SYSTEM:]EVENT; the file \"events\" lists them");
	return 0;
}

static int clock_parse(struct scan *s, struct definition *def, char *word)
{
	if (!suffix_cut(word, "hz") || !number_parse(word, &def->offset) || !def->offset ||
	    def->offset > CLOCK_HZ_MAX)
		return target_fail(
			s, def,
			"a clock's target is a rate from 1hz to the limit of %dhz, such as 99hz",
			CLOCK_HZ_MAX);
	return 0;
}

static int object_parse(struct scan *s, struct definition *def, char *word)
{
	if (word[0] != '/')
		return target_fail(s, def, "give the object's absolute path, such as $PWD/%s",
				   word);
	def->target = word;
	return scan_unescape(s, word, def->target_column);
}

static const struct target_kind {
	char kind;
	int (*parse)(struct scan *s, struct definition *def, char *word);
	const char *example;
} target_kinds[] = {
	{ 'p', function_parse, "FUNCTION" },	   { 'f', function_parse, "FUNCTION" },
	{ 't', tracepoint_parse, "SYSTEM:EVENT" }, { 'c', clock_parse, "99hz" },
	{ 'b', object_parse, "/PATH/OBJECT.o" },
};

static bool target_is_missing(struct scan *s)
{
	return !scan_more(s) || scan_at_keyword(s, "if") || scan_at_keyword(s, "do") ||
	       strchr("$%@+\\", *s->at) ||
	       (*s->at != '/' && memchr(s->at, '=', scan_word_length(s)));
}

int target_parse(struct scan *s, struct definition *def)
{
	const struct target_kind *kind = target_kinds;
	char *word;

	while (kind->kind != def->kind)
		kind++;
	if (target_is_missing(s)) {
		bool function = kind->parse == function_parse && def->name;

		return scan_fail(s, "the target is missing; write \"%c:%s %s [FIELD...]\"",
				 def->is_return ? 'r' : def->kind, def->name ?: "NAME",
				 function && strlen(def->name) > 4 ? def->name : kind->example);
	}
	def->target_column = scan_column(s);
	return scan_word(s, &word) ?: kind->parse(s, def, word);
}
