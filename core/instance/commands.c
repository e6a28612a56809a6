// SPDX-License-Identifier: GPL-2.0-only
#include <ctype.h>
#include <utlist.h>

#include "base/escape.h"
#include "base/limits.h"
#include "base/number.h"
#include "host/scope.h"
#include "instance/batch.h"
#include "source/definition.h"

static int end_check(struct batch *b, struct scan *s, struct command *c)
{
	if (!scan_more(s))
		return 0;
	return scan_check_characters(s) ?:
		       scan_fail(s, "unexpected \"%.*s\"; write %s", (int)scan_word_length(s),
				 s->at, c->verb->usage);
}

static int word_take(struct scan *s, struct command *c, int *column)
{
	if (!scan_more(s))
		return scan_fail(s, "something is missing; write %s", c->verb->usage);
	*column = scan_column(s);
	return scan_word(s, &c->word);
}

static int stop_check(struct batch *b, struct scan *s, struct command *c)
{
	int column = 0, ret = 0;

	if (scan_more(s) && scan_keyword(s, "after"))
		ret = word_take(s, c, &column);
	if (!ret && c->word && !number_parse_duration(c->word, &c->number))
		return diag_fail(b->d, EINVAL, column,
				 "\"%s\" is not a duration; try 500ms, 10s or 2min", c->word);
	return ret ?: end_check(b, s, c);
}

static int stop_run(struct batch *b, struct command *c)
{
	if (!c->number) {
		tracer_stop(b->tracer);
		return 0;
	}
	baton_take(&b->tracer->baton);
	timer_set(&b->tracer->stop_timer, c->number);
	baton_give(&b->tracer->baton);
	return 0;
}

static int start_run(struct batch *b, struct command *c)
{
	tracer_start(b->tracer);
	return 0;
}

static int clear_run(struct batch *b, struct command *c)
{
	tracer_clear(b->tracer);
	return 0;
}

static int hold_run(struct batch *b, struct command *c)
{
	b->request->session->holding = true;
	return 0;
}

static int mark_check(struct batch *b, struct scan *s, struct command *c)
{
	size_t length;

	scan_more(s);
	for (length = strlen(s->at); length && isblank((u8)s->at[length - 1]);)
		length--;
	return scan_take(s, length, &c->word);
}

static int mark_run(struct batch *b, struct command *c)
{
	struct tracer *t = b->tracer;
	u64 now;

	baton_take(&t->baton);
	now = now_ns();
	/* What came before it first, so that it lands in its place. */
	drain_now(&t->drain);
	store_note(&t->store, NO_CPU, ID_MARK, NULL, 0, now, c->word);
	baton_give(&t->baton);
	return 0;
}

static int scope_pid_check(struct batch *b, struct command *c)
{
	pid_t writer = b->request->writer;

	if (!number_parse(c->word, &c->number) || !c->number || c->number > PID_LIMIT)
		return diag_fail(b->d, EINVAL, 0, "\"%s\" is not a process id", c->word);
	if (!writer)
		return diag_fail(
			b->d, ESRCH, 0,
			"you are outside the daemon's pid namespace, so it cannot tell which process you mean");
	c->number = max(process_seen_by(writer, (pid_t)c->number), 0);
	c->word = NULL;
	return pid_check((pid_t)c->number, b->d);
}

static int scope_check(struct batch *b, struct scan *s, struct command *c)
{
	bool pid = scan_more(s) && scan_keyword(s, "pid");
	int column = 0, ret;

	if (!pid && scan_keyword(s, "all"))
		return end_check(b, s, c);
	if (!pid && !scan_keyword(s, "cgroup"))
		return scan_fail(s, "write %s", c->verb->usage);
	ret = word_take(s, c, &column) ?: end_check(b, s, c) ?: scan_unescape(s, c->word, column);
	if (ret)
		return ret;
	ret = pid ? scope_pid_check(b, c) : cgroup_open(c->word, b->d);
	if (ret < 0)
		b->d->column = column;
	else if (!pid)
		close(ret);
	return min(ret, 0);
}

static int scope_run(struct batch *b, struct command *c)
{
	if (c->word)
		return scope_set_cgroup(b->tracer, c->word, b->d);
	if (c->number)
		return scope_set_pid(b->tracer, (pid_t)c->number, b->d);
	scope_set_all(b->tracer);
	return 0;
}

static const struct verb definition = { "", define_check, define_run, true, "" };

static const struct verb verbs[] = {
	{ "-:", remove_check, remove_run, true, "-:NAME, -:GROUP/ or -:*" },
	{ "enable", switch_check, switch_run, true, "enable NAME" },
	{ "disable", switch_check, switch_run, true, "disable NAME" },
	{ "stop", stop_check, stop_run, false, "stop [after DURATION]" },
	{ "start", end_check, start_run, false, "start" },
	{ "clear", end_check, clear_run, false, "clear" },
	{ "hold", end_check, hold_run, true, "hold" },
	{ "scope", scope_check, scope_run, false, "scope pid PID, scope cgroup PATH or scope all" },
	{ "check", trial_check, NULL, true, "check DEFINITION" },
	{ "mark", mark_check, mark_run, false, "mark TEXT" },
};

void commands_print_usage(struct text *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		text_printf(out, "%s%s", i % 4 ? " | " : i ? "\n  " : "  ", verbs[i].usage);
	text_putc(out, '\n');
}

