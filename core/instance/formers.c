// SPDX-License-Identifier: GPL-2.0-only
/* These steps serve both a target that follows its path and one that follows its scope. */
#include "instance/internal.h"

int successor_check(const struct probe *probe, const struct target *t, const struct target *fresh,
		    struct diag *d)
{
	const struct definition *def = t->def;
	bool has_offsets = !def->target || def->offset || def->semaphore;

	if (fresh->resolution.file.lease.state == LEASE_HAS_WRITER)
		return diag_fail(d, EAGAIN, 0, "it is open for writing");
	if (has_offsets &&
	    !same_contents(&fresh->resolution.file.lease.st, &t->resolution.file.lease.st))
		return diag_fail(d, ESTALE, 0,
				 "an offset means nothing in another file; define the probe again");
	if (probe->table && !layout_same(target_layout(t, 0), target_layout(fresh, 0)))
		return diag_fail(d, EINVAL, 0, "its keys would have other types");
	return 0;
}

bool refusal_is_passing(const struct diag *d)
{
	return d->code == EAGAIN || d->code == ENOMEM || d->code == EMFILE || d->code == ETIMEDOUT;
}

/* A file that has lost its probe has to be noticed when the scope maps it again. */
static void sightings_outdate(struct instance *in, const struct target *t)
{
	assert_mount_locked();
	if (t->resolution.file.fd >= 0)
		vec_for_each(s, &in->files.known)
			s->inode = 0;
}

void former_drop(struct instance *in, struct target **link)
{
	struct target *former = *link;

	mount_lock(&in->host->lock);
	*link = former->former;
	former->former = NULL;
	sightings_outdate(in, former);
	mount_unlock(&in->host->lock);
	target_disarm(former, &in->attacher);
	target_free(former);
}

/* Closing the files lets a waiting writer go on. */
void target_wait(struct instance *in, struct target *t, const char *reason)
{
	mount_lock(&in->host->lock);
	if (reason)
		snprintf(t->waits_for, sizeof(t->waits_for), "%s", reason);
	mount_unlock(&in->host->lock);
	target_disarm_own(t, &in->attacher);
	mount_lock(&in->host->lock);
	sightings_outdate(in, t);
	resolution_files_close(&t->resolution);
	mount_unlock(&in->host->lock);
}
