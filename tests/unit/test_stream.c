// SPDX-License-Identifier: GPL-2.0-only
/* The store as its readers see it: order, loss, endings and offsets. */
#include "check.h"
#include "stream/reader.h"

#define CPUS 3
#define PROBES 2
/* Enough records on one CPU to wrap its history. */
#define FLOOD (2 * HISTORY_MIN / sizeof(struct tracefs_record))
#define EVERYTHING ((struct selection){ NO_CPU, NULL })

static struct store store;
static struct printer *printer;
static u64 clock_now;

static struct fake_probe {
	struct feed feed;
	struct layout layout;
	u64 recorded[CPUS], lost[CPUS];
	bool released;
} probes[PROBES];

/* An open file, and what has been read from it. */
static struct open_file {
	struct reader *reader;
	struct selection selection;
	struct bookmark bookmark;
	struct text got;
} files[16];
static size_t file_count;

struct sums {
	u64 records, lost_ring, lost_history;
};

static void emit_at(int cpu, int probe, u64 time_ns)
{
	struct fake_probe *p = &probes[probe];
	struct {
		struct tracefs_record head;
		u8 data[64];
	} record = { .head = {
			     .size = sizeof(record.head) + random_below(64),
			     .id = p->layout.id,
			     .lost = p->lost[cpu],
			     .time_ns = time_ns,
			     .comm = "c",
		     } };

	p->recorded[cpu]++;
	store_accept(&store, cpu, &record.head, 1);
}

static void emit(int cpu, int probe, size_t count)
{
	while (count--)
		emit_at(cpu, probe, store.horizon_ns = ++clock_now);
}

static void emit_randomly(size_t count, bool losing)
{
	while (count--) {
		int cpu = (int)random_below(CPUS), probe = !random_below(5);

		if (losing && !random_below(50))
			probes[probe].lost[cpu] += 1 + random_below(1000);
		emit(cpu, probe, 1);
	}
}

static struct open_file *stream_open(struct selection selection, struct open_file *sibling)
{
	struct open_file *f = &files[file_count++];

	f->selection = selection;
	assert_int_equal(reader_new_stream(&store, selection, &encoding_lines,
					   &(sibling ?: f)->bookmark, &f->reader),
			 0);
	return f;
}

static struct open_file *snapshot_open(struct selection selection)
{
	struct open_file *f = &files[file_count++];
	struct snapshot *held;

	assert_int_equal(snapshot_take(&store, selection, &held), 0);
	assert_int_equal(reader_new_snapshot(held, &encoding_lines, &f->reader), 0);
	snapshot_put(held);
	return f;
}

static ssize_t read_at(struct open_file *f, u64 offset, size_t size, const char **data)
{
	ssize_t ret;

	do
		ret = reader_read(f->reader, printer, offset, size, data);
	while (ret == -EINPROGRESS);
	assert_true(ret <= (ssize_t)size);
	return ret;
}

static ssize_t read_once(struct open_file *f, size_t size)
{
	const char *data;
	ssize_t ret = read_at(f, f->got.length, size, &data);

	if (ret > 0)
		text_add(&f->got, data, ret);
	return ret;
}

/* Returns how it ended: 0 or -EAGAIN. */
static ssize_t read_all(struct open_file *f, size_t size)
{
	ssize_t ret;

	while ((ret = read_once(f, size)) > 0)
		continue;
	return ret;
}

/* Reads what there is, and checks the order of all that the file has given. */
static struct sums sums_of(struct open_file *f)
{
	struct sums sums = {};
	double last = 0;
	char *line;

	read_all(f, 4096);
	for (char *rest = format("%s", text_string(&f->got));
	     (line = strsep(&rest, "\n")) && *line;) {
		const char *count = strstr(line, "@lost - count=");
		u64 *lost = strstr(line, "where=ring") ? &sums.lost_ring : &sums.lost_history;

		if (count) {
			*lost += strtoull(strchr(count, '=') + 1, NULL, 10);
			continue;
		}
		if (strstr(line, "@mark"))
			continue;
		assert_true(strtod(line, NULL) > last);
		last = strtod(line, NULL);
		sums.records++;
	}
	return sums;
}

