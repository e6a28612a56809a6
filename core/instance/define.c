// SPDX-License-Identifier: GPL-2.0-only
/* The commands that add, remove and switch probes. */
#include <fnmatch.h>
#include <utlist.h>
#include <ctype.h>

#include "base/suggest.h"
#include "instance/batch.h"
#include "source/definition.h"

static bool printed_alike(const struct definition *a, const struct definition *b,
			  void (*print)(const struct definition *def, struct text *out))
{
	struct text left = {}, right = {};
	bool alike;

	print(a, &left);
	print(b, &right);
	alike = streq(text_string(&left), text_string(&right));
	text_free(&left);
	text_free(&right);
	return alike;
}

static void target_print(const struct definition *def, struct text *out)
{
	def->source->print(def, out);
}

static void listed_fields_print(const struct definition *def, struct text *out)
{
	fields_print(&def->clauses, out);
}

static void rest_print(const struct definition *def, struct text *out)
{
	filter_and_actions_print(&def->clauses, out);
}

/* As written; or, as the kernel allows, other fetches with the same names and types. */
static bool fields_alike(const struct target *a, const struct target *b)
{
	const struct layout *x = target_layout(a, 0), *y = target_layout(b, 0);

	if (a->def->clauses.actions.aggregate && !layout_same(x, y))
		return false;
	if (printed_alike(a->def, b->def, listed_fields_print))
		return true;
	if (!layout_same(x, y))
		return false;
	for (size_t i = 0; i < x->field_count; i++)
		if (!streq(x->fields[i].name, y->fields[i].name))
			return false;
	return true;
}

/* Whether they differ in nothing but their targets. */
static bool can_join(const struct target *old, const struct target *target)
{
	const struct definition *a = old->def, *b = target->def;

	if (a->source != b->source || (a->source->traits & SOURCE_ONE_TARGET))
		return false;
	return a->is_return == b->is_return && streq(a->group ?: "", b->group ?: "") &&
	       !printed_alike(a, b, target_print) && printed_alike(a, b, rest_print) &&
	       fields_alike(old, target);
}

static int sibling_check(const struct target *old, const struct target *target, struct diag *d)
{
	const struct definition *def = target->def;
	const struct site *shared;

	if (!can_join(old, target))
		return diag_fail(d, EEXIST, def->name_column,
				 "the name \"%s\" is taken, by \"%.200s\"; "
				 "remove that with -:%s, or pick another name",
				 def->name, old->text, def->name);
	shared = target_site_shared(old, target);
	if (shared)
		return target_fail(def, d, EEXIST, "%s is already on %s", def->name, shared->name);
	return 0;
}

static size_t ledger_probe_count(const struct batch *b)
{
	size_t count = 0;

	vec_for_each(target, &b->ledger)
		count += !(*target)->joins;
	return count;
}

/* Returns 1 if the definition is there already. */
static int probe_name_check(struct batch *b, struct target *target)
{
	int ret = 0;

	vec_for_each(old, &b->ledger)
		if (streq((*old)->text, target->text))
			return 1;
	vec_for_each(old, &b->ledger) {
		if (!ret && streq((*old)->def->name, target->def->name)) {
			target->joins = true;
			ret = sibling_check(*old, target, b->d);
		}
	}
	if (!ret && !target->joins && ledger_probe_count(b) >= LIMIT_PROBES)
		return diag_fail(b->d, E2BIG, 0, "more probes than the limit of %d", LIMIT_PROBES);
	return ret;
}

/* An idle instance has neither rings nor the maps of a scope, and programs refer to both. */
static int definitions_prepare(struct batch *b)
{
	struct instance *in = b->instance;

	if (b->ready_to_define)
		return 0;
	host_prepare_probes(in->host);
	if (rings_open(in, b->d) || scope_maps_open(&in->scope.maps, b->d))
		return diag_code(b->d);
	b->ready_to_define = true;
	return 0;
}

/* Returns as probe_name_check() does. */
static int target_read(struct batch *b, struct scan *s, struct command *c)
{
	if (scan_check_characters(s) || definitions_prepare(b) ||
	    target_new(&b->instance->attacher, s->line, s->at - s->line, batch_cpu(b), &c->target,
		       b->d))
		return diag_code(b->d);
	if (spans_agree(&b->ledger, c->target, b->d))
		return diag_code(b->d);
	return probe_name_check(b, c->target);
}

int define_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret = target_read(b, s, c);
	const struct target **entry;

	if (ret) {
		target_free(c->target);
		c->target = NULL;
		return min(ret, 0);
	}
	entry = vec_push(&b->ledger);
	if (!entry)
		return diag_no_memory(b->d);
	*entry = c->target;
	return 0;
}

int trial_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret;

	if (!scan_more(s))
		return scan_fail(s, "the definition to check is missing");
	ret = target_read(b, s, c);
	if (!ret)
		ret = probe_check(b->instance, c->target, b->d);
	target_free(c->target);
	c->target = NULL;
	return min(ret, 0);
}

int define_run(struct batch *b, struct command *c)
{
	const struct session *session = b->request->session;
	struct target *target = c->target;
	struct probe *probe;
	int ret;

	if (!target)
		return 0;
	c->word = arena_strdup(&b->arena, target->text);
	if (!c->word)
		return diag_no_memory(b->d);
	probe = probe_named(b->instance, target->def->name);
	c->target = NULL;
	c->added_probe = !probe;
	if (probe)
		ret = probe_extend(b->instance, probe, target, b->d);
	else
		ret = probe_add(b->instance, target, &probe, b->d);
	if (ret)
		return ret;
	c->added_to = probe->serial;
	if (c->added_probe && session->holds_probes)
		probe->holder = session->id;
	return 0;
}

