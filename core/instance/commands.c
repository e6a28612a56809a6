// SPDX-License-Identifier: GPL-2.0-only
/* The verbs of ctl. All lines of a write are checked before the first one runs. */
#include <ctype.h>
#include <utlist.h>

#include "base/number.h"
#include "base/suggest.h"
#include "instance/batch.h"
#include "instance/reports.h"
#include "process/search.h"
#include "source/definition.h"

#define VERBS_PER_LINE 4

static int end_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret;

	if (!scan_more(s))
		return 0;
	ret = scan_check_characters(s);
	if (ret)
		return ret;
	return scan_fail(s, "unexpected \"%.*s\"; write %s", (int)scan_word_length(s), s->at,
			 c->verb->usage);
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
	int column = 0, ret;

	if (!scan_more(s) || !scan_keyword(s, "after"))
		return end_check(b, s, c);
	ret = word_take(s, c, &column);
	if (ret)
		return ret;
	if (!number_parse_duration(c->word, &c->number))
		return diag_fail(b->d, EINVAL, column,
				 "\"%s\" is not a duration; try 500ms, 10s or 2min", c->word);
	return end_check(b, s, c);
}

static int stop_run(struct batch *b, struct command *c)
{
	if (!c->number) {
		instance_stop(b->instance);
		return 0;
	}
	instance_lock(b->instance);
	timer_set(&b->instance->stop_timer, c->number);
	instance_unlock(b->instance);
	return 0;
}

static int start_run(struct batch *b, struct command *c)
{
	instance_start(b->instance);
	return 0;
}

static int hold_check(struct batch *b, struct scan *s, struct command *c)
{
	bool has_word = scan_more(s);
	int column = scan_column(s);

	c->number = has_word && scan_keyword(s, "instance");
	if (c->number && instance_is_top(b->instance))
		return diag_fail(
			b->d, EINVAL, column,
			"this is the top of the mount, which goes with umount; make an instance with mkdir instances/NAME");
	return end_check(b, s, c);
}

static int hold_run(struct batch *b, struct command *c)
{
	if (c->number)
		b->request->session->holds_instance = true;
	else
		b->request->session->holds_probes = true;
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
	struct instance *in = b->instance;
	u64 now;

	instance_lock(in);
	now = now_ns();
	/* What came before it first, so that it lands in its place. */
	drain_now(&in->drain);
	store_note(&in->store, NO_CPU, ID_MARK, NULL, 0, now, c->word);
	instance_unlock(in);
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
	if (word_take(s, c, &column) || end_check(b, s, c) || scan_unescape(s, c->word, column))
		return diag_code(b->d);
	ret = pid ? scope_pid_check(b, c) : cgroup_open(c->word, b->d);
	if (ret < 0)
		b->d->column = column;
	else if (!pid)
		close(ret);
	return min(ret, 0);
}

static int scope_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;
	int ret = 0;

	if (c->word)
		ret = scope_set_cgroup(in->host, &in->scope, c->word, b->d);
	else if (c->number)
		ret = scope_set_pid(in->host, &in->scope, (pid_t)c->number, b->d);
	else
		scope_set_all(in->host, &in->scope);
	if (!ret)
		instance_scope_changed(in);
	return ret;
}

/* Returns a descriptor. */
static int program_open(const char *path, struct diag *d)
{
	int fd = regular_file_open(path, d);
	struct elf_file elf = {};

	if (fd >= 0 && elf_file_open(&elf, fd, budget_limit(), path, d))
		fd_close(&fd);
	elf_file_close(&elf);
	return fd < 0 ? diag_code(d) : fd;
}

static int preload_check(struct batch *b, struct scan *s, struct command *c)
{
	char path[PATH_MAX];
	int column = 0, fd;

	if (word_take(s, c, &column) || end_check(b, s, c) || scan_unescape(s, c->word, column))
		return diag_code(b->d);
	if (c->word[0] != '/' && !file_search(c->word, path))
		return diag_fail(
			b->d, ENOENT, column,
			"\"%s\" is no library or program that is installed; give an absolute path",
			c->word);
	if (c->word[0] != '/' && !(c->word = arena_strdup(&b->arena, path)))
		return diag_no_memory(b->d);
	fd = program_open(c->word, b->d);
	if (fd < 0)
		b->d->column = column;
	return fd < 0 ? fd : close(fd);
}