static u64 hits_in(struct selection s)
{
	u64 hits = 0;

	for (struct fake_probe *p = probes; p < probes + PROBES; p++)
		for (int cpu = 0; cpu < CPUS; cpu++)
			if ((s.cpu == NO_CPU || s.cpu == cpu) && (!s.feed || s.feed == &p->feed))
				hits += p->recorded[cpu] + p->lost[cpu];
	return hits;
}

static void test_sums_hold_for_fast_and_slow_readers(void **state)
{
	const struct selection selections[] = { EVERYTHING,
						{ 1, NULL },
						{ NO_CPU, &probes[1].feed } };

	/* Of each pair, the first keeps up and the second falls behind. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(selections); i++)
		stream_open(selections[i / 2], NULL);
	for (int round = 0; round < 100; round++) {
		emit_randomly(random_below(400), true);
		for (size_t i = 0; i < file_count; i += 2) {
			read_all(&files[i], 1 + random_below(9000));
			read_once(&files[i + 1], 1 + random_below(100));
		}
	}
	for (size_t i = 0; i < file_count; i++) {
		struct sums s = sums_of(&files[i]);

		assert_int_equal(s.records + s.lost_ring + s.lost_history,
				 hits_in(files[i].selection));
		assert_int_equal(s.lost_history > 0, i % 2);
	}
}

/* Records come and go between the loan and the read, as they do while another thread prints. */
static bool read_lent(struct open_file *f, size_t size, size_t meanwhile)
{
	const char *data;
	ssize_t ret;

	if (!reader_lend(f->reader, f->got.length, size))
		return false;
	emit_randomly(meanwhile, true);
	ret = reader_read(f->reader, printer, f->got.length, size, &data);
	assert_in_range(ret, 1, size);
	text_add(&f->got, data, ret);
	reader_take_back(f->reader);
	return true;
}

static void test_sums_hold_for_readers_that_are_lent(void **state)
{
	const struct selection selections[] = { EVERYTHING,
						{ 1, NULL },
						{ NO_CPU, &probes[1].feed } };
	int loans = 0;

	for (size_t i = 0; i < ARRAY_SIZE(selections); i++)
		stream_open(selections[i], NULL);
	for (int round = 0; round < 60; round++) {
		emit_randomly(1000, true);
		loans += read_lent(&files[round % file_count], 1 << 17, random_below(2 * FLOOD));
	}
	assert_int_equal(loans, 60);
	for (size_t i = 0; i < file_count; i++) {
		struct sums s = sums_of(&files[i]);

		assert_int_equal(s.records + s.lost_ring + s.lost_history,
				 hits_in(files[i].selection));
	}
}

static void test_a_lent_reader_stops_where_its_part_of_a_history_does(void **state)
{
	struct open_file *f = stream_open(EVERYTHING, NULL);

	history_init(&store.histories[0], 100 * HISTORY_MIN);
	for (int round = 0; round < 100; round++) {
		emit(0, 0, 100);
		emit(1, 0, 1);
	}
	while (read_lent(f, 1 << 20, 0))
		continue;
	assert_int_equal(sums_of(f).records, 10100);
}

static void test_records_taken_together_are_each_counted(void **state)
{
	static struct tracefs_record row[FLOOD];
	struct open_file *all = stream_open(EVERYTHING, NULL);
	struct open_file *own = stream_open((struct selection){ NO_CPU, &probes[0].feed }, NULL);
	u64 total = 0;

	/* From less than a chunk to more than the history. */
	for (size_t count = 1; count <= FLOOD; count += 1 + count / 3) {
		for (size_t i = 0; i < count; i++)
			row[i] = (struct tracefs_record){ .size = sizeof(row[i]),
							  .id = probes[0].layout.id,
							  .time_ns = store.horizon_ns =
								  ++clock_now };
		store_accept(&store, 0, row, count);
		total += count;
		for (struct open_file *f = all; f <= own; f++) {
			struct sums sums = sums_of(f);

			assert_int_equal(sums.records + sums.lost_history, total);
		}
	}
	assert_true(sums_of(all).lost_history > 0);
	assert_int_equal(probes[0].feed.records, total);
}

static void test_a_loss_is_told_once_and_in_its_place(void **state)
{
	struct open_file *f = stream_open(EVERYTHING, NULL);

	probes[0].lost[1] = 3;
	emit(1, 0, 1);
	store_note_lost(&store, 1, &probes[0].feed, 3, 1);
	store_note_lost(&store, 1, &probes[0].feed, 5, 1);
	read_all(f, 4096);
	assert_string_equal(text_string(&f->got),
			    "0.000000001 1 - - - @lost - count=3 where=ring\n"
			    "0.000000001 1 0 0 c p s\n"
			    "0.000000001 1 - - - @lost - count=2 where=ring\n");
}

static void test_the_lost_counter_may_pass_32_bits(void **state)
{
	for (int i = 0; i < 5; i++) {
		probes[0].lost[0] += 1 << 30;
		emit(0, 0, 1);
	}
	assert_int_equal(sums_of(stream_open(EVERYTHING, NULL)).lost_ring, 5ULL << 30);
}

static void test_a_probe_hears_of_loss_with_no_record_left(void **state)
{
	struct open_file *f = stream_open((struct selection){ NO_CPU, &probes[1].feed }, NULL);

	emit(0, 1, 7);
	probes[1].feed.state = NULL;
	emit(0, 0, FLOOD);
	assert_int_equal(sums_of(f).lost_history, 7);
	assert_int_equal(sums_of(f).records, 0);
}

static void test_a_flood_leaves_a_quiet_probe_its_last_records(void **state)
{
	const struct selection quiet = { NO_CPU, &probes[1].feed };
	struct open_file *stream = stream_open(quiet, NULL), *own, *all;

	store_note(&store, 1, ID_MARK, NULL, 0, 0, "early");
	for (int i = 0; i < SPARED_RECORDS; i++) {
		emit(1, 1, 1);
		emit(1, 0, random_below(100));
	}
	emit(1, 0, 10 * FLOOD);
	assert_int_equal(sums_of(stream).records, SPARED_RECORDS);
	assert_int_equal(sums_of(stream).lost_history, 0);
	emit(1, 1, 5);
	own = snapshot_open(quiet);
	all = snapshot_open(EVERYTHING);
	emit(1, 0, 10 * FLOOD);
	assert_int_equal(sums_of(own).records, SPARED_RECORDS);
	assert_int_equal(sums_of(own).lost_history, 5);
	assert_int_equal(sums_of(all).records + sums_of(all).lost_history + 10 * FLOOD,
			 hits_in(EVERYTHING));
	assert_non_null(strstr(text_string(&all->got), "@mark"));
}

static void test_a_snapshot_begins_with_what_it_lacks_unless_that_was_cleared(void **state)
{
	struct open_file *f;

	emit(0, 1, 3);
	emit(1, 1, 3);
	emit(1, 0, 10 * FLOOD);
	f = snapshot_open(EVERYTHING);
	assert_int_equal(sums_of(f).records + sums_of(f).lost_history, hits_in(EVERYTHING));
	assert_memory_equal(f->got.data, "0.000000000 1 - - - @lost", 25);
	assert_int_equal(store_clear_feed(&store, &probes[0].feed), 0);
	f = snapshot_open(EVERYTHING);
	assert_int_equal(sums_of(f).records, 6);
	assert_int_equal(sums_of(f).lost_history, 0);
}

static void test_the_merge_waits_for_slower_cpus(void **state)
{
	struct open_file *all = stream_open(EVERYTHING, NULL);
	struct open_file *one = stream_open((struct selection){ 0, NULL }, NULL);

	emit_at(0, 0, 20);
	assert_int_equal(read_once(all, 100), -EAGAIN);
	assert_int_equal(sums_of(one).records, 1);
	emit_at(1, 0, 10);
	store.horizon_ns = 20;
	assert_int_equal(sums_of(all).records, 2);
}

static void test_a_late_record_is_still_delivered(void **state)
{
	struct open_file *f = stream_open(EVERYTHING, NULL);

	emit(0, 0, 5);
	read_all(f, 4096);
	emit_at(1, 0, 2);
	read_all(f, 4096);
	assert_non_null(strstr(text_string(&f->got), "s\n0.000000002 1 "));
}

static void test_a_new_reader_starts_after_what_was_sent(void **state)
{
	struct open_file *first = stream_open(EVERYTHING, NULL), *second;

	emit_randomly(10, false);
	read_all(first, 4096);
	emit_randomly(5, false);
	second = stream_open(EVERYTHING, first);
	assert_int_equal(sums_of(first).records, 15);
	assert_int_equal(sums_of(second).records, 5);
}

static void test_clear_is_no_loss(void **state)
{
	stream_open(EVERYTHING, NULL);
	stream_open((struct selection){ NO_CPU, &probes[0].feed }, NULL);
	emit(0, 0, FLOOD);
	store_clear(&store);
	emit(0, 0, 3);
	snapshot_open(EVERYTHING);
	for (size_t i = 0; i < file_count; i++) {
		assert_int_equal(sums_of(&files[i]).records, 3);
		assert_int_equal(sums_of(&files[i]).lost_history, 0);
	}
}

static void test_a_snapshot_outlives_eviction_and_removal(void **state)
{
	struct open_file *f;

	emit(0, 1, 100);
	f = snapshot_open(EVERYTHING);
	emit(0, 0, FLOOD);
	probes[1].feed.state = NULL;
	store_clear(&store);
	assert_false(probes[1].released);
	assert_int_equal(read_all(f, 4096), 0);
	assert_int_equal(sums_of(f).records, 100);
	reader_free(f->reader);
	f->reader = NULL;
	assert_true(probes[1].released);
}

static void test_a_stream_ends_only_once_it_is_drained(void **state)
{
	struct open_file *all = stream_open(EVERYTHING, NULL);
	struct open_file *own = stream_open((struct selection){ NO_CPU, &probes[1].feed }, NULL);

	emit(2, 1, 4);
	probes[1].feed.state = NULL;
	assert_int_equal(read_all(own, 7), 0);
	assert_int_equal(sums_of(own).records, 4);
	assert_int_equal(read_all(all, 7), -EAGAIN);
	store.ended = true;
	assert_int_equal(read_all(all, 7), 0);
	store.ended = false;
	emit(2, 0, 1);
	assert_int_equal(sums_of(all).records, 5);
}

static void test_any_read_size_gives_the_same_bytes(void **state)
{
	static const size_t sizes[] = { 1 << 20, 1, 2, 23, 24, 25, 4096 };

	emit_randomly(1000, true);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		read_all(stream_open(EVERYTHING, NULL), sizes[i]);
		read_all(snapshot_open(EVERYTHING), sizes[i]);
	}
	assert_int_equal(sums_of(files).records, 1000);
	for (size_t i = 1; i < file_count; i++)
		assert_string_equal(text_string(&files[i].got), text_string(&files->got));
}

