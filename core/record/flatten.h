/* SPDX-License-Identifier: GPL-2.0-only */
/* From a type in a user's BTF to fields: one for each member, however deep it lies. */
#ifndef RECORD_FLATTEN_H
#define RECORD_FLATTEN_H

#include "base/diag.h"
#include "record/layout.h"

/* A field's own offset reaches no further than a record does, so here that is 0. */
struct leaf {
	struct field field;
	struct ctype type; /* of an array, that of its elements */
	size_t offset;
};

struct leaves {
	struct leaf *items;
	size_t count;
};

/* Letters, digits, "_" and ".": a name from a user's object that any output can have as it is. */
bool is_plain_name(const char *name);

/* They are called NAME, NAME.member or NAME.0.member. All of it lies in the arena. */
int type_flatten(struct ctype type, const char *name, struct arena *arena, struct leaves *out,
		 struct diag *d);
/* Gives the layout the size of the type, and its fields. A lone number is called "value". */
int layout_of_type(struct layout *l, struct ctype type, struct arena *arena, struct diag *d);

#endif