void define_undo(struct batch *b, struct command *c)
{
	struct target *target;
	struct probe *probe;

	DL_SEARCH_SCALAR(b->instance->probes, probe, serial, c->added_to);
	if (!probe)
		return;
	/* By its text, since a later line of the write may have removed it. */
	LL_FOREACH(probe->targets, target)
		if (streq(target->text, c->word))
			break;
	if (c->added_probe || (target && target == probe->targets && !target->next))
		probe_remove(b->instance, probe);
	else if (target && !probe->pending)
		probe_retract(b->instance, probe, target);
}

/* Whether the pattern is that GROUP/NAME, its NAME, or its GROUP/. */
static bool is_kernel_name(const char *whole, const char *pattern)
{
	const char *name = strchr(whole, '/') + 1;

	return streq(pattern, whole) || streq(pattern, name) || skip_prefix(whole, pattern) == name;
}

/* pattern is [GROUP/]NAME, where NAME may be a glob or, after a group, empty. */
static bool is_named(const struct batch *b, const struct definition *def, const char *pattern)
{
	const char *separator = strchr(pattern, '/') ?: strchr(pattern, '.');
	int cpu = batch_cpu(b);

	if (cpu != NO_CPU &&
	    (!def->clauses.actions.one_cpu || def->clauses.actions.cpu != (u64)cpu))
		return false;
	if (def->kernel_name && is_kernel_name(def->kernel_name, pattern))
		return true;
	if (separator) {
		/* The kernel's group for a probe that names none. */
		const char *group = def->group;

		if (!group)
			group = def->source->default_group ?: "kprobes";

		if (strlen(group) != (size_t)(separator - pattern) || !skip_prefix(pattern, group))
			return false;
		pattern = separator[1] ? separator + 1 : "*";
	}
	return !fnmatch(pattern, def->name, 0);
}

static int pattern_check(struct batch *b, struct scan *s, struct command *c)
{
	int column, cpu = batch_cpu(b);
	struct suggestion near;

	if (!scan_more(s))
		return scan_fail(s, "the name is missing; write %s", c->verb->usage);
	column = scan_column(s);
	if (scan_check_characters(s) || scan_word(s, &c->word))
		return diag_code(b->d);
	if (streq(c->word, "*"))
		return 0;
	near = suggestion_for(c->word);
	vec_for_each(target, &b->ledger) {
		if (is_named(b, (*target)->def, c->word))
			return 0;
		suggestion_offer(&near, (*target)->def->name);
	}
	diag_set(b->d, ENOENT, column, "no probe \"%s\"%s", c->word,
		 cpu == NO_CPU ? "" : " of this CPU's own");
	return cpu == NO_CPU ? suggestion_add(&near, b->d) : -ENOENT;
}

int clear_check(struct batch *b, struct scan *s, struct command *c)
{
	return scan_more(s) ? switch_check(b, s, c) : 0;
}

struct naming {
	const struct batch *batch;
	const char *pattern;
};

static bool probe_is_named(const struct probe *probe, const void *context)
{
	const struct naming *naming = context;

	return is_named(naming->batch, probe->targets->def, naming->pattern);
}

int clear_run(struct batch *b, struct command *c)
{
	const struct naming naming = { b, c->word };
	int ret = instance_clear(b->instance, c->word ? probe_is_named : NULL, &naming);

	return ret ? diag_errno(b->d, ret, "cannot clear it all") : 0;
}

int switch_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret = pattern_check(b, s, c);

	return ret ? ret : scan_expect_end(s);
}

int switch_run(struct batch *b, struct command *c)
{
	struct probe *probe;

	instance_lock(b->instance);
	DL_FOREACH(b->instance->probes, probe) {
		if (is_named(b, probe->targets->def, c->word)) {
			probe->disabled = streq(c->verb->name, "disable");
			probe_switch(probe);
		}
	}
	drain_now(&b->instance->drain);
	instance_unlock(b->instance);
	trees_settle(b->instance);
	return 0;
}

/* Whether the words are the first that follow the definition's head. %return may be left out. */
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
	int ret = pattern_check(b, s, c);
	size_t kept = 0;

	if (ret)
		return ret;
	c->rest = s->at;
	vec_for_each(target, &b->ledger)
		if (!is_removed(b, c, *target))
			b->ledger.items[kept++] = *target;
	if (kept == b->ledger.count && scan_more(s))
		return diag_fail(b->d, ENOENT, scan_column(s),
				 "unexpected \"%.200s\": no definition of %s goes on so; "
				 "to remove several probes, write a line for each",
				 s->at, c->word);
	b->ledger.count = kept;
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

static void targets_remove(struct batch *b, const struct command *c, struct probe *probe)
{
	struct target *target, *next;
	bool any_stays = false;

	LL_FOREACH(probe->targets, target)
		any_stays |= !is_removed(b, c, target);
	if (!any_stays) {
		probe_remove(b->instance, probe);
		return;
	}
	LL_FOREACH_SAFE(probe->targets, target, next)
		if (is_removed(b, c, target))
			probe_retract(b->instance, probe, target);
}

int remove_run(struct batch *b, struct command *c)
{
	struct probe *probe, *next;

	instance_count_missed(b->instance);
	DL_FOREACH_SAFE(b->instance->probes, probe, next)
		targets_remove(b, c, probe);
	return 0;
}
