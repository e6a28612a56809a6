/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stores fields of variable size, which lie behind a record's fixed part. The scratch's cursor says
 * where the next one goes. A read may overshoot the record's capacity, since the scratch has room
 * behind the record; what does not fit is then cut off.
 */
#pragma once

#include "runtime/packet.h"
#include "runtime/socket.h"

/* This describes one field that is being stored. Its status starts as STATUS_OK. */
struct store {
	struct scratch *scratch;
	struct locator *locator;
	u8 *status;
	u64 capacity; /* of all the record's fields */
	u64 longest; /* the most bytes that are kept of this field, without a NUL */
	u64 space;
};

INLINE u8 *record_fields(struct scratch *s)
{
	return s->record + sizeof(struct tracefs_record);
}

/* Returns where the field's bytes go, or sets the field's status and returns NULL. */
INLINE u8 *store_begin(const struct store *t)
{
	u64 at = VOLATILE(t->scratch->cursor);

	if (at <= t->capacity)
		return record_fields(t->scratch) + at;
	*t->status = STATUS_FAULT;
	return NULL;
}

/* Gives the field the size bytes at the cursor, cut to whole units if there are too many. */
INLINE void store_end(const struct store *t, u64 size, u64 allowed, u64 unit)
{
	u64 at = VOLATILE(t->scratch->cursor), room = t->capacity - at;

	if (size > room || size > allowed) {
		*t->status = STATUS_CUT;
		size = min(room, t->longest) & -unit;
	}
	t->locator->offset = at;
	t->locator->length = size;
	t->scratch->cursor = at + size;
}

INLINE bool store_is_null(const struct store *t, u64 address)
{
	if (t->space == SPACE_OWN || address)
		return false;
	*t->status = STATUS_NULL;
	return true;
}

/* The bound is the size of the array that the string lies in, or 0. */
INLINE void string_store(const struct store *t, u64 address, u64 bound)
{
	/* A byte more than is kept tells a string at the limit from a longer one. */
	u64 most = bound && bound <= t->longest ? bound + 1 : t->longest + 2;
	u8 *to = store_is_null(t, address) ? NULL : store_begin(t);
	long size;

	if (!to)
		return;
	if (is_user(t->space, address))
		size = bpf_probe_read_user_str(to, most, (void *)address);
	else
		size = bpf_probe_read_kernel_str(to, most, (void *)address);
	if (size < 0)
		*t->status = STATUS_FAULT;
	else /* For an empty user string the helper does not count the NUL. */
		store_end(t, size ?: 1, t->longest + 1, 1);
}

/* Stores a list, a struct or "bytes", whose size is known before it is read. */
INLINE void bytes_store(const struct store *t, u64 address, u64 size, u64 unit)
{
	u8 *to = store_is_null(t, address) ? NULL : store_begin(t);
	u64 read = size;

	if (!to)
		return;
	opaque(read);
	if (read > t->longest)
		read = t->longest;
	if (memory_read(t->space, to, read, address))
		*t->status = STATUS_FAULT;
	else
		store_end(t, size, t->longest, unit);
}

/* Stores the strings of a vector that ends with NULL, one after another. */
INLINE void argv_store(const struct store *t, u64 vector, u64 pointer_size, u64 entry_space)
{
	struct store each = *t;
	u64 start = VOLATILE(t->scratch->cursor);

	if (store_is_null(t, vector))
		return;
	each.space = entry_space;
	ROLLED
	for (u64 i = 0; VOLATILE(*t->status) == STATUS_OK; i++) {
		u64 entry = 0;
		long error = memory_read(t->space, &entry, pointer_size, vector + i * pointer_size);

		if (error && !i) {
			*t->status = STATUS_FAULT;
			return;
		}
		if (!error && !entry)
			break;
		if (error || i == LIMIT_ARRAY) {
			*t->status = STATUS_CUT;
			break;
		}
		string_store(&each, entry, 0);
	}
	if (VOLATILE(*t->status) != STATUS_OK)
		*t->status = STATUS_CUT;
	t->locator->offset = start;
	t->locator->length = VOLATILE(t->scratch->cursor) - start;
}

/* Returns the text of the struct at that address, or NULL. It may set the status. */
INLINE const u8 *text_spell(struct scratch *s, u64 spelling, u64 address, u8 *status)
{
	if (spelling == SPELL_SOCKET)
		return socket_spell(s, address);
	if (spelling == SPELL_PACKET)
		return packet_spell(s, address);
	return path_or_socket_spell(s, address, spelling == SPELL_FILE, status);
}

INLINE void path_store(const struct store *t, u64 spelling, u64 address)
{
	const u8 *text = text_spell(t->scratch, spelling, address, t->status);
	struct store own = *t;

	own.space = SPACE_OWN;
	if (text)
		string_store(&own, (u64)text, 0);
	else
		*t->status = STATUS_FAULT;
}

/* Returns the field that the emitter has linked, or that element of an array of strings. */
INLINE struct store linked_field(struct scratch *s, u64 element)
{
	return (struct store){ s,
			       (struct locator *)(record_fields(s) + LINKED(field, locator)) +
				       element,
			       record_fields(s) + LINKED(field, status) + element,
			       LINKED(field, capacity),
			       LINKED(field, longest),
			       LINKED(field, space) };
}
