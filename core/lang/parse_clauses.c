// SPDX-License-Identifier: GPL-2.0-only
/* Parses what follows a target: fields, the filter, and actions, each a row of a table. */
#include "base/limits.h"
#include "base/number.h"
#include "base/suggest.h"
#include "lang/parse.h"

const char *const aggregate_names[AGGREGATES] = {
	[AGGREGATE_COUNT] = "count",
	[AGGREGATE_SUM] = "sum",
	[AGGREGATE_STATS] = "stats",
	[AGGREGATE_HIST] = "hist",
	[AGGREGATE_PERCENTILES] = "percentiles",
};

static int field_name_parse(struct scan *s, size_t length, struct field_spec *out)
{
	char *name;

	if (scan_take(s, length, &name))
		return diag_code(s->diag);
	if (!length)
		return diag_fail(s->diag, EINVAL, out->column,
				 "the name before \"=\" is missing; no blanks go around it");
	if (!is_identifier(name))
		return diag_fail(s->diag, EINVAL, out->column,
				 "\"%s\" cannot name a field; use letters, digits and _", name);
	if (length > LIMIT_FIELD_NAME)
		return diag_fail(s->diag, E2BIG, out->column,
				 "the field's name is longer than the limit of %d bytes",
				 LIMIT_FIELD_NAME);
	out->name = name;
	s->at++;
	return 0;
}

/* Appends [NAME=]VALUE to the fields or the keys. */
static int field_parse(struct scan *s, const char *what, struct field_spec **list, size_t *count)
{
	size_t length = strcspn(s->at, "=\", \t([");
	struct field_spec *field;

	if (*count == LIMIT_FIELDS)
		return diag_fail(s->diag, E2BIG, scan_column(s), "more %s than the limit of %d",
				 what, LIMIT_FIELDS);
	field = arena_push(s->arena, *list, *count);
	if (!field)
		return diag_no_memory(s->diag);
	field->column = scan_column(s);
	if (s->at[length] == '=' && field_name_parse(s, length, field))
		return diag_code(s->diag);
	return value_parse(s, &field->expr);
}

struct action {
	const char *name;
	int (*parse)(struct scan *s, const struct action *action, struct actions *all);
	const char *usage;
	enum aggregate aggregate; /* for aggregate_parse() */
	size_t amount_offset; /* in struct actions, for amount_parse() */
	bool leaves_open; /* for taken_parse() */
};

/* Skips blanks, and takes the keyword if it comes next. */
static bool next_keyword(struct scan *s, const char *word)
{
	return scan_more(s) && scan_keyword(s, word);
}

static int argument_expect(struct scan *s, const struct action *action)
{
	if (scan_more(s) && !scan_at_keyword(s, "do") && !scan_at_keyword(s, "by"))
		return 0;
	return scan_fail(s, "something is missing; write \"do %s\", in single quotes if it has a $",
			 action->usage);
}

static int repeat_refuse(struct scan *s, const struct action *action)
{
	return scan_fail(s, "\"%s\" is given twice", action->name);
}

static int argument_take(struct scan *s, const struct action *action, int *column, char **out)
{
	if (argument_expect(s, action))
		return diag_code(s->diag);
	*column = scan_column(s);
	return scan_word(s, out);
}

static int step_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *word;
	int column;

	if (all->aggregate != AGGREGATE_HIST || all->step || !next_keyword(s, "step"))
		return 0;
	if (argument_take(s, action, &column, &word))
		return diag_code(s->diag);
	if (!number_parse_scaled(word, &all->step) || (s64)all->step <= 0)
		return diag_fail(s->diag, EINVAL, column,
				 "\"%s\" is not a width; try 10, 4k or 1ms", word);
	all->size_step_column = has_size_suffix(word) ? column : 0;
	return 0;
}

static int aggregate_parse(struct scan *s, const struct action *action, struct actions *all)
{
	bool takes_value = action->aggregate != AGGREGATE_COUNT;

	if (all->aggregate)
		return scan_fail(s, "a probe has one table; define another probe for \"%s\"",
				 action->name);
	all->aggregate = action->aggregate;
	if (takes_value && (argument_expect(s, action) || value_parse(s, &all->value)))
		return diag_code(s->diag);
	/* The step may stand before the keys or after them. */
	if (step_parse(s, action, all))
		return diag_code(s->diag);
	if (!next_keyword(s, "by"))
		return 0;
	do {
		if (argument_expect(s, action) ||
		    field_parse(s, "keys", &all->keys, &all->key_count))
			return diag_code(s->diag);
	} while (scan_more(s) && scan_accept(s, ","));
	return step_parse(s, action, all);
}

