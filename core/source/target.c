// SPDX-License-Identifier: GPL-2.0-only
#include "base/escape.h"
#include "process/users.h"
#include "source/object/object.h"
#include "source/spots.h"
#include "source/target.h"

#include <assert.h>

static int sites_resolve(struct resolver *r)
{
	int ret;

	*r->result = RESOLUTION_INIT;
	r->result->file.path = r->def->qualifier;
	ret = symbol_types_find(r) ?: r->def->source->resolve(r);
	vec_for_each(spots, &r->answers)
		btf__free(spots->btf);
	vec_free(&r->answers);
	return ret;
}

int definition_resolve(const struct definition *def, const struct attacher *attacher,
		       struct arena *arena, struct resolution *out, struct diag *d)
{
	struct resolver r = { def, attacher, attacher->kernel, arena, d, .result = out };
	const struct actions *actions = &def->clauses.actions;
	const struct expr *whose = actions->task ?: actions->owned;
	int ret;

	*out = RESOLUTION_INIT;
	if (actions->run_object && !def->source->run_section)
		return diag_fail(d, EINVAL, actions->run_column,
				 "\"run\" works on a kprobe, a kretprobe or a tracepoint");
	if (whose && (def->is_return || !def->source->run_section))
		return diag_fail(d, EINVAL, whose->start,
				 "\"%s\" works on a kprobe or a tracepoint",
				 actions->task ? "for" : "owner");
	if (actions->depth && !(def->source->traits & SOURCE_FOLLOWS_CALLS))
		return diag_fail(d, EINVAL, actions->depth_column, "\"depth\" goes with a g probe");
	if (actions->taken.name && attacher->kept_find(attacher, actions, arena, &r.kept, d))
		return diag_code(d);
	ret = sites_resolve(&r);
	/* By now it is known which fields can fail anywhere, so that all sites get one layout. */
	if (!ret && r.is_uneven) {
		resolution_release(out);
		r.first_refusal.code = 0;
		ret = sites_resolve(&r);
	}
	return ret || out->attachment_count ? ret : sites_refuse(&r);
}

static int target_fill(struct target *t, const struct attacher *attacher, int cpu, struct diag *d)
{
	struct actions *a = &t->def->clauses.actions;
	const struct resolver r = { t->def, attacher, .arena = &t->arena, d, &t->resolution };
	int cpu_count = attacher->maps->host->cpu_count, ret;
	struct text text __cleanup(text_free) = {};

	if (a->one_cpu && cpu != NO_CPU && a->cpu != (u64)cpu)
		return diag_fail(d, EINVAL, a->cpu_column, "this is the ctl of CPU %d", cpu);
	if (a->one_cpu && a->cpu >= (u64)cpu_count)
		return diag_fail(d, EINVAL, a->cpu_column, "this machine's CPUs end at %d",
				 cpu_count - 1);
	if (cpu != NO_CPU) {
		a->one_cpu = true;
		a->cpu = cpu;
	}

	definition_print(t->def, &text);
	t->text = text.failed ? NULL : arena_strndup(&t->arena, text.data, text.length);
	if (!t->text)
		return diag_no_memory(d);
	ret = definition_resolve(t->def, attacher, &t->arena, &t->resolution, d);
	if (ret || !a->run_object)
		return ret;
	t->run = arena_new(&t->arena, struct object);
	return t->run ? object_open(t->run, &r) : diag_no_memory(d);
}

int target_new(const struct attacher *attacher, const char *line, size_t start, int cpu,
	       const char *path, const char *name, struct target **out, struct diag *d)
{
	struct target *t = calloc(1, sizeof(*t));
	int ret;

	if (!t)
		return diag_no_memory(d);
	*t = (struct target){ .resolution = RESOLUTION_INIT, .start = start };
	t->line = arena_strdup(&t->arena, line);
	ret = t->line ? definition_parse_in(t->line, start, path, &t->arena, &t->def, d) :
			diag_no_memory(d);
	if (!ret && name)
		t->def->name = name;
	ret = ret ?: target_fill(t, attacher, cpu, d);
	if (ret)
		target_free(t);
	else
		*out = t;
	return ret;
}

void target_free(struct target *t)
{
	if (!t)
		return;
	target_free(t->former);
	resolution_release(&t->resolution);
	if (t->run)
		object_close(&t->run->attachment);
	arena_free(&t->renewed);
	arena_free(&t->arena);
	free(t);
}

