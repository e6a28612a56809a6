// SPDX-License-Identifier: GPL-2.0-only
/*
 * "snapshot.dat", as trace-cmd.dat.v6(5) describes it. One pass over the
 * records finds the formats and tasks for the header, and one writes them.
 */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/escape.h"
#include "export/datevent.h"
#include "export/datpages.h"
#include "export/export.h"

#define OPTION_TRACE_CLOCK 4
#define CLOCK_LINE "[mono]\n"
/* Below this, readers may take a type for one of ftrace's own. */
#define TYPE_FIRST 100

struct format {
	UT_hash_handle hh;
	struct datevent_key key;
	u16 type;
};

/* The file has one name for a thread: its last. */
struct task {
	UT_hash_handle hh;
	u32 tid;
	const struct tracefs_record *last;
};

struct tracedat {
	const struct snapshot *snapshot;
	struct arena arena;
	struct format *formats;
	struct task *tasks;
	struct datevent event;
	struct datpages pages;
	struct text format_files; /* each after its size */
	struct text header, scratch;
};

/* Moves the contents of part to the end of out, after their size. */
static void section_move(struct text *out, struct text *part)
{
	dat_put64(out, part->length);
	text_add(out, part->data, part->length);
	out->failed |= part->failed;
	part->length = 0;
}

static struct format *format_find(struct tracedat *t, const struct tracefs_record *r)
{
	struct datevent_key key = datevent_key(&t->event, r);
	struct format *format;

	HASH_FIND(hh, t->formats, &key, sizeof(key), format);
	return format;
}

static int format_add(struct tracedat *t, const struct tracefs_record *r)
{
	struct format *format = arena_new(&t->arena, struct format);
	u32 type = TYPE_FIRST + HASH_COUNT(t->formats);

	if (type > 0xffff)
		return -E2BIG;
	if (!format || datevent_load(&t->event, r))
		return -ENOMEM;
	format->key = datevent_key(&t->event, r);
	format->type = type;
	datevent_print_format(&t->event, type, &t->scratch);
	section_move(&t->format_files, &t->scratch);
	HASH_ADD(hh, t->formats, key, sizeof(format->key), format);
	return format->hh.tbl ? 0 : -ENOMEM;
}

static int task_remember(struct tracedat *t, const struct tracefs_record *r)
{
	struct task *task;

	HASH_FIND(hh, t->tasks, &r->tid, sizeof(r->tid), task);
	if (!task) {
		task = arena_new(&t->arena, struct task);
		if (!task)
			return -ENOMEM;
		task->tid = r->tid;
		HASH_ADD(hh, t->tasks, tid, sizeof(task->tid), task);
	}
	task->last = r;
	return task->hh.tbl ? 0 : -ENOMEM;
}

static int records_scan(struct tracedat *t)
{
	const struct tracefs_record *r;
	struct cursor c;
	int cpu, ret = snapshot_cursor(t->snapshot, t->snapshot->selection, &c);

	for (; !ret && (r = cursor_peek(&c, &cpu)); cursor_advance(&c)) {
		ret = format_find(t, r) ? 0 : format_add(t, r);
		if (!ret && r->tid && record_has_comm(r))
			ret = task_remember(t, r);
	}
	cursor_free(&c);
	return ret;
}

static void name_put(struct text *out, const char *name)
{
	text_add(out, name, strlen(name) + 1);
}

/* Describes the pages, the events' formats and the tasks. */
static void header_begin(struct tracedat *t)
{
	struct text *header = &t->header;

	name_put(header, "\x17\x08\x44tracing6");
	text_putc(header, 0); /* little-endian */
	text_putc(header, sizeof(u64));
	dat_put32(header, DAT_PAGE_SIZE);
	name_put(header, "header_page");
	datpages_header_page(&t->scratch);
	section_move(header, &t->scratch);
	name_put(header, "header_event");
	datpages_header_event(&t->scratch);
	section_move(header, &t->scratch);

	dat_put32(header, 0); /* ftrace's own formats */
	dat_put32(header, 1); /* systems */
	name_put(header, "tracefs");
	dat_put32(header, HASH_COUNT(t->formats));
	text_add(header, t->format_files.data, t->format_files.length);
	header->failed |= t->format_files.failed;
	dat_put32(header, 0); /* kallsyms */
	dat_put32(header, 0); /* printk formats */

	for (const struct task *task = t->tasks; task; task = task->hh.next) {
		const struct tracefs_record *r = task->last;

		text_printf(&t->scratch, "%u ", task->tid);
		escape_word(&t->scratch, r->comm, strnlen(r->comm, sizeof(r->comm)));
		text_putc(&t->scratch, '\n');
	}
	section_move(header, &t->scratch);
}

