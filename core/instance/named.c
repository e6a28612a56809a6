// SPDX-License-Identifier: GPL-2.0-only
/* The commands that act on probes by name: removing, switching and clearing them. */
#include <fnmatch.h>

#include "instance/batch.h"

/* The pattern is [GROUP/]NAME, where NAME may be a glob or, after a group, empty. */
static bool is_named(const struct batch *b, const struct definition *def, const char *pattern)
{
	const char *separator = strchr(pattern, '/') ?: strchr(pattern, '.');
	const char *whole = def->kernel_name, *name = whole ? strchr(whole, '/') + 1 : NULL;

	if (batch_cpu(b) != NO_CPU && definition_cpu(def) != batch_cpu(b))
		return false;
	/* The pattern may be the kernel's whole GROUP/NAME, its NAME, or its GROUP/. */
	if (whole &&
	    (streq(pattern, whole) || streq(pattern, name) || skip_prefix(whole, pattern) == name))
		return true;
	if (separator) {
		/* A probe that names no group is in the one that the kernel would give it. */
		const char *group = def->group ?: def->source->default_group ?: "kprobes";

		if (skip_prefix(pattern, group) != separator)
			return false;
		pattern = separator[1] ? separator + 1 : "*";
	}
	return !fnmatch(pattern, def->name, 0);
}

static int pattern_check(struct batch *b, struct scan *s, struct command *c)
{
	int cpu = batch_cpu(b);
	struct suggestion near;

	if (!scan_more(s))
		return scan_fail(s, "the name is missing; write %s", c->verb->usage);
	c->column = scan_column(s);
	if (scan_check_characters(s) || scan_word(s, &c->word))
		return diag_code(b->d);
	if (streq(c->word, "*"))
		return 0;
	near = suggestion_for(c->word);
	vec_for_each(target, &b->definitions) {
		if (is_named(b, (*target)->def, c->word))
			return 0;
		suggestion_offer(&near, (*target)->def->name);
	}
	diag_set(b->d, ENOENT, c->column, "no probe \"%s\"%s", c->word,
		 cpu == NO_CPU ? "" : " of this CPU's own");
	return cpu == NO_CPU ? suggestion_add(&near, b->d) : -ENOENT;
}

int clear_check(struct batch *b, struct scan *s, struct command *c)
{
	return scan_more(s) ? switch_check(b, s, c) : 0;
}

/* Switches the probes whose maps are to be emptied off, or on again. Returns whether any is off. */
static bool maps_pause(const struct batch *b, const char *name, bool paused)
{
	bool any = false;

	for (struct probe *probe = b->instance->probes; probe; probe = probe->next) {
		bool has_maps = probe->table || (!name && (probe->taken || probe->begun));

		probe->clearing = paused && has_maps &&
				  is_named(b, probe->targets->def, name ?: "*");
		any |= probe->clearing;
		probe_switch(probe);
	}
	return any;
}

/*
 * A "clear" without a name is about all probes and all spans. One with a name spares the spans.
 * Hits during the pause are not counted, as if they had come before it.
 */
int clear_run(struct batch *b, struct command *c)
{
	struct instance *in = b->instance;
	bool has_maps;
	int ret = 0;

	pthread_mutex_lock(&in->interval_lock);
	mount_lock();
	has_maps = maps_pause(b, c->word, true);
	mount_unlock();
	if (has_maps)
		programs_wait();
	instance_count_missed(in);
	for (struct probe *probe = in->probes; probe && !ret; probe = probe->next)
		if (probe->table && probe->clearing)
			ret = table_clear(probe->table);
	for (struct span *span = in->spans; span && !ret; span = span->next)
		if (!c->word && !span->is_of_calls)
			ret = span_clear(span);

	mount_lock();
	if (c->word) {
		drain_now(&in->drain);
		for (struct probe *probe = in->probes; probe && !ret; probe = probe->next) {
			if (!is_named(b, probe->targets->def, c->word))
				continue;
			probe_counts_clear(in, probe);
			ret = store_clear_feed(&in->store, &probe->feed) ? -ENOMEM : 0;
		}
	} else {
		drain_forget(&in->drain);
		for (struct probe *probe = in->probes; probe; probe = probe->next)
			probe_counts_clear(in, probe);
		for (int cpu = 0; cpu < in->store.cpu_count; cpu++)
			memset(in->cpus[cpu].retired, 0, sizeof(in->cpus[cpu].retired));
		store_clear(&in->store);
	}
	maps_pause(b, c->word, false);
	mount_unlock();
	pthread_mutex_unlock(&in->interval_lock);
	trees_settle(in);
	return ret ? diag_errno(b->d, ret, "cannot clear it all") : 0;
}

int switch_check(struct batch *b, struct scan *s, struct command *c)
{
	return pattern_check(b, s, c) ?: scan_expect_end(s);
}

int switch_run(struct batch *b, struct command *c)
{
	mount_lock();
	for (struct probe *probe = b->instance->probes; probe; probe = probe->next) {
		if (is_named(b, probe->targets->def, c->word)) {
			probe->disabled = streq(c->verb->name, "disable");
			probe_switch(probe);
		}
	}
	drain_now(&b->instance->drain);
	mount_unlock();
	trees_settle(b->instance);
	return 0;
}

/* Returns whether the definition goes on with these words. They may leave out %return. */
static bool words_begin(const char *definition, const char *words)
{
	struct scan own = { .line = definition, .at = definition },
		    given = { .line = words, .at = words };

	scan_more(&own);
	own.at += scan_word_length(&own);
	while (scan_more(&given)) {
		size_t length = scan_word_length(&given);

		if (!scan_more(&own) || strncmp(own.at, given.at, length) != 0)
			return false;
		if (scan_word_length(&own) != length && !skip_prefix(own.at + length, "%return"))
			return false;
		own.at += scan_word_length(&own);
		given.at += length;
	}
	return true;
}

static bool is_removed(const struct batch *b, const struct command *c, const struct target *t)
{
	return is_named(b, t->def, c->word) &&
	       (words_begin(t->line, c->rest) || words_begin(t->text, c->rest));
}

int remove_check(struct batch *b, struct scan *s, struct command *c)
{
	size_t kept = 0;

	if (pattern_check(b, s, c))
		return diag_code(b->d);
	c->rest = s->at;
	vec_for_each(target, &b->definitions)
		if (!is_removed(b, c, *target))
			b->definitions.items[kept++] = *target;
	if (kept == b->definitions.count && scan_more(s))
		return diag_fail(b->d, ENOENT, scan_column(s),
				 "unexpected \"%.200s\": no definition of %s goes on so; "
				 "to remove several probes, write a line for each",
				 s->at, c->word);
	b->definitions.count = kept;
	return 0;
}

int undefine_check(struct batch *b, struct scan *s, struct command *c)
{
	while (isalnum((u8)*s->at))
		s->at++;
	if (!scan_accept(s, ":"))
		return scan_fail(s, "the name is missing; write %s", c->verb->usage);
	return remove_check(b, s, c);
}

int remove_run(struct batch *b, struct command *c)
{
	struct probe *probe, *next_probe;
	struct target *target, *next;

	instance_count_missed(b->instance);
	DL_FOREACH_SAFE(b->instance->probes, probe, next_probe) {
		bool any_stays = false;

		LL_FOREACH(probe->targets, target)
			any_stays |= !is_removed(b, c, target);
		if (!any_stays) {
			probe_remove(b->instance, probe);
			continue;
		}
		LL_FOREACH_SAFE(probe->targets, target, next)
			if (is_removed(b, c, target))
				probe_retract(b->instance, probe, target);
	}
	return 0;
}
