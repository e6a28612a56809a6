// SPDX-License-Identifier: GPL-2.0-only
#include "record/pretty.h"
#include "stream/reader.h"

/*
 * A stream's read returns about this much at most. That is well below a request's largest size,
 * since the kernel holds back a reply that exactly fills a request, and asks for more.
 */
#define BATCH_MAX (256UL << 10)

#define SEGMENT_SIZE (64UL << 10)

/* A read is lent only from this size on, since less is printed before another thread wakes. */
#define LENT_MIN (16UL << 10)

/* A thread of the reply pool moves a bookmark while the loop may open the next reader from it. */
static pthread_mutex_t bookmarks_lock = PTHREAD_MUTEX_INITIALIZER;

const struct encoding encoding_lines = { "", "", "", printer_print };
const struct encoding encoding_pretty = { PRETTY_RECORD_HEADER, "", "", pretty_record_print };

/* A snapshot is printed in segments, and each can be printed again from where it starts. */
struct segment {
	u64 offset;
	struct place_in_history *places;
};

struct reader {
	struct store *store;
	struct cursor cursor;
	struct bookmark *bookmark; /* set for a stream, unless it is rewound */
	struct snapshot *snapshot; /* set for a snapshot */
	const struct encoding *encoding;
	bool has_printed; /* a record has been printed, so the next needs a separator */
	struct text text;
	u64 text_offset;
	u64 horizon_ns; /* no later record is printed yet */
	u64 held_back_ns; /* the horizon does not pass this */
	struct text lead; /* the line of reader_lead(), of which the text is the beginning */
	struct snapshot *ahead; /* what a stream reads while it is lent */

	/* For a snapshot, each segment ends where the next starts. The last is not printed. */
	vec(struct segment) segments;
	bool knows_end; /* the last segment is the end of the file */
	size_t current; /* the segment that is in the text */
	bool is_whole; /* the text has all of that segment */
	struct arena places;
};

/* Makes a reader of the store's own histories, or of a snapshot's. */
static int reader_new(struct store *s, const struct history *histories, struct selection selection,
		      const struct encoding *encoding, struct reader **out)
{
	struct reader *r = *out = calloc(1, sizeof(*r));

	if (!r)
		return -ENOMEM;
	r->store = s;
	r->encoding = encoding;
	r->horizon_ns = r->held_back_ns = FOREVER;
	return cursor_init(&r->cursor, s, histories, selection);
}

/* Puts a stream at its bookmark, or else at the start. */
static void lanes_place(struct reader *r)
{
	const struct feed *feed = r->cursor.selection.feed;

	hold_mutex(&bookmarks_lock);
	for (size_t i = 0; i < r->cursor.lane_count; i++) {
		struct lane *lane = &r->cursor.lanes[i];

		lane->place = r->bookmark ? r->bookmark->places[i] : (struct place_in_history){};
		/* A probe's stream need not look at what came before the probe. */
		if (feed && lane->place.position < feed->shares[lane->index].start)
			lane->place.position = feed->shares[lane->index].start;
	}
}

int reader_new_stream(struct store *s, struct selection selection, const struct encoding *encoding,
		      struct bookmark *bookmark, struct reader **out)
{
	if (reader_new(s, s->histories, selection, encoding, out))
		return -ENOMEM;
	if (!bookmark->places)
		bookmark->places = calloc((*out)->cursor.lane_count, sizeof(*bookmark->places));
	if (!bookmark->places)
		return -ENOMEM;
	(*out)->bookmark = bookmark;
	lanes_place(*out);
	return 0;
}

void reader_rewind(struct reader *r)
{
	r->bookmark = NULL;
	lanes_place(r);
	r->has_printed = false;
	r->text.length = r->text_offset = 0;
}

/* Adds a segment that starts at the cursor, and at that offset of the file. */
static int segment_add(struct reader *r, u64 offset)
{
	struct place_in_history *places =
		arena_alloc(&r->places, r->cursor.lane_count * sizeof(*places));

	if (!places)
		return -ENOMEM;
	for (size_t i = 0; i < r->cursor.lane_count; i++)
		places[i] = r->cursor.lanes[i].place;
	return vec_add(&r->segments, (struct segment){ offset, places });
}

static void segment_begin(struct reader *r, size_t number)
{
	for (size_t i = 0; i < r->cursor.lane_count; i++)
		r->cursor.lanes[i].place = r->segments.items[number].places[i];
	r->current = number;
	r->text_offset = r->segments.items[number].offset;
	r->text.length = 0;
	r->is_whole = false;
	r->has_printed = number;
	if (!number)
		text_puts(&r->text, r->encoding->head);
}

int reader_new_snapshot(struct snapshot *snapshot, const struct encoding *encoding,
			struct reader **out)
{
	if (reader_new(snapshot->store, snapshot->histories, snapshot->selection, encoding, out) ||
	    segment_add(*out, 0))
		return -ENOMEM;
	(*out)->snapshot = snapshot_get(snapshot);
	segment_begin(*out, 0);
	return 0;
}

