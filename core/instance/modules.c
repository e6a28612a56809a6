// SPDX-License-Identifier: GPL-2.0-only
/*
 * A renewal resolves a target again after modules have come or gone. An attachment that is still
 * right stays in the kernel, and so misses nothing. The others retire, and the sites that no
 * attachment serves get new ones. If none is left, the retired ones show why in "sites".
 */

#include "instance/internal.h"

#define LOADS_FILE "/proc/" TRACEFS_MODULE_NAME "_loads"

struct renewal {
	struct target *target;
	const struct attacher *attacher;
	const char *modules; /* a modules_list() */
	struct target fresh; /* has only the definition, an arena and the new resolution */
	struct diag failure; /* its code is 0 if the line would be accepted now */
};

/* Two loads cannot be told apart before they have finished. */
static bool module_has_changed(const struct renewal *n, const char *module, u64 generation)
{
	return modules_list_find(n->modules, module) != generation || generation == MODULE_LOADING;
}

static bool site_has_changed(const struct renewal *n, const struct attachment *a,
			     const struct site *site)
{
	return module_has_changed(n, site_module(a, site), site->module);
}

/* The kernel ends a probe with its module, and brings it back only if it has a name for it. */
static bool site_is_dead(const struct renewal *n, const struct attachment *a,
			 const struct site *site)
{
	return site_has_changed(n, a, site) &&
	       (!a->follows_names || site->by_address || site->refusal);
}

static bool site_waits(const struct renewal *n, const struct attachment *a, const struct site *site)
{
	return site_module(a, site) && !modules_list_find(n->modules, site->qualifier);
}

/* Returns the first module that the plan relies on and that is not the same now, or NULL. */
static const char *changed_use_find(const struct renewal *n, const struct attachment *a)
{
	for (const struct module_use *use = a->uses.of; use < a->uses.of + a->uses.count; use++)
		if (module_has_changed(n, use->name, use->generation))
			return use->name;
	return NULL;
}

static void fresh_resolve(struct renewal *n)
{
	const struct attachment *first = n->target->resolution.attachments[0];
	struct definition *def = n->target->def;
	struct resolution *fresh = &n->fresh.resolution;
	struct diag *d = &n->failure;

	def->is_renewed = true;
	if (!(def->source->traits & SOURCE_RENEWS))
		diag_set(d, ESTALE, 0,
			 "uses the module %s, which has been unloaded; define it again",
			 first->uses.of[0].name);
	else if (!def->target && site_has_changed(n, first, first->sites))
		diag_set(d, ESTALE, 0,
			 "was probed by its address, and its module has been unloaded since");
	else if ((def->source->traits & SOURCE_FOLLOWS_CALLS) && def->qualifier &&
		 site_waits(n, first, first->sites))
		diag_set(d, ENOENT, 0, "%s is not loaded", def->qualifier);
	else if (!definition_resolve(def, n->attacher, &n->fresh.arena, fresh, d))
		d->code = 0;
	while (d->code && fresh->attachment_count)
		attachment_release(fresh->attachments[--fresh->attachment_count]);
}

/* A plan that stands in until the module's types are known has clauses of its own. */
static bool is_untyped(const struct target *t)
{
	return t->resolution.first_plan->actions != &t->def->clauses.actions;
}

/* Gives an untyped target its first real plan, and its probe a table that has those keys. */
static void types_adopt(struct instance *in, struct probe *probe, struct renewal *n)
{
	struct resolution *old = &n->target->resolution;
	struct table *table = NULL, *empty = probe->table;
	struct table_format format;

	if (!is_untyped(n->target) || n->failure.code || is_untyped(&n->fresh))
		return;
	for (const struct target *t = probe->targets; t; t = t->next)
		empty = is_untyped(t) ? empty : NULL;
	format = target_table_format(&n->fresh);
	if (empty)
		table_new(&in->host->dicts, &format, &table, &(struct diag){});
	arena_join(&n->target->arena, &n->fresh.arena);
	mount_lock();
	old->first_plan = n->fresh.resolution.first_plan;
	old->names_cgroups = n->fresh.resolution.names_cgroups;
	probe->table = table ?: probe->table;
	mount_unlock();
	table_put(table ? empty : NULL);
}

/* A probe's table and spans were made for the types that it had at first. */
static int fresh_check(struct instance *in, const struct probe *probe, const struct renewal *n,
		       struct attachment *a, struct diag *d)
{
	const struct target alone = { .def = n->target->def,
				      .resolution = { .attachments = &a, .attachment_count = 1 } };
	target_list others __cleanup(vec_free) = {};

