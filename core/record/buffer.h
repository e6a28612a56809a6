/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring buffer or perf event array of a user's object, and how what it carries becomes records. */
#pragma once

#include "base/diag.h"
#include "record/layout.h"

#define BUFFER_DATA_MAX (TRACEFS_RECORD_MAX - sizeof(struct tracefs_record))

struct buffer {
	const char *name;
	int fd; /* of its map, once that is loaded; not owned */
	bool is_perf;
	u32 ring_size; /* in bytes; only for a ring buffer */
	struct layout *raw, *typed; /* typed is NULL if the struct is not known */
	const char *struct_name;
	bool is_inferred; /* nobody said that this struct is sent, so its size must fit exactly */
	u16 struct_size;
	/* A struct that ends in a flexible array has that as its last field. */
	bool has_tail;
	u16 tail_offset;
};

/* Fills in the sizes and b->typed, which must exist. */
int buffer_type_set(struct buffer *b, struct ctype type, struct arena *arena, struct diag *d);

/*
 * Sets the size, id and data of a record that has TRACEFS_RECORD_MAX bytes of room. Returns false
 * if the data does not fit.
 */
bool buffer_record_make(const struct buffer *b, const void *data, size_t size,
			struct tracefs_record *out);
