/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An index maps names to numbers. A kernel has tens of thousands of names, for which uthash would
 * take five times the memory. The names are not copied.
 */
#pragma once

#include "base/base.h"

struct index {
	struct index_slot {
		const char *name;
		u32 value;
	} * slots;
	size_t mask;
};

/* Makes room for count names. Returns 0 or -ENOMEM. */
int index_init(struct index *x, size_t count);
/* Adds the name unless it is there already. Returns where its value is kept. */
u32 *index_add(struct index *x, const char *name, u32 value);
/* Returns the name's value, or 0 if the name is not there. */
u32 index_find(const struct index *x, const char *name);
void index_free(struct index *x);
