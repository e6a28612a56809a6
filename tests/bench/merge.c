// SPDX-License-Identifier: GPL-2.0-only
/*
 * merge CPUS RECORDS: spreads the records over made-up CPUs at random, and
 * takes them back in time order. parts/merge counts the work in merge_all().
 */
#include <err.h>

#include "stream/cursor.h"

/* About what one read of 128 KiB takes; each read begins the cursor anew. */
#define RECORDS_PER_READ 2048

static void store_fill(struct store *s, u16 id, u64 records)
{
	unsigned short seed[3] = {};

	for (u64 time_ns = 1; time_ns <= records; time_ns++) {
		struct tracefs_record record = { .size = sizeof(record),
						 .id = id,
						 .time_ns = time_ns };

		store_accept(s, (int)(erand48(seed) * s->cpu_count), &record, 1);
	}
}

/* Returns how many came in order. Not static, so that it keeps its name. */
u64 merge_all(struct cursor *c);

noinline u64 merge_all(struct cursor *c)
{
	for (u64 count = 0;; count++) {
		const struct tracefs_record *record;
		int cpu;

		if (count % RECORDS_PER_READ == 0)
			cursor_begin(c);
		record = cursor_peek(c, &cpu);
		if (!record || record->time_ns != count + 1)
			return count;
		cursor_advance(c);
	}
}

static void feed_forget(struct feed *feed)
{
}

int main(int argc, char **argv)
{
	int cpus = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
	u64 records = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
	struct feed feed = { .release = feed_forget };
	struct layout layout = {};
	struct cursor cursor;
	struct store store;

	if (cpus < 1 || !records)
		errx(2, "usage: merge CPUS RECORDS");
	if (store_init(&store, cpus, 2 * records * sizeof(struct tracefs_record)) ||
	    store_feed_add(&store, &feed) || store_layout_add(&store, &feed, &layout) ||
	    cursor_init(&cursor, &store, store.histories, (struct selection){ NO_CPU, NULL }))
		errx(1, "out of memory");
	store_fill(&store, layout.id, records);
	if (merge_all(&cursor) != records)
		errx(1, "a record is missing or out of order");
	cursor_free(&cursor);
	store_free(&store);
	return 0;
}
