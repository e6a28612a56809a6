// SPDX-License-Identifier: GPL-2.0-only
/* What follows "do". */
#include "base/limits.h"
#include "base/number.h"
#include "base/suggest.h"
#include "lang/scan.h"

const char *const aggregate_names[AGGREGATE_HIST + 1] = {
	[AGGREGATE_COUNT] = "count",
	[AGGREGATE_SUM] = "sum",
	[AGGREGATE_STATS] = "stats",
	[AGGREGATE_HIST] = "hist",
};

struct action {
	const char *name;
	int (*parse)(struct scan *s, const struct action *action, struct actions *all);
	size_t which; /* an enum aggregate, or an offset in struct actions */
	const char *usage;
};

static int argument_expect(struct scan *s, const struct action *action)
{
	if (scan_more(s) && !scan_at_keyword(s, "do") && !scan_at_keyword(s, "by"))
		return 0;
	return scan_fail(s, "something is missing; write \"do %s\", in single quotes if it has a $",
			 action->usage);
}

static int twice(struct scan *s, const struct action *action)
{
	return scan_fail(s, "\"%s\" is given twice", action->name);
}

static int keys_parse(struct scan *s, const struct action *action, struct actions *all)
{
	do {
		struct field_spec *key;
		int ret = argument_expect(s, action);

		if (ret)
			return ret;
		if (all->key_count == LIMIT_FIELDS)
			return diag_fail(s->diag, E2BIG, scan_column(s),
					 "more keys than the limit of %d", LIMIT_FIELDS);
		key = arena_push(s->arena, all->keys, all->key_count);
		ret = key ? field_parse(s, key) : diag_no_memory(s->diag);
		if (ret)
			return ret;
	} while (scan_more(s) && scan_accept(s, ","));
	return 0;
}

static int aggregate_parse(struct scan *s, const struct action *action, struct actions *all)
{
	int ret = 0;

	if (all->aggregate)
		return scan_fail(s, "a probe has one table; define another probe for \"%s\"",
				 action->name);
	all->aggregate = action->which;
	if (all->aggregate != AGGREGATE_COUNT)
		ret = argument_expect(s, action) ?: operand_parse(s, &all->operand);
	if (!ret && scan_more(s) && scan_keyword(s, "by"))
		ret = keys_parse(s, action, all);
	return ret;
}

static int amount_take(struct scan *s, const struct action *action, u64 least, u64 *amount)
{
	int ret = argument_expect(s, action);
	int column = scan_column(s);
	char *word;

	ret = ret ?: scan_word(s, &word);
	if (ret)
		return ret;
	if (!number_parse_size(word, amount) || *amount < least || *amount > 0x7fffffff)
		return diag_fail(s->diag, EINVAL, column,
				 "\"%s\" is not a number from %llu to 2147483647", word, least);
	return 0;
}

static int amount_parse(struct scan *s, const struct action *action, struct actions *all)
{
	u64 *amount = (u64 *)((char *)all + action->which);

	return *amount ? twice(s, action) : amount_take(s, action, 1, amount);
}

static int cpu_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->one_cpu)
		return twice(s, action);
	all->one_cpu = true;
	all->cpu_column = scan_column(s) + 1;
	return amount_take(s, action, 0, &all->cpu);
}

static int stop_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->stop)
		return twice(s, action);
	all->stop = true;
	return 0;
}

static int run_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *word, *colon;
	int ret = all->run_object ? twice(s, action) : argument_expect(s, action);

	all->run_column = scan_column(s);
	ret = ret ?: scan_word(s, &word);
	if (ret)
		return ret;
	colon = strrchr(word, ':');
	if (word[0] != '/' || !colon || !is_identifier(colon + 1))
		return diag_fail(s->diag, EINVAL, all->run_column,
				 "write \"do %s\", with an absolute path", action->usage);
	*colon = '\0';
	all->run_object = word;
	all->run_program = colon + 1;
	return scan_unescape(s, word, all->run_column);
}

static const struct action actions[] = {
	{ "count", aggregate_parse, AGGREGATE_COUNT, "count [by KEY,...]" },
	{ "sum", aggregate_parse, AGGREGATE_SUM, "sum VALUE [by KEY,...]" },
	{ "stats", aggregate_parse, AGGREGATE_STATS, "stats VALUE [by KEY,...]" },
	{ "hist", aggregate_parse, AGGREGATE_HIST, "hist VALUE [by KEY,...]" },
	{ "every", amount_parse, offsetof(struct actions, every), "every N" },
	{ "rate", amount_parse, offsetof(struct actions, rate), "rate N" },
	{ "limit", amount_parse, offsetof(struct actions, limit), "limit N" },
	{ "cpu", cpu_parse, 0, "cpu N" },
	{ "stop", stop_parse, 0, "stop" },
	{ "run", run_parse, 0, "run /PATH/OBJECT.o:PROGRAM" },
};

int action_parse(struct scan *s, struct actions *all)
{
	bool given = scan_more(s);
	int column = scan_column(s);
	struct suggestion near;
	char *word;
	int ret = scan_take(s, given ? scan_word_length(s) : 0, &word);

	if (ret)
		return ret;
	near = suggestion_for(word);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (streq(word, actions[i].name))
			return actions[i].parse(s, &actions[i], all);
		suggestion_offer(&near, actions[i].name);
	}
	diag_set(s->diag, EINVAL, column, "\"%s\" is not one of the actions", word);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		diag_append(s->diag, " %s", actions[i].name);
	return suggestion_add(&near, s->diag);
}
