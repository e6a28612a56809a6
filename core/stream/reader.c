// SPDX-License-Identifier: GPL-2.0-only
#include "stream/reader.h"

/*
 * Well below a request's largest size: the kernel holds back a reply that
 * exactly fills one, and asks for more.
 */
#define BATCH_MAX (256UL << 10)

const struct encoding encoding_lines = { "", "", "", printer_print };

struct reader {
	struct store *store;
	struct cursor cursor;
	struct bookmark *bookmark; /* of a stream */
	struct snapshot *snapshot; /* else */
	const struct encoding *encoding;
	bool has_printed; /* a record */
	bool began, finished; /* with the encoding's head and tail */
	struct text text;
	u64 text_offset;
};

static struct reader *reader_alloc(struct store *s, const struct encoding *encoding)
{
	struct reader *r = calloc(1, sizeof(*r));

	if (r) {
		r->store = s;
		r->encoding = encoding;
	}
	return r;
}

static int reader_finish(struct reader *r, int ret, struct reader **out)
{
	if (ret)
		reader_free(r);
	else
		*out = r;
	return ret;
}

int reader_new_stream(struct store *s, struct selection selection, struct bookmark *bookmark,
		      struct reader **out)
{
	struct reader *r = reader_alloc(s, &encoding_lines);
	int ret = r ? cursor_init(&r->cursor, s, s->histories, selection) : -ENOMEM;

	if (!ret && !bookmark->places)
		bookmark->places = calloc(r->cursor.lane_count, sizeof(*bookmark->places));
	if (ret || !bookmark->places)
		return reader_finish(r, -ENOMEM, out);
	r->bookmark = bookmark;
	for (size_t i = 0; i < r->cursor.lane_count; i++) {
		struct place_in_history *place = &r->cursor.lanes[i].place;

		*place = bookmark->places[i];
		if (selection.feed)
			place->position =
				max(place->position,
				    selection.feed->shares[r->cursor.lanes[i].index].start);
	}
	return reader_finish(r, 0, out);
}

int reader_new_snapshot(struct store *s, struct selection selection,
			const struct encoding *encoding, struct reader **out)
{
	struct reader *r = reader_alloc(s, encoding);
	int ret = r ? snapshot_take(s, selection, &r->snapshot) : -ENOMEM;

	return reader_finish(r, ret ?: snapshot_cursor(r->snapshot, selection, &r->cursor), out);
}

void reader_free(struct reader *r)
{
	if (!r)
		return;
	cursor_free(&r->cursor);
	snapshot_free(r->snapshot);
	text_free(&r->text);
	free(r);
}

void bookmark_free(struct bookmark *b)
{
	free(b->places);
	b->places = NULL;
}

static void bookmark_update(struct reader *r)
{
	for (size_t i = 0; r->bookmark && i < r->cursor.lane_count; i++) {
		const struct place_in_history *here = &r->cursor.lanes[i].place;
		struct place_in_history *mark = &r->bookmark->places[i];

		mark->position = max(mark->position, here->position);
		mark->weight = max(mark->weight, here->weight);
	}
}

static bool has_ended(const struct reader *r)
{
	const struct feed *feed = r->cursor.selection.feed;

	return r->snapshot || r->store->ended || (feed && feed_has_ended(feed));
}

/* Appends records until the text has that length. Returns why it stopped short. */
static __always_inline int records_print(struct reader *r, struct printer *p, size_t length,
					 const struct encoding *encoding)
{
	bool whole = has_ended(r) || r->cursor.selection.cpu != NO_CPU;
	u64 horizon_ns = whole ? ~0ULL : r->store->horizon_ns;
	struct text *text = &r->text;

	while (text->length < length) {
		int cpu;
		const struct tracefs_record *record = cursor_peek(&r->cursor, &cpu);
		size_t before = text->length;

		if (!record || record->time_ns > horizon_ns)
			return has_ended(r) ? 0 : -EAGAIN;
		if (*encoding->separator && r->has_printed)
			text_puts(text, encoding->separator);
		if (unlikely(!encoding->print(p, record, cpu, text) || text->failed)) {
			int ret = text->failed ? -ENOMEM : -ENODATA;

			text->length = before;
			text->failed = false;
			return ret;
		}
		r->has_printed = true;
		cursor_advance(&r->cursor);
	}
	return -EINPROGRESS;
}

/* Replaces the text by the next, unless there is none. */
static int text_refill(struct reader *r, struct printer *p, size_t size)
{
	size_t old_length = r->text.length;
	int ret, cpu;

	cursor_begin(&r->cursor);
	if (r->finished || (!has_ended(r) && !cursor_peek(&r->cursor, &cpu)))
		return has_ended(r) ? 0 : -EAGAIN;
	r->text.length = 0;
	if (!r->began)
		text_puts(&r->text, r->encoding->head);
	r->began = true;
	size = r->text.length + min(size, BATCH_MAX);
	/* Plain lines get a loop of their own, with a direct call. */
	ret = r->encoding == &encoding_lines ? records_print(r, p, size, &encoding_lines) :
					       records_print(r, p, size, r->encoding);
	if (!ret && r->snapshot) {
		text_puts(&r->text, r->encoding->tail);
		r->finished = true;
	}
	bookmark_update(r);
	if (r->text.length) {
		r->text_offset += old_length;
		return 1;
	}
	/* Nothing was written over, unless a record failed half way. */
	if (ret == -ENOMEM || ret == -ENODATA)
		r->text_offset += old_length;
	else
		r->text.length = old_length;
	return ret;
}

static void reader_rewind(struct reader *r)
{
	for (size_t i = 0; i < r->cursor.lane_count; i++)
		r->cursor.lanes[i].place = (struct place_in_history){};
	r->text.length = r->text_offset = 0;
	r->began = r->has_printed = r->finished = false;
}

ssize_t reader_read(struct reader *r, struct printer *p, u64 offset, size_t size, const char **data)
{
	if (offset < r->text_offset && !r->snapshot)
		return -ESPIPE;
	if (offset < r->text_offset)
		reader_rewind(r);
	if (offset >= r->text_offset + r->text.length) {
		u64 skipped = offset - r->text_offset - r->text.length;
		int ret = text_refill(r, p, min(skipped, BATCH_MAX) + size);

		if (ret <= 0)
			return ret;
		if (offset >= r->text_offset + r->text.length)
			return -EINPROGRESS;
	}
	*data = r->text.data + (offset - r->text_offset);
	return (ssize_t)min(size, r->text_offset + r->text.length - offset);
}