static void test_a_snapshot_can_be_read_at_any_offset(void **state)
{
	struct open_file *f;
	const char *data;

	emit_randomly(500, true);
	f = snapshot_open(EVERYTHING);
	read_all(f, 4096);
	for (int i = 0; i < 300; i++) {
		u64 offset = random_below(f->got.length);
		ssize_t got = read_at(f, offset, 1 + random_below(300), &data);

		assert_true(got > 0);
		assert_memory_equal(data, f->got.data + offset, got);
	}
	assert_int_equal(read_at(f, f->got.length + 1000, 1, &data), 0);
}

/* As a shell's "read" does: take a block, keep a line, and seek back. */
static void test_a_stream_can_seek_back_within_its_last_read(void **state)
{
	struct open_file *f = stream_open(EVERYTHING, NULL);
	const char *data;
	ssize_t got;

	emit_randomly(500, false);
	while ((got = read_at(f, f->got.length, 128, &data)) > 0) {
		const char *end = memchr(data, '\n', got);

		text_add(&f->got, data, end ? end + 1 - data : got);
	}
	assert_int_equal(sums_of(f).records, 500);
	assert_int_equal(read_at(f, f->got.length - 1, 1, &data), 1);
	assert_int_equal(read_at(f, 0, 1, &data), -ESPIPE);
}

