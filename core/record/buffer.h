/* SPDX-License-Identifier: GPL-2.0-only */
/* A ring buffer or perf event array of a user's object, and how what it carries becomes records. */
#ifndef RECORD_BUFFER_H
#define RECORD_BUFFER_H

#include "base/diag.h"
#include "record/layout.h"

#define BUFFER_DATA_MAX (TRACEFS_RECORD_MAX - sizeof(struct tracefs_record))

struct buffer {
	const char *name;
	int fd; /* of its map, once that is loaded; not owned */
	bool is_perf;
	u32 ring_size; /* unless it is that */
	struct layout *raw, *typed; /* the second is NULL if its struct is not known */
	const char *struct_name;
	bool is_inferred; /* nobody said that this struct is sent, so its size must fit exactly */
	u16 struct_size;
	/* A struct that ends in a flexible array has that as its last field. */
	bool has_tail;
	u16 tail_offset;
};

/* Fills in b->typed, which is there and has no fields yet, and the sizes. */
int buffer_type_set(struct buffer *b, struct ctype type, struct arena *arena, struct diag *d);

/*
 * Gives the record, which has TRACEFS_RECORD_MAX bytes of room, its size, id and data.
 * False if they do not fit.
 */
bool buffer_record_make(const struct buffer *b, const void *data, size_t size,
			struct tracefs_record *out);

#endif
