// SPDX-License-Identifier: GPL-2.0-only
/*
 * "snapshot.dat", as trace-cmd.dat.v6(5) describes it. One pass over the records finds the formats
 * and tasks for the header. Another writes them as events in the pages of ftrace's ring buffer, one
 * CPU after another.
 *
 * Every integer is a number, for filters and plots. Whatever a print format cannot show as the text
 * line does is stored as that line's word, or as both.
 */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#include "base/escape.h"
#include "base/spool.h"
#include "export/export.h"

#define OPTION_TRACE_CLOCK 4
#define CLOCK_LINE "[mono]\n"
/* Below this, readers may take a type for one of ftrace's own. */
#define TYPE_FIRST 100
#define ELLIPSIS "..."

/* An event must fit in one page, and escaping can turn a record's 16 KiB into 64 KiB. */
#define DAT_PAGE_SIZE (128U << 10)
#define DAT_EVENT_MAX (DAT_PAGE_SIZE - 64)
#define PAGE_HEADER_SIZE 16

/* An entry begins with 32 bits that hold its type and its time delta. */
#define TYPE_BITS 5
#define DELTA_BITS 27
/* An event may need a time entry before it, and then its own type and size. */
#define ENTRY_OVERHEAD_MAX 16

/* Up to TYPE_DATA_MAX, the type is the size in words. */
enum {
	TYPE_LONG_DATA,
	TYPE_DATA_MAX = 28,
	TYPE_PADDING,
	TYPE_TIME_EXTEND,
	TYPE_TIME_STAMP
};

/* Every event of the kernel starts with these fields. */
struct common {
	u16 type;
	u8 flags, preempt_count;
	s32 pid;
};

struct datvalue {
	const char *name, *word;
	bool is_number, is_signed;
	u64 number;
	const char *conversion; /* shows the number; NULL if the word is stored */
};

/* These values come before the record's own fields. */
enum {
	VALUE_TGID,
	VALUE_COMM,
	VALUE_SITE,
	VALUE_FIRST_FIELD
};

/* A key is a thread's id, or is shared by the records that one format describes. */
struct key {
	u64 id;
	const struct field *last; /* tells one kind of extra data from another */
};

struct known {
	UT_hash_handle hh;
	struct key key;
	u32 type; /* of a format's events */
	const struct tracefs_record *last; /* the file has one name for a thread: its last */
};

struct tracedat {
	const struct snapshot *snapshot;
	struct usyms *usyms;
	struct printer *printer;
	struct arena arena;
	struct known *formats, *tasks;
	vec(struct datvalue) values; /* of one record at a time */
	struct text *header;
	struct text *page; /* its spool takes each page that is full */
	struct text words; /* what the values point into */
	struct text scratch;
	u64 offset; /* of the page being filled */
	u64 time_ns; /* of the last event in it */
};

/* Appends an integer of that many bytes. */
static void put(struct text *out, u64 value, size_t size)
{
	text_add(out, &value, size);
}

static void name_put(struct text *out, const char *name)
{
	text_add(out, name, strlen(name) + 1);
}

/* Appends zeros up to that length. */
static void pad(struct text *t, size_t length)
{
	size_t size = length - t->length;
	char *to = text_reserve(t, size);

	if (to)
		text_commit(t, (char *)memset(to, 0, size) + size);
}

/* Moves the scratch text to the end of the header, after its size. */
static void section_end(struct tracedat *t)
{
	put(t->header, t->scratch.length, sizeof(u64));
	text_add(t->header, t->scratch.data, t->scratch.length);
	t->header->failed |= t->scratch.failed;
	t->scratch.length = 0;
}

static bool is_loss(const struct tracefs_record *r)
{
	return r->id >= ID_FIRST_NOTE && r->id != ID_CPU && r->id != ID_MARK;
}

static void key_visit(void *context, const struct field *f, const u8 *data, size_t size)
{
	((struct key *)context)->last = f;
}

