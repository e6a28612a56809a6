// SPDX-License-Identifier: GPL-2.0-only
/* A definition is KIND[MAXACTIVE][:[GROUP/]NAME] TARGET CLAUSES. */
#include "source/source.h"

bool definition_starts(const char *text)
{
	return source_find(text[0], "") && !isalpha((u8)text[1]);
}

static char letter_of(const struct definition *def)
{
	const struct source *source = def->source;

	return def->is_return && source->return_letter ? source->return_letter : source->letter;
}

static void name_parse(struct scan *s, struct definition *def)
{
	int column = scan_column(s);
	char *word = parse_take(s, scan_word_length(s));
	char *separator = strchr(word, '/') ?: strchr(word, '.');

	if (*word == '/' && strchr(word, ':'))
		parse_refuse(s, EINVAL, column,
			     "a name follows \":\", and the target a blank; write \"%c %s\"",
			     letter_of(def), word);
	if (!*word || separator == word)
		parse_refuse(s, EINVAL, column, "the %s after \":\" is missing",
			     *word ? "group" : "name");
	if (separator) {
		*separator = '\0';
		def->group = word;
		name_require(s, word, column, "group", "-", LIMIT_NAME);
		column += (int)(separator + 1 - word);
		word = separator + 1;
	}
	def->name = *word ? word : NULL;
	def->name_column = column;
	name_require(s, word, column, "probe", "", LIMIT_NAME);
}

static int head_parse(struct scan *s, struct definition *def)
{
	int column = scan_column(s);
	char letters[SOURCE_LETTERS_MAX];

	def->source = source_find(*s->at, "");
	if (!def->source) {
		source_letters(letters);
		diag_set(s->diag, EINVAL, column, "a definition starts with %c", letters[0]);
		for (const char *letter = letters + 1; *letter; letter++)
			diag_append(s->diag, "%s %c", letter[1] ? "," : " or", *letter);
		return -EINVAL;
	}
	def->is_return = *s->at++ == def->source->return_letter;
	s->diag->code = 0;
	if (isdigit((u8)*s->at)) {
		u64 maxactive = integer_parse(s, "MAXACTIVE");

		if (!maxactive || maxactive > LIMIT_MAXACTIVE)
			parse_refuse(s, maxactive ? E2BIG : EINVAL, column + 1,
				     "MAXACTIVE is from 1 to the limit of %d", LIMIT_MAXACTIVE);
		def->maxactive = maxactive;
	}
	if (scan_accept(s, ":"))
		name_parse(s, def);
	return -s->diag->code ?: scan_expect_word_end(s);
}

static bool target_is_missing(struct scan *s)
{
	return !scan_more(s) || scan_at_keyword(s, "if") || scan_at_keyword(s, "do") ||
	       strchr("$%@+\\", *s->at) ||
	       (*s->at != '/' &&
		memchr(s->at, '=', min(scan_word_length(s), strcspn(s->at, "\""))));
}

/* A target is one word, but after a colon it may have blanks between double quotes. */
static int target_take(struct scan *s, char **out)
{
	const char *colon = memmem(s->at, scan_word_length(s), ":\"", 2);
	struct scan rest = { .at = colon ? strchr(colon + 2, '"') : s->at };

	if (!rest.at)
		return diag_fail(s->diag, EINVAL, scan_column(s) + (int)(colon + 1 - s->at),
				 "this \" is never closed");
	return scan_take(s, rest.at - s->at + scan_word_length(&rest), out);
}

/* The path, if there is one, takes the place of the file that the word names. */
static int file_target_parse(struct scan *s, struct definition *def, char *word, const char *path)
{
	size_t length = strcspn(word, ":/");
	const char *name = word[length] == ':' ? arena_strndup(s->arena, word, length) : NULL;

	if (!path)
		word = def->source->expand(word, s->arena);
	else if (name)
		word = arena_printf(s->arena, "/%s", word);
	if (s->arena->failed || !word)
		return diag_no_memory(s->diag);
	if (def->source->parse(def, word, s->diag))
		return diag_code(s->diag);
	def->written = name ?: def->qualifier;
	if (path) {
		def->shown = def->written;
		def->qualifier = arena_strdup(s->arena, path);
	}
	return def->qualifier ? 0 : diag_no_memory(s->diag);
}