static void test_notes_go_only_to_the_files_they_concern(void **state)
{
	stream_open((struct selection){ 0, NULL }, NULL);
	stream_open((struct selection){ NO_CPU, &probes[0].feed }, NULL);
	stream_open((struct selection){ NO_CPU, &probes[1].feed }, NULL);
	store_note(&store, NO_CPU, ID_MARK, NULL, 0, 0, "a b");
	store_note(&store, NO_CPU, ID_MISSED, &probes[1].feed, 2, 0, NULL);
	for (size_t i = 0; i < file_count; i++) {
		const char *got;

		read_all(&files[i], 4096);
		got = text_string(&files[i].got);
		assert_non_null(strstr(got, "- @mark - text=\"a\\x20b\"\n"));
		assert_int_equal(!!strstr(got, "count=2 where=missed"), i == 2);
	}
}

static void probe_release(struct feed *feed)
{
	container_of(feed, struct fake_probe, feed)->released = true;
}

static int setup(void **state)
{
	static const struct counters alive[CPUS + 2];
	int ret = store_init(&store, CPUS, HISTORY_MIN);

	for (struct fake_probe *p = probes; !ret && p < probes + PROBES; p++) {
		*p = (struct fake_probe){
			.feed = { .state = (const void *)alive, .release = probe_release },
			.layout = { .probe = "p", .site = "s" },
		};
		ret = store_feed_add(&store, &p->feed) ?:
			      store_layout_add(&store, &p->feed, &p->layout);
	}
	printer = printer_new(STYLE_TEXT, store.layouts);
	clock_now = 0;
	return ret ?: check_setup(state);
}

