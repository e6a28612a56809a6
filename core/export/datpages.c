// SPDX-License-Identifier: GPL-2.0-only
#include "export/datpages.h"

#define PAGE_HEADER_SIZE 16

/* An entry begins with 32 bits that hold its type and its time delta. */
#define TYPE_BITS 5
#define DELTA_BITS 27
#define DELTA_MAX ((1U << DELTA_BITS) - 1)

/* Up to TYPE_DATA_MAX, the type is the size in words. */
enum {
	TYPE_LONG_DATA,
	TYPE_DATA_MAX = 28,
	TYPE_PADDING,
	TYPE_TIME_EXTEND,
	TYPE_TIME_STAMP
};

/* An event may need a time entry before it, and then its own type and size. */
#define ENTRY_OVERHEAD_MAX 16

void datpages_header_page(struct text *out)
{
	text_printf(out,
		    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		    "\tfield: char data;\toffset:%d;\tsize:%u;\tsigned:0;\n",
		    PAGE_HEADER_SIZE, DAT_PAGE_SIZE - PAGE_HEADER_SIZE);
}

void datpages_header_event(struct text *out)
{
	text_printf(out,
		    "# compressed entry header\n"
		    "\ttype_len    :    %d bits\n"
		    "\ttime_delta  :   %d bits\n"
		    "\tarray       :   32 bits\n\n"
		    "\tpadding     : type == %d\n"
		    "\ttime_extend : type == %d\n"
		    "\ttime_stamp : type == %d\n"
		    "\tdata max type_len  == %d\n",
		    TYPE_BITS, DELTA_BITS, TYPE_PADDING, TYPE_TIME_EXTEND, TYPE_TIME_STAMP,
		    TYPE_DATA_MAX);
}

int dat_write(int fd, const struct text *t, u64 offset)
{
	if (t->failed)
		return -ENOMEM;
	for (size_t done = 0; done < t->length;) {
		ssize_t size = pwrite(fd, t->data + done, t->length - done, (off_t)(offset + done));

		if (size < 0 && errno != EINTR)
			return -errno;
		done += max(size, 0);
	}
	return 0;
}

void dat_pad(struct text *t, size_t length)
{
	size_t size = length - t->length;
	char *to = text_reserve(t, size);

	if (to)
		text_commit(t, (char *)memset(to, 0, size) + size);
}

int datpages_flush(struct datpages *p)
{
	u64 commit = p->page.length - PAGE_HEADER_SIZE;
	int ret;

	if (p->page.failed)
		return -ENOMEM;
	if (!p->page.length)
		return 0;
	if (!charge_take(p->charge, DAT_PAGE_SIZE, CLAIM_PASSING))
		return -ENOMEM;
	memcpy(p->page.data + sizeof(u64), &commit, sizeof(commit));
	dat_pad(&p->page, DAT_PAGE_SIZE);
	ret = dat_write(p->fd, &p->page, p->offset);
	p->offset += DAT_PAGE_SIZE;
	p->page.length = 0;
	return ret;
}

int datpages_add(struct datpages *p, u64 time_ns, const void *event, u32 size)
{
	bool full = p->page.length + ENTRY_OVERHEAD_MAX + size > DAT_PAGE_SIZE;
	bool is_long = size / 4 > TYPE_DATA_MAX;
	int ret = full ? datpages_flush(p) : 0;
	bool goes_back;
	u64 delta;

	if (ret)
		return ret;
	if (!p->page.length) {
		p->time_ns = time_ns;
		dat_put64(&p->page, time_ns);
		dat_put64(&p->page, 0);
	}
	/* A long delta needs an entry of its own. So does a step back, which has the whole time. */
	goes_back = time_ns < p->time_ns;
	delta = goes_back ? time_ns : time_ns - p->time_ns;
	if (goes_back || delta > DELTA_MAX) {
		dat_put64(&p->page,
			  delta << TYPE_BITS | (goes_back ? TYPE_TIME_STAMP : TYPE_TIME_EXTEND));
		delta = 0;
	}
	p->time_ns = time_ns;
	dat_put32(&p->page, delta << TYPE_BITS | (is_long ? TYPE_LONG_DATA : size / 4));
	if (is_long)
		dat_put32(&p->page, size + sizeof(u32));
	text_add(&p->page, event, size);
	return p->page.failed ? -ENOMEM : 0;
}
