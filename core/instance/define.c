// SPDX-License-Identifier: GPL-2.0-only
/* The commands that add, remove and switch probes. */
#include <fnmatch.h>
#include <utlist.h>

#include "base/limits.h"
#include "instance/batch.h"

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

static void fields_print(const struct definition *def, struct text *out)
{
	for (size_t i = 0; i < def->field_count; i++) {
		field_spec_print(&def->fields[i], out);
		text_putc(out, ' ');
	}
}

/* As written; or, as the kernel allows, other fetches with the same names and types. */
static bool fields_alike(const struct part *a, const struct part *b)
{
	const struct layout *x = part_layout(a, 0), *y = part_layout(b, 0);

	if (a->def->actions.aggregate && !layout_same(x, y))
		return false;
	if (printed_alike(a->def, b->def, fields_print))
		return true;
	if (!layout_same(x, y))
		return false;
	for (size_t i = 0; i < x->field_count; i++)
		if (!streq(x->fields[i].name, y->fields[i].name))
			return false;
	return true;
}

static bool site_same(const struct site *a, const struct site *b)
{
	return a->address == b->address && a->offset == b->offset && streq(a->name, b->name) &&
	       streq(a->scope ?: "", b->scope ?: "");
}

static bool part_has_site(const struct part *part, const struct site *site)
{
	for (size_t i = 0; i < part->resolution.plan_count; i++)
		for (size_t j = 0; j < part->resolution.plans[i]->site_count; j++)
			if (site_same(&part->resolution.plans[i]->sites[j], site))
				return true;
	return false;
}

static const struct site *site_shared(const struct part *a, const struct part *b)
{
	for (size_t i = 0; i < b->resolution.plan_count; i++)
		for (size_t j = 0; j < b->resolution.plans[i]->site_count; j++)
			if (part_has_site(a, &b->resolution.plans[i]->sites[j]))
				return &b->resolution.plans[i]->sites[j];
	return NULL;
}

static int sibling_check(const struct part *old, const struct part *part, struct diag *d)
{
	const struct definition *a = old->def, *b = part->def;
	const struct site *shared = site_shared(old, part);

	if (a->kind != b->kind || a->kind == 'b' || a->kind == 'c' ||
	    a->is_return != b->is_return || definition_is_uprobe(a) != definition_is_uprobe(b) ||
	    !streq(a->group ?: "", b->group ?: "") ||
	    printed_alike(a, b, definition_print_target) ||
	    !printed_alike(a, b, definition_print_clauses) || !fields_alike(old, part))
		return diag_fail(
			d, EEXIST, b->name_column,
			"the name \"%s\" is taken, by \"%.200s\"; remove that with -:%s, or pick another name",
			b->name, old->text, b->name);
	if (shared)
		return diag_fail(d, EEXIST, b->target_column, "%s is already on %s", b->name,
				 shared->name);
	return 0;
}

static size_t ledger_probe_count(const struct batch *b)
{
	size_t count = 0;

	vec_for_each(part, &b->ledger)
		count += !(*part)->joins;
	return count;
}

/* Returns 1 if the definition is there already. */
static int name_check(struct batch *b, struct part *part)
{
	int ret = 0;

	vec_for_each(old, &b->ledger)
		if (streq((*old)->text, part->text))
			return 1;
	vec_for_each(old, &b->ledger) {
		if (!ret && streq((*old)->def->name, part->def->name)) {
			part->joins = true;
			ret = sibling_check(*old, part, b->d);
		}
	}
	if (!ret && !part->joins && ledger_probe_count(b) >= LIMIT_PROBES)
		return diag_fail(b->d, E2BIG, 0, "more probes than the limit of %d", LIMIT_PROBES);
	return ret;
}

static int part_read(struct batch *b, struct scan *s, struct command *c)
{
	return scan_check_characters(s) ?:
		       part_new(b->tracer, s->line, s->at - s->line, b->request->session->cpu, &c->part, b->d) ?:
		       name_check(b, c->part);
}

int define_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret = part_read(b, s, c);
	const struct part **entry;

	if (ret) {
		part_free(c->part);
		c->part = NULL;
		return min(ret, 0);
	}
	entry = vec_push(&b->ledger);
	if (!entry)
		return diag_no_memory(b->d);
	*entry = c->part;
	return 0;
}