static int preload_run(struct batch *b, struct command *c)
{
	struct host *h = b->instance->host;
	int fd = scout_open(h, b->d) ?: program_open(c->word, b->d);

	if (fd < 0)
		return fd;
	scout_program(h, fd, c->word);
	return close(fd);
}

static const struct verb definition = { "", define_check, define_run, VERB_PER_CPU, "" };

static const struct verb verbs[] = {
	{ "-:", remove_check, remove_run, VERB_PER_CPU, "-:NAME, -:GROUP/ or -:*" },
	{ "!", undefine_check, remove_run, VERB_PER_CPU, "!DEFINITION" },
	{ "enable", switch_check, switch_run, VERB_PER_CPU, "enable NAME" },
	{ "disable", switch_check, switch_run, VERB_PER_CPU, "disable NAME" },
	{ "stop", stop_check, stop_run, VERB_PROMPT, "stop [after DURATION]" },
	{ "start", end_check, start_run, VERB_PROMPT, "start" },
	{ "clear", clear_check, clear_run, 0, "clear [NAME]" },
	{ "hold", hold_check, hold_run, VERB_PER_CPU, "hold [instance]" },
	{ "scope", scope_check, scope_run, 0, "scope pid PID, scope cgroup PATH or scope all" },
	{ "check", trial_check, NULL, VERB_PER_CPU, "check DEFINITION" },
	{ "mark", mark_check, mark_run, VERB_PROMPT, "mark TEXT" },
	{ "preload", preload_check, preload_run, 0, "preload FILE" },
};

void commands_print_help(struct text *out)
{
	text_puts(out,
		  "  KIND[:NAME] TARGET [[NAME=]FETCH[:TYPE]...] [if FILTER] [do ACTION]...\n  ");
	sources_print_help(out);
	text_puts(
		out,
		"\n    do count|sum X|stats X|hist X [step N]|percentiles X [by KEY,...]  interval TIME"
		"\n    do begin|end|within SPAN by KEY,...  every|rate|limit|cpu|keys|depth N"
		"  stop  run");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++)
		text_printf(out, "%s%s", i % VERBS_PER_LINE ? " | " : "\n  ", verbs[i].usage);
	text_putc(out, '\n');
}

static int verb_refuse(struct scan *s)
{
	char letters[SOURCE_LETTERS_MAX], *word;
	int column = scan_column(s);
	struct suggestion near;

	if (scan_check_characters(s) || scan_word(s, &word))
		return diag_code(s->diag);
	near = suggestion_for(word);
	source_letters(letters);
	diag_set(s->diag, EINVAL, column, "\"%s\" is neither a kind of probe (%c", word,
		 letters[0]);
	for (const char *letter = letters + 1; *letter; letter++)
		diag_append(s->diag, " %c", *letter);
	diag_append(s->diag, ") nor one of the commands");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		diag_append(s->diag, " %s", verbs[i].name);
		suggestion_offer(&near, verbs[i].name);
	}
	return suggestion_add(&near, s->diag);
}

/* Takes the verb from the line. NULL if it starts with none. */
static const struct verb *verb_find(struct scan *s)
{
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++) {
		bool is_word = isalpha((u8)verb->name[0]);

		if (is_word ? scan_keyword(s, verb->name) : scan_accept(s, verb->name))
			return verb;
	}
	return definition_starts(s->at) ? &definition : NULL;
}

static int line_check(struct batch *b, const char *line)
{
	struct scan s = { line, line, &b->arena, b->d };
	struct command *c;

	if (!scan_more(&s))
		return 0;
	c = vec_push(&b->commands);
	if (!c)
		return diag_no_memory(b->d);
	c->line = line;
	c->verb = verb_find(&s);
	if (!c->verb)
		return verb_refuse(&s);
	if (!(c->verb->traits & VERB_PER_CPU) && batch_cpu(b) != NO_CPU)
		return diag_fail(b->d, EINVAL, 1,
				 "\"%s\" acts on the whole mount; write it to the ctl at the top",
				 c->verb->name);
	return c->verb->check(b, &s, c);
}

