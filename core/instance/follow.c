// SPDX-License-Identifier: GPL-2.0-only
/*
 * A probe in a file and a scope of a cgroup are about a path, whatever has it: programs are
 * upgraded, and a service that restarts gets a new cgroup.
 */
#include <stdio.h>
#include <utlist.h>

#include "instance/internal.h"

static bool is_in_file(const struct target *t)
{
	return t->def->source->traits & SOURCE_IN_FILES;
}

static bool is_armed(const struct target *t)
{
	return t->resolution.file.fd >= 0;
}

static void waiting_set(struct instance *in, struct target *t, const char *what, const char *why)
{
	mount_lock(&in->host->lock);
	snprintf(t->waits_for, sizeof(t->waits_for), "%s%s%.180s", what, *why ? ": " : "", why);
	mount_unlock(&in->host->lock);
}

static void former_drop(struct instance *in, struct target **link)
{
	struct target *gone = *link;

	mount_lock(&in->host->lock);
	*link = gone->former;
	gone->former = NULL;
	mount_unlock(&in->host->lock);
	target_disarm(gone, &in->attacher);
	target_free(gone);
}

/* Of its own file; it is also disturbed if one of those is that its calls return in. */
static int target_state(struct target *t, struct inspector *inspector, struct probed_state *out)
{
	struct resolution *r = &t->resolution;

	if (probed_file_check(&r->file, inspector, out))
		return -EAGAIN;
	for (size_t i = 0; is_armed(t) && i < r->library_count; i++) {
		struct probed_state library;

		if (r->libraries[i].fd >= 0 &&
		    !probed_file_check(&r->libraries[i], inspector, &library))
			out->is_disturbed |= library.is_disturbed;
	}
	return 0;
}

/* One that has the path again goes too, or its hits would count twice. */
static void formers_prune(struct instance *in, struct inspector *inspector, struct target *t)
{
	struct target **link = &t->former;
	struct probed_state state;

	for (int kept = 0; *link;) {
		bool is_over = !target_state(*link, inspector, &state) &&
			       (same_inode(&state.lease.st, &state.now) || state.is_disturbed ||
				state.is_abandoned);

		if (kept == LIMIT_FORMER_FILES || !is_armed(*link) || is_over) {
			former_drop(in, link);
		} else {
			link = &(*link)->former;
			kept++;
		}
	}
}

/* Closing the files lets a waiting writer go on. */
static void file_leave(struct instance *in, struct target *t)
{
	target_disarm_own(t, &in->attacher);
	mount_lock(&in->host->lock);
	resolution_files_close(&t->resolution);
	mount_unlock(&in->host->lock);
}

static int successor_check(const struct probe *probe, const struct target *t,
			   const struct target *fresh, struct diag *d)
{
	const struct definition *def = t->def;
	bool has_offsets = !def->target || def->offset || def->semaphore;

	if (fresh->resolution.file.lease.has_writer)
		return diag_fail(d, EAGAIN, 0, "it is open for writing");
	if (has_offsets &&
	    !same_contents(&fresh->resolution.file.lease.st, &t->resolution.file.lease.st))
		return diag_fail(d, ESTALE, 0,
				 "an offset means nothing in another file; define the probe again");
	if (probe->table && !layout_same(target_layout(t, 0), target_layout(fresh, 0)))
		return diag_fail(d, EINVAL, 0, "its keys would have other types");
	return 0;
}

/* Puts a target for the file that has the path now in t's place, and returns it. Else NULL. */
static struct target *successor_make(struct instance *in, struct probe *probe, struct target *t,
				     struct diag *d)
{
	const struct actions *a = &t->def->clauses.actions;
	struct target *fresh = NULL;

	if (target_new(&in->attacher, t->line, t->start, a->one_cpu ? (int)a->cpu : NO_CPU, &fresh,
		       d))
		return NULL;
	if (successor_check(probe, t, fresh, d) || probe_succeed(in, probe, t, fresh, d)) {
		target_free(fresh);
		return NULL;
	}
	return fresh;
}

/* Returns whether to look again later, since no event may tell when the obstacle has gone. */
static bool target_follow(struct instance *in, struct inspector *inspector, struct probe *probe,
			  struct target *t)
{
	struct probed_state state;
	struct target *fresh;
	struct diag d;

	if (target_state(t, inspector, &state))
		return true;
	if (state.is_disturbed) {
		waiting_set(in, t, "for the file's writer to finish", "");
		file_leave(in, t);
	}
	formers_prune(in, inspector, t);
	if (is_armed(t) && same_inode(&state.now, &state.lease.st)) {
		t->tried = (struct stat){};
		if (*t->waits_for)
			waiting_set(in, t, "", "");
		return t->former;
	}
	if (state.is_abandoned)
		file_leave(in, t);
	if (t->tried.st_ino && same_contents(&state.now, &t->tried))
		return is_armed(t) || t->former;
	fresh = successor_make(in, probe, t, &d);
	if (fresh) {
		formers_prune(in, inspector, fresh);
		return fresh->former;
	}
	waiting_set(in, t, "for a file at that path that it can go in", d.text);
	/* A file that will not do is not read again until it changes. */
	if (d.code != EAGAIN && d.code != ENOMEM && d.code != EMFILE && d.code != ETIMEDOUT)
		t->tried = state.now;
	return true;
}

/* The top instance follows the mount's scope too. */
static struct scope *mount_scope(struct instance *in)
{
	return instance_is_top(in) ? &in->host->scope : &in->scope;
}

static void paths_update(struct instance *in, struct inspector *inspector)
{
	const char *last = "";
	struct target *target;
	struct probe *probe;

	if (in->scope.cgroup)
		paths_add(&in->paths, inspector, in->scope.cgroup_folder);
	if (mount_scope(in)->cgroup)
		paths_add(&in->paths, inspector, mount_scope(in)->cgroup_folder);
	DL_FOREACH(in->probes, probe) {
		LL_FOREACH(probe->targets, target) {
			if (!is_in_file(target) || streq(target->def->qualifier, last))
				continue;
			last = target->def->qualifier;
			paths_add(&in->paths, inspector, last);
		}
	}
	paths_commit(&in->paths, &in->host->lock);
}

void instance_follow(struct instance *in)
{
	struct inspector inspector = {};
	struct target *target, *next;
	struct probe *probe;
	bool again = false;

	assert_control(in);
	paths_update(in, &inspector);
	scope_follow(in->host, &in->scope);
	scope_follow(in->host, mount_scope(in));
	DL_FOREACH(in->probes, probe)
		LL_FOREACH_SAFE(probe->targets, target, next)
			if (is_in_file(target))
				again |= target_follow(in, &inspector, probe, target);
	inspector_end(&inspector);
	if (!again)
		return;
	mount_lock(&in->host->lock);
	paths_recheck_later(&in->paths);
	mount_unlock(&in->host->lock);
}