	if (probe->table && (!layout_same(probe->table->format.keys, &a->plan->layout) ||
			     probe->table->format.is_signed != a->plan->aggregated.field.is_signed))
		return diag_fail(d, EINVAL, 0,
				 "its keys or its value have other types than those of the table; "
				 "give them types, or define the probe again");
	if (!probe->begun && !probe->taken)
		return 0;
	if (target_list_fill(&others, in, d) || spans_agree(&others, &alone, d))
		return diag_code(d);
	return probe->taken ? span_admit(probe->taken, &alone, d) : 0;
}

/* Finds an old site in the fresh resolution. */
static struct site *twin_find(const struct renewal *n, const struct attachment *a,
			      const struct site *site, struct attachment **owner)
{
	bool has_changed = site_has_changed(n, a, site);

	for_each_attachment(fresh, &n->fresh.resolution) {
		for_each_site(twin, fresh) {
			if (has_changed ? twin->by_address :
					  twin->address != site->address || twin->id != site->id)
				continue;
			if (twin->offset != site->offset || !streq(twin->name, site->name) ||
			    !streq(twin->qualifier ?: "", site->qualifier ?: ""))
				continue;
			*owner = fresh;
			return twin;
		}
	}
	return NULL;
}

/* A plan that relies on no module cannot be wrong, so it stays if a typed one will not do. */
static bool plan_serves(const struct attachment *a, const struct attachment *fresh)
{
	if (fresh->refusal)
		return !a->uses.count;
	return (!a->uses.count || module_uses_alike(&a->uses, &fresh->uses)) &&
	       plan_same(a->plan, fresh->plan) &&
	       a->plan->layout.size == fresh->plan->layout.size &&
	       layouts_alike(&a->plan->layout, &fresh->plan->layout);
}

/*
 * Tells whether a site with no twin may be an __init function, which is gone. The kernel puts the
 * probe back at each load.
 */
static bool awaits_next_load(const struct renewal *n, const struct attachment *a,
			     const struct site *site)
{
	const struct resolution *fresh = &n->fresh.resolution;
	bool awaits = a->follows_names && !site->by_address && site->qualifier &&
		      modules_list_find(n->modules, site->qualifier) != MODULE_LOADING;
	struct text skipped __cleanup(text_free) = {};

	text_printf(&skipped, "skipped %s:%s ", site->qualifier ?: "", site->name);
	for (size_t i = 0; i < fresh->remark_count; i++)
		awaits &= !skip_prefix(fresh->remarks[i], text_string(&skipped));
	return awaits && (!n->failure.code || n->failure.code == ENOENT);
}

static bool attachment_can_stay(const struct renewal *n, const struct attachment *a)
{
	bool any_lives = false;

	if (a->is_retired)
		return false;
	for_each_site(site, a) {
		struct attachment *fresh;

		if (site_is_dead(n, a, site))
			continue;
		any_lives = true;
		if (site_waits(n, a, site) ||
		    !(site_has_changed(n, a, site) || changed_use_find(n, a)))
			continue;
		if (twin_find(n, a, site, &fresh) ? !plan_serves(a, fresh) :
						    !awaits_next_load(n, a, site))
			return false;
	}
	return any_lives;
}

static void attachment_keep(struct renewal *n, struct attachment *a, const char *reason)
{
	size_t kept = 0;

	if (a->follows_names)
		a->refusal = NULL;
	for_each_site(site, a) {
		struct attachment *fresh;
		struct site *twin;

		if (site_is_dead(n, a, site))
			continue;
		twin = twin_find(n, a, site, &fresh);
		if (twin) {
			twin->is_served = true;
			site->address = twin->address;
			site->module = twin->module;
			site->id = twin->id;
			if (a->uses.count && plan_serves(a, fresh))
				a->uses = fresh->uses;
		} else if (site_has_changed(n, a, site) && !site_waits(n, a, site) &&
			   site->module != MODULE_LOADING && n->failure.code) {
			a->refusal = reason;
		}
		a->sites[kept++] = *site;
	}
	a->site_count = kept;
	attachment_uses_confirm(a);
}

