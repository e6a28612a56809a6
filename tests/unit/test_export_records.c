// SPDX-License-Identifier: GPL-2.0-only
/* Perfetto and trace.dat, from stores that are built by hand. */
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/spool.h"
#include "export_fixture.h"

#define CPUS 3
#define SECOND NSEC_PER_SEC

struct fixture {
	struct store store;
	struct feed feed;
	union {
		struct tracefs_record head;
		u8 bytes[TRACEFS_RECORD_MAX];
	} record;
};

static struct fixture fx;

static void feed_forget(struct feed *feed)
{
}

static int setup(void **state)
{
	fx = (struct fixture){ .feed.release = feed_forget };
	return store_init(&fx.store, CPUS, 4 << 20) ?: store_feed_add(&fx.store, &fx.feed);
}

static int teardown(void **state)
{
	store_free(&fx.store);
	return export_teardown(state);
}

static struct layout *layout_add(struct layout flags, const char *probe, const char *spec)
{
	struct layout *l = allocate(sizeof(*l));

	*l = flags;
	layout_fill(l, probe, spec);
	assert_int_equal(store_layout_add(&fx.store, &fx.feed, l), 0);
	return l;
}

/* Returns where the fields go. */
static u8 *record_begin(const struct layout *l, u64 time_ns, const char *comm)
{
	memset(&fx.record, 0, sizeof(fx.record));
	fx.record.head = (struct tracefs_record){
		.size = sizeof(fx.record.head) + l->size,
		.id = l->id,
		.time_ns = time_ns,
		.tid = 8,
		.pid = 7,
	};
	memcpy(fx.record.head.comm, comm, strlen(comm));
	return fx.record.bytes + sizeof(fx.record.head);
}

static void record_append(const void *data, size_t size)
{
	memcpy(fx.record.bytes + fx.record.head.size, data, size);
	fx.record.head.size += size;
}

static void record_set(const struct field *f, u64 value)
{
	memcpy(fx.record.bytes + sizeof(fx.record.head) + f->offset, &value, f->size);
}

static void record_set_string(const struct field *f, const char *s)
{
	struct locator l = { fx.record.head.size - sizeof(fx.record.head), strlen(s) + 1 };

	memcpy(fx.record.bytes + sizeof(fx.record.head) + f->offset, &l, sizeof(l));
	record_append(s, l.length);
}

static void record_end(int cpu)
{
	store_accept(&fx.store, cpu, &fx.record.head, 1);
}

static void encode(enum style style, const struct encoding *encoding)
{
	struct printer *p = printer_new(style, fx.store.layouts);
	struct snapshot *held;
	struct reader *r;
	const char *data;
	ssize_t size;

	assert_non_null(p);
	assert_int_equal(snapshot_take(&fx.store, (struct selection){ NO_CPU, NULL }, &held), 0);
	assert_int_equal(reader_new_snapshot(held, encoding, &r), 0);
	snapshot_put(held);
	output.length = 0;
	while ((size = reader_read(r, p, output.length, 4096, &data)) > 0)
		text_add(&output, data, size);
	assert_int_equal(size, 0);
	reader_free(r);
	printer_free(p);
}

static void test_perfetto_has_slices_and_instants(void **state)
{
	struct layout *slice =
		layout_add((struct layout){ .has_latency = true }, "lat", "latency:u64");
	struct layout *instant = layout_add((struct layout){}, "hit", "n:s32");

	*(u64 *)(record_begin(slice, 5000507, "a\"b") + slice->start) = 4998002;
	record_set(slice->fields, 2005);
	record_end(1);
	record_begin(instant, 6000000, "\xff");
	record_set(instant->fields, -3);
	record_end(0);
	store_note(&fx.store, NO_CPU, ID_MARK, NULL, 0, 7000000, "here");
	encode(STYLE_JSON, &encoding_perfetto);
	assert_string_equal(
		text_string(&output),
		"{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
		"{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":7,\"tid\":8,"
		"\"args\":{\"name\":\"a\\u0022b\"}},\n"
		"{\"ph\":\"X\",\"name\":\"lat\",\"ts\":4998.002,\"dur\":2.005,\"pid\":7,\"tid\":8,"
		"\"args\":{\"cpu\":1,\"site\":\"func\",\"fields\":{\"latency\":2005}}},\n"
		"{\"ph\":\"M\",\"name\":\"thread_name\",\"pid\":7,\"tid\":8,"
		"\"args\":{\"name\":\"\\u005cxff\"}},\n"
		"{\"ph\":\"i\",\"s\":\"t\",\"name\":\"hit\",\"ts\":6000.000,\"pid\":7,\"tid\":8,"
		"\"args\":{\"cpu\":0,\"site\":\"func\",\"fields\":{\"n\":-3}}},\n"
		"{\"ph\":\"i\",\"s\":\"g\",\"name\":\"@mark\",\"ts\":7000.000,\"pid\":0,\"tid\":0,"
		"\"args\":{\"fields\":{\"text\":\"here\"}}}\n]}\n");
}