int trial_check(struct batch *b, struct scan *s, struct command *c)
{
	struct tracer *t = b->tracer;
	int ret = scan_more(s) ? part_read(b, s, c) :
				 scan_fail(s, "the definition to check is missing");

	if (!ret && c->part->def->kind == 'p' && !definition_is_uprobe(c->part->def) &&
	    !probe_find(t, c->part->def->name))
		ret = kprobe_name_check(&t->attacher.group, c->part->def, c->part->def->name, b->d);
	ret = ret ?: part_check(t, c->part, b->d);
	part_free(c->part);
	c->part = NULL;
	return min(ret, 0);
}

int define_run(struct batch *b, struct command *c)
{
	const struct session *session = b->request->session;
	struct part *part = c->part;
	struct probe *probe = part ? probe_find(b->tracer, part->def->name) : NULL;
	int ret;

	if (!part)
		return 0;
	c->part = NULL;
	c->added_probe = !probe;
	ret = probe ? probe_extend(b->tracer, probe, part, b->d) :
		      probe_add(b->tracer, part, &probe, b->d);
	if (ret)
		return ret;
	c->added_to = probe->serial;
	if (c->added_probe && session->holding)
		probe->holder = session->id;
	return 0;
}

void define_undo(struct batch *b, struct command *c)
{
	struct probe *probe;

	DL_FOREACH(b->tracer->probes, probe) {
		if (probe->serial != c->added_to)
			continue;
		if (c->added_probe)
			probe_remove(b->tracer, probe);
		else if (!probe->pending)
			probe_retract(b->tracer, probe);
		return;
	}
}

/* pattern is [GROUP/]NAME, where NAME may be a glob or, after a group, empty. */
static bool is_named(const struct batch *b, const struct definition *def, const char *pattern)
{
	const char *separator = strchr(pattern, '/') ?: strchr(pattern, '.');
	int cpu = b->request->session->cpu;

	if (cpu != NO_CPU && (!def->actions.one_cpu || def->actions.cpu != (u64)cpu))
		return false;
	if (separator) {
		/* The kernel's group for a probe that names none. */
		const char *group = def->group ?: definition_is_uprobe(def) ? "uprobes" : "kprobes";

		if (strlen(group) != (size_t)(separator - pattern) || !skip_prefix(pattern, group))
			return false;
		pattern = separator[1] ? separator + 1 : "*";
	}
	return !fnmatch(pattern, def->name, 0);
}

int switch_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret = scan_more(s) ? scan_check_characters(s) :
				 scan_fail(s, "the name is missing; write %s", c->verb->usage);
	int column = scan_column(s), cpu = b->request->session->cpu;
	struct suggestion near;

	ret = ret ?: scan_word(s, &c->word) ?: scan_expect_end(s);
	if (ret || streq(c->word, "*"))
		return ret;
	near = suggestion_for(c->word);
	vec_for_each(part, &b->ledger) {
		if (is_named(b, (*part)->def, c->word))
			return 0;
		suggestion_offer(&near, (*part)->def->name);
	}
	diag_set(b->d, ENOENT, column, "no probe \"%s\"%s", c->word,
		 cpu == NO_CPU ? "" : " of this CPU's own");
	return cpu == NO_CPU ? suggestion_add(&near, b->d) : -ENOENT;
}

int switch_run(struct batch *b, struct command *c)
{
	struct probe *probe;

	baton_take(&b->tracer->baton);
	DL_FOREACH(b->tracer->probes, probe) {
		if (is_named(b, probe->parts->def, c->word)) {
			probe->disabled = streq(c->verb->name, "disable");
			probe_switch(probe);
		}
	}
	baton_give(&b->tracer->baton);
	return 0;
}

int remove_check(struct batch *b, struct scan *s, struct command *c)
{
	int ret = switch_check(b, s, c);
	size_t kept = 0;

	if (ret)
		return ret;
	vec_for_each(part, &b->ledger)
		if (!is_named(b, (*part)->def, c->word))
			b->ledger.items[kept++] = *part;
	b->ledger.count = kept;
	return 0;
}

int remove_run(struct batch *b, struct command *c)
{
	struct probe *probe, *next;

	tracer_count_missed(b->tracer);
	DL_FOREACH_SAFE(b->tracer->probes, probe, next)
		if (is_named(b, probe->parts->def, c->word))
			probe_remove(b->tracer, probe);
	return 0;
}
