// SPDX-License-Identifier: GPL-2.0-only
/* Parses what follows a target: fields, the filter, and actions, each a row of a table. */
#include "base/number.h"
#include "lang/syntax.h"

const char *const aggregate_names[AGGREGATES] = {
	[AGGREGATE_COUNT] = "count",
	[AGGREGATE_SUM] = "sum",
	[AGGREGATE_STATS] = "stats",
	[AGGREGATE_HIST] = "hist",
	[AGGREGATE_PERCENTILES] = "percentiles",
};

struct action {
	const char *name;
	void (*parse)(struct scan *s, const struct action *action, struct actions *all);
	const char *usage;
	enum aggregate aggregate; /* for aggregate_parse() */
	size_t offset; /* in struct actions, for amount_parse() and judged_parse() */
	bool is_span;
};

void name_require(struct scan *s, const char *name, int column, const char *what, const char *also,
		  size_t limit)
{
	const char *odd = isdigit((u8)*name) ? name : skip_name(name, also);

	if (*odd)
		parse_refuse(
			s, EINVAL, column + (int)(odd - name),
			"\"%s\" cannot name a %s; use letters, digits and _, and no digit first",
			name, what);
	else if (strlen(name) > limit)
		parse_refuse(s, E2BIG, column, "the name is longer than the limit of %zu bytes",
			     limit);
}

/* Appends [NAME=]VALUE to the fields or the keys. */
static void field_parse(struct scan *s, const char *what, struct field_spec **list, size_t *count)
{
	struct field_spec field = { .column = scan_column(s) };
	size_t length = strcspn(s->at, "=\", \t([");

	if (*count == LIMIT_FIELDS) {
		parse_refuse(s, E2BIG, field.column, "more %s than the limit of %d", what,
			     LIMIT_FIELDS);
	} else if (s->at[length] == '=') {
		field.name = parse_take(s, length);
		s->at++;
		if (!length)
			parse_refuse(s, EINVAL, field.column,
				     "the name before \"=\" is missing; no blanks go around it");
		name_require(s, field.name, field.column, "field", "", LIMIT_FIELD_NAME);
	}
	field.expr = value_parse(s);
	if (arena_push(s->arena, *list, *count))
		(*list)[*count - 1] = field;
}

/* Skips blanks, and takes the keyword if it comes next. */
static bool next_keyword(struct scan *s, const char *word)
{
	return scan_more(s) && scan_keyword(s, word);
}

static void argument_expect(struct scan *s, const struct action *action)
{
	if (!scan_more(s) || scan_at_keyword(s, "do") || scan_at_keyword(s, "by"))
		parse_fail(s,
			   "something is missing; write \"do %s\", in single quotes if it has a $",
			   action->usage);
}

static char *argument_take(struct scan *s, const struct action *action, int *column)
{
	argument_expect(s, action);
	*column = scan_column(s);
	return parse_take(s, scan_word_length(s));
}

static void step_parse(struct scan *s, const struct action *action, struct actions *all)
{
	const char *word;
	int column;

	if (all->aggregate != AGGREGATE_HIST || all->step || !next_keyword(s, "step"))
		return;
	word = argument_take(s, action, &column);
	if (!number_parse_scaled(word, &all->step) || (s64)all->step <= 0)
		parse_refuse(s, EINVAL, column, "\"%s\" is not a width; try 10, 4k or 1ms", word);
	else if (has_size_suffix(word))
		all->size_step_column = column;
}

static void aggregate_parse(struct scan *s, const struct action *action, struct actions *all)
{
	if (all->aggregate)
		parse_fail(s, "a probe has one table; define another probe for \"%s\"",
			   action->name);
	all->aggregate = action->aggregate;
	if (action->aggregate != AGGREGATE_COUNT) {
		argument_expect(s, action);
		all->value = value_parse(s);
	}
	/* The step may stand before the keys or after them. */
	step_parse(s, action, all);
	if (!next_keyword(s, "by"))
		return;
	do {
		argument_expect(s, action);
		field_parse(s, "keys", &all->keys, &all->key_count);
	} while (scan_more(s) && scan_accept(s, ","));
	step_parse(s, action, all);
}

