/* SPDX-License-Identifier: GPL-2.0-only */
/* Shows the value of one field. It trusts no offset or length in a record. */
#ifndef RECORD_FIELD_H
#define RECORD_FIELD_H

#include "record/sink.h"

/* data is the record's fields, of which at least the fixed part is there. */
void field_print(struct sink *sink, const struct field *f, const u8 *data, size_t size);

/* Of one that is located. */
struct bytes field_bytes(const struct field *f, const u8 *data, size_t size);

/* False if a user address has to wait for usyms_load(). */
bool fields_ready(struct usyms *usyms, const struct layout *l, const u8 *data, size_t size,
		  struct period when);

#endif