static int teardown(void **state)
{
	while (file_count) {
		struct open_file *f = &files[--file_count];

		reader_free(f->reader);
		bookmark_free(&f->bookmark);
		text_free(&f->got);
		*f = (struct open_file){};
	}
	printer_free(printer);
	store_free(&store);
	return check_teardown(state);
}

static void lead_take(struct open_file *f, size_t bytes)
{
	const char *data;

	while (bytes--) {
		assert_true(reader_lead(f->reader, printer, f->got.length, &data));
		text_add(&f->got, data, 1);
		assert_true(read_once(f, 4096) == -EAGAIN);
	}
}

static void test_a_lead_begins_the_next_record_or_else_a_mark(void **state)
{
	struct open_file *plain = stream_open(EVERYTHING, NULL),
			 *led = stream_open(EVERYTHING, NULL);
	const char *mark = " - - - - @mark - text=\"paused\"\n";
	size_t before;

	emit(0, 0, 3);
	read_all(led, 4096);
	lead_take(led, 1);
	/* This record's time begins with the digit that was given. */
	clock_now = (led->got.data[led->got.length - 1] - '0') * NSEC_PER_SEC;
	emit(0, 0, 3);
	read_all(led, 7);
	read_all(plain, 4096);
	assert_string_equal(text_string(&led->got), text_string(&plain->got));

	/* No record's line begins with so much of a mark's. */
	before = led->got.length;
	lead_take(led, 25);
	emit(0, 0, 1);
	read_all(led, 4096);
	read_all(plain, 4096);
	assert_string_equal(strchr(text_string(&led->got) + before, ' '),
			    format("%s%s", mark, text_string(&plain->got) + before));

	before = led->got.length;
	lead_take(led, 1);
	store.ended = true;
	assert_int_equal(read_all(led, 4096), 0);
	assert_string_equal(strchr(text_string(&led->got) + before, ' '), mark);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_sums_hold_for_fast_and_slow_readers),
		FIXTURE_TEST(test_sums_hold_for_readers_that_are_lent),
		FIXTURE_TEST(test_a_lent_reader_stops_where_its_part_of_a_history_does),
		FIXTURE_TEST(test_records_taken_together_are_each_counted),
		FIXTURE_TEST(test_a_loss_is_told_once_and_in_its_place),
		FIXTURE_TEST(test_the_lost_counter_may_pass_32_bits),
		FIXTURE_TEST(test_a_probe_hears_of_loss_with_no_record_left),
		FIXTURE_TEST(test_a_flood_leaves_a_quiet_probe_its_last_records),
		FIXTURE_TEST(test_a_snapshot_begins_with_what_it_lacks_unless_that_was_cleared),
		FIXTURE_TEST(test_the_merge_waits_for_slower_cpus),
		FIXTURE_TEST(test_a_late_record_is_still_delivered),
		FIXTURE_TEST(test_a_new_reader_starts_after_what_was_sent),
		FIXTURE_TEST(test_clear_is_no_loss),
		FIXTURE_TEST(test_a_snapshot_outlives_eviction_and_removal),
		FIXTURE_TEST(test_a_stream_ends_only_once_it_is_drained),
		FIXTURE_TEST(test_any_read_size_gives_the_same_bytes),
		FIXTURE_TEST(test_a_snapshot_can_be_read_at_any_offset),
		FIXTURE_TEST(test_a_stream_can_seek_back_within_its_last_read),
		FIXTURE_TEST(test_a_lead_begins_the_next_record_or_else_a_mark),
		FIXTURE_TEST(test_notes_go_only_to_the_files_they_concern),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