static u64 amount_take(struct scan *s, const struct action *action, u64 least, int *column)
{
	const char *word = argument_take(s, action, column);
	u64 amount = 0;

	if (!number_parse_size(word, &amount) || amount < least || amount > 0x7fffffff)
		parse_refuse(s, EINVAL, *column, "\"%s\" is not a number from %llu to 2147483647",
			     word, least);
	return amount;
}

static void amount_parse(struct scan *s, const struct action *action, struct actions *all)
{
	*(u64 *)((char *)all + action->offset) = amount_take(s, action, 1, &(int){ 0 });
}

static void cpu_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->one_cpu = true;
	all->cpu = amount_take(s, action, 0, &all->cpu_column);
}

static void room_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->room = amount_take(s, action, 1, &all->room_column);
	if (all->room > LIMIT_KEYS)
		parse_refuse(s, E2BIG, all->room_column, "more keys than the limit of %d",
			     LIMIT_KEYS);
}

static void depth_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->depth = amount_take(s, action, 1, &all->depth_column);
	if (all->depth > LIMIT_TREE_DEPTH)
		parse_refuse(s, E2BIG, all->depth_column, "deeper than the limit of %d",
			     LIMIT_TREE_DEPTH);
}

static void interval_parse(struct scan *s, const struct action *action, struct actions *all)
{
	const char *word = argument_take(s, action, &all->interval_column);

	if (!number_parse_duration(word, &all->interval_ns) || (s64)all->interval_ns < 0)
		parse_refuse(s, EINVAL, all->interval_column,
			     "\"%s\" is not a duration; try 500ms, 10s or 2min", word);
	else if (all->interval_ns < LIMIT_INTERVAL_MS * NSEC_PER_MSEC)
		parse_refuse(s, EINVAL, all->interval_column,
			     "that is shorter than the limit of %dms", LIMIT_INTERVAL_MS);
}

static void span_parse(struct scan *s, const struct action *action, struct span_use *use)
{
	if (use->name)
		parse_fail(s, "a probe begins at most one span, and ends or is within at most one");
	use->action = action->name;
	use->name = argument_take(s, action, &use->column);
	name_require(s, use->name, use->column, "span", "", LIMIT_NAME);
	if (!next_keyword(s, "by"))
		parse_fail(s, "a span needs a key, such as $tid; write \"do %s\"", action->usage);
	do {
		argument_expect(s, action);
		if (use->key_count == LIMIT_FIELDS)
			parse_refuse(s, E2BIG, scan_column(s), "more keys than the limit of %d",
				     LIMIT_FIELDS);
		else if (arena_push(s->arena, use->keys, use->key_count))
			use->keys[use->key_count - 1] = value_parse(s);
	} while (scan_more(s) && scan_accept(s, ","));
}

static void begin_parse(struct scan *s, const struct action *action, struct actions *all)
{
	span_parse(s, action, &all->begun);
	if (next_keyword(s, "sum"))
		all->summed = argument_take(s, action, &all->summed_column);
}

static void taken_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->leaves_open = !streq(action->name, "end");
	all->is_outside = streq(action->name, "outside");
	span_parse(s, action, &all->taken);
	if (!all->is_outside && next_keyword(s, "if"))
		all->taken_filter = filter_parse(s);
}

static void unfinished_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->unfinished_column = scan_column(s) - (int)strlen(action->name);
}

/* Parses the task or the socket by which the scope is judged. */
static void judged_parse(struct scan *s, const struct action *action, struct actions *all)
{
	argument_expect(s, action);
	*(const struct expr **)((char *)all + action->offset) = value_parse(s);
}

static void stop_parse(struct scan *s, const struct action *action, struct actions *all)
{
	all->stop = true;
}

