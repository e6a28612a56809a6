// SPDX-License-Identifier: GPL-2.0-only
/* The table of ctl's verbs, and the commands that act on a whole instance. */
#include "base/number.h"
#include "instance/batch.h"
#include "process/search.h"

#define HELP_COLUMNS 80

static int end_check(struct batch *b, struct scan *s, struct command *c)
{
	if (!scan_more(s))
		return 0;
	if (scan_check_characters(s))
		return diag_code(b->d);
	return scan_fail(s, "unexpected \"%.*s\"; write %s", (int)scan_word_length(s), s->at,
			 c->verb->usage);
}

static int word_take(struct scan *s, struct command *c)
{
	if (!scan_more(s))
		return scan_fail(s, "something is missing; write %s", c->verb->usage);
	c->column = scan_column(s);
	return scan_word(s, &c->word);
}

/* Takes the word that ends the line, and undoes its escapes. */
static int last_word_take(struct batch *b, struct scan *s, struct command *c)
{
	return word_take(s, c) ?: end_check(b, s, c) ?: scan_unescape(s, c->word, c->column);
}

static int stop_check(struct batch *b, struct scan *s, struct command *c)
{
	if (!scan_more(s) || !scan_keyword(s, "after"))
		return end_check(b, s, c);
	if (word_take(s, c))
		return diag_code(b->d);
	if (!number_parse_duration(c->word, &c->number))
		return diag_fail(b->d, EINVAL, c->column,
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
	hold_mount();
	timer_set(&in->stop_timer, delay_ns);
	if (!delay_ns) {
		drain_now(&in->drain);
		/* Another writer may have said "start" meanwhile. */
		in->store.ended = load_acquire(&in->maps.state->stopped) && !in->drain.awaits_rows;
	}
	return 0;
}

static int start_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;

	hold_mount();
	if (in->stage == INSTANCE_REMOVED)
		return 0;
	timer_set(&in->stop_timer, 0);
	in->store.ended = in->drain.stop_seen = false;
	if (__atomic_exchange_n(&in->stopped_ns, 0, __ATOMIC_RELAXED))
		in->started_ns = now_ns();
	store_release(&in->maps.state->stopped, false);
	intervals_schedule(in);
	drain_now(&in->drain);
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

	hold_mount();
	now = now_ns();
	/* The older records are drained first, so that the mark lands after them. */
	drain_now(&in->drain);
	store_note(&in->store, NO_CPU, ID_MARK, NULL, 0, now, c->word);
	return 0;
}

/* Describes the command's scope in b->scope, and refuses one that cannot be set. */
static int scope_check(struct batch *b, struct scan *s, struct command *c)
{
	pid_t writer = b->request->writer;

	scan_more(s);
	c->scope.is_of_units = scan_keyword(s, "unit");
	if (c->scope.is_of_units || scan_keyword(s, "container"))
		c->scope.kind = SCOPE_NAMED;
	else if (scan_keyword(s, "cgroup"))
		c->scope.kind = SCOPE_CGROUP;
	else if (scan_keyword(s, "pid"))
		c->scope.kind = SCOPE_PID;
	else
		return scan_keyword(s, "all") ? end_check(b, s, c) :
						scan_fail(s, "write %s", c->verb->usage);
	if (last_word_take(b, s, c))
		return diag_code(b->d);

	c->scope.word = c->scope.kind == SCOPE_PID ? NULL : c->word;
	b->scope = c->scope;
	if (c->scope.kind == SCOPE_CGROUP) {
		int fd __cleanup(fd_close) = cgroup_open(c->word, b->d);

		return min(fd, 0);
	}
	if (c->scope.kind == SCOPE_NAMED) {
		b->scope.choice = (struct cgroup_choice){ c->scope.is_of_units, .name = c->word };
		if (strlen(c->word) > LIMIT_CONTAINER_NAME)
			return diag_fail(b->d, E2BIG, 0,
					 "the name is longer than the limit of %d bytes",
					 LIMIT_CONTAINER_NAME);
		return cgroups_look_up(b->instance->host, &b->scope.choice, b->d);
	}
	if (!number_parse(c->word, &c->number) || !c->number || c->number > PID_LIMIT)
		return diag_fail(b->d, EINVAL, 0, "\"%s\" is not a process id", c->word);
	if (!writer)
		return diag_fail(
			b->d, ESRCH, 0,
			"you are outside the daemon's pid namespace, so it cannot tell which process you mean");
	b->scope.pid = c->scope.pid = max(process_seen_by(writer, (pid_t)c->number), 0);
	return pid_check(c->scope.pid, b->d);
}

