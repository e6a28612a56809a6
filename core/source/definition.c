// SPDX-License-Identifier: GPL-2.0-only
/* KIND[:[GROUP/]NAME] TARGET [FIELD...] [if FILTER] [do ACTION]... */
#include <ctype.h>

#include "base/limits.h"
#include "lang/scan.h"

static int name_check(struct scan *s, const char *name, int column, bool group)
{
	for (const char *c = name; *c; c++) {
		bool digit_ok = c > name && isdigit((u8)*c);

		if (!isalpha((u8)*c) && *c != '_' && !digit_ok && !(group && *c == '-'))
			return diag_fail(
				s->diag, EINVAL, column + (int)(c - name),
				"\"%s\" cannot name a %s; use letters, digits and _, and no digit first",
				name, group ? "group" : "probe");
	}
	if (strlen(name) > LIMIT_NAME)
		return diag_fail(s->diag, E2BIG, column,
				 "the name is longer than the limit of %d bytes", LIMIT_NAME);
	return 0;
}

static int name_parse(struct scan *s, struct definition *def)
{
	char *word, *separator;
	int ret;

	def->name_column = scan_column(s);
	ret = scan_word(s, &word);
	if (ret)
		return ret;
	separator = strchr(word, '/') ?: strchr(word, '.');
	if (!*word || separator == word)
		return diag_fail(s->diag, EINVAL, def->name_column, "the %s after \":\" is missing",
				 *word ? "group" : "name");
	if (separator) {
		*separator = '\0';
		def->group = word;
		ret = name_check(s, word, def->name_column, true);
		def->name_column += (int)(separator + 1 - word);
		word = separator + 1;
	}
	def->name = *word ? word : NULL;
	return ret ?: name_check(s, word, def->name_column, false);
}

static int head_parse(struct scan *s, struct definition *def)
{
	int column = scan_column(s) + 1;
	u64 maxactive = 0;
	int ret;

	if (!*s->at || !strchr("prftcb", *s->at))
		return scan_fail(s, "a definition starts with p, r, f, t, c or b");
	def->is_return = *s->at == 'r';
	def->kind = def->is_return ? 'p' : *s->at;
	s->at++;
	if (isdigit((u8)*s->at)) {
		ret = scan_number(s, "MAXACTIVE", &maxactive);
		if (ret)
			return ret;
		if (!def->is_return)
			return diag_fail(s->diag, EINVAL, column,
					 "only an r probe takes MAXACTIVE");
		if (!maxactive || maxactive > LIMIT_MAXACTIVE)
			return diag_fail(s->diag, maxactive ? E2BIG : EINVAL, column,
					 "MAXACTIVE is from 1 to the limit of %d", LIMIT_MAXACTIVE);
		def->maxactive = maxactive;
	}
	return scan_accept(s, ":") ? name_parse(s, def) : scan_expect_word_end(s);
}

/* The kernel's own names for kprobes, and KIND_TARGET for the rest. */
static int name_by_default(struct scan *s, struct definition *def)
{
	bool kprobe = def->kind == 'p' && !definition_is_uprobe(def);
	struct text name = {};
	char *copy;

	text_printf(&name, "%c_", def->kind == 'p' && def->is_return ? 'r' : def->kind);
	if (kprobe && def->target && !is_glob(def->target))
		text_printf(&name, "%s%s%s_%llu", def->scope ?: "", def->scope ? "_" : "",
			    def->target, def->offset);
	else
		definition_print_target(def, &name);
	copy = name.failed ? NULL :
			     arena_strndup(s->arena, name.data, min(name.length, LIMIT_NAME));
	text_free(&name);
	if (!copy)
		return diag_no_memory(s->diag);
	for (char *c = copy; *c; c++)
		if (!isalnum((u8)*c))
			*c = '_';
	def->name = copy;
	def->name_column = def->target_column;
	return 0;
}

static int fields_parse(struct scan *s, struct definition *def)
{
	int ret = 0;

	while (!ret && scan_more(s) && !scan_at_keyword(s, "if") && !scan_at_keyword(s, "do")) {
		struct field_spec *field;

		if (def->field_count == LIMIT_FIELDS)
			return diag_fail(s->diag, E2BIG, scan_column(s),
					 "more fields than the limit of %d", LIMIT_FIELDS);
		field = arena_push(s->arena, def->fields, def->field_count);
		if (!field)
			return diag_no_memory(s->diag);
		ret = field_parse(s, field) ?: scan_expect_word_end(s);
	}
	return ret;
}

static int clauses_parse(struct scan *s, struct definition *def)
{
	int ret = fields_parse(s, def);

	if (!ret && scan_keyword(s, "if"))
		ret = filter_parse(s, &def->filter);
	while (!ret && scan_more(s) && scan_keyword(s, "do"))
		ret = action_parse(s, &def->actions);
	if (!ret && scan_at_keyword(s, "if"))
		return scan_fail(s, "the filter comes before the actions");
	return ret ?: scan_expect_end(s);
}

int definition_parse(const char *line, size_t start, struct arena *arena, struct definition **out,
		     struct diag *d)
{
	struct scan s = { line, line + start, arena, d };
	struct definition *def = arena_new(arena, struct definition);
	int ret;

	if (!def)
		return diag_no_memory(d);
	scan_more(&s);
	ret = head_parse(&s, def) ?: target_parse(&s, def) ?: clauses_parse(&s, def);
	if (!ret && !def->name)
		ret = name_by_default(&s, def);
	if (!ret)
		*out = def;
	return ret;
}
