// SPDX-License-Identifier: GPL-2.0-only
#include "source/spots.h"

static bool is_followed(const struct expr *e)
{
	return e->kind == EXPR_ARROW || e->kind == EXPR_DOT || e->kind == EXPR_INDEX ||
	       e->kind == EXPR_CONTENTS;
}

/* "@a.b.c" is one name to the parser. A symbol that is only read as a word needs no type. */
static void symbol_words_add(const char *name, bool is_base, struct text *out)
{
	if (!is_base && !strchr(name, '.'))
		return;
	text_putc(out, ASK_SYMBOL);
	for (; *name; name++)
		text_printf(out, *name == '.' ? " %c" : "%c", *name);
	text_puts(out, " " ASK_FOLLOWS " ");
}

static void words_add(const struct expr *e, bool is_base, struct text *out)
{
	if (!e)
		return;
	if (is_followed(e))
		text_puts(out, ASK_FOLLOWS " ");
	if (e->kind == EXPR_NAME || e->kind == EXPR_CAST)
		text_printf(out, "%c%s ", e->kind == EXPR_NAME ? ASK_VARIABLE : ASK_CAST, e->name);
	else if (e->kind == EXPR_ARROW || e->kind == EXPR_DOT)
		text_printf(out, "%c%s ", ASK_MEMBER, e->name);
	else if (e->kind == EXPR_SYMBOL)
		symbol_words_add(e->name, is_base, out);
	else if (e->kind == EXPR_VARIABLE && streq(e->name, "vars"))
		text_puts(out, ASK_ALL " ");
	else if (e->kind == EXPR_VARIABLE && skip_prefix(e->name, "arg"))
		text_puts(out, streq(e->name, "arg*") ? ASK_PARAMETERS " " ASK_ALL " " :
							ASK_PARAMETERS " ");
	else if (e->kind == EXPR_VARIABLE && streq(e->name, "line"))
		text_puts(out, ASK_FOLLOWS " ");
	words_add(e->left, is_followed(e), out);
	words_add(e->right, false, out);
}

const char *spot_words(struct resolver *r)
{
	const struct clauses *clauses = &r->def->clauses;
	const struct actions *a = &clauses->actions;
	const struct expr *lone[] = { clauses->filter, a->value, a->taken_filter, a->task,
				      a->owned };
	struct text words = {};
	const char *kept;

	text_putc(&words, ' ');
	for (size_t i = 0; i < ARRAY_SIZE(lone); i++)
		words_add(lone[i], false, &words);
	for (size_t i = 0; i < clauses->field_count; i++)
		words_add(clauses->fields[i].expr, false, &words);
	for (size_t i = 0; i < a->key_count; i++)
		words_add(a->keys[i].expr, false, &words);
	for (size_t i = 0; i < a->taken.key_count; i++)
		words_add(a->taken.keys[i], false, &words);
	for (size_t i = 0; i < a->begun.key_count; i++)
		words_add(a->begun.keys[i], false, &words);
	kept = words.failed ? NULL : arena_strndup(r->arena, words.data, words.length);
	text_free(&words);
	return kept;
}

bool words_need_spots(const char *words)
{
	for (const char *rest; (rest = skip_prefix(words, " " ASK_PARAMETERS));)
		words = rest;
	return !streq(words, " ");
}

int spots_ask(struct resolver *r, struct inspector *in, const char *file, inspector_task *task,
	      struct message *given, const struct spot_query *query, struct spots **out)
{
	struct spots *s = *out = vec_push(&r->answers);
	char subject[PATH_MAX + 32];
	struct message answer;
	int ret = task ? 0 : diag_code(r->d);

	if (!s || !query->words) {
		message_free(given);
		return diag_no_memory(r->d);
	}
	/* If that ends an inspector, the file itself can still be probed. */
	snprintf(subject, sizeof(subject), "the debug information of %s", file);
	if (task) {
		spot_query_put(query, given);
		ret = inspector_run(in, subject, task, given, &answer, r->d) ?:
			      spots_take(s, &answer, subject, r->arena, r->d);
	}
	s->name = arena_strdup(r->arena, query->name);
	if (ret)
		s->absence = arena_strdup(r->arena, r->d->text);
	if (r->arena->failed)
		return diag_no_memory(r->d);
	if (ret && query->lines.kind) {
		r->d->column = r->def->target_column;
		return ret == -ENODATA ? diag_fail(r->d, ENOENT, r->d->column, "%s", s->absence) :
					 ret;
	}
	return !ret && *s->note ? remark_add(r, "note %s", s->note) : 0;
}

bool spots_exist(const struct resolver *r, const char *name)
{
	vec_for_each(s, &r->answers)
		if (s->count && streq(s->name, name))
			return true;
	return false;
}

u32 spot_rank(const struct spots *s, const struct spot *spot)
{
	u32 rank = 0;

	while (spot - rank > s->items && (spot - rank - 1)->position == spot->position)
		rank++;
	return rank;
}

void answers_free(struct resolver *r)
{
	vec_for_each(s, &r->answers)
		btf__free(s->btf);
	vec_free(&r->answers);
}