static int cancel_check(struct batch *b)
{
	return load_acquire(&b->request->cancelled) ? diag_fail(b->d, EINTR, 0, "interrupted") : 0;
}

/* Returns 1, with no command added, if the line ends a span that nothing begins so far. */
static int line_try(struct batch *b, const char *line)
{
	b->request->refused_line = line;
	if (!cancel_check(b) && !line_check(b, line))
		return 0;
	if (b->d->code != SPAN_UNKNOWN)
		return diag_code(b->d);
	b->commands.count--;
	return 1;
}

static int waiting_retry(struct batch *b)
{
	for (size_t i = 0; i < b->waiting.count;) {
		const char **line = &b->waiting.items[i];
		int ret = line_try(b, *line);

		if (ret < 0)
			return ret;
		if (!ret)
			memmove(line, line + 1, (--b->waiting.count - i) * sizeof(*line));
		/* That one may have begun a span in its turn. */
		i = ret ? i + 1 : 0;
	}
	return 0;
}

static int line_take(struct batch *b, const char *line)
{
	int ret = line_try(b, line);
	const char **waiting;

	if (ret <= 0)
		return ret ?: waiting_retry(b);
	waiting = vec_push(&b->waiting);
	if (!waiting)
		return diag_no_memory(b->d);
	*waiting = line;
	return 0;
}

static int batch_check(struct batch *b)
{
	char *line;

	for (char *rest = b->request->lines; (line = text_next_line(&rest));)
		if (line_take(b, line))
			return diag_code(b->d);
	if (!b->waiting.count)
		return 0;
	line_try(b, b->waiting.items[0]);
	b->d->code = ENOENT;
	return -ENOENT;
}

static int batch_run(struct batch *b)
{
	vec_for_each(c, &b->commands) {
		b->request->refused_line = c->line;
		if (cancel_check(b) || (c->verb->run && c->verb->run(b, c)))
			return diag_code(b->d);
	}
	return 0;
}

/* A refused write takes its probes out again. Those of one that succeeded begin together. */
static void batch_settle(struct batch *b, bool refused)
{
	struct probe *probe;

	for (size_t i = b->commands.count; refused && i--;)
		define_undo(b, &b->commands.items[i]);
	if (b->ready_to_define)
		probes_order(b->instance);
	instance_lock(b->instance);
	DL_FOREACH(b->instance->probes, probe) {
		probe->pending = false;
		probe_switch(probe);
	}
	intervals_schedule(b->instance);
	drain_now(&b->instance->drain);
	instance_unlock(b->instance);
}

static void batch_free(struct batch *b)
{
	vec_for_each(c, &b->commands)
		target_free(c->target);
	vec_free(&b->commands);
	vec_free(&b->ledger);
	vec_free(&b->waiting);
	arena_free(&b->arena);
}

int commands_run(struct request *request)
{
	struct instance *in = request->session->subject.instance;
	struct batch b = { .instance = in, .request = request, .d = &request->diag };
	const bool *never = in->attacher.cancelled;
	int ret;

	assert_control(in);
	cpus_refresh(in);
	in->attacher.cancelled = &request->cancelled;
	in->ledger = &b.ledger;
	ret = ledger_fill(&b.ledger, in) ? diag_no_memory(b.d) : batch_check(&b);
	in->ledger = NULL;
	if (!ret)
		ret = batch_run(&b);
	in->attacher.cancelled = never;
	batch_settle(&b, ret);
	batch_free(&b);
	rings_close_if_idle(in);
	instance_follow(in);
	return ret;
}

static bool line_is_prompt(const char *line)
{
	size_t length;

	line += strspn(line, " \t");
	length = strcspn(line, " \t\n");
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
		if (strlen(verb->name) == length && skip_prefix(line, verb->name))
			return verb->traits & VERB_PROMPT;
	return !length || *line == '#';
}

bool commands_are_prompt(const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		if (!line_is_prompt(lines))
			return false;
	return true;
}

int commands_run_promptly(struct request *request)
{
	struct batch b = { .instance = request->session->subject.instance,
			   .request = request,
			   .d = &request->diag };
	int ret = batch_check(&b) ?: batch_run(&b);

	batch_free(&b);
	return ret;
}