void reader_free(struct reader *r)
{
	if (!r)
		return;
	cursor_free(&r->cursor);
	snapshot_put(r->snapshot);
	text_free(&r->text);
	text_free(&r->lead);
	vec_free(&r->segments);
	arena_free(&r->places);
	free(r);
}

void bookmark_free(struct bookmark *b)
{
	free(b->places);
}

static bool has_ended(const struct reader *r)
{
	const struct feed *feed = r->cursor.selection.feed;

	if (r->ahead)
		return false;
	return r->snapshot || r->store->ended || (feed && feed_has_ended(feed));
}

static void stream_begin(struct reader *r)
{
	bool whole = has_ended(r) || r->cursor.selection.cpu != NO_CPU;

	r->horizon_ns = min(whole ? FOREVER : r->store->horizon_ns, r->held_back_ns);
	cursor_begin(&r->cursor);
}

/* A stream's line that does not fit is left for the next read, as its rest would cost a read. */
static noinline int last_record_settle(struct reader *r, size_t start, size_t length)
{
	if (!r->snapshot && start && r->text.length > length) {
		r->text.length = start;
	} else {
		r->has_printed = true;
		cursor_advance(&r->cursor);
	}
	return -EINPROGRESS;
}

/* Appends records until the text has that length (-EINPROGRESS), or returns why it stopped. */
static __always_inline int records_print(struct reader *r, struct printer *p, size_t length,
					 const struct encoding *encoding)
{
	u64 horizon_ns = r->horizon_ns;
	struct text *text = &r->text;

	for (;;) {
		int cpu;
		const struct tracefs_record *record = cursor_peek(&r->cursor, &cpu);
		size_t before = text->length;

		if (!record || record->time_ns > horizon_ns)
			return has_ended(r) ? 0 : -EAGAIN;
		if (*encoding->head && !r->has_printed && !r->snapshot)
			text_puts(text, encoding->head);
		if (*encoding->separator && r->has_printed)
			text_puts(text, encoding->separator);
		if (unlikely(!encoding->print(p, record, cpu, text) || text->failed)) {
			int ret = text->failed ? -ENOMEM : -ENODATA;

			text->length = before;
			text->failed = false;
			return ret;
		}
		if (unlikely(text->length >= length))
			return last_record_settle(r, before, length);
		r->has_printed = true;
		cursor_advance(&r->cursor);
	}
}

static int text_extend(struct reader *r, struct printer *p, size_t length)
{
	/* Plain lines get a loop of their own, with a direct call. */
	if (r->encoding == &encoding_lines)
		return records_print(r, p, length, &encoding_lines);
	return records_print(r, p, length, r->encoding);
}

/* Replaces a stream's text by the next records. Returns 1, or why there are none. */
static int text_refill(struct reader *r, struct printer *p, size_t size)
{
	size_t old_length = r->text.length;
	int ret, cpu;

	if (!r->ahead)
		stream_begin(r);
	if (!has_ended(r) && !cursor_peek(&r->cursor, &cpu))
		return -EAGAIN;
	r->text.length = 0;
	ret = text_extend(r, p, min(size, BATCH_MAX));
	if (r->bookmark) {
		hold_mutex(&bookmarks_lock);
		for (size_t i = 0; i < r->cursor.lane_count; i++) {
			const struct place_in_history *here = &r->cursor.lanes[i].place;
			struct place_in_history *saved = &r->bookmark->places[i];

			saved->position = max(saved->position, here->position);
			saved->weight = max(saved->weight, here->weight);
		}
		__atomic_fetch_add(&r->store->unread, r->cursor.unread, __ATOMIC_RELAXED);
	}
	r->cursor.unread = 0;
	if (r->text.length) {
		r->text_offset += old_length;
		return 1;
	}
	/* The old text is intact and stays, unless a record failed half way through printing. */
	if (ret == -ENOMEM || ret == -ENODATA)
		r->text_offset += old_length;
	else
		r->text.length = old_length;
	return ret;
}

/* Does as text_refill(), but the new text begins with the bytes that reader_lead() has given. */
static int lead_settle(struct reader *r, struct printer *p, size_t size)
{
	size_t given = r->text.length;
	struct text records;
	int ret;

	r->text.length = 0;
	ret = text_refill(r, p, given + size);
	if (ret < 0) {
		text_add(&r->text, r->lead.data, given);
		return ret;
	}
	if (r->text.length < given || memcmp(r->text.data, r->lead.data, given) != 0) {
		records = r->text;
		r->text = r->lead;
		r->lead = records;
		text_add(&r->text, records.data, records.length);
	}
	text_free(&r->lead);
	return r->text.failed ? -ENOMEM : 1;
}

