// SPDX-License-Identifier: GPL-2.0-only
/* Each routine stores the linked field of a record, from an address that the emitter found. */
#include "runtime/field.h"

void field_string(struct scratch *s, u64 address)
{
	struct store t = linked_field(s, 0);

	string_store(&t, address, LINKED(field, bound));
}

/* Stores an array of strings, in which each element has its own locator and status. */
void field_strings(struct scratch *s, u64 vector, u64 count)
{
	ROLLED
	for (u64 i = 0; i < count; i++) {
		struct store t = linked_field(s, i);
		u64 entry;

		t.space = LINKED(field, entry_space);
		if (memory_read(LINKED(field, space), &entry, sizeof(entry),
				vector + i * sizeof(entry)))
			*t.status = STATUS_FAULT;
		else
			string_store(&t, entry, LINKED(field, bound));
	}
}

void field_argv(struct scratch *s, u64 vector)
{
	struct store t = linked_field(s, 0);

	argv_store(&t, vector, sizeof(u64), LINKED(field, entry_space));
}

void field_bytes(struct scratch *s, u64 size, u64 address)
{
	struct store t = linked_field(s, 0);

	bytes_store(&t, address, size, LINKED(field, unit));
}

/* The path lies at that offset of its struct, so the offset alone stands for a NULL pointer. */
void field_path(struct scratch *s, u64 path, u64 offset)
{
	struct store t = linked_field(s, 0);

	if (!path || path == offset)
		*t.status = STATUS_NULL;
	else
		path_store(&t, LINKED(field, spelling), path);
}

/* Copies a field that a span or a system call has kept, with its status. */
void field_kept(struct scratch *s, const u8 *fields, u64 locator_at, u64 status_at)
{
	const struct locator *from = (const void *)fields + locator_at;
	struct store t = linked_field(s, 0);

	t.space = SPACE_OWN;
	*t.status = fields[status_at];
	bytes_store(&t, (u64)fields + from->offset, from->length, LINKED(field, unit));
}

/* Spells a text for a filter or a span's key. Returns what bpf_probe_read_kernel_str() does. */
long path_read(struct scratch *s, u64 path, void *to, u64 size)
{
	u8 ignored;
	const u8 *text = text_spell(s, LINKED(field, spelling), path, &ignored);

	return text ? bpf_probe_read_kernel_str(to, size, text) : -EFAULT;
}

/* Zeroes what follows a text's NUL, except in the first bytes, which it shares with other members. */
void text_tail_clear(u8 *text, u64 size, u64 shared)
{
	u64 mask = ~0ULL;

	ROLLED
	for (u64 i = 0; i < size; i++) {
		s64 byte = text[i] & mask;

		if (i >= shared)
			text[i] = byte;
		opaque(byte);
		mask = -byte >> 63;
	}
}
