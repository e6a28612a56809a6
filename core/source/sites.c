// SPDX-License-Identifier: GPL-2.0-only
/* Groups sites that are alike, and makes one attachment for each group. */
#include <stdarg.h>

#include "base/escape.h"
#include "base/limits.h"
#include "source/source.h"

/* No record comes from this address, so each gets its SITE from the kernel's symbols. */
#define NO_SITE_ADDRESS 1

static void site_name_print(const struct site *site, struct text *out)
{
	text_puts(out, site->name);
	if (site->offset)
		text_printf(out, "+0x%llx", site->offset);
}

void site_print(const struct site *site, struct text *out)
{
	struct text raw = {};

	if (site->qualifier)
		text_printf(&raw, "%s:", site->qualifier);
	site_name_print(site, &raw);
	escape_word(out, raw.data, raw.length);
	text_free(&raw);
}

void site_line_print(const char *state, const struct site *site, const char *reason,
		     struct text *out)
{
	text_printf(out, "%s ", state);
	site_print(site, out);
	reason = reason ?: site->line;
	if (reason) {
		text_putc(out, ' ');
		escape_message(out, reason, strlen(reason));
	}
	text_putc(out, '\n');
}

/* Each skipped site has its own line, but a note that holds for many sites is kept once. */
static int remark_keep(struct resolver *r, const char *line)
{
	struct resolution *result = r->result;
	const char **remark;

	for (size_t i = 0; !skip_prefix(line, "skipped ") && i < result->remark_count; i++)
		if (streq(result->remarks[i], line))
			return 0;
	remark = arena_push(r->arena, result->remarks, result->remark_count);
	if (remark)
		*remark = arena_strdup(r->arena, line);
	return remark && *remark ? 0 : diag_no_memory(r->d);
}

int remark_add(struct resolver *r, const char *fmt, ...)
{
	struct text safe = {};
	char line[1024];
	va_list args;
	int ret;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	escape_message(&safe, line, strlen(line));
	ret = remark_keep(r, text_string(&safe));
	text_free(&safe);
	return ret;
}

int site_skip(struct resolver *r, const struct site *site)
{
	struct text name = {};
	int ret;

	if (r->d->code == ENOMEM)
		return -ENOMEM;
	if (!r->first_refusal.code)
		r->first_refusal = *r->d;
	site_print(site, &name);
	ret = remark_add(r, "skipped %s %s", text_string(&name), r->d->text);
	text_free(&name);
	return ret;
}

int sites_refuse(struct resolver *r)
{
	*r->d = r->first_refusal;
	return diag_code(r->d);
}

int sites_limit_check(struct resolver *r, size_t count)
{
	if (count <= LIMIT_SITES)
		return 0;
	return diag_fail(r->d, E2BIG, r->def->target_column,
			 "\"%s\" matches %zu sites, more than the limit of %d; narrow it",
			 r->def->target, count, LIMIT_SITES);
}

const char *site_module(const struct attachment *a, const struct site *site)
{
	return a->def->source->traits & SOURCE_OF_FUNCTIONS ? site->qualifier : NULL;
}

/* Needs kernel_lock(). Every kind of probe but a kprobe keeps its own module from going. */
static int uses_take(struct resolver *r, const struct checker *c)
{
	const struct site_context *site = c->site;
	const struct module_uses *all = kernel_uses(r->kernel);
	bool holds_module = site->module && !site_is(c, SITE_HAS_REGISTERS);
	bool is_typed = c->plan->uses_arguments || c->uses_result || c->plan->follows_calls;

	if (site->module && site->proto.btf && is_typed)
		kernel_use_add(r->kernel, site->module);
	if (all->count > MODULE_USES_MAX)
		return diag_fail(r->d, E2BIG, 0,
				 "it has types and variables of more modules than the limit of %d",
				 MODULE_USES_MAX);
	r->uses.count = 0;
	for (size_t i = 0; i < all->count; i++)
		if (!holds_module || !streq(all->of[i].name, site->module))
			r->uses.of[r->uses.count++] = all->of[i];
	return holds_module && site->proto.btf ? remark_add(r, HOLDS_MODULE, site->module) : 0;
}

static int plan_make(struct resolver *r, struct site_context *context, struct arena *arena,
		     struct plan **out)
{
	struct checker c = {
		.kernel = r->kernel,
		.arena = arena,
		.d = r->d,
		.site = context,
		.kept = r->kept,
		.answers = r->answers.items,
		.answer_count = r->answers.count,
	};
	const struct plan *first = r->result->first_plan;
	const struct definition *def = r->def;
	const struct failing before = r->failing;
	int ret;

