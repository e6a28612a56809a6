// SPDX-License-Identifier: GPL-2.0-only
/* The table of ctl's verbs, and the commands that act on a whole instance. */
#include "base/number.h"
#include "base/suggest.h"
#include "instance/batch.h"
#include "process/search.h"
#include "source/definition.h"

#define VERBS_PER_LINE 4

/* These are the words that can follow "scope". */
enum {
	WORD_ALL,
	WORD_PID,
	WORD_CGROUP,
	WORD_CONTAINER,
	WORD_UNIT,
};

static int end_check(struct batch *b, struct scan *s, struct command *c)
{
	if (!scan_more(s))
		return 0;
	if (scan_check_characters(s))
		return diag_code(b->d);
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
	int column = 0;

	if (!scan_more(s) || !scan_keyword(s, "after"))
		return end_check(b, s, c);
	if (word_take(s, c, &column))
		return diag_code(b->d);
	if (!number_parse_duration(c->word, &c->number))
		return diag_fail(b->d, EINVAL, column,
				 "\"%s\" is not a duration; try 500ms, 10s or 2min", c->word);
	return end_check(b, s, c);
}

static int stop_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;
	u64 delay_ns = c->number;

	if (!delay_ns) {
		instance_stop_note(in);
		store_release(&in->maps.state->stopped, true);
		programs_wait();
		instance_count_missed(in);
		intervals_end(in);
	}
	mount_lock(&in->host->lock);
	timer_set(&in->stop_timer, delay_ns);
	if (!delay_ns) {
		drain_now(&in->drain);
		/* Another writer may have said "start" meanwhile. */
		in->store.ended = load_acquire(&in->maps.state->stopped) && !in->drain.awaits_rows;
	}
	mount_unlock(&in->host->lock);
	return 0;
}

static int start_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;

	mount_lock(&in->host->lock);
	if (in->stage != INSTANCE_REMOVED) {
		timer_set(&in->stop_timer, 0);
		in->store.ended = in->drain.stop_seen = false;
		if (__atomic_exchange_n(&in->stopped_ns, 0, __ATOMIC_RELAXED))
			in->started_ns = now_ns();
		store_release(&in->maps.state->stopped, false);
		intervals_schedule(in);
		drain_now(&in->drain);
	}
	mount_unlock(&in->host->lock);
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

	mount_lock(&in->host->lock);
	now = now_ns();
	/* The older records are drained first, so that the mark lands after them. */
	drain_now(&in->drain);
	store_note(&in->store, NO_CPU, ID_MARK, NULL, 0, now, c->word);
	mount_unlock(&in->host->lock);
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
	b->scope = (struct scope){ SCOPE_PID, .pid = (pid_t)c->number };
	return pid_check((pid_t)c->number, b->d);
}

static int scope_cgroup_check(struct batch *b, struct command *c)
{
	int fd = cgroup_open(c->word, b->d), ret = min(fd, 0);

	fd_close(&fd);
	b->scope = (struct scope){ SCOPE_CGROUP, .cgroup = c->word };
	return ret;
}

static int scope_name_check(struct batch *b, struct command *c)
{
	b->scope = (struct scope){ SCOPE_NAMED,
				   .choice = { c->scope_word == WORD_UNIT, .name = c->word } };
	if (strlen(c->word) > LIMIT_CONTAINER_NAME)
		return diag_fail(b->d, E2BIG, 0, "the name is longer than the limit of %d bytes",
				 LIMIT_CONTAINER_NAME);
	return cgroups_look_up(b->instance->host, &b->scope.choice, b->d);
}

static int scope_check(struct batch *b, struct scan *s, struct command *c)
{
	static const struct {
		const char *word;
		int (*check)(struct batch *b, struct command *c);
	} kinds[] = {
		[WORD_ALL] = { "all", NULL },
		[WORD_PID] = { "pid", scope_pid_check },
		[WORD_CGROUP] = { "cgroup", scope_cgroup_check },
		[WORD_CONTAINER] = { "container", scope_name_check },
		[WORD_UNIT] = { "unit", scope_name_check },
	};
	int column = 0;

	scan_more(s);
	while (!scan_keyword(s, kinds[c->scope_word].word))
		if (++c->scope_word == ARRAY_SIZE(kinds))
			return scan_fail(s, "write %s", c->verb->usage);
	if (c->scope_word == WORD_ALL)
		return end_check(b, s, c);
	if (word_take(s, c, &column) || end_check(b, s, c) || scan_unescape(s, c->word, column))
		return diag_code(b->d);
	if (!kinds[c->scope_word].check(b, c))
		return 0;
	b->d->column = column;
	return diag_code(b->d);
}

static int scope_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;
	int ret = 0;

	if (c->scope_word == WORD_ALL)
		scope_set_all(in->host, &in->scope);
	else if (c->scope_word == WORD_PID)
		ret = owners_follow(in, b->d) ?:
			      scope_set_pid(in->host, &in->scope, (pid_t)c->number, b->d);
	else if (c->scope_word == WORD_CGROUP)
		ret = scope_set_cgroup(in->host, &in->scope, c->word, b->d);
	else
		ret = scope_set_name(in->host, &in->scope, c->scope_word == WORD_UNIT, c->word,
				     b->d);
	if (ret)
		return ret;
	mount_lock(&in->host->lock);
	in->scope_is_own = true;
	store_release(&in->maps.state->scope, in->scope.kind);
	mount_unlock(&in->host->lock);
	owners_list(in);
	probes_follow_scope(in);
	scope_files_unwatch(in);
	scope_files_forget(in);
	mappings_renew(in);
	return 0;
}

static int preload_check(struct batch *b, struct scan *s, struct command *c)
{
	char path[PATH_MAX];
	struct inspector in = {};
	struct opened program;
	int column = 0, ret;

	if (word_take(s, c, &column) || end_check(b, s, c) || scan_unescape(s, c->word, column))
		return diag_code(b->d);
	if (c->word[0] != '/' && !file_search(c->word, path))
		return diag_fail(
			b->d, ENOENT, column,
			"\"%s\" is no library or program that is installed; give an absolute path",
			c->word);
	if (c->word[0] != '/' && !(c->word = arena_strdup(&b->arena, path)))
		return diag_no_memory(b->d);
	ret = opened_program(&in, c->word, &program, 1, b->d);
	inspector_end(&in);
	if (ret < 0)
		b->d->column = column;
	return min(ret, 0);
}

static int preload_run(struct batch *b, struct command *c)
{
	struct host *h = b->instance->host;

	return preloader_open(h, b->d) ?: preload_program(h, c->word, b->d);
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
	{ "scope", scope_check, scope_run, 0,
	  "scope pid PID|cgroup PATH|container NAME|unit NAME|all" },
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

int verb_refuse(struct scan *s)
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

const struct verb *verb_find(struct scan *s)
{
	for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++) {
		bool is_word = isalpha((u8)verb->name[0]);

		if (is_word ? scan_keyword(s, verb->name) : scan_accept(s, verb->name))
			return verb;
	}
	return definition_starts(s->at) ? &definition : NULL;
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