static int verb_find(struct scan *s, const struct verb **out)
{
	char letters[SOURCE_LETTERS_MAX];
	struct suggestion near;
	int column = scan_column(s), ret;
	char *word;

	for (*out = verbs; *out < verbs + ARRAY_SIZE(verbs); ++*out)
		if ((*out)->name[0] == '-' ? scan_accept(s, (*out)->name) :
					     scan_keyword(s, (*out)->name))
			return 0;
	*out = &definition;
	if (definition_starts(s->at))
		return 0;
	ret = scan_check_characters(s) ?: scan_word(s, &word);
	if (ret)
		return ret;
	near = suggestion_for(word);
	source_letters(letters);
	diag_set(s->diag, EINVAL, column, "\"%s\" is neither a kind of probe (", word);
	for (const char *letter = letters; *letter; letter++)
		diag_append(s->diag, "%c%s", *letter,
			    letter[1] ? " " : ") nor one of the commands");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		diag_append(s->diag, " %s", verbs[i].name);
		suggestion_offer(&near, verbs[i].name);
	}
	return suggestion_add(&near, s->diag);
}

static int line_check(struct batch *b, const char *line)
{
	struct scan s = { line, line, &b->arena, b->d };
	struct command *c;
	int ret;

	if (!scan_more(&s))
		return 0;
	c = vec_push(&b->commands);
	if (!c)
		return diag_no_memory(b->d);
	c->line = line;
	ret = verb_find(&s, &c->verb);
	if (!ret && !c->verb->per_cpu && b->request->session->cpu != NO_CPU)
		return diag_fail(b->d, EINVAL, 1,
				 "\"%s\" acts on the whole mount; write it to the ctl at the top",
				 c->verb->name);
	return ret ?: c->verb->check(b, &s, c);
}

static int cancel_check(struct batch *b)
{
	return load_acquire(&b->request->cancelled) ? diag_fail(b->d, EINTR, 0, "interrupted") : 0;
}

static int batch_check(struct batch *b)
{
	struct probe *probe;
	struct target *target;
	char *line;
	int ret = 0;

	DL_FOREACH(b->tracer->probes, probe) {
		LL_FOREACH(probe->targets, target) {
			const struct target **entry = vec_push(&b->ledger);

			if (!entry)
				return diag_no_memory(b->d);
			*entry = target;
		}
	}
	for (char *rest = b->request->lines; !ret && (line = text_next_line(&rest));) {
		b->request->refused_line = line;
		ret = cancel_check(b) ?: line_check(b, line);
	}
	return ret;
}

static int batch_run(struct batch *b)
{
	static const bool never;
	struct tracer *t = b->tracer;
	struct probe *probe;
	size_t done;
	int ret = 0;

	for (done = 0; !ret && done < b->commands.count; done++) {
		struct command *c = &b->commands.items[done];

		b->request->refused_line = c->line;
		ret = cancel_check(b) ?: c->verb->run ? c->verb->run(b, c) : 0;
	}
	t->attacher.cancelled = &never;
	while (ret && done--)
		define_undo(b, &b->commands.items[done]);
	baton_take(&t->baton);
	DL_FOREACH(t->probes, probe) {
		probe->pending = false;
		probe_switch(probe);
	}
	baton_give(&t->baton);
	return ret;
}

int commands_run(struct tracer *t, struct request *request)
{
	struct batch b = { .tracer = t, .request = request, .d = &request->diag };
	int ret;

	tracer_refresh(t);
	t->attacher.cancelled = &request->cancelled;
	ret = batch_check(&b) ?: batch_run(&b);
	vec_for_each(c, &b.commands)
		target_free(c->target);
	vec_free(&b.commands);
	vec_free(&b.ledger);
	arena_free(&b.arena);
	return ret;
}

void session_end(struct tracer *t, const struct session *session)
{
	struct probe *probe, *next;

	tracer_count_missed(t);
	DL_FOREACH_SAFE(t->probes, probe, next)
		if (probe->holder == session->id)
			probe_remove(t, probe);
}

static void target_print(const struct target *target, int cpu, struct text *out)
{
	struct definition def = *target->def;

	def.clauses.actions.one_cpu &= cpu == NO_CPU;
	/* Printing adds blanks and names, which must not take it past the limit. */
	if (strlen(target->text) > LIMIT_LINE)
		text_puts(out, target->line);
	else
		definition_print(&def, out);
	text_putc(out, '\n');
}

void commands_print_state(const struct tracer *t, int cpu, struct text *out)
{
	struct probe *probe;
	struct target *target;

	if (cpu == NO_CPU && load_acquire(&t->maps.state->stopped))
		text_puts(out, "stop\n");
	if (cpu == NO_CPU && t->scope.by_command && (t->scope.pid || t->scope.cgroup)) {
		text_puts(out, "scope ");
		scope_print(t, out);
		text_putc(out, '\n');
	}
	DL_FOREACH(t->probes, probe) {
		const struct actions *a = &probe->targets->def->clauses.actions;

		if (cpu != NO_CPU && (!a->one_cpu || a->cpu != (u64)cpu))
			continue;
		LL_FOREACH(probe->targets, target)
			target_print(target, cpu, out);
		if (probe->disabled)
			text_printf(out, "disable %s\n", probe->name);
	}
}