struct layout *target_layout(const struct target *t, size_t i)
{
	const struct resolution *r = &t->resolution;
	/* Either every attachment has a plan, or none has. */
	size_t plans = r->attachments[0]->plan ? r->attachment_count : 0;

	if (i < plans)
		return &r->attachments[i]->plan->layout;
	return i - plans < r->output_count ? &r->outputs[i - plans] : NULL;
}

bool layouts_alike(const struct layout *a, const struct layout *b)
{
	if (!layout_same(a, b))
		return false;
	for (size_t i = 0; i < a->field_count; i++)
		if (!streq(a->fields[i].name, b->fields[i].name))
			return false;
	return true;
}

void layouts_inherit(const struct resolution *fresh, const struct resolution *old)
{
	for (size_t i = 0; i < fresh->attachment_count; i++) {
		struct layout *l = &fresh->attachments[i]->plan->layout;

		for_each_attachment(a, old) {
			const struct layout *like = &a->plan->layout;

			if (!l->id && (a->is_retired || a->def->written) && l->size == like->size &&
			    layout_same_sites(l, like) && layouts_alike(l, like))
				l->id = like->id;
		}
	}
}

struct table_format target_table_format(const struct target *t)
{
	const struct plan *plan = t->resolution.first_plan;

	return (struct table_format){ .aggregate = plan->actions->aggregate,
				      .is_signed = plan->aggregated.field.is_signed,
				      .is_duration = plan->aggregated.field.is_duration,
				      .of_samples = t->def->source->traits & SOURCE_SAMPLES,
				      .keys = &plan->layout,
				      .step = plan->actions->step,
				      .room = plan->actions->room ?: DEFAULT_KEYS,
				      .has_intervals = plan->actions->interval_ns };
}

bool target_needs_kernel_symbols(const struct target *t)
{
	const struct plan *first = t->resolution.first_plan;

	for_each_attachment(a, &t->resolution) {
		if (a->plan && (layout_has_kernel_addresses(&a->plan->layout) ||
				layout_has_kernel_addresses(&a->plan->kept.layout)))
			return true;
		/* Sites can join another's event, and a module can come back at a new address. */
		if ((t->def->source->traits & SOURCE_SHARES_PROGRAMS) &&
		    (a->site_count > 1 || t->joins || a->sites->qualifier || a->sites->offset))
			return true;
	}
	for (size_t i = 0; i < t->resolution.map_count; i++)
		if (t->resolution.maps[i].has_frames)
			return true;
	return first && layout_has_kernel_addresses(&first->layout);
}

/* As with the sites of a glob, it is enough that some of the attachments work. */
int target_arm(struct target *t, const struct target *earlier, struct arming *arming,
	       struct diag *d)
{
	size_t count = t->def->source->load_all ? 1 : t->resolution.attachment_count;
	struct attachment **last = &arming->earlier;
	struct diag first = {};
	bool any_works = false;
	int ret;

	if (t->run && bpf_program__fd(t->run->program) < 0 &&
	    object_load(&t->run->attachment, arming, d))
		return diag_code(d);
	arming->resolution = &t->resolution;
	arming->earlier_count = 0;
	for (; earlier && earlier != t; earlier = earlier->next) {
		for_each_attachment(a, &earlier->resolution) {
			*last = a;
			last = &a->later;
			arming->earlier_count++;
		}
	}

	for (size_t i = 0; i < count; i++, arming->earlier_count++) {
		struct attachment *a = *last = t->resolution.attachments[i];

		assert(a);
		last = &a->later;
		a->run_fd = t->run ? bpf_program__fd(t->run->program) : -1;
		if (load_acquire(arming->attacher->cancelled))
			return diag_fail(d, EINTR, 0, "interrupted");
		if (a->is_retired)
			continue;
		ret = a->is_attached ? 0 : attachment_attach(a, arming, d);
		/* These errors end the whole target, and not just one attachment. */
		if (ret == -EINTR || ret == -ENOMEM || ret == -EMFILE || (ret == -EBUSY && !i))
			return ret;
		any_works |= !ret;
		if (!ret)
			continue;
		if (!first.code)
			first = *d;
		a->refusal = arena_strndup(&t->arena, d->text, strcspn(d->text, "\n")) ?: "";
		attachment_detach(a, arming->attacher);
	}
	if (any_works || !first.code)
		return 0;
	*d = first;
	return diag_code(d);
}

