// SPDX-License-Identifier: GPL-2.0-only
#include "record/field.h"
#include "state/unfinished.h"

/* Makes the key that the entry's end would make. */
static void key_make(const struct unfinished *u, const u8 *kept, size_t kept_size, u8 *key)
{
	const struct layout *keys = u->table->format.keys;
	size_t end = keys->size, room = layout_kept_size(keys);

	memset(key, 0, room);
	for (size_t i = 0; i < keys->field_count; i++) {
		const struct field *from = &u->kept->fields[i], *to = &keys->fields[i];
		struct locator locator = { end, 0 };
		struct bytes value;

		if (to->status && from->status)
			key[to->status] = kept[from->status];
		if (to->process)
			memcpy(key + to->process, kept + from->process, sizeof(u64));
		if (!shape_is_located(to->shape)) {
			memcpy(key + to->offset, kept + from->offset, field_fixed_size(to));
			continue;
		}
		value = field_bytes(from, kept, kept_size);
		locator.length = min(value.size, room - end);
		memcpy(key + to->offset, &locator, sizeof(locator));
		memcpy(key + end, value.data, locator.length);
		end += locator.length;
	}
}

/* The table is read first, so that an entry that ends meanwhile is not counted twice. */
int unfinished_visit(void *unfinished, cell_visitor *visit, void *context)
{
	struct unfinished *u = unfinished;
	u64 key[LIMIT_KEY_BYTES / sizeof(u64)], counts[SPAN_COUNTERS];
	struct open_spans open = {};
	const struct open_span *one;
	int ret = table_visit(u->table, visit, context) ?: span_read(u->span, u->kernel, &open);

	if (ret == -EPERM || ret == -EOPNOTSUPP) {
		span_count(u->span, counts);
		u->unread = counts[SPAN_OPEN];
		open_spans_free(&open);
		return 0;
	}
	while (!ret && (one = open_spans_next(&open, &ret))) {
		const struct tracefs_record *entry = one->record;
		u64 since = entry->time_ns, until = min(u->until_ns, open.time_ns);
		struct cell cell = { .count = 1, .sum = until - since, .first_ns = since };

		if (since < u->from_ns || since > until)
			continue;
		key_make(u, (const u8 *)(entry + 1), entry->size - sizeof(*entry), (u8 *)key);
		ret = visit(context, (const u8 *)key, &cell, 0);
	}
	open_spans_free(&open);
	return ret;
}