/* Adds the clock and room for the CPUs' offsets and sizes. Returns where that room is. */
static size_t header_end(struct tracedat *t, int cpu_count)
{
	size_t table;

	dat_put32(&t->header, cpu_count);
	name_put(&t->header, "options  ");
	text_add(&t->header, &(u16){ OPTION_TRACE_CLOCK }, sizeof(u16));
	/* trace-cmd 3 reads a string here, even past the end of an empty option. */
	dat_put32(&t->header, sizeof(CLOCK_LINE));
	name_put(&t->header, CLOCK_LINE);
	text_add(&t->header, &(u16){ 0 }, sizeof(u16));
	name_put(&t->header, "flyrecord");
	table = t->header.length;
	dat_pad(&t->header, table + cpu_count * sizeof(u64[2]));
	text_puts(&t->scratch, CLOCK_LINE);
	section_move(&t->header, &t->scratch);
	dat_pad(&t->header, ALIGN(t->header.length, DAT_PAGE_SIZE));
	return table;
}

static int record_write(struct tracedat *t, const struct tracefs_record *r)
{
	const struct format *format = format_find(t, r);

	if (!format)
		return -EIO;
	if (datevent_load(&t->event, r))
		return -ENOMEM;
	datevent_encode(&t->event, format->type, &t->scratch);
	if (t->scratch.failed)
		return -ENOMEM;
	return datpages_add(&t->pages, r->time_ns, t->scratch.data, t->scratch.length);
}

/* Every event needs a CPU, so the first also takes the notes that have none. */
static int cpu_write(struct tracedat *t, int cpu)
{
	struct selection selection = t->snapshot->selection;
	bool is_first = cpu == max(selection.cpu, 0);
	const struct tracefs_record *r;
	struct cursor c;
	int from, ret;

	if (!is_first && selection.cpu != NO_CPU)
		return 0;
	if (!is_first)
		selection.cpu = cpu;
	ret = snapshot_cursor(t->snapshot, selection, &c);
	for (; !ret && (r = cursor_peek(&c, &from)); cursor_advance(&c))
		if (from == cpu || (from == NO_CPU && is_first))
			ret = record_write(t, r);
	cursor_free(&c);
	return ret ?: datpages_flush(&t->pages);
}

static int file_write(struct tracedat *t)
{
	int cpu_count = t->snapshot->store->cpu_count, ret = 0;
	size_t table;

	header_begin(t);
	table = header_end(t, cpu_count);
	if (t->header.failed)
		return -ENOMEM;
	t->pages.offset = t->header.length;
	for (int cpu = 0; !ret && cpu < cpu_count; cpu++) {
		u64 extent[2] = { t->pages.offset };

		ret = cpu_write(t, cpu);
		extent[1] = t->pages.offset - extent[0];
		memcpy(t->header.data + table + cpu * sizeof(extent), extent, sizeof(extent));
	}
	return ret ?: dat_write(t->pages.fd, &t->header, 0);
}

int tracedat_write(const struct snapshot *snapshot, const struct ksyms *ksyms, struct usyms *usyms,
		   int fd, struct charge *charge)
{
	struct tracedat t = { .snapshot = snapshot, .pages = { .fd = fd, .charge = charge } };
	int ret = datevent_init(&t.event, snapshot->store->layouts, ksyms, usyms);

	ret = ret ?: records_scan(&t);
	ret = ret ?: file_write(&t);
	HASH_CLEAR(hh, t.formats);
	HASH_CLEAR(hh, t.tasks);
	arena_free(&t.arena);
	datevent_free(&t.event);
	text_free(&t.pages.page);
	text_free(&t.format_files);
	text_free(&t.header);
	text_free(&t.scratch);
	return ret;
}