static struct key format_key(const struct tracedat *t, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(t->printer, r);
	struct key key = { .id = is_loss(r) ? ID_LOST_RING : r->id };

	if (l && l->takes_extra && !l->is_raw)
		record_visit(t->snapshot->store->layouts, r, key_visit, &key);
	return key;
}

/* Finds a key in the table, or adds it. Returns NULL if out of memory. */
static struct known *known_get(struct tracedat *t, struct known **table, struct key key)
{
	struct known *known;

	HASH_FIND(hh, *table, &key, sizeof(key), known);
	if (known)
		return known;
	known = arena_new(&t->arena, struct known);
	if (!known)
		return NULL;
	known->key = key;
	HASH_ADD(hh, *table, key, sizeof(key), known);
	return known->hh.tbl ? known : NULL;
}

static void value_set_count(struct datvalue *v, u64 count)
{
	*v = (struct datvalue){ v->name, v->word, true, .number = count, "%llu" };
}

static void number_visit(void *context, const struct field *f, const u8 *data, size_t size)
{
	struct datvalue *v = (*(struct datvalue **)context)++;

	if (!field_is_number(f) || f->type->count)
		return;
	v->is_number = true;
	v->is_signed = f->is_signed;
	v->number = f->status && data[f->status] ? 0 : field_integer(f, data + f->offset);
	if (f->names || f->parts || f->status)
		return;
	if (f->type->flags & TYPE_HEX)
		v->conversion = f->is_signed ? NULL : "0x%llx";
	else if (f->type->flags & TYPE_DECIMAL)
		v->conversion = f->is_signed ? "%lld" : "%llu";
}

/* Makes the values those of this record. It may read symbol files. */
static int values_load(struct tracedat *t, const struct tracefs_record *r)
{
	const struct layout *l = printer_layout(t->printer, r);
	struct text *words = &t->words;
	struct datvalue *first;

	for (int i = 0; i < LOADS_MAX && !printer_ready(t->printer, r); i++)
		usyms_load(t->usyms);
	/* Print all values as a text line has its fields: NAME=WORD, with blanks between them. */
	words->length = 0;
	text_puts(words, "__tgid= __comm=");
	record_comm_print(r, false, words);
	text_puts(words, l ? " __site=" : " __site=-");
	if (l)
		printer_site(t->printer, r, words);
	printer_fields(t->printer, "", r, words);
	text_putc(words, '\0');
	if (words->failed)
		return -ENOMEM;

	t->values.count = 0;
	for (char *rest = words->data; rest;) {
		char *word = strsep(&rest, " ");
		const char *name = strsep(&word, "=");

		if (vec_add(&t->values, (struct datvalue){ name, .word = word ?: "" }))
			return -ENOMEM;
	}

	/* Every value has its word now. Those that are integers get their numbers too. */
	first = &t->values.items[VALUE_FIRST_FIELD];
	value_set_count(&t->values.items[VALUE_TGID], r->pid);
	if (l && l->is_raw)
		value_set_count(first, r->size - sizeof(*r));
	else if (l)
		record_visit(t->snapshot->store->layouts, r, number_visit, &first);
	else if (is_loss(r))
		value_set_count(first, r->site);
	return 0;
}

/* Prints a value's name as a C identifier. If extra data repeats a name, its index is added. */
static void identifier_print(struct tracedat *t, const struct datvalue *v, bool of_word)
{
	bool taken = skip_prefix(v->name, "common_");

	for (const struct datvalue *other = t->values.items; other < v; other++)
		taken |= streq(other->name, v->name);
	if (of_word && v->is_number)
		text_puts(&t->scratch, "__text_");
	if (taken)
		text_printf(&t->scratch, "__%td_", v - t->values.items);
	for (const char *c = v->name; *c; c++)
		text_putc(&t->scratch, isalnum((u8)*c) ? *c : '_');
}

