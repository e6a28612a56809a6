// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>
#include <poll.h>
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/budget.h"
#include "base/events.h"
#include "base/text.h"
#include "process/python_names.h"

/* The names may take the memory limit divided by this. */
#define NAMES_SHARE 32
/* A flood of new names keeps the loop for no more than so many at a time. */
#define TAKEN_MAX 4096
/* A name that another CPU is still writing holds back those behind it, for a moment. */
#define TAKE_TRIES 1000

struct known_name {
	UT_hash_handle hh;
	size_t size;
	u64 sent[]; /* as much of a struct python_name as is used; the id is first */
};

static struct {
	pthread_mutex_t lock;
	struct ring_buffer *ring;
	struct pollfd unread;
	u64 *sent, taken, bytes;
	struct known_name *by_id; /* in the order in which they were last sent */
} names = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void name_free(struct known_name *name, bool is_lost)
{
	if (is_lost)
		__sync_val_compare_and_swap(&names.sent[*name->sent % PYTHON_SENT], *name->sent, 0);
	if (name->hh.tbl)
		HASH_DEL(names.by_id, name);
	names.bytes -= name->size;
	budget_free(name, name->size);
}

static int name_take(void *unused, void *data, size_t size)
{
	struct known_name *name = budget_malloc(sizeof(*name) + size, CLAIM_NEEDED), *former;

	if (!name)
		return -ENOMEM;
	name->size = sizeof(*name) + size;
	names.bytes += name->size;
	memcpy(name->sent, data, size);
	HASH_FIND(hh, names.by_id, data, sizeof(u64), former);
	if (former)
		name_free(former, false);
	while (names.by_id && names.bytes > budget_limit / NAMES_SHARE)
		name_free(names.by_id, true);
	HASH_ADD_KEYPTR(hh, names.by_id, name->sent, sizeof(u64), name);
	if (!name->hh.tbl)
		name_free(name, true);
	return ++names.taken % TAKEN_MAX ? 0 : -EAGAIN;
}

/* Programs wake the loop only when the ring is filling up. */
static void ring_ready(struct watch *watch)
{
	hold_mutex(&names.lock);
	ring_buffer__consume(names.ring);
}

int python_names_open(int ring_fd, u64 sent[PYTHON_SENT])
{
	static struct watch watch = { ring_ready };

	names.sent = sent;
	names.unread = (struct pollfd){ ring_fd, .events = POLLIN };
	names.ring = ring_buffer__new(ring_fd, name_take, NULL, NULL);
	return names.ring ? watch_add(ring_fd, EPOLLIN, &watch) : -errno;
}

void python_names_close(void)
{
	ring_buffer__free(names.ring);
	names.ring = NULL;
}

/* Appends a text as UTF-8. Of a path, only the last part stays. */
static void text_decode(const struct python_text *t, const u64 *words, bool is_path,
			struct text *out)
{
	size_t start = out->length;

	text_puts(out, t->is_cut ? "..." : "");
	for (u32 at = 0, code = 0; at < t->size; at += t->width) {
		int more;

		memcpy(&code, (const u8 *)words + at, t->width);
		more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
		text_putc(out, (char)(more ? 0xff80 >> more | code >> 6 * more : code));
		while (more--)
			text_putc(out, (char)(0x80 | (code >> 6 * more & 0x3f)));
		if (is_path && code == '/')
			out->length = start;
	}
}

bool python_name_print(u64 id, struct text *out)
{
	const struct python_name *name;
	struct known_name *known;
	int tries = TAKE_TRIES;

	hold_mutex(&names.lock);
	do
		HASH_FIND(hh, names.by_id, &id, sizeof(id), known);
	while (!known && names.ring && tries-- && poll(&names.unread, 1, 0) > 0 &&
	       ring_buffer__consume(names.ring) != -ENOMEM);
	if (!known)
		return false;
	name = (const void *)known->sent;
	text_decode(&name->function, name->words, false, out);
	if (name->file.width) {
		text_putc(out, '@');
		text_decode(&name->file, name->words + (name->function.size + 7) / 8, true, out);
		if (name->line > 0)
			text_printf(out, ":%lld", name->line);
	}
	return true;
}