/* The roots of a call tree share their hooks, and other sources' attachments their programs. */
static bool must_all_retire(const struct renewal *n)
{
	const struct resolution *old = &n->target->resolution;
	unsigned int traits = n->target->def->source->traits;

	if (!(traits & SOURCE_FOLLOWS_CALLS))
		return !(traits & SOURCE_RENEWS);
	for_each_attachment(a, old)
		if (!attachment_can_stay(n, a))
			return true;
	return resolution_site_count(&n->fresh.resolution) > resolution_site_count(old);
}

static void skipped_add(struct renewal *n, const struct site *site, const char *reason)
{
	struct diag d;
	struct resolver r = { .arena = &n->fresh.arena, .d = &d, .result = &n->fresh.resolution };

	diag_set(&d, EINVAL, 0, "%s", reason);
	site_skip(&r, site);
}

/* Leaves a fresh attachment the sites that it is to be armed on, and returns how many. */
static size_t fresh_sites_trim(struct renewal *n, struct attachment *fresh)
{
	size_t kept = 0;

	for_each_site(site, fresh) {
		if (!site->is_served && fresh->refusal)
			skipped_add(n, site, fresh->refusal);
		else if (!site->is_served)
			fresh->sites[kept++] = *site;
	}
	if (kept && fresh->sites->is_named && fresh->sites->module)
		n->target->came_late = fresh->sites->module != MODULE_LOADING;
	fresh->site_count = kept;
	return kept;
}

/* Decides what stays. Returns whether any attachment must go or come. Needs the mount lock. */
static bool renewal_match(struct renewal *n)
{
	struct resolution *old = &n->target->resolution, *fresh = &n->fresh.resolution;
	const char *reason = n->failure.code ? arena_strdup(&n->fresh.arena, n->failure.text) :
					       NULL;
	const struct definition *def = n->target->def;
	bool all_retire = must_all_retire(n), any_changes = false, any_shows = false;

	for_each_attachment(a, old) {
		if (!all_retire && attachment_can_stay(n, a)) {
			attachment_keep(n, a, reason);
			any_shows |= !a->follows_names || !a->refusal;
			continue;
		}
		any_changes |= !a->is_retired || !a->refusal;
		a->is_retired = true;
		a->refusal = reason ?: "";
	}
	for_each_attachment(a, fresh)
		if (fresh_sites_trim(n, a))
			any_changes = any_shows = true;
	/* What stays is not all, if the line has failed as a whole, as for the limit of sites. */
	if (n->failure.code && n->failure.code != ENOENT && !fresh->remark_count &&
	    !fresh->attachment_count && def->target)
		skipped_add(n, &(struct site){ def->target, .qualifier = def->qualifier },
			    n->failure.text);
	old->remarks = fresh->remarks;
	old->remark_count = any_shows ? fresh->remark_count : 0;
	return any_changes;
}

/* Takes the retired attachments out, and adds the new ones, which the caller then arms. */
static void renewal_apply(struct renewal *n)
{
	struct resolution *old = &n->target->resolution, *fresh = &n->fresh.resolution;
	struct text misses __cleanup(text_free) = {};
	size_t count = 0, left = 0;
	struct attachment **all;

	event_misses_read(n->attacher->events, &misses);
	for_each_attachment(a, old) {
		if (!a->is_retired)
			continue;
		n->target->retired_missed += attachment_missed(a, text_string(&misses));
		attachment_detach(a, n->attacher);
		attachment_unload(a);
	}

	all = arena_alloc(&n->target->arena,
			  (old->attachment_count + fresh->attachment_count) * sizeof(void *));
	if (!all)
		return;
	for_each_attachment(a, old)
		if (!a->is_retired)
			all[count++] = a;
	layouts_inherit(fresh, old);
	for_each_attachment(a, fresh) {
		if (a->site_count)
			all[count++] = a;
		else
			fresh->attachments[left++] = a;
	}
	if (left < fresh->attachment_count)
		arena_join(&n->target->arena, &n->fresh.arena);
	fresh->attachment_count = left;
	if (!count)
		return;
	for_each_attachment(a, old)
		if (a->is_retired)
			attachment_release(a);
	old->attachments = all;
	old->attachment_count = count;
}