/* Adds to the header the format file of the record whose values are loaded. */
static void format_print(struct tracedat *t, const struct tracefs_record *r, u16 type)
{
	const struct layout *l = printer_layout(t->printer, r);
	const struct datvalue *end = t->values.items + t->values.count;
	size_t offset = sizeof(struct common);
	struct text *out = &t->scratch;

	/* An event's name cannot have a note's "@". */
	text_printf(out,
		    "name: %s%s\nID: %u\nformat:\n"
		    "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		    "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
		    "\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;\n"
		    "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
		    l ? "" : "tracefs_", l ? l->probe : note_name(r) + 1, type);
	/* The numbers come first, which aligns them, and then the words' locators. */
	vec_for_each(v, &t->values) {
		if (!v->is_number)
			continue;
		text_printf(out, "\tfield:%c64 ", v->is_signed ? 's' : 'u');
		identifier_print(t, v, false);
		text_printf(out, ";\toffset:%zu;\tsize:8;\tsigned:%d;\n", offset, v->is_signed);
		offset += sizeof(u64);
	}
	vec_for_each(v, &t->values) {
		if (v->conversion)
			continue;
		text_puts(out, "\tfield:__data_loc char[] ");
		identifier_print(t, v, true);
		text_printf(out, ";\toffset:%zu;\tsize:4;\tsigned:0;\n", offset);
		offset += sizeof(struct locator);
	}

	/* This is "(SITE) NAME=VALUE...", which is how the kernel shows a kprobe. */
	text_puts(out, "\nprint fmt: \"(%s)");
	for (const struct datvalue *v = t->values.items + VALUE_FIRST_FIELD; v < end; v++)
		text_printf(out, " %s=%s", v->name, v->conversion ?: "%s");
	text_putc(out, '"');
	for (const struct datvalue *v = t->values.items + VALUE_SITE; v < end; v++) {
		text_puts(out, v->conversion ? ", REC->" : ", __get_str(");
		identifier_print(t, v, !v->conversion);
		text_puts(out, v->conversion ? "" : ")");
	}
	text_putc(out, '\n');
	section_end(t);
}

/* Adds the record's format to the header if it is new, and remembers its thread's name. */
static int record_scan(struct tracedat *t, const struct tracefs_record *r)
{
	struct known *format = known_get(t, &t->formats, format_key(t, r)), *task;

	if (!format)
		return -ENOMEM;
	if (!format->type) {
		format->type = TYPE_FIRST + HASH_COUNT(t->formats) - 1;
		if (format->type > UINT16_MAX)
			return -E2BIG;
		if (values_load(t, r))
			return -ENOMEM;
		format_print(t, r, format->type);
	}
	if (!r->tid || !record_has_comm(r))
		return 0;
	task = known_get(t, &t->tasks, (struct key){ .id = r->tid });
	if (task)
		task->last = r;
	return task ? 0 : -ENOMEM;
}

