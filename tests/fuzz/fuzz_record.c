// SPDX-License-Identifier: GPL-2.0-only
/*
 * Records from a ring, stored and printed in every form. The input is a series
 * of: a byte that picks the layout, a byte for the CPU, a byte for the size
 * beyond the layout's fixed part, and the record itself from "lost" on.
 */
#include "base/escape.h"
#include "fake_kernel.h"
#include "fuzz.h"
#include "record/pretty.h"
#include "stream/cursor.h"

#define CPUS 2
#define COLUMNS 7

static const char *const definitions[] = {
	"p vfs_read $arg* a=%di:s8 b=%si:x16 c=%dx:char d=%ax:b3@2/32",
	"r do_open filename $retval:errno $latency s=$retval:signal",
	"p vfs_read file:path v=buf:argv $comm n=file:%pD",
	"p vfs_* $func $kstack $ustack s=%ip:symbol t=%ip:symstr",
	"p no_types +0(%di):string[3] +0(%di):b4@4/16[2] +0(%di):char[4]",
	"p no_types %di:ip4 %si:ip6 %dx:be16 +0(%di):symstr[2] @jiffies:s64",
	"f vfs_read file->f_inode->i_mode file->f_inode->i_id $task->comm",
	"t sched_switch",
	"t sched_exec",
	"t packet",
	"t sys_enter_openat",
	"c 99hz $ustack",
	"p no_types %di:sockaddr %si:timespec %dx:oflags %cx:octal",
};

static struct {
	struct arena arena;
	struct store store;
	struct feed feed;
	struct layout *layouts[ARRAY_SIZE(definitions) + 4];
	size_t layout_count;
	struct kernel *kernel;
	struct printer *text, *json;
} fx;

static struct layout *layout_add(const char *line)
{
	struct resolution result;
	struct definition *def;
	struct layout *l;
	struct diag d;

	require(!definition_parse(line, 0, &fx.arena, &def, &d));
	require(!fake_resolve(def, fx.kernel, &fx.arena, &result, &d));
	l = &result.attachments[0]->plan->layout;
	require(!store_layout_add(&fx.store, &fx.feed, l));
	return fx.layouts[fx.layout_count++] = l;
}

static void fixture_init(void)
{
	static const struct counters state[CPUS + 2];
	struct usyms *usyms = usyms_new();
	struct layout *host, *root;
	struct ksyms *ksyms;
	struct diag d;

	fx.kernel = kernel_new(fake_kernel_create());
	fx.feed.state = (const void *)state;
	require(!store_init(&fx.store, CPUS, HISTORY_MIN));
	require(!store_feed_add(&fx.store, &fx.feed));
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		layout_add(definitions[i]);
	/* The three kinds that a user's own program brings. */
	layout_add("p vfs_read")->is_raw = true;
	layout_add("p do_open dfd filename")->is_extra = true;
	host = layout_add("p vfs_read count");
	host->takes_extra = true;
	require(!layout_arrange(host));
	/* The fake kernel has no kprobe-multi. */
	root = layout_add("p no_types cause=%di:sockaddr");
	root->fields[0].type = &type_tree;
	root->fields[0].shape = SHAPE_TREE;

	kernel_lock(fx.kernel);
	require(!kernel_symbols(fx.kernel, &ksyms, &d));
	kernel_unlock(fx.kernel);
	fx.text = printer_new(STYLE_TEXT, fx.store.layouts);
	fx.json = printer_new(STYLE_JSON, fx.store.layouts);
	printer_prepare(fx.text, ksyms, usyms);
	printer_prepare(fx.json, ksyms, NULL);
}

/* One line of UTF-8, with no control character. Returns its words. */
static size_t line_check(struct printer *p, const struct tracefs_record *r, int cpu)
{
	struct text line = {};
	size_t words = 1;

	require(printer_print(p, r, cpu, &line));
	require(line.data[--line.length] == '\n');
	for (size_t at = 0, size; at < line.length; at += size) {
		u32 code;

		size = utf8_decode(line.data + at, line.length - at, &code);
		require(size && code >= ' ' && (code < 0x7f || code > 0xa0));
		words += code == ' ';
	}
	text_free(&line);
	return words;
}

/* UTF-8 with no control character, in which only the first line is not indented. */
static void pretty_check(const struct tracefs_record *r, int cpu)
{
	struct text lines = {};
	u32 code;

	require(pretty_record_print(fx.text, r, cpu, &lines));
	require(lines.data[--lines.length] == '\n');
	for (size_t at = 0, size; at < lines.length; at += size) {
		size = utf8_decode(lines.data + at, lines.length - at, &code);
		require(size && (code < 0x7f || code > 0xa0));
		require(code >= ' ' || (code == '\n' && lines.data[at + 1] == ' '));
	}
	text_free(&lines);
}

static void field_count(void *count, const struct field *f, const u8 *data, size_t size)
{
	++*(size_t *)count;
}

static void record_check(const struct tracefs_record *r, int cpu)
{
	const struct layout *l = printer_layout(fx.text, r);
	size_t fields = 0;

	if (!l || l->is_raw)
		fields = 2;
	else
		record_visit(fx.store.layouts, r, field_count, &fields);
	require(line_check(fx.text, r, cpu) == COLUMNS + fields);
	line_check(fx.json, r, cpu);
	pretty_check(r, cpu);
}

/* Returns the bytes of input that it used. */
static size_t record_take(const u8 *data, size_t size)
{
	const size_t skipped = offsetof(struct tracefs_record, lost);
	const struct layout *l = fx.layouts[data[0] % fx.layout_count];
	/* The smallest sizes are short of the fixed part. */
	size_t length = max(l->size + data[2], 8) - 8 + sizeof(struct tracefs_record);
	size_t used = min(size - 3, length - skipped);
	/* Alone in its allocation, so that reading past its end is seen. */
	struct tracefs_record *r = calloc(1, TRACEFS_PADDED(length));

	require(r);
	memcpy((u8 *)r + skipped, data + 3, used);
	r->size = length;
	r->id = data[0] < 0xf0 ? l->id : data[0] << 8 | data[1];
	store_accept(&fx.store, data[1] % CPUS, r, 1);
	if (record_is_whole(r, fx.store.layouts[r->id]))
		record_check(r, data[1] % CPUS);
	free(r);
	return 3 + used;
}

static void history_check(void)
{
	const struct tracefs_record *r;
	u64 appended = 0, seen = 0;
	struct cursor c;
	int cpu;

	require(!cursor_init(&c, &fx.store, fx.store.histories,
			     (struct selection){ NO_CPU, NULL }));
	for (cursor_begin(&c); (r = cursor_peek(&c, &cpu)); cursor_advance(&c)) {
		seen += r->id < ID_FIRST_NOTE ? 1 : r->site;
		if (r->id >= ID_FIRST_NOTE)
			record_check(r, cpu);
	}
	for (cpu = 0; cpu < CPUS; cpu++)
		appended += fx.store.histories[cpu].weights.appended -
			    fx.store.histories[cpu].weights.cleared;
	require(seen == appended);
	cursor_free(&c);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (!fx.kernel)
		fixture_init();
	for (size_t at = 0; at + 3 <= size;)
		at += record_take(data + at, size - at);
	history_check();
	store_clear(&fx.store);
	for (int cpu = 0; cpu < CPUS; cpu++)
		fx.feed.shares[cpu].noted = (struct losses){};
	return 0;
}
