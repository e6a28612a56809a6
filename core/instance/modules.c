// SPDX-License-Identifier: GPL-2.0-only
/* Resolves an instance's probes again when modules have come or gone. */
#include <fcntl.h>

#include "instance/internal.h"
#include "source/renewal.h"

#define LOADS_FILE "/proc/" TRACEFS_MODULE_NAME "_loads"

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
	const struct target *t;

	if (!is_untyped(n->target) || n->failure.code || is_untyped(&n->fresh))
		return;
	LL_FOREACH(probe->targets, t)
		empty = is_untyped(t) ? empty : NULL;
	format = target_table_format(&n->fresh);
	if (empty)
		table_new(&in->host->dicts, &format, &table, &(struct diag){});
	arena_join(&n->target->arena, &n->fresh.arena);
	mount_lock(&in->host->lock);
	old->first_plan = n->fresh.resolution.first_plan;
	old->names_cgroups = n->fresh.resolution.names_cgroups;
	probe->table = table ?: probe->table;
	mount_unlock(&in->host->lock);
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

/* Returns whether the target's attachments have changed. */
static bool target_renew(struct instance *in, struct probe *probe, struct target *t)
{
	struct renewal n;
	bool changes;
	struct diag d;

	if (!renewal_begin(&n, t, &in->attacher))
		return false;
	types_adopt(in, probe, &n);
	for_each_attachment(a, &n.fresh.resolution)
		if (!a->is_retired && fresh_check(in, probe, &n, a, &d))
			renewal_refuse(&n, a, &d);
	mount_lock(&in->host->lock);
	changes = probe->rearming = renewal_match(&n);
	mount_unlock(&in->host->lock);
	if (changes) {
		renewal_apply(&n);
		probe_complete(in, probe, t);
	}
	renewal_end(&n);
	if (!changes)
		return false;
	hold_mount(&in->host->lock);
	probe->rearming = false;
	probe->armed = in->tracer->next_serial++;
	return true;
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
	struct target *target;
	struct probe *probe;
	u64 version;

	assert_control(in);
	mount_lock(&in->host->lock);
	memcpy(held, in->loads.held, sizeof(held));
	*in->loads.held = '\0';
	mount_unlock(&in->host->lock);
	version = host_modules_refresh(in->host);
	is_loading = *held && module_generation(held) == MODULE_LOADING;
	snprintf(key, sizeof(key), ",%s:", held);
	DL_FOREACH(version == in->modules_version ? NULL : in->probes, probe) {
		LL_FOREACH(probe->targets, target) {
			struct text names __cleanup(text_free) = {};

			if (!is_loading || strstr(names_add(target, &names), key))
				any |= target_renew(in, probe, target);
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
	instance_refresh_soon(in);
}

void loads_watch(struct instance *in)
{
	struct text names __cleanup(text_free) = {};
	struct target *target;
	struct probe *probe;

	DL_FOREACH(in->maps.rings.by_kfunc ? in->probes : NULL, probe)
		LL_FOREACH(probe->targets, target)
			names_add(target, &names);
	if (names.length == in->loads.names.length &&
	    (!names.length || !memcmp(names.data, in->loads.names.data, names.length)))
		return;
	if (in->loads.names.length) {
		mount_lock(&in->host->lock);
		watch_remove(in->host->epoll_fd, in->loads.fd);
		mount_unlock(&in->host->lock);
		close(in->loads.fd);
	}
	text_free(&in->loads.names);
	in->loads.fd = names.length ? open(LOADS_FILE, O_RDWR | O_CLOEXEC) : -1;
	in->loads.watch.ready = load_held;
	if (in->loads.fd < 0 || write(in->loads.fd, names.data, names.length) <= 0 ||
	    watch_add(in->host->epoll_fd, in->loads.fd, EPOLLIN, &in->loads.watch)) {
		fd_close(&in->loads.fd);
		return;
	}
	in->loads.names = names;
	names = (struct text){};
}