/* Describes the pages, as the kernel's files header_page and header_event do. */
static void header_begin(struct tracedat *t)
{
	name_put(t->header, "\x17\x08\x44tracing6");
	text_putc(t->header, 0); /* little-endian */
	text_putc(t->header, sizeof(u64));
	put(t->header, DAT_PAGE_SIZE, sizeof(u32));
	name_put(t->header, "header_page");
	text_printf(&t->scratch,
		    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
		    "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
		    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
		    "\tfield: char data;\toffset:%d;\tsize:%u;\tsigned:0;\n",
		    PAGE_HEADER_SIZE, DAT_PAGE_SIZE - PAGE_HEADER_SIZE);
	section_end(t);
	name_put(t->header, "header_event");
	text_printf(&t->scratch,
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
	section_end(t);
	put(t->header, 0, sizeof(u32)); /* ftrace's own formats */
	put(t->header, 1, sizeof(u32)); /* systems */
	name_put(t->header, "tracefs");
}

/* Describes the events' formats, the tasks and the clock. */
static int header_fill(struct tracedat *t)
{
	struct cursor c __cleanup(cursor_free) = {};
	struct text *header = t->header;
	size_t count_at = header->length;
	const struct tracefs_record *r;
	int cpu, ret = snapshot_cursor(t->snapshot, t->snapshot->selection, &c);

	put(header, 0, sizeof(u32));
	for (; !ret && (r = cursor_peek(&c, &cpu)); cursor_advance(&c))
		ret = record_scan(t, r);
	if (ret || header->failed)
		return ret ?: -ENOMEM;
	memcpy(header->data + count_at, &(u32){ HASH_COUNT(t->formats) }, sizeof(u32));
	put(header, 0, sizeof(u32)); /* kallsyms */
	put(header, 0, sizeof(u32)); /* printk formats */

	for (const struct known *task = t->tasks; task; task = task->hh.next) {
		text_printf(&t->scratch, "%llu ", task->key.id);
		record_comm_print(task->last, false, &t->scratch);
		text_putc(&t->scratch, '\n');
	}
	section_end(t);

	put(header, t->snapshot->store->cpu_count, sizeof(u32));
	name_put(header, "options  ");
	put(header, OPTION_TRACE_CLOCK, sizeof(u16));
	/* trace-cmd 3 reads a string here, even past the end of an empty option. */
	put(header, sizeof(CLOCK_LINE), sizeof(u32));
	name_put(header, CLOCK_LINE);
	put(header, 0, sizeof(u16));
	name_put(header, "flyrecord");
	return 0;
}

/*
 * A locator has 16 bits for each half. The last word may run past them; the
 * others are cut so that each of those still to come can start in reach.
 */
static struct locator word_store(const char *word, size_t to_come, struct text *out)
{
	size_t start = out->length, length = strlen(word);
	size_t end = to_come ? 0xffff - (to_come - 1) * sizeof(ELLIPSIS) :
			       min(start + 0xffff, DAT_EVENT_MAX);
	bool cut = start + length >= end;

	if (cut)
		length = end - start - sizeof(ELLIPSIS);
	/* A cut must not split a UTF-8 character. */
	while (length && ((u8)word[length] & 0xc0) == 0x80)
		length--;
	text_add(out, word, length);
	text_puts(out, cut ? ELLIPSIS : "");
	text_putc(out, '\0');
	return (struct locator){ start, out->length - start };
}

/* Makes the scratch text the event of the record whose values are loaded. */
static void event_encode(struct tracedat *t, const struct tracefs_record *r, u16 type)
{
	const struct layout *l = printer_layout(t->printer, r);
	struct common common = { type, .pid = l && l->hides_task ? 0 : (s32)r->tid };
	struct text *out = &t->scratch;
	size_t words = 0, at;

	out->length = 0;
	text_add(out, &common, sizeof(common));
	vec_for_each(v, &t->values) {
		if (v->is_number)
			put(out, v->number, sizeof(u64));
		words += !v->conversion;
	}
	at = out->length;
	pad(out, at + words * sizeof(struct locator));
	vec_for_each(v, &t->values) {
		struct locator locator;

		if (v->conversion)
			continue;
		locator = word_store(v->word, --words, out);
		if (out->failed)
			return;
		memcpy(out->data + at, &locator, sizeof(locator));
		at += sizeof(locator);
	}
	pad(out, ALIGN(out->length, 4));
}

/* Ends the page, if one is begun. A page is a whole number of a spool's blocks. */
static void page_flush(struct tracedat *t)
{
	u64 commit = t->page->length - PAGE_HEADER_SIZE;

	if (!t->page->length)
		return;
	memcpy(t->page->data + sizeof(u64), &commit, sizeof(commit));
	pad(t->page, DAT_PAGE_SIZE);
	spool_settle(t->page);
	t->offset += DAT_PAGE_SIZE;
}

static int record_write(struct tracedat *t, const struct tracefs_record *r)
{
	const struct known *format = known_get(t, &t->formats, format_key(t, r));
	struct text *page = t->page, *event = &t->scratch;
	bool goes_back, is_long;
	u64 delta;

	if (!format || !format->type)
		return -EIO;
	if (values_load(t, r))
		return -ENOMEM;
	event_encode(t, r, format->type);
	if (page->length + ENTRY_OVERHEAD_MAX + event->length > DAT_PAGE_SIZE)
		page_flush(t);
	if (!page->length) {
		t->time_ns = r->time_ns;
		put(page, r->time_ns, sizeof(u64));
		put(page, 0, sizeof(u64));
	}

	/* A long delta needs an entry of its own. So does a step back, which has the whole time. */
	goes_back = r->time_ns < t->time_ns;
	delta = goes_back ? r->time_ns : r->time_ns - t->time_ns;
	if (goes_back || delta >> DELTA_BITS) {
		put(page, delta << TYPE_BITS | (goes_back ? TYPE_TIME_STAMP : TYPE_TIME_EXTEND),
		    sizeof(u64));
		delta = 0;
	}
	t->time_ns = r->time_ns;
	is_long = event->length / 4 > TYPE_DATA_MAX;
	put(page, delta << TYPE_BITS | (is_long ? TYPE_LONG_DATA : event->length / 4), sizeof(u32));
	if (is_long)
		put(page, event->length + sizeof(u32), sizeof(u32));
	text_add(page, event->data, event->length);
	return page->failed || event->failed ? -ENOMEM : 0;
}

/* Every event needs a CPU, so the first also takes the notes that have none. */
static int cpu_write(struct tracedat *t, int cpu)
{
	struct selection selection = t->snapshot->selection;
	bool is_first = cpu == max(selection.cpu, 0);
	const struct tracefs_record *r;
	struct cursor c __cleanup(cursor_free) = {};
	int from, ret;

	if (!is_first && selection.cpu != NO_CPU)
		return 0;
	if (!is_first)
		selection.cpu = cpu;
	ret = snapshot_cursor(t->snapshot, selection, &c);
	for (; !ret && (r = cursor_peek(&c, &from)); cursor_advance(&c))
		if (from == cpu || (from == NO_CPU && is_first))
			ret = record_write(t, r);
	page_flush(t);
	return t->page->failed ? -ENOMEM : ret;
}

static void tracedat_free(struct tracedat *t)
{
	HASH_CLEAR(hh, t->formats);
	HASH_CLEAR(hh, t->tasks);
	arena_free(&t->arena);
	printer_free(t->printer);
	vec_free(&t->values);
	text_free(&t->words);
	text_free(&t->scratch);
}

int tracedat_write(const struct snapshot *snapshot, const struct ksyms *ksyms, struct usyms *usyms,
		   struct text *header, struct text *pages)
{
	struct tracedat t __cleanup(tracedat_free) = { snapshot, usyms, .header = header, pages };
	int cpu_count = snapshot->store->cpu_count, ret;
	size_t table;

	t.printer = printer_new(STYLE_TEXT, snapshot->store->layouts);
	if (!t.printer)
		return -ENOMEM;
	printer_prepare(t.printer, ksyms, usyms);
	header_begin(&t);
	ret = header_fill(&t);
	if (ret)
		return ret;

	/* The header ends with room for each CPU's offset and size, and the clock again. */
	table = header->length;
	pad(header, table + cpu_count * sizeof(u64[2]));
	text_puts(&t.scratch, CLOCK_LINE);
	section_end(&t);
	pad(header, ALIGN(header->length, DAT_PAGE_SIZE));
	if (header->failed)
		return -ENOMEM;
	t.offset = header->length;
	for (int cpu = 0; !ret && cpu < cpu_count; cpu++) {
		u64 extent[2] = { t.offset };

		ret = cpu_write(&t, cpu);
		extent[1] = t.offset - extent[0];
		memcpy(header->data + table + cpu * sizeof(extent), extent, sizeof(extent));
	}
	return ret;
}
