/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names to numbers, for the tens of thousands that a kernel has; uthash
 * would take five times the memory. The names are not copied.
 */
#ifndef BASE_INDEX_H
#define BASE_INDEX_H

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
/* Keeps the first value of a name, and returns where that is. */
u32 *index_add(struct index *x, const char *name, u32 value);
/* 0 if it is not there. */
u32 index_find(const struct index *x, const char *name);
void index_free(struct index *x);

#endif
