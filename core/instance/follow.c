// SPDX-License-Identifier: GPL-2.0-only
/*
 * A probe in a file and a cgroup's scope follow their path to whatever has it now, since programs
 * are upgraded and a service that restarts gets a new cgroup.
 */
#include "instance/internal.h"

#define RECHECK_NS NSEC_PER_SEC

static bool has_formers(const struct target *t)
{
	while ((t = t->former))
		if (!t->def->shown)
			return true;
	return false;
}

/* Checks the target's file. It also counts as disturbed if a library with its returns is. */
static int target_state(struct target *t, struct inspector *inspector, struct probed_state *out)
{
	struct resolution *r = &t->resolution;

	if (probed_file_check(&r->file, inspector, out))
		return -EAGAIN;
	for (size_t i = 0; holds_file(t) && i < r->library_count; i++) {
		struct probed_state library;

		if (r->libraries[i].fd >= 0 &&
		    !probed_file_check(&r->libraries[i], inspector, &library))
			out->is_disturbed |= library.is_disturbed;
	}
	return 0;
}

/*
 * Drops the former files that are of no more use. One that has the path again goes too, or its hits
 * would count twice.
 */
static void formers_prune(struct instance *in, struct inspector *inspector, struct target *t)
{
	const struct stat *own = holds_file(t) ? &t->resolution.file.lease.st : NULL;
	int kept = 0;

	for (struct target **link = &t->former, *former; (former = *link);) {
		struct probed_state state;
		bool is_scopes = former->def->shown;
		const struct stat *rival = is_scopes ? own : &state.now;
		bool is_over = holds_file(former) && !target_state(former, inspector, &state) &&
			       (state.is_disturbed || state.is_abandoned ||
				(rival && same_inode(&state.lease.st, rival)));

		if (!is_over && (is_scopes || (holds_file(former) && kept++ < LIMIT_FORMER_FILES)))
			link = &former->former;
		else
			former_drop(in, link);
	}
}

/* Returns whether to try again later, since no event may tell when the obstacle has gone. */
static bool target_follow(struct instance *in, struct inspector *inspector, struct probe *probe,
			  struct target *t)
{
	struct probed_state state;
	struct target *fresh;
	struct diag d;

	if (target_state(t, inspector, &state))
		return true;
	if (state.is_disturbed)
		target_wait(in, t, "for the file's writer to finish");
	formers_prune(in, inspector, t);
	/* A target that is only in the scope's files follows no path of the daemon's. */
	if (t->def->shown || t->is_spared)
		return false;
	if (holds_file(t) && same_inode(&state.now, &state.lease.st)) {
		t->tried = (struct stat){};
		if (*t->waits_for)
			target_wait_note(in, t, "", "");
		return has_formers(t);
	}
	if (state.is_abandoned)
		target_wait(in, t, NULL);
	if (t->tried.st_ino && same_contents(&state.now, &t->tried))
		return holds_file(t) || has_formers(t);
	fresh = successor_arm(in, probe, t, NULL, &d);
	if (fresh) {
		/* The old target stays armed in its own file. */
		mount_lock();
		LL_REPLACE_ELEM(probe->targets, t, fresh);
		t->next = NULL;
		fresh->joins = t->joins;
		fresh->former = t;
		mount_unlock();
		formers_prune(in, inspector, fresh);
		return has_formers(fresh);
	}
	target_wait_note(in, t, "for a file at that path that it can go in", d.text);
	/* A file that will not do is not read again until it changes. */
	if (!refusal_is_passing(&d))
		t->tried = state.now;
	return true;
}

void instance_follow(struct instance *in, bool is_commanded)
{
	/* The top instance follows the mount's scope too. */
	struct scope *mount_scope = instance_is_top(in) ? &in->host->scope : &in->scope;
	struct inspector inspector = {};
	struct target *target, *next;
	const char *last = "";
	bool again;

	assert_control(in);
	if (in->scope.cgroup_folder)
		paths_add(&in->paths, &inspector, in->scope.cgroup_folder);
	if (mount_scope->cgroup_folder)
		paths_add(&in->paths, &inspector, mount_scope->cgroup_folder);
	for (struct probe *probe = in->probes; probe; probe = probe->next) {
		for (const struct target *t = probe->targets; t; t = t->next) {
			if (!is_in_file(t) || t->def->shown || streq(t->def->qualifier, last))
				continue;
			last = t->def->qualifier;
			paths_add(&in->paths, &inspector, last);
		}
	}
	again = paths_commit(&in->paths);

	scope_follow(&in->scope);
	scope_follow(mount_scope);
	for (struct probe *probe = in->probes; probe; probe = probe->next)
		LL_FOREACH_SAFE(probe->targets, target, next)
			if (is_in_file(target))
				again |= target_follow(in, &inspector, probe, target);
	again |= scope_files_follow(in, &inspector, is_commanded);
	inspector_end(&inspector);
	if (!again)
		return;
	hold_mount();
	if (!in->refresh_timer.set)
		timer_set(&in->refresh_timer, RECHECK_NS);
}
