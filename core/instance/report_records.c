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

/* Call held_give() whatever this returns. */
static int held_take(const struct report *r, struct held *out)
{
	struct instance *in = r->subject.instance;
	int ret;

	mount_lock(&in->host->lock);
	ret = subject_snapshot(&r->subject, r->instant, &out->snapshot);
	out->ksyms = instance_symbols_get(in);
	mount_unlock(&in->host->lock);
	return ret;
}

static void held_give(struct instance *in, struct held *held)
{
	mount_lock(&in->host->lock);
	snapshot_put(held->snapshot);
	mount_unlock(&in->host->lock);
	ksyms_put(held->ksyms);
}

int trees_report(struct report *r, rows_printer *print)
{
	const char *name = r->subject.probe->name;
	struct held held;
	int ret = held_take(r, &held);

	if (!ret)
		ret = trees_sum_print(held.snapshot, name, held.ksyms, print, &r->text);
	held_give(r->subject.instance, &held);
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
	ret = held_take(r, &held);
	if (!ret)
		ret = tracedat_write(held.snapshot, held.ksyms, in->host->usyms, r->fd, &r->charge);
	held_give(in, &held);
	return ret;
}