	if (context->spots && context->spots->count && !actions_make_records(&def->clauses.actions))
		c.failing = &r->failing;
	if (is_glob(def->target) || is_glob(def->qualifier))
		context->traits |= SITE_AMONG_OTHERS;
	if (def->source->traits & SOURCE_FOLLOWS_CALLS)
		context->traits |= SITE_FOLLOWS_CALLS;
	kernel_lock(r->kernel);
	kernel_uses(r->kernel)->count = 0;
	ret = plan_check(&c, &def->clauses, def->name) ?: uses_take(r, &c);
	kernel_unlock(r->kernel);
	if (ret)
		return ret;
	r->is_uneven |= first && memcmp(&before, &r->failing, sizeof(before)) != 0;
	if (site_is(&c, SITE_AFTER_STORE) && c.plan->reads_user_memory)
		return target_fail(
			def, r->d, EINVAL,
			"no probe can go on the first instruction of %s, and that changes "
			"memory, so no pointer can be followed",
			context->name);
	if (def->clauses.actions.aggregate && first &&
	    !layout_same(&first->layout, &c.plan->layout))
		return diag_fail(r->d, EINVAL, 0,
				 "its keys have other types than those of the first site; "
				 "give them types");
	for (size_t i = 0; !ret && i < c.plan->caveat_count; i++)
		ret = remark_add(r, "note %s", c.plan->caveats[i]);
	r->result->names_cgroups |= c.plan->names_cgroups;
	r->result->compares_cgroup_names |= c.plan->compares_cgroup_names;
	*out = c.plan;
	return ret;
}

int site_plan(struct resolver *r, struct site_context *context, struct plan **out)
{
	int ret = plan_make(r, context, r->arena, out);

	if (!ret && !r->result->first_plan)
		r->result->first_plan = *out;
	return ret;
}

struct attachment *attachment_add(struct resolver *r)
{
	size_t size = r->def->source->attachment_size ?: sizeof(struct attachment);
	struct attachment *a = arena_alloc(r->arena, size);
	struct resolution *result = r->result;

	if (!a || !arena_push(r->arena, result->attachments, result->attachment_count))
		return NULL;
	*a = (struct attachment){ r->def, .main_fd = -1, .entry_fd = -1, .run_fd = -1,
				  .reset_fd = -1 };
	a->uses = r->uses;
	result->attachments[result->attachment_count - 1] = a;
	return a;
}

bool attachment_suits(const struct attachment *a, const struct plan *plan, const struct site *site)
{
	if (a->def->source->traits & SOURCE_IN_FILES)
		return a->sites[0].variant == site->variant && plan_same(a->plan, plan) &&
		       layout_same(&a->plan->layout, &plan->layout);
	/* A site that waits for its module has no address to be told apart by. */
	return (a->def->source->traits & SOURCE_SHARES_PROGRAMS) && site->address &&
	       a->sites[0].address && a->sites[0].variant == site->variant &&
	       plan_same(a->plan, plan);
}

/* Sets the layout's SITE column from an attachment's first site. Fails if out of memory. */
static bool site_column_set(struct resolver *r, const struct site *site, struct layout *l)
{
	unsigned int traits = r->def->source->traits;
	struct text name = {};

	if (!(traits & SOURCE_SAMPLES))
		site_name_print(site, &name);
	l->site = text_string(&name);
	if (traits & SOURCE_QUALIFIER_IN_SITE)
		l->site_qualifier = site->qualifier;
	/* Another load of a module may have another of the sites at this address. */
	if ((traits & SOURCE_SHARES_PROGRAMS) && !site->qualifier)
		l->site_address = site->address + site->offset;
	if (name.failed || !arena_keep(r->arena, &l->site) ||
	    !arena_keep(r->arena, &l->site_qualifier))
		l->site = NULL;
	text_free(&name);
	return l->site;
}

/* The plan lies in the trial arena, which joins the resolver's arena if the plan is needed. */
static int site_keep(struct resolver *r, const struct site *site, struct plan *plan,
		     struct arena *trial)
{
	struct attachment *a = NULL;
	struct site *kept;

	for (size_t i = 0; !a && i < r->result->attachment_count; i++)
		if (attachment_suits(r->result->attachments[i], plan, site) &&
		    module_uses_alike(&r->result->attachments[i]->uses, &r->uses))
			a = r->result->attachments[i];
	if (a && site_module(a, a->sites))
		a->plan->layout.site_address = a->plan->kept.layout.site_address = NO_SITE_ADDRESS;
	if (!a) {
		arena_join(r->arena, trial);
		a = site_column_set(r, site, &plan->layout) ? attachment_add(r) : NULL;
		if (!a)
			return diag_no_memory(r->d);
		a->plan = plan;
		plan->kept.layout.site = plan->layout.site;
		plan->kept.layout.site_qualifier = plan->layout.site_qualifier;
		plan->kept.layout.site_address = plan->layout.site_address;
		r->result->first_plan = r->result->first_plan ?: plan;
	}
	kept = arena_push(r->arena, a->sites, a->site_count);
	if (!kept)
		return diag_no_memory(r->d);
	*kept = *site;
	if (!arena_keep(r->arena, &kept->name) || !arena_keep(r->arena, &kept->qualifier) ||
	    !arena_keep(r->arena, &kept->line))
		return diag_no_memory(r->d);
	return 0;
}

int site_try(struct resolver *r, const struct site *site, struct site_context *context)
{
	/* Most sites of a glob share a plan, so each new plan starts in an arena of its own. */
	struct arena trial = {};
	struct plan *plan = NULL;
	int ret = plan_make(r, context, &trial, &plan);

	if (!ret)
		ret = site_keep(r, site, plan, &trial);
	arena_free(&trial);
	return ret;
}

int site_add(struct resolver *r, const struct site *site, struct site_context *context)
{
	return site_try(r, site, context) ? site_skip(r, site) : 0;
}