bool target_disarm(struct target *t, const struct attacher *attacher)
{
	bool may_run = false;

	for (; t; t = t->former) {
		for_each_attachment(a, &t->resolution) {
			attachment_detach(a, attacher);
			may_run |= a->outlasts_links;
		}
	}
	return may_run;
}

static bool target_has_site(const struct target *t, const struct site *site, bool share_file)
{
	for_each_attachment(a, &t->resolution)
		for_each_site(own, a)
			if (own->address == site->address && own->offset == site->offset &&
			    own->id == site->id && streq(own->name, site->name) &&
			    (share_file || streq(own->qualifier ?: "", site->qualifier ?: "")))
				return true;
	return false;
}

/* One file can have many paths. */
static bool targets_share_file(const struct target *t, const struct target *other)
{
	const struct probed_file *a = &t->resolution.file, *b = &other->resolution.file;

	return a->fd >= 0 && b->fd >= 0 &&
	       same_real_file(&a->lease.st, &b->lease.st,
			      a->lease.is_overlaid || b->lease.is_overlaid);
}

const struct site *target_site_shared(const struct target *t, const struct target *other)
{
	for (; t; t = t->former)
		for_each_attachment(a, &other->resolution)
			for_each_site(site, a)
				if (target_has_site(t, site, targets_share_file(t, other)))
					return site;
	return NULL;
}

bool target_has_scope_file(const struct target *t)
{
	while ((t = t->former))
		if (t->def->shown && t->resolution.file.fd >= 0)
			return true;
	return false;
}

bool target_repeats(const struct target *t, const struct target *old)
{
	while (old && !targets_share_file(old, t))
		old = old->former;
	if (!old || (!old->def->shown && streq(old->def->qualifier, t->def->qualifier)))
		return false;
	for_each_attachment(a, &t->resolution)
		for_each_site(site, a)
			if (!target_has_site(old, site, true))
				return false;
	return true;
}

u64 target_missed(const struct target *t, const char *event_misses)
{
	u64 sum = t->retired_missed + (t->former ? target_missed(t->former, event_misses) : 0);

	for_each_attachment(a, &t->resolution)
		sum += attachment_missed(a, event_misses);
	return sum;
}

static void armed_sites_print(const struct target *t, struct text *out)
{
	const struct definition *def = t->def;
	const struct resolution *r = &t->resolution;

	for_each_attachment(a, r) {
		if (!a->refusal && def->source->sites_print) {
			def->source->sites_print(a, out);
			continue;
		}
		for (size_t i = 0; i < a->site_count; i++) {
			struct site site = a->sites[i];

			/* Only the daemon's path tells the files of one name apart. */
			site.qualifier = def->shown ? def->qualifier : site.qualifier;
			site_line_print(a->refusal ? "skipped" : "attached", &site, a->refusal,
					out);
		}
	}
	for (size_t i = 0; i < r->remark_count; i++)
		if (!skip_prefix(r->remarks[i], COPIES_UNSEEN) ||
		    !strstr(text_string(out), r->remarks[i]))
			text_printf(out, "%s\n", r->remarks[i]);
	for_each_attachment(a, r)
		if (def->source->notes_print)
			def->source->notes_print(a, out);
	if (t->lacked_file)
		text_puts(out, "note a process mapped a file of that name which was out of reach "
			       "a moment later, so its calls may be missing\n");
	if (!t->came_late)
		return;
	text_puts(out, def->written ? "note a process mapped " : "note the module had started");
	if (def->written)
		escape_word(out, def->qualifier, strlen(def->qualifier));
	text_puts(out, " before the probe was in it, so its first calls may be missing\n");
}

void target_sites_print(const struct target *t, struct text *out)
{
	size_t formers = *t->waits_for && t->resolution.file.fd >= 0;
	bool is_elsewhere = (t->def->shown || t->is_spared) && target_has_scope_file(t);

	if (!*t->waits_for)
		armed_sites_print(t, out);
	else if (!is_elsewhere)
		for_each_attachment(a, &t->resolution)
			for_each_site(site, a)
				site_line_print("waiting", site, t->waits_for, out);
	for (const struct target *other = t->former; other; other = other->former) {
		if (!other->def->shown)
			formers++;
		else if (*other->waits_for)
			site_line_print("skipped", &(struct site){ .name = other->def->shown },
					other->waits_for, out);
		else
			armed_sites_print(other, out);
	}
	if (formers)
		text_printf(
			out,
			"note it is also in %zu file%s that had this path, for processes that still use %s\n",
			formers, formers == 1 ? "" : "s", formers == 1 ? "it" : "them");
}