/* Replaces the output by what trace-cmd says of the store, with single blanks. */
static void trace_cmd(const char *verb, const char *options)
{
	int fd = memfd_create("trace.dat", 0), status;
	struct spool spool __cleanup(spool_free) = {};
	struct text header __cleanup(text_free) = {};
	struct text pages __cleanup(text_free) = { .spool = &spool };
	struct snapshot *snapshot;
	char command[160];
	FILE *pipe;

	assert_int_equal(snapshot_take(&fx.store, (struct selection){ NO_CPU, NULL }, &snapshot),
			 0);
	assert_int_equal(tracedat_write(snapshot, NULL, NULL, &header, &pages), 0);
	assert_int_equal(pages.length, 0);
	assert_int_equal(write(fd, header.data, header.length), header.length);
	vec_for_each(block, &spool.blocks)
		assert_int_equal(write(fd, block->data, block->size), SPOOL_BLOCK);
	snapshot_put(snapshot);
	snprintf(command, sizeof(command), "trace-cmd %s %s -i /dev/fd/%d 2>&1", verb, options, fd);
	pipe = popen(command, "r");
	assert_non_null(pipe);
	output.length = 0;
	for (int c, last = '\n'; (c = getc(pipe)) != EOF; last = c)
		if (c != ' ' || (last != ' ' && last != '\n'))
			text_putc(&output, (char)c);
	status = pclose(pipe);
	close(fd);
	if (WEXITSTATUS(status) == 127) {
		print_message("trace-cmd is not installed\n");
		skip();
	}
	assert_int_equal(status, 0);
}

static void report(const char *options)
{
	trace_cmd("report -t", options);
}

static void test_tracedat_names_its_clock_in_the_option(void **state)
{
	trace_cmd("dump", "--options");
	assert_has("[Option TRACECLOCK, 8 bytes]\n[mono]\n");
}

static void test_tracedat_shows_values_as_the_text_does(void **state)
{
	struct layout *l =
		layout_add((struct layout){}, "open", "a:s8 b:x16 c:u64 err:errno ?d:u32 s:string");

	for (int fault = 0; fault < 2; fault++) {
		record_begin(l, SECOND + fault, "a b")[l->fields[4].status] = fault ? STATUS_FAULT :
										      STATUS_OK;
		record_set(&l->fields[0], -5);
		record_set(&l->fields[1], fault ? 0 : 0xbeef);
		record_set(&l->fields[2], ~0ULL);
		record_set(&l->fields[3], fault ? -ENOENT : 3);
		record_set(&l->fields[4], 9);
		record_set_string(&l->fields[5], "%s\n");
		record_end(2);
	}
	report("");
	assert_has("\na\\x20b-8 [002] 1.000000000: open: (func) a=-5 b=0xbeef "
		   "c=18446744073709551615 err=3 d=9 s=\"%s\\x0a\"\n");
	assert_has("\na\\x20b-8 [002] 1.000000001: open: (func) a=-5 b=0x0 "
		   "c=18446744073709551615 err=ENOENT d=(fault) s=\"%s\\x0a\"\n");
	report("-F 'open: err == 3 && __tgid == 7'");
	assert_int_equal(occurrences(" open: "), 1);
	assert_has("err=3");
}

static void test_tracedat_keeps_long_gaps_and_late_records(void **state)
{
	static const u64 times[] = { 5 * SECOND, 5 * SECOND + (1 << 27), 900000 * SECOND + 1,
				     900000 * SECOND, 900000 * SECOND + 2 };
	struct layout *l = layout_add((struct layout){}, "p", "");

	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		record_begin(l, times[i], "sh");
		record_end(0);
	}
	report("");
	assert_has("sh-8 [000] 5.000000000: p: (func)\n"
		   "sh-8 [000] 5.134217728: p: (func)\n"
		   "sh-8 [000] 900000.000000001: p: (func)\n"
		   "sh-8 [000] 900000.000000000: p: (func)\n"
		   "sh-8 [000] 900000.000000002: p: (func)\n");
}