static int scope_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;

	if ((c->scope.kind == SCOPE_PID && owners_follow(in, b->d)) ||
	    scope_set(in->host, &in->scope, &c->scope, b->d))
		return diag_code(b->d);
	mount_lock();
	in->scope_is_own = true;
	store_release(&in->maps.state->scope, in->scope.kind);
	mount_unlock();
	owners_list(in);
	probes_follow_scope(in);
	scope_files_forget(in);
	mappings_renew(in);
	return 0;
}

static int preload_check(struct batch *b, struct scan *s, struct command *c)
{
	struct inspector in __cleanup(inspector_end) = {};
	struct opened program;
	char path[PATH_MAX];

	if (last_word_take(b, s, c))
		return diag_code(b->d);
	if (c->word[0] != '/' && !file_search(c->word, path))
		return diag_fail(
			b->d, ENOENT, c->column,
			"\"%s\" is no library or program that is installed; give an absolute path",
			c->word);
	if (c->word[0] != '/' && !(c->word = arena_strdup(&b->arena, path)))
		return diag_no_memory(b->d);
	return opened_program(&in, c->word, &program, 1, b->d) < 0 ? diag_code(b->d) : 0;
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
	{ "check", define_check, NULL, VERB_PER_CPU, "check DEFINITION" },
	{ "mark", mark_check, mark_run, VERB_PROMPT, "mark TEXT" },
	{ "preload", preload_check, preload_run, 0, "preload FILE" },
};

void commands_print_help(struct text *out)
{
	size_t column = HELP_COLUMNS;

	text_puts(out,
		  "  KIND[:NAME] TARGET [[NAME=]FETCH[:TYPE]...] [if FILTER] [do ACTION]...\n  ");
	sources_print_help(out);
	text_puts(out,
		  "\n    do count|sum X|stats X|hist X [step N]|percentiles X [by KEY,...]"
		  "\n    do begin|end|within|outside SPAN by KEY,...  unfinished  interval TIME"
		  "\n    do every|rate|limit|cpu|keys|depth N  for TASK  owner SOCKET  stop  run");
	for (size_t i = 0; i < ARRAY_SIZE(verbs); i++) {
		size_t width = strlen(" | ") + strlen(verbs[i].usage);
		bool fits = column + width <= HELP_COLUMNS;

		text_printf(out, "%s%s", fits ? " | " : "\n  ", verbs[i].usage);
		column = fits ? column + width : width;
	}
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

int command_check(struct batch *b, const char *line)
{
	struct scan s = { line, line, &b->arena, b->d };
	const struct verb *verb = NULL;
	struct command *c;

	if (!scan_more(&s))
		return 0;
	for (const struct verb *v = verbs; !verb && v < verbs + ARRAY_SIZE(verbs); v++)
		if (isalpha((u8)v->name[0]) ? scan_keyword(&s, v->name) : scan_accept(&s, v->name))
			verb = v;
	if (!verb && !definition_starts(s.at))
		return verb_refuse(&s);
	c = vec_push(&b->commands);
	if (!c)
		return diag_no_memory(b->d);
	*c = (struct command){ verb ?: &definition, .line = line };
	b->may_change_paths |= !(c->verb->traits & VERB_PROMPT);
	if (!(c->verb->traits & VERB_PER_CPU) && batch_cpu(b) != NO_CPU)
		return diag_fail(b->d, EINVAL, 1,
				 "\"%s\" acts on the whole mount; write it to the ctl at the top",
				 c->verb->name);
	if (!c->verb->check(b, &s, c))
		return 0;
	b->d->column = b->d->column ?: c->column;
	return diag_code(b->d);
}

bool commands_are_prompt(const char *lines)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
		const char *word = lines + strspn(lines, " \t");
		size_t length = strcspn(word, " \t\n");
		bool is_prompt = !length || *word == '#';

		for (const struct verb *verb = verbs; verb < verbs + ARRAY_SIZE(verbs); verb++)
			if (skip_prefix(word, verb->name) == word + length)
				is_prompt = verb->traits & VERB_PROMPT;
		if (!is_prompt)
			return false;
	}
	return true;
}
