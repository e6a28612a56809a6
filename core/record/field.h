/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows the value of one field. It trusts no offset or length in a record. */
#pragma once

#include "record/sink.h"

/* Prints one field. The data is all of a record's fields, and has at least the fixed part. */
void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size);

/* Returns the bytes that a field's locator points to, or none if they are out of bounds. */
struct bytes field_bytes(const struct field *f, const u8 *data, size_t size);

/* Returns false if a user address has to wait for usyms_load(). */
bool fields_ready(const struct sink *sink, const struct layout *l, const u8 *data, size_t size,
		  struct period when);