static void run_parse(struct scan *s, const struct action *action, struct actions *all)
{
	char *path = argument_take(s, action, &all->run_column), *colon = strrchr(path, ':');

	if (*path != '/' || !colon || !colon[1] || isdigit((u8)colon[1]) ||
	    *skip_name(colon + 1, ""))
		return parse_refuse(s, EINVAL, all->run_column,
				    "write \"do %s\", with an absolute path", action->usage);
	*colon = '\0';
	all->run_object = path;
	all->run_program = colon + 1;
	if (scan_unescape(s, path, all->run_column))
		parse_stop(s);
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
	{ "keys", room_parse, .usage = "keys N" },
	{ "begin", begin_parse, "begin SPAN by KEY,... [sum FIELD]", .is_span = true },
	{ "end", taken_parse, "end SPAN by KEY,... [if FILTER]", .is_span = true },
	{ "within", taken_parse, "within SPAN by KEY,... [if FILTER]", .is_span = true },
	{ "outside", taken_parse, "outside SPAN by KEY,...", .is_span = true },
	{ "unfinished", unfinished_parse, .usage = "unfinished" },
	{ "for", judged_parse, "for TASK", .offset = offsetof(struct actions, task) },
	{ "owner", judged_parse, "owner SOCKET", .offset = offsetof(struct actions, owned) },
	{ "every", amount_parse, "every N", .offset = offsetof(struct actions, every) },
	{ "rate", amount_parse, "rate N", .offset = offsetof(struct actions, rate) },
	{ "limit", amount_parse, "limit N", .offset = offsetof(struct actions, limit) },
	{ "depth", depth_parse, .usage = "depth N" },
	{ "cpu", cpu_parse, .usage = "cpu N" },
	{ "stop", stop_parse, .usage = "stop" },
	{ "run", run_parse, .usage = "run /PATH/OBJECT.o:PROGRAM" },
};

/* "given" has a flag for each row of the table. Tables and spans refuse a second by themselves. */
static void action_parse(struct scan *s, struct actions *all, bool *given)
{
	size_t length = scan_more(s) ? scan_word_length(s) : 0;
	int column = scan_column(s);
	const char *word = parse_take(s, length);
	struct suggestion near = suggestion_for(word);

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (!streq(word, actions[i].name))
			continue;
		if (given[i])
			parse_fail(s, "\"%s\" is given twice", word);
		given[i] = !actions[i].aggregate && !actions[i].is_span;
		return actions[i].parse(s, &actions[i], all);
	}
	parse_refuse(s, EINVAL, column, "\"%s\" is not one of the actions", word);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		diag_append(s->diag, " %s", actions[i].name);
		suggestion_offer(&near, actions[i].name);
	}
	suggestion_add(&near, s->diag);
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

/* Refuses whatever stands here, unless the word has ended. */
static void word_end_expect(struct scan *s)
{
	const struct op *op = operator_at(binary_operators, s->at);

	if (op)
		parse_fail(s, "\"%s\" needs parentheses here, as in ($latency / 1ms)", op->text);
	if (scan_expect_word_end(s))
		parse_stop(s);
}

int clauses_parse(struct scan *s, struct clauses *out)
{
	bool given[ARRAY_SIZE(actions)] = {};

	s->diag->code = 0;
	while (scan_more(s) && !scan_at_keyword(s, "if") && !scan_at_keyword(s, "do")) {
		field_parse(s, "fields", &out->fields, &out->field_count);
		word_end_expect(s);
	}
	if (scan_keyword(s, "if"))
		out->filter = filter_parse(s);
	while (next_keyword(s, "do"))
		action_parse(s, &out->actions, given);
	if (scan_at_keyword(s, "if"))
		parse_fail(s, "the filter comes before the actions");
	if (scan_more(s))
		word_end_expect(s);
	if (s->arena->failed)
		return diag_no_memory(s->diag);
	return -s->diag->code ?: actions_check(&out->actions, s->diag);
}