static int amount_take(struct scan *s, const struct action *action, u64 least, u64 *amount)
{
	char *word;
	int column;

	if (argument_take(s, action, &column, &word))
		return diag_code(s->diag);
	if (!number_parse_size(word, amount) || *amount < least || *amount > 0x7fffffff)
		return diag_fail(s->diag, EINVAL, column,
				 "\"%s\" is not a number from %llu to 2147483647", word, least);
	return 0;
}

static int amount_parse(struct scan *s, const struct action *action, struct actions *all)
{
	u64 *amount = (u64 *)((char *)all + action->amount_offset);

	return *amount ? repeat_refuse(s, action) : amount_take(s, action, 1, amount);
}

static int cpu_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->one_cpu)
		return repeat_refuse(s, action);
	all->one_cpu = true;
	all->cpu_column = scan_column(s) + 1;
	return amount_take(s, action, 0, &all->cpu);
}

static int room_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->room_column = scan_column(s) + 1;
	if (amount_parse(s, action, all))
		return diag_code(s->diag);
	if (all->room <= LIMIT_KEYS)
		return 0;
	return diag_fail(s->diag, E2BIG, all->room_column, "more keys than the limit of %d",
			 LIMIT_KEYS);
}

static int depth_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->depth_column = scan_column(s) + 1;
	if (amount_parse(s, action, all))
		return diag_code(s->diag);
	if (all->depth <= LIMIT_TREE_DEPTH)
		return 0;
	return diag_fail(s->diag, E2BIG, all->depth_column, "deeper than the limit of %d",
			 LIMIT_TREE_DEPTH);
}

static int interval_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *word;

	if (all->interval_ns)
		return repeat_refuse(s, action);
	if (argument_take(s, action, &all->interval_column, &word))
		return diag_code(s->diag);
	if (!number_parse_duration(word, &all->interval_ns) || (s64)all->interval_ns < 0)
		return diag_fail(s->diag, EINVAL, all->interval_column,
				 "\"%s\" is not a duration; try 500ms, 10s or 2min", word);
	if (all->interval_ns >= LIMIT_INTERVAL_MS * NSEC_PER_MSEC)
		return 0;
	return diag_fail(s->diag, EINVAL, all->interval_column,
			 "that is shorter than the limit of %dms", LIMIT_INTERVAL_MS);
}

static int span_parse(struct scan *s, const struct action *action, struct span_use *use)
{
	const struct expr **key;
	char *name;

	if (use->name)
		return scan_fail(
			s, "a probe begins at most one span, and ends or is within at most one");
	if (argument_take(s, action, &use->column, &name))
		return diag_code(s->diag);
	if (!is_identifier(name))
		return diag_fail(
			s->diag, EINVAL, use->column,
			"\"%s\" cannot name a span; use letters, digits and _, and no digit first",
			name);
	if (strlen(name) > LIMIT_NAME)
		return diag_fail(s->diag, E2BIG, use->column,
				 "the name is longer than the limit of %d bytes", LIMIT_NAME);
	use->name = name;
	if (!next_keyword(s, "by"))
		return scan_fail(s, "a span needs a key, such as $tid; write \"do %s\"",
				 action->usage);
	do {
		if (argument_expect(s, action))
			return diag_code(s->diag);
		if (use->key_count == LIMIT_FIELDS)
			return diag_fail(s->diag, E2BIG, scan_column(s),
					 "more keys than the limit of %d", LIMIT_FIELDS);
		key = arena_push(s->arena, use->keys, use->key_count);
		if (!key)
			return diag_no_memory(s->diag);
		if (value_parse(s, key))
			return diag_code(s->diag);
	} while (scan_more(s) && scan_accept(s, ","));
	return 0;
}

static int begin_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *name;

	if (span_parse(s, action, &all->begun))
		return diag_code(s->diag);
	if (!next_keyword(s, "sum"))
		return 0;
	if (argument_take(s, action, &all->summed_column, &name))
		return diag_code(s->diag);
	all->summed = name;
	return 0;
}

static int taken_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (span_parse(s, action, &all->taken))
		return diag_code(s->diag);
	all->leaves_open = action->leaves_open;
	return next_keyword(s, "if") ? filter_parse(s, &all->taken_filter) : 0;
}

static int outside_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->leaves_open = all->is_outside = true;
	return span_parse(s, action, &all->taken);
}

static int unfinished_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->unfinished_column)
		return repeat_refuse(s, action);
	all->unfinished_column = scan_column(s) - (int)strlen(action->name);
	return 0;
}

static int task_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->task)
		return repeat_refuse(s, action);
	return argument_expect(s, action) ?: value_parse(s, &all->task);
}

static int owner_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->owned)
		return repeat_refuse(s, action);
	return argument_expect(s, action) ?: value_parse(s, &all->owned);
}

static int stop_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->stop)
		return repeat_refuse(s, action);
	all->stop = true;
	return 0;
}