bool reader_lead(struct reader *r, struct printer *p, u64 offset, const char **data)
{
	if (offset != r->text_offset + r->text.length)
		return false;
	if (!r->lead.length) {
		struct {
			struct tracefs_record head;
			char text[sizeof("paused")];
		} mark = { { .id = ID_MARK, .time_ns = now_ns() }, "paused" };

		mark.head.size = sizeof(mark.head) + strlen(mark.text);
		if (r->encoding == &encoding_pretty)
			text_putc(&r->lead, '\n');
		else
			printer_print(p, &mark.head, NO_CPU, &r->lead);
		/* With this room, adding the line's bytes to the text cannot fail. */
		if (r->lead.failed || !text_reserve(&r->text, r->lead.length)) {
			text_free(&r->lead);
			r->text.failed = false;
			return false;
		}
		r->text_offset = offset;
		r->text.length = 0;
	}
	*data = r->text.data + r->text.length;
	text_putc(&r->text, r->lead.data[r->text.length]);
	if (r->text.length == r->lead.length)
		text_free(&r->lead);
	return true;
}

void reader_hold_back(struct reader *r, u64 time_ns)
{
	r->held_back_ns = time_ns;
}

static int segment_finish(struct reader *r, struct printer *p)
{
	size_t next = r->current + 1;
	bool is_last;
	u64 end;
	int ret;

	cursor_begin(&r->cursor);
	ret = text_extend(r, p, SEGMENT_SIZE);
	is_last = !ret;
	if (ret && ret != -EINPROGRESS)
		return ret;
	if (is_last)
		text_puts(&r->text, r->encoding->tail);
	end = r->text_offset + r->text.length;
	if (r->text.failed || (next == r->segments.count && segment_add(r, end)))
		ret = -ENOMEM;
	else /* If a symbol's name has been forgotten since, the later offsets would be wrong. */
		ret = r->segments.items[next].offset == end ? 0 : -EIO;
	if (ret) {
		text_free(&r->text);
		segment_begin(r, r->current);
		return ret;
	}
	r->knows_end |= is_last;
	r->is_whole = true;
	return 0;
}

/* Does as reader_read() for a snapshot, and stops at the end of a segment. */
static ssize_t segment_read(struct reader *r, struct printer *p, u64 offset, size_t size,
			    const char **data)
{
	size_t number = r->current;
	u64 into;
	int ret;

	/* Find the last segment that starts at or before the offset. */
	while (r->segments.items[number].offset > offset)
		number--;
	while (number + 1 < r->segments.count && r->segments.items[number + 1].offset <= offset)
		number++;

	if (r->knows_end && number + 1 == r->segments.count)
		return 0;
	if (number != r->current)
		segment_begin(r, number);
	ret = r->is_whole ? 0 : segment_finish(r, p);
	if (ret)
		return ret;
	into = offset - r->text_offset;
	if (into >= r->text.length)
		return r->knows_end ? 0 : -EINPROGRESS;
	*data = r->text.data + into;
	return (ssize_t)min(size, r->text.length - into);
}

ssize_t reader_read(struct reader *r, struct printer *p, u64 offset, size_t size, const char **data)
{
	if (r->snapshot)
		return segment_read(r, p, offset, size, data);
	if (offset < r->text_offset)
		return -ESPIPE;
	if (offset >= r->text_offset + r->text.length) {
		u64 skipped = offset - r->text_offset - r->text.length;
		size_t wanted = min(skipped, BATCH_MAX) + size;
		int ret = r->lead.length ? lead_settle(r, p, wanted) : text_refill(r, p, wanted);

		if (ret <= 0)
			return ret;
		if (offset >= r->text_offset + r->text.length)
			return -EINPROGRESS;
	}
	*data = r->text.data + (offset - r->text_offset);
	return (ssize_t)min(size, r->text_offset + r->text.length - offset);
}

u64 reader_size(const struct reader *r)
{
	return r->segments.items[r->segments.count - 1].offset;
}

void reader_rest(struct reader *r)
{
	text_free(&r->text);
	segment_begin(r, 0);
}

bool reader_lend(struct reader *r, u64 offset, size_t size)
{
	const struct cursor *c = &r->cursor;
	const struct tracefs_record *first;
	u64 backlog = 0; /* the bytes of the records that are yet to be passed, selected or not */
	int cpu;

	if (size < LENT_MIN || r->lead.length)
		return false;
	if (r->snapshot)
		return true;
	for (const struct lane *l = c->lanes; l < c->lanes + c->lane_count; l++)
		backlog += c->histories[l->index].end -
			   max(l->place.position, c->histories[l->index].start);
	if (offset != r->text_offset + r->text.length || backlog < LENT_MIN)
		return false;
	stream_begin(r);
	first = cursor_peek(&r->cursor, &cpu);
	if (!first || first->time_ns > r->horizon_ns)
		return false;
	if (snapshot_take_ahead(r->store, &r->cursor, &r->horizon_ns, &r->ahead)) {
		reader_take_back(r);
		return false;
	}
	r->cursor.histories = r->ahead->histories;
	return true;
}

void reader_take_back(struct reader *r)
{
	if (!r->ahead)
		return;
	r->cursor.histories = r->store->histories;
	snapshot_put(r->ahead);
	r->ahead = NULL;
}
