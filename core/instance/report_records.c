// SPDX-License-Identifier: GPL-2.0-only
/* Makes the files that need a whole snapshot at once. */
#include <sys/mman.h>

#include "export/export.h"
#include "instance/internal.h"

/* A snapshot is held together with the kernel's names for its addresses. */
struct held {
	struct snapshot *snapshot;
	struct ksyms *ksyms;
};

/* Holds one probe's records, or with NULL all. Call held_give() whatever this returns. */
static int held_take(struct instance *in, struct feed *feed, struct held *out)
{
	int ret;

	out->snapshot = NULL;
	mount_lock(&in->host->lock);
	ret = drain_for_snapshot(&in->drain);
	if (!ret)
		ret = snapshot_take(&in->store, (struct selection){ NO_CPU, feed }, &out->snapshot);
	out->ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
	return ret;
}

static void held_give(struct instance *in, struct held *held)
{
	mount_lock(&in->host->lock);
	snapshot_free(held->snapshot);
	mount_unlock(&in->host->lock);
	ksyms_put(held->ksyms);
}

int trees_report(struct instance *in, struct probe *probe, rows_printer *print, struct text *out)
{
	struct held held;
	int ret = held_take(in, &probe->feed, &held);

	if (!ret)
		ret = trees_sum_print(held.snapshot, probe->name, held.ksyms, print, out);
	held_give(in, &held);
	return ret;
}

int report_tracedat(struct report *r)
{
	struct instance *in = r->subject.instance;
	struct held held;
	int ret;

	r->fd = memfd_create("snapshot.dat", MFD_CLOEXEC);
	if (r->fd < 0)
		return -errno;
	instance_count_missed(in);
	ret = held_take(in, NULL, &held);
	if (!ret)
		ret = tracedat_write(held.snapshot, held.ksyms, in->host->usyms, r->fd, &r->charge);
	held_give(in, &held);
	return ret;
}
