// SPDX-License-Identifier: GPL-2.0-only
/* Groups sites that are alike, and makes one attachment for each group. */
#include <stdarg.h>

#include "base/escape.h"
#include "source/source.h"

/* No record comes from this address, so each gets its SITE from the kernel's symbols. */
#define NO_SITE_ADDRESS 1

void site_print(const struct site *site, struct text *out)
{
	struct text raw __cleanup(text_free) = {};

	if (site->qualifier)
		text_printf(&raw, "%s:", site->qualifier);
	text_printf(&raw, site->offset ? "%s+0x%llx" : "%s", site->name, site->offset);
	escape_word(out, raw.data, raw.length);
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
int remark_add(struct resolver *r, const char *fmt, ...)
{
	struct text safe __cleanup(text_free) = {};
	struct resolution *result = r->result;
	const char **remark;
	char line[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	escape_message(&safe, line, strlen(line));
	for (size_t i = 0; !skip_prefix(line, "skipped ") && i < result->remark_count; i++)
		if (streq(result->remarks[i], text_string(&safe)))
			return 0;
	remark = arena_push(r->arena, result->remarks, result->remark_count);
	if (remark)
		*remark = arena_strdup(r->arena, text_string(&safe));
	return remark && *remark ? 0 : diag_no_memory(r->d);
}

int site_skip(struct resolver *r, const struct site *site)
{
	struct text name __cleanup(text_free) = {};

	if (r->d->code == ENOMEM)
		return -ENOMEM;
	if (!r->first_refusal.code)
		r->first_refusal = *r->d;
	site_print(site, &name);
	return remark_add(r, "skipped %s %s", text_string(&name), r->d->text);
}

int site_refuse(struct resolver *r, const struct site *site, const char *reason)
{
	diag_set(r->d, EINVAL, r->def->target_column, "%s %s", site->name, reason);
	return site_skip(r, site);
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

/* Checks the clauses, and finds the modules that their plan relies on. */
static int clauses_check(struct resolver *r, struct checker *c)
{
	hold_kernel(r->kernel);
	const struct site_context *site = c->site;
	struct module_uses *all = kernel_uses(r->kernel);
	/* Every kind of probe but a kprobe keeps its own module from going. */
	bool holds_module = site->module && !site_is(c, SITE_HAS_REGISTERS);
	bool uses_proto;
	int ret;

	all->count = 0;
	ret = plan_check(c, &r->def->clauses, r->def->name);
	if (ret)
		return ret;
	uses_proto = c->plan->uses_arguments || c->uses_result || c->plan->follows_calls;
	/* Once its module has gone, a watchpoint's trap is about another's memory. */
	if (site->module && (site->proto.btf ? uses_proto : site->own_trap))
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

int site_plan(struct resolver *r, struct site_context *context, struct arena *arena,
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
	ret = clauses_check(r, &c);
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
	if (!ret && !first)
		r->result->first_plan = c.plan;
	*out = c.plan;
	return ret;
}

struct attachment *attachment_add(struct resolver *r, struct plan *plan)
{
	size_t size = r->def->source->attachment_size ?: sizeof(struct attachment);
	struct attachment *a = arena_alloc(r->arena, size);
	struct resolution *result = r->result;

	if (!a || !arena_push(r->arena, result->attachments, result->attachment_count))
		return NULL;
	*a = (struct attachment){ r->def,	  plan,		.uses = r->uses, .main_fd = -1,
				  .entry_fd = -1, .run_fd = -1, .reset_fd = -1 };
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

/* The SITE column of an attachment's layouts is that of its first site. Fails if out of memory. */
static bool layout_site_set(struct resolver *r, const struct site *site, struct layout *l)
{
	unsigned int traits = r->def->source->traits;

	l->site = traits & SOURCE_SAMPLES ? "" : site->name;
	if (site->offset)
		l->site = arena_printf(r->arena, "%s+0x%llx", site->name, site->offset);
	if (traits & SOURCE_QUALIFIER_IN_SITE)
		l->site_qualifier = site->qualifier;
	/* Another load of a module may have another of the sites at this address. */
	if ((traits & SOURCE_SHARES_PROGRAMS) && !site->qualifier)
		l->site_address = site->address + site->offset;
	return l->site;
}

int site_try(struct resolver *r, const struct site *site, struct site_context *context)
{
	/* Most sites of a glob share a plan, so each new plan starts in an arena of its own. */
	struct arena trial __cleanup(arena_free) = {};
	struct attachment *a = NULL;
	struct plan *plan = NULL;
	struct site kept = *site;
	int ret = site_plan(r, context, &trial, &plan);

	if (ret)
		return ret;
	if (!arena_keep(r->arena, &kept.name) || !arena_keep(r->arena, &kept.qualifier) ||
	    !arena_keep(r->arena, &kept.line))
		return diag_no_memory(r->d);
	for_each_attachment(old, r->result)
		if (!a && attachment_suits(old, plan, site) &&
		    module_uses_alike(&old->uses, &r->uses))
			a = old;
	if (!a) {
		arena_join(r->arena, &trial);
		if (layout_site_set(r, &kept, &plan->layout) &&
		    layout_site_set(r, &kept, &plan->kept.layout))
			a = attachment_add(r, plan);
	} else if (site_module(a, a->sites)) {
		a->plan->layout.site_address = a->plan->kept.layout.site_address = NO_SITE_ADDRESS;
	}
	if (!a || !arena_push(r->arena, a->sites, a->site_count))
		return diag_no_memory(r->d);
	a->sites[a->site_count - 1] = kept;
	return 0;
}

int site_add(struct resolver *r, const struct site *site, struct site_context *context)
{
	return site_try(r, site, context) ? site_skip(r, site) : 0;
}