static void test_tracedat_has_each_note_once(void **state)
{
	store_note(&fx.store, NO_CPU, ID_MARK, NULL, 0, 1 * SECOND, "a b");
	store_note(&fx.store, 1, ID_LOST_RING, NULL, 311, 2 * SECOND, NULL);
	store_note(&fx.store, NO_CPU, ID_MISSED, NULL, 4, 3 * SECOND, NULL);
	store_note(&fx.store, 2, ID_CPU, NULL, 0, 4 * SECOND, NULL);
	report("");
	assert_has("[000] 1.000000000: tracefs_mark: (-) text=\"a\\x20b\"\n");
	assert_has("[001] 2.000000000: tracefs_lost: (-) count=311 where=ring\n");
	assert_has("[000] 3.000000000: tracefs_lost: (-) count=4 where=missed\n");
	assert_has("[002] 4.000000000: tracefs_cpu: (-) state=offline\n");
	assert_int_equal(occurrences("tracefs_"), 4);
}

static void test_tracedat_has_raw_and_extra_data(void **state)
{
	struct layout *raw = layout_add((struct layout){ .is_raw = true }, "raw", "");
	struct layout *l = layout_add((struct layout){ .takes_extra = true }, "p", "n:u64");
	struct layout *extra =
		layout_add((struct layout){ .is_extra = true }, "p", "n:u32 in.x:u32");

	record_begin(raw, 1, "sh");
	record_end(0);
	record_begin(raw, 2, "sh");
	record_append((u64[]){ 1, 0xff }, 16);
	record_end(0);
	for (int with = 0; with < 2; with++) {
		record_begin(l, 3 + with, "sh")[l->size - 8] = l->size;
		record_set(l->fields, 1);
		if (with)
			record_append((u32[]){ 8, extra->id, 2, 3 }, 16);
		record_end(0);
	}
	report("");
	assert_has("raw: (func) size=0 raw_data={}\n");
	assert_has("raw: (func) size=16 raw_data={0x1,0xff}\n");
	assert_has("p: (func) n=1\n");
	assert_has("p: (func) n=1 n=2 in.x=3\n");
}

static void test_tracedat_takes_the_largest_records_over_many_pages(void **state)
{
	struct layout *l =
		layout_add((struct layout){}, "big", "a:string b:string c:string d:string n:u32");
	char *s = memset(allocate(4076), '\1', 4075);

	for (int i = 0; i < 20; i++) {
		record_begin(l, SECOND + i, "sh");
		for (int f = 0; f < 4; f++)
			record_set_string(&l->fields[f], s);
		record_set(&l->fields[4], 77);
		record_end(i % 2);
	}
	report("");
	assert_int_equal(occurrences("\" n=77\n"), 20);
	assert_true(output.length > 20 * 4 * 4075 * strlen("\\x01"));
	assert_int_equal(occurrences("..."), 0);
}

static void test_tracedat_cuts_what_a_locator_cannot_reach(void **state)
{
	struct layout *l =
		layout_add((struct layout){}, "big", "a:string b:string c:string d:string");
	char *s = memset(allocate(16001), '\1', 16000);
	u8 *data = record_begin(l, SECOND, "sh");

	record_set_string(l->fields, s);
	for (int f = 1; f < 4; f++)
		memcpy(data + l->fields[f].offset, data, sizeof(struct locator));
	record_end(0);
	report("");
	assert_has("... c=... d=\"\\x01");
}

static void test_tracedat_of_nothing_is_readable(void **state)
{
	report("");
	assert_has("cpus=3\n");
	assert_int_equal(occurrences(":"), 0);
}

static void test_tracedat_reports_a_failed_write(void **state)
{
	struct text header __cleanup(text_free) = {}, pages = { .failed = true };
	struct snapshot *snapshot;

	assert_int_equal(snapshot_take(&fx.store, (struct selection){ NO_CPU, NULL }, &snapshot),
			 0);
	assert_int_equal(tracedat_write(snapshot, NULL, NULL, &header, &pages), -ENOMEM);
	snapshot_put(snapshot);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_perfetto_has_slices_and_instants),
		FIXTURE_TEST(test_tracedat_names_its_clock_in_the_option),
		FIXTURE_TEST(test_tracedat_shows_values_as_the_text_does),
		FIXTURE_TEST(test_tracedat_keeps_long_gaps_and_late_records),
		FIXTURE_TEST(test_tracedat_has_each_note_once),
		FIXTURE_TEST(test_tracedat_has_raw_and_extra_data),
		FIXTURE_TEST(test_tracedat_takes_the_largest_records_over_many_pages),
		FIXTURE_TEST(test_tracedat_cuts_what_a_locator_cannot_reach),
		FIXTURE_TEST(test_tracedat_of_nothing_is_readable),
		FIXTURE_TEST(test_tracedat_reports_a_failed_write),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
