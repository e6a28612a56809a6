/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows the values of fields. It trusts no offset or length in a record. */
#pragma once

#include "record/sink.h"

/* Prints one field. The data is all of a record's fields, and has at least the fixed part. */
void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size);

/* Returns the bytes of a field's value, or none if its locator points out of bounds. */
struct bytes field_bytes(const struct field *f, const u8 *data, size_t size);

/* Returns false if a user address has to wait for usyms_load(). */
bool fields_ready(const struct sink *sink, const struct layout *l, const u8 *data, size_t size,
		  struct period when);

/* stack.c has the rest. These two append an unescaped name to the scratch text. */
void user_address_name(struct sink *sink, pid_t pid, u64 address, enum frame_style style);
/* An offset above slack follows as +0xN. */
void address_name(struct sink *sink, u64 address, u64 slack);

/* Prints a return address as FUNCTION+0xN. */
void caller_print(struct sink *sink, const struct field *f, u64 address);

void stack_print(struct sink *sink, const struct field *f, struct bytes stack, bool is_cut);
/* Returns false if a frame of this stack has to wait for usyms_load(). */
bool stack_ready(const struct sink *sink, const struct field *f, struct bytes stack,
		 struct period when);

/* Prints a separator, which follows each frame of a list. */
void frame_end(struct sink *sink);
/* Takes back the last separator of the list that began at start, and closes the list. */
void frames_end(struct sink *sink, size_t start);