static int run_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *word, *colon;

	if (all->run_object)
		return repeat_refuse(s, action);
	if (argument_take(s, action, &all->run_column, &word))
		return diag_code(s->diag);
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
	{ "count", aggregate_parse, "count [by KEY,...]", .aggregate = AGGREGATE_COUNT },
	{ "sum", aggregate_parse, "sum VALUE [by KEY,...]", .aggregate = AGGREGATE_SUM },
	{ "stats", aggregate_parse, "stats VALUE [by KEY,...]", .aggregate = AGGREGATE_STATS },
	{ "hist", aggregate_parse, "hist VALUE [step N] [by KEY,...]",
	  .aggregate = AGGREGATE_HIST },
	{ "percentiles", aggregate_parse, "percentiles VALUE [by KEY,...]",
	  .aggregate = AGGREGATE_PERCENTILES },
	{ "interval", interval_parse, .usage = "interval DURATION" },
	{ "keys", room_parse, "keys N", .amount_offset = offsetof(struct actions, room) },
	{ "begin", begin_parse, .usage = "begin SPAN by KEY,... [sum FIELD]" },
	{ "end", taken_parse, "end SPAN by KEY,... [if FILTER]", .leaves_open = false },
	{ "within", taken_parse, "within SPAN by KEY,... [if FILTER]", .leaves_open = true },
	{ "outside", outside_parse, .usage = "outside SPAN by KEY,..." },
	{ "unfinished", unfinished_parse, .usage = "unfinished" },
	{ "for", task_parse, .usage = "for TASK" },
	{ "owner", owner_parse, .usage = "owner SOCKET" },
	{ "every", amount_parse, "every N", .amount_offset = offsetof(struct actions, every) },
	{ "rate", amount_parse, "rate N", .amount_offset = offsetof(struct actions, rate) },
	{ "limit", amount_parse, "limit N", .amount_offset = offsetof(struct actions, limit) },
	{ "depth", depth_parse, "depth N", .amount_offset = offsetof(struct actions, depth) },
	{ "cpu", cpu_parse, .usage = "cpu N" },
	{ "stop", stop_parse, .usage = "stop" },
	{ "run", run_parse, .usage = "run /PATH/OBJECT.o:PROGRAM" },
};

static int action_parse(struct scan *s, struct actions *all)
{
	bool given = scan_more(s);
	int column = scan_column(s);
	struct suggestion near;
	char *word;

	if (scan_take(s, given ? scan_word_length(s) : 0, &word))
		return diag_code(s->diag);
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

static int actions_check(const struct actions *a, struct diag *d)
{
	if (a->interval_ns && !a->aggregate)
		return diag_fail(d, EINVAL, a->interval_column,
				 "an interval needs a table; add one, as with \"do count\"");
	if (a->room && !a->aggregate && !a->begun.name)
		return diag_fail(d, EINVAL, a->room_column,
				 "\"keys\" goes with a table, or with the begin of a span");
	if (a->taken_filter && !a->aggregate && a->begun.name)
		return diag_fail(
			d, EINVAL, a->taken_filter->start,
			"this filter chooses records, and a probe that begins a span makes none");
	if (a->is_outside && actions_renew_span(a))
		return diag_fail(d, EINVAL, a->begun.column,
				 "a probe cannot begin the span that it is outside");
	if (a->task && a->owned)
		return diag_fail(d, EINVAL, a->owned->start,
				 "the scope is judged by \"for\" or by \"owner\", not by both");
	if ((a->task || a->owned) && actions_follow_span(a))
		return diag_fail(d, EINVAL, (a->task ?: a->owned)->start,
				 "the scope was judged where the span began; put \"%s\" there",
				 a->task ? "for" : "owner");
	return 0;
}

static int operator_refuse(struct scan *s)
{
	const struct op *op = operator_binary_at(s->at);

	if (!op)
		return 0;
	return scan_fail(s, "\"%s\" needs parentheses here, as in ($latency / 1ms)", op->text);
}

int clauses_parse(struct scan *s, struct clauses *out)
{
	while (scan_more(s) && !scan_at_keyword(s, "if") && !scan_at_keyword(s, "do"))
		if (field_parse(s, "fields", &out->fields, &out->field_count) ||
		    operator_refuse(s) || scan_expect_word_end(s))
			return diag_code(s->diag);
	if (scan_keyword(s, "if") && filter_parse(s, &out->filter))
		return diag_code(s->diag);
	while (next_keyword(s, "do"))
		if (action_parse(s, &out->actions))
			return diag_code(s->diag);
	if (scan_at_keyword(s, "if"))
		return scan_fail(s, "the filter comes before the actions");
	return operator_refuse(s) ?: scan_expect_end(s) ?: actions_check(&out->actions, s->diag);
}
