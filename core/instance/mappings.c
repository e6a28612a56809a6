// SPDX-License-Identifier: GPL-2.0-only
/* Follows what the processes in an instance's scope map, while a probe prints user stacks. */
#include "instance/internal.h"

const struct scope *instance_scope(const struct instance *in)
{
	bool lifts_mounts = instance_is_top(in) && in->scope_is_own;

	return in->scope.kind != SCOPE_ALL || lifts_mounts ? &in->scope : &in->host->scope;
}

pid_t scope_root(const struct instance *in)
{
	if (in->maps.confined && in->host->scope.pid)
		return in->host->scope.pid;
	return instance_scope(in)->pid;
}

const struct scope *instance_narrowest_scope(const struct instance *in)
{
	const struct scope *scope = instance_scope(in), *mounts = &in->host->scope;

	return scope->kind != SCOPE_PID && in->maps.confined && mounts->pid ? mounts : scope;
}

enum scope_kind instance_scope_threads(const struct attacher *attacher, pid_list *out)
{
	const struct instance *in = container_of(attacher, struct instance, attacher);
	const struct scope *scope = instance_narrowest_scope(in);
	struct users users __cleanup(users_free) = {};

	if (scope->kind == SCOPE_PID)
		scope_users(in->host, scope, &users);
	vec_for_each(pid, &users.pids)
		process_threads(*pid, out);
	return scope->kind;
}

static bool is_in_scope(void *instance, pid_t pid)
{
	const struct instance *in = instance;

	return in->scope.kind != SCOPE_PID || pid_set_has(in->scope.maps.pids.memory, pid);
}

static void mappings_overflowed(void *instance)
{
	struct instance *in = instance;

	chore_queue(in, &in->refresh);
}

void mappings_replace(struct instance *in, struct mappings **slot, struct mappings *fresh)
{
	struct mappings *old = *slot;

	mount_lock();
	if (old)
		mappings_unwatch(old);
	if (fresh)
		mappings_watch(fresh);
	*slot = fresh;
	mount_unlock();
	mappings_free(old);
}

int mappings_follow(struct instance *in, void (*mapped)(void *, pid_t, const struct mapping *),
		    struct diag *d)
{
	pid_t root = scope_root(in);
	/* A mount's own scope is never looked beyond, and a set has global ids. */
	bool filters = !mapped && root && !in->host->scope.pid && in->host->global_pid_fd < 0;
	struct mappings_options o = { mapped ? NULL : in->host->usyms, mapped, mappings_overflowed,
				      filters ? is_in_scope : NULL, in };
	pid_list family __cleanup(vec_free) = {};
	struct mappings *fresh;

	if (root && process_family(root, &family))
		return diag_no_memory(d);
	if (mappings_open(o, root ? &family : NULL, in->online, in->store.cpu_count, &fresh, d))
		return diag_code(d);
	mappings_replace(in, mapped ? &in->files.mappings : &in->mappings, fresh);
	return 0;
}

int mappings_update(struct instance *in, bool need, struct diag *d)
{
	assert_control(in);
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		need |= probe->needs_user_symbols;
	if (!need && in->mappings)
		mappings_replace(in, &in->mappings, NULL);
	return need && !in->mappings ? mappings_follow(in, NULL, d) : 0;
}

void mappings_renew(struct instance *in)
{
	assert_control(in);
	if (in->mappings)
		mappings_follow(in, NULL, &(struct diag){});
	if (!in->files.mappings)
		return;
	/* The refresh watches them anew, and then finds what was mapped in between. */
	mappings_replace(in, &in->files.mappings, NULL);
	hold_mount();
	chore_queue(in, &in->refresh);
}

int stacks_prepare(struct instance *in, const struct target *target, struct diag *d)
{
	const struct plan *plan = target->resolution.first_plan;
	pid_list family __cleanup(vec_free) = {};

	assert_control(in);
	if (plan && plan->walks_kernel_stack)
		orc_prepare(&in->host->maps);
	if (!plan || !plan->walks_user_stack)
		return 0;
	if (preloader_open(in->host, d))
		return diag_code(d);
	if (holds_file(target))
		preload_program(in->host, target->def->qualifier, &(struct diag){});
	mount_lock();
	mappings_drain(in->mappings);
	mount_unlock();
	if (scope_root(in) && !process_family(scope_root(in), &family))
		preload_processes(in->host, &family);
	return 0;
}

struct ksyms *instance_symbols_get(struct instance *in)
{
	assert_mount_locked();
	mappings_drain(in->mappings);
	store_release(&lists_due_ns, now_ns());
	return ksyms_get(in->host->ksyms);
}
