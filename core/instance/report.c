// SPDX-License-Identifier: GPL-2.0-only
/* Holds the contents of a finite file, as text or in a file of its own. */
#include "instance/reports.h"

void report_init(struct report *r, const struct subject *subject, enum style style)
{
	*r = (struct report){
		.subject = *subject, .style = style, .text.spool = &r->spool, .fd = -1
	};
}

int report_make(struct report *r, int (*make)(struct report *r))
{
	return make(r) ?: r->text.failed ? -ENOMEM : 0;
}

u64 report_size(const struct report *r)
{
	struct stat st;

	if (r->fd >= 0 && !fstat(r->fd, &st))
		return st.st_size;
	return r->spool.blocks.count * SPOOL_BLOCK + r->text.length;
}

ssize_t report_read(const struct report *r, u64 offset, size_t size, char *to)
{
	ssize_t got;

	if (r->fd < 0)
		return spool_read(&r->text, offset, size, to);
	got = pread(r->fd, to, size, (off_t)offset);
	return got < 0 ? -errno : got;
}

void report_free(struct report *r)
{
	text_free(&r->text);
	spool_free(&r->spool);
	r->spool = (struct spool){};
	r->text.spool = &r->spool;
	fd_close(&r->fd);
	charge_release(&r->charge);
}
