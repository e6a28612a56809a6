// SPDX-License-Identifier: GPL-2.0-only
#include "check.h"

struct arena scratch;
static u64 random_state;

int check_setup(void **state)
{
	random_state = strtoull(getenv("TRACEFS_SEED") ?: "", NULL, 0);
	return 0;
}

int check_teardown(void **state)
{
	arena_free(&scratch);
	return 0;
}

/* SplitMix64. */
u64 random_u64(void)
{
	u64 z = random_state += 0x9e3779b97f4a7c15ULL;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ULL;
	z = (z ^ z >> 27) * 0x94d049bb133111ebULL;
	return z ^ z >> 31;
}

u32 random_below(u32 bound)
{
	return random_u64() % bound;
}

const char *random_choice(const char *list)
{
	u32 count = 1;

	for (const char *c = list; *c; c++)
		count += *c == '|';
	for (u32 skip = random_below(count); skip; skip--)
		list += strcspn(list, "|") + 1;
	return arena_strndup(&scratch, list, strcspn(list, "|"));
}

char *text_take(struct text *t)
{
	char *copy = arena_strdup(&scratch, text_string(t));

	assert_false(t->failed);
	text_free(t);
	return copy;
}

const char *repeat(const char *s, size_t count)
{
	struct text all = {};

	while (count--)
		text_puts(&all, s);
	return text_take(&all);
}

void assert_refusal(int (*attempt)(const char *line, struct diag *d), const char *line, int code,
		    const char *text)
{
	const char *mark = strchr(line, '^');
	int column = mark ? (int)(mark - line) + 1 : 0;
	struct diag d = {};
	int ret = attempt(mark ? format("%.*s%s", column - 1, line, mark + 1) : line, &d);

	if (ret != -code || d.code != code || d.column != column || !strstr(d.text, text))
		fail_with("%.200s\nwanted %d at column %d: %s\n"
			  "   got %d at column %d: %s\n",
			  line, -code, column, text, ret, d.column, d.text);
}