static int target_parse(struct scan *s, struct definition *def, const char *path)
{
	char *word;
	int ret;

	if (target_is_missing(s)) {
		/* People often write the function where the probe's name goes. */
		bool name_is_target = (def->source->traits & SOURCE_OF_FUNCTIONS) && def->name &&
				      strlen(def->name) > 4;

		return scan_fail(s, "the target is missing; write \"%c:%s %s [FIELD...]\"",
				 letter_of(def), def->name ?: "NAME",
				 name_is_target ? def->name : def->source->example);
	}
	def->target_column = scan_column(s);
	if (target_take(s, &word))
		return diag_code(s->diag);
	def->source = source_find(letter_of(def), path ?: word);
	if (def->source->traits & SOURCE_IN_FILES)
		ret = file_target_parse(s, def, word, path);
	else if (path)
		ret = target_fail(def, s->diag, EINVAL, "this kind of probe goes in no file");
	else
		ret = def->source->parse(def, word, s->diag);
	/* A path is printed with escapes, but a name is not, so a quote in it would read as syntax. */
	if (ret || def->is_quoted || !def->target || *def->target == '/' ||
	    !strchr(def->target, '"'))
		return ret;
	return target_fail(def, s->diag, EINVAL,
			   "this name takes no quotes; they go only around a function in a file, "
			   "as in p /PATH:\"NAME\"");
}

static int name_by_default(struct scan *s, struct definition *def)
{
	struct text name __cleanup(text_free) = {};
	char *copy;

	text_printf(&name, "%c_", letter_of(def));
	(def->source->name_print ?: def->source->print)(def, &name);
	copy = arena_printf(s->arena, "%.*s", LIMIT_NAME, text_string(&name));
	if (name.failed || !copy)
		return diag_no_memory(s->diag);
	for (char *c = copy; *c; c++)
		if (!isalnum((u8)*c))
			*c = '_';
	def->name = copy;
	def->is_unnamed = true;
	def->name_column = def->target_column;
	if (!def->source->kernel_name)
		return 0;
	def->kernel_name = def->source->kernel_name(def, s->arena);
	return def->kernel_name ? 0 : diag_no_memory(s->diag);
}

static bool uses_result(const struct expr *e)
{
	return e && ((e->kind == EXPR_VARIABLE && streq(e->name, "retval")) ||
		     uses_result(e->left) || uses_result(e->right));
}

int definition_parse_in(const char *line, size_t start, const char *path, struct arena *arena,
			struct definition **out, struct diag *d)
{
	struct scan s = { line, line + start, arena, d };
	struct definition *def = arena_new(arena, struct definition);
	int head_column;

	if (!def)
		return diag_no_memory(d);
	scan_more(&s);
	head_column = scan_column(&s);
	if (head_parse(&s, def) || target_parse(&s, def, path) ||
	    (def->source->parse_rest && def->source->parse_rest(&s, def)) ||
	    clauses_parse(&s, &def->clauses))
		return diag_code(d);

	/* Only the whole line shows whether a definition is a return probe. */
	if (def->source->traits & SOURCE_RETURNS_FOR_RETVAL)
		for (size_t i = 0; i < def->clauses.field_count; i++)
			def->is_return |= uses_result(def->clauses.fields[i].expr);
	if (def->maxactive && !def->is_return)
		return diag_fail(d, EINVAL, head_column + 1,
				 "only an r probe takes MAXACTIVE, or one with %%return");
	if (!def->name && name_by_default(&s, def))
		return diag_code(d);
	*out = def;
	return 0;
}

void definition_print(const struct definition *def, struct text *out)
{
	text_putc(out, letter_of(def));
	if (def->maxactive)
		text_printf(out, "%u", def->maxactive);
	text_printf(out, ":%s%s%s ", def->group ?: "", def->group ? "/" : "", def->name);
	def->source->print(def, out);
	fields_print(&def->clauses, out);
	filter_and_actions_print(&def->clauses, out);
}
