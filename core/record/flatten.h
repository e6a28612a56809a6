/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a type in a user's BTF into fields: one for each member, however deep it lies. */
#pragma once

#include "base/diag.h"
#include "record/layout.h"

/* A type may be larger than a record, so a leaf has its own offset, and that in its field is 0. */
struct leaf {
	struct field field;
	struct ctype type; /* for an array, the type of its elements */
	size_t offset;
};

struct leaves {
	struct leaf *items;
	size_t count;
};

/* A plain name has only letters, digits, "_" and ".", so no output format has to escape it. */
bool is_plain_name(const char *name);

/* Lists the leaves as NAME, NAME.member or NAME.0.member. All of them lie in the arena. */
int type_flatten(struct ctype type, const char *name, struct arena *arena, struct leaves *out,
		 struct diag *d);
/* Gives an empty layout the size of the type, and its fields. A lone number is called "value". */
int layout_of_type(struct layout *l, struct ctype type, struct arena *arena, struct diag *d);
