// SPDX-License-Identifier: GPL-2.0-only
/* From a definition to plans: one for each group of sites that are alike. */
#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/limits.h"
#include "lang/resolver.h"

void site_print(const struct site *site, enum hook hook, struct text *out)
{
	struct text raw = {};

	if (site->scope)
		text_printf(&raw, "%s:", site->scope);
	text_puts(&raw, site->name);
	if (hook == HOOK_KPROBE && site->offset)
		text_printf(&raw, "+0x%llx", site->offset);
	escape_word(out, raw.data, raw.length);
	text_free(&raw);
}

int remark_add(struct resolver *r, const char *fmt, ...)
{
	struct resolution *result = r->result;
	const char **remark = arena_push(r->arena, result->remarks, result->remark_count);
	struct text safe = {};
	char line[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(line, sizeof(line), fmt, args);
	va_end(args);
	escape_message(&safe, line, strlen(line));
	if (remark)
		*remark = arena_strdup(r->arena, text_string(&safe));
	text_free(&safe);
	return remark && *remark ? 0 : diag_no_memory(r->d);
}

int site_skip(struct resolver *r, enum hook hook)
{
	struct text name = {};
	int ret;

	if (r->d->code == ENOMEM)
		return -ENOMEM;
	if (!r->first_refusal.code)
		r->first_refusal = *r->d;
	site_print(&r->site, hook, &name);
	ret = remark_add(r, "skipped %s %s", text_string(&name), r->d->text);
	text_free(&name);
	return ret;
}

int sites_limit_check(struct resolver *r, size_t count)
{
	if (count <= LIMIT_SITES)
		return 0;
	return diag_fail(r->d, E2BIG, r->def->target_column,
			 "\"%s\" matches %zu sites, more than the limit of %d; narrow it",
			 r->def->target, count, LIMIT_SITES);
}

static int plan_build(struct resolver *r, enum hook hook, u32 id)
{
	r->own = NULL;
	r->plan = arena_new(r->arena, struct plan);
	if (!r->plan)
		return diag_no_memory(r->d);
	*r->plan = (struct plan){ .def = r->def, .hook = hook, .id = id };
	return plan_fill(r);
}

static struct plan *twin_find(const struct resolver *r)
{
	for (size_t i = 0; r->plan->hook == HOOK_KPROBE && i < r->result->plan_count; i++)
		if (streq(r->result->plans[i]->signature, r->plan->signature))
			return r->result->plans[i];
	return NULL;
}

static int plan_keep(struct resolver *r, enum hook hook, u32 id, struct plan **out)
{
	struct resolution *result = r->result;
	struct plan **slot;
	int ret = plan_build(r, hook, id);

	if (ret)
		return ret;
	slot = arena_push(r->arena, result->plans, result->plan_count);
	if (!slot)
		return diag_no_memory(r->d);
	*out = *slot = r->plan;
	return 0;
}

/* Plans the site in an arena of its own: most sites of a glob need no plan kept. */
static int plan_try(struct resolver *r, enum hook hook, u32 id, struct plan **twin)
{
	const struct resolution *result = r->result;
	struct arena *lasting = r->arena, trial = {};
	int ret;

	r->arena = &trial;
	ret = plan_build(r, hook, id);
	if (!ret && r->def->actions.aggregate && result->plan_count &&
	    !layout_same(&result->plans[0]->layout, &r->plan->layout))
		ret = resolve_fail(
			r, 0,
			"its keys have other types than those of the first site; give them types");
	*twin = ret ? NULL : twin_find(r);
	r->arena = lasting;
	r->plan = NULL;
	arena_free(&trial);
	return ret;
}

int site_resolve(struct resolver *r, enum hook hook, u32 id)
{
	struct plan *plan;
	struct site *site;

	if (plan_try(r, hook, id, &plan) || (!plan && plan_keep(r, hook, id, &plan)))
		return site_skip(r, hook);
	site = arena_push(r->arena, plan->sites, plan->site_count);
	if (!site)
		return diag_no_memory(r->d);
	*site = r->site;
	site->name = arena_strdup(r->arena, site->name);
	site->scope = site->scope ? arena_strdup(r->arena, site->scope) : NULL;
	return site->name && !site->scope == !r->site.scope ? 0 : diag_no_memory(r->d);
}

static int clock_resolve(struct resolver *r)
{
	r->site.name = arena_printf(r->arena, "%lluhz", r->def->offset);
	return r->site.name ? site_resolve(r, HOOK_CLOCK, 0) : diag_no_memory(r->d);
}

int run_check(const struct definition *def, struct diag *d)
{
	if (!def->actions.run_object || def->kind == 't' ||
	    (def->kind == 'p' && !definition_is_uprobe(def)))
		return 0;
	return diag_fail(d, EINVAL, def->actions.run_column,
			 "\"run\" works on a kprobe, a kretprobe or a tracepoint");
}

static int target_resolve(struct resolver *r)
{
	const struct definition *def = r->def;
	int ret = run_check(def, r->d);

	*r->result = (struct resolution){};
	if (ret)
		return ret;
	if (def->kind == 't')
		ret = tracepoints_resolve(r);
	else if (def->kind == 'c')
		ret = clock_resolve(r);
	else if (def->kind == 'b')
		ret = outputs_resolve(r);
	else if (definition_is_uprobe(def))
		ret = uprobes_resolve(r);
	else
		ret = functions_resolve(r);
	if (ret || r->result->plan_count)
		return ret;
	*r->d = r->first_refusal;
	return diag_code(r->d);
}

int clauses_resolve(const struct definition *def, struct kernel *kernel,
		    const struct layout *outputs, size_t count, struct arena *arena,
		    struct resolution *out, struct diag *d)
{
	return target_resolve(&(struct resolver){ .kernel = kernel,
						  .arena = arena,
						  .d = d,
						  .def = def,
						  .result = out,
						  .outputs = outputs,
						  .output_count = count });
}

int definition_resolve(const struct definition *def, struct kernel *kernel, struct arena *arena,
		       struct resolution *out, struct diag *d)
{
	return target_resolve(&(struct resolver){
		.kernel = kernel, .arena = arena, .d = d, .def = def, .result = out });
}
