// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "lang/scan.h"

#define BLANKS " \t\v\f"

static bool is_blank(char c)
{
	return c && strchr(BLANKS, c);
}

static bool at_comment(const struct scan *s)
{
	return *s->at == '#' && (s->at == s->line || is_blank(s->at[-1]));
}

const char *skip_name(const char *at, const char *also)
{
	while (isalnum((u8)*at) || *at == '_' || (*at && strchr(also, *at)))
		at++;
	return at;
}

bool word_is_in(const char *word, const char *list)
{
	size_t length = strlen(word);

	for (const char *at = list; length && (at = strstr(at, word)); at++)
		if ((at == list || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

bool scan_more(struct scan *s)
{
	s->at += strspn(s->at, BLANKS);
	return *s->at && !at_comment(s);
}

bool scan_at_word_end(const struct scan *s)
{
	return !*s->at || is_blank(*s->at);
}

size_t scan_word_length(const struct scan *s)
{
	return strcspn(s->at, BLANKS);
}

bool scan_accept(struct scan *s, const char *text)
{
	const char *rest = skip_prefix(s->at, text);

	if (rest)
		s->at = rest;
	return rest;
}

bool scan_at_keyword(const struct scan *s, const char *word)
{
	const char *rest = skip_prefix(s->at, word);

	return rest && (!*rest || is_blank(*rest));
}

bool scan_keyword(struct scan *s, const char *word)
{
	return scan_at_keyword(s, word) && scan_accept(s, word);
}

int scan_take(struct scan *s, size_t length, char **out)
{
	*out = arena_strndup(s->arena, s->at, length);
	s->at += length;
	return *out ? 0 : diag_no_memory(s->diag);
}

int scan_word(struct scan *s, char **out)
{
	return scan_take(s, scan_word_length(s), out);
}

int scan_name(struct scan *s, const char *also, char **out)
{
	return scan_take(s, skip_name(s->at, also) - s->at, out);
}

int scan_unescape(struct scan *s, char *text, int column)
{
	size_t length = unescape(text);

	if (length != strlen(text))
		return diag_fail(s->diag, EINVAL, column, "\\x00 cannot be part of a string");
	return 0;
}

int scan_quoted(struct scan *s, char **out)
{
	const char *end = strchr(s->at + 1, *s->at);
	int ret;

	if (!end)
		return scan_fail(s, "this %c is never closed", *s->at);
	s->at++;
	ret = scan_take(s, end - s->at, out);
	s->at++;
	return ret;
}

int scan_expect_word_end(struct scan *s)
{
	if (scan_at_word_end(s))
		return 0;
	return scan_fail(s, "unexpected \"%.*s\"", (int)scan_word_length(s), s->at);
}

int scan_expect_end(struct scan *s)
{
	return scan_more(s) ? scan_expect_word_end(s) : 0;
}

static const struct lookalike {
	u32 first, last;
	const char *name, *remedy;
} lookalikes[] = {
	{ 0xa0, 0xa0, "a non-breaking space", "type a plain space" },
	{ 0x202f, 0x202f, "a non-breaking space", "type a plain space" },
	{ 0x2000, 0x200a, "a typographic space", "type a plain space" },
	{ 0x3000, 0x3000, "a wide space", "type a plain space" },
	{ 0x200b, 0x200f, "an invisible character", "remove it" },
	{ 0xfeff, 0xfeff, "an invisible character", "remove it" },
	{ 0x2018, 0x201f, "a curly quote", "type a straight \" or '" },
	{ 0x2010, 0x2015, "a typographic dash", "type a plain -" },
	{ 0x2212, 0x2212, "a typographic minus", "type a plain -" },
	{},
};

int scan_check_characters(const struct scan *from)
{
	for (struct scan s = *from; *s.at && !at_comment(&s);) {
		const char *close = *s.at == '"' || *s.at == '\'' ? strchr(s.at + 1, *s.at) : NULL;
		u32 code;
		size_t length = utf8_decode(s.at, strnlen(s.at, 4), &code);

		if (streq(s.at, "\\"))
			return scan_fail(&s,
					 "a backslash does not join lines here; write them as one");
		/* What is not UTF-8 may be Latin-1, whose non-breaking space has the same code. */
		if (!length)
			code = (u8)*s.at;
		for (const struct lookalike *l = lookalikes; l->name; l++)
			if (code >= l->first && code <= l->last)
				return scan_fail(&s, "this is %s (U+%04X); %s", l->name, code,
						 l->remedy);
		s.at = close ? close + 1 : s.at + (length ?: 1);
	}
	return 0;
}