/* Returns whether the target's attachments have changed. */
static bool target_renew(struct instance *in, struct probe *probe, struct target *t)
{
	struct renewal n = { t, &in->attacher, .fresh.def = t->def };
	const struct resolution *fresh = &n.fresh.resolution;
	struct attachment *first = t->resolution.attachments[0];
	bool renews = t->def->source->traits & SOURCE_RENEWS, changes;
	struct text modules __cleanup(text_free) = {};
	struct diag d;

	if (!renews && (!first->uses.count || first->is_retired))
		return false;
	kernel_lock(in->host->kernel);
	text_puts(&modules, kernel_modules(in->host->kernel));
	kernel_unlock(in->host->kernel);
	n.modules = text_string(&modules);
	if (modules.failed || (!renews && !changed_use_find(&n, first)))
		return false;
	fresh_resolve(&n);
	types_adopt(in, probe, &n);
	for_each_attachment(a, fresh) {
		if (a->is_retired || !fresh_check(in, probe, &n, a, &d))
			continue;
		a->refusal = arena_strdup(&n.fresh.arena, d.text) ?: "";
		n.failure = d;
	}
	/* This comes first, so that "sites" never counts a function that has no hook yet. */
	if (t->def->source->extend && fresh->attachment_count && !must_all_retire(&n))
		t->def->source->extend(first, fresh->attachments[0], &t->arena);

	mount_lock();
	changes = probe->rearming = renewal_match(&n);
	mount_unlock();
	if (changes) {
		renewal_apply(&n);
		probe_complete(in, probe, t);
	}
	for_each_attachment(a, fresh)
		attachment_release(a);
	arena_free(&t->renewed);
	t->renewed = n.fresh.arena;
	if (changes)
		probe_armed_note(in, probe);
	return changes;
}

/* Appends a target that may name modules, in which each of them then reads ",NAME:". */
static const char *names_add(const struct target *t, struct text *out)
{
	const struct definition *def = t->def;

	if ((def->source->traits & SOURCE_ENTERS_LOADS) && def->target &&
	    (def->qualifier || strchr(def->target, ':')))
		text_printf(out, ",%s:", def->qualifier ?: def->target);
	return text_string(out);
}

/*
 * A load that fails frees the module whoever holds it, and most kinds of probe would hold it. So
 * during a load, only the targets that have asked for that are renewed.
 */
void modules_follow(struct instance *in)
{
	char held[sizeof(in->loads.held)], key[sizeof(held) + 2];
	bool any = false, is_loading;
	u64 version;

	assert_control(in);
	mount_lock();
	memcpy(held, in->loads.held, sizeof(held));
	*in->loads.held = '\0';
	mount_unlock();
	version = host_modules_refresh(in->host);
	is_loading = *held && module_generation(held) == MODULE_LOADING;
	snprintf(key, sizeof(key), ",%s:", held);
	for (struct probe *p = in->probes; p && version != in->modules_version; p = p->next) {
		for (struct target *t = p->targets; t; t = t->next) {
			struct text names __cleanup(text_free) = {};

			if (!is_loading || strstr(names_add(t, &names), key))
				any |= target_renew(in, p, t);
		}
	}
	if (!is_loading)
		in->modules_version = version;
	if (any)
		probes_order(in);
	if (*held && in->loads.names.length)
		(void)!write(in->loads.fd, "\n", 1);
}

/* A load that fails sends no uevent, so this is what ends the names of its code. */
static void load_held(struct watch *watch)
{
	struct instance *in = container_of(watch, struct instance, loads.watch);

	hotplug_read(in->host);
	if (read(in->loads.fd, in->loads.held, sizeof(in->loads.held)) <= 0)
		return;
	module_gone(in->host, in->loads.held);
	chore_queue(in, &in->refresh);
}

void loads_watch(struct instance *in)
{
	struct text names __cleanup(text_free) = {};

	for (struct probe *p = in->probes; p && in->maps.rings.by_kfunc; p = p->next)
		for (struct target *t = p->targets; t; t = t->next)
			names_add(t, &names);
	if (streq(text_string(&names), in->loads.names.data ?: ""))
		return;
	if (in->loads.names.length) {
		mount_lock();
		watch_remove(in->loads.fd);
		mount_unlock();
		close(in->loads.fd);
	}
	text_free(&in->loads.names);
	in->loads.fd = names.length ? open(LOADS_FILE, O_RDWR | O_CLOEXEC) : -1;
	in->loads.watch.ready = load_held;
	if (in->loads.fd < 0 || write(in->loads.fd, names.data, names.length) <= 0 ||
	    watch_add(in->loads.fd, EPOLLIN, &in->loads.watch)) {
		fd_close(&in->loads.fd);
		return;
	}
	in->loads.names = names;
	names = (struct text){};
}
