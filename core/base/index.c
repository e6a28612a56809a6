// SPDX-License-Identifier: GPL-2.0-only
#include "base/index.h"
#include "base/budget.h"

int index_init(struct index *x, size_t count)
{
	size_t size = 16;

	while (size < count + count / 4 + 1)
		size *= 2;
	x->slots = budget_realloc(NULL, 0, size * sizeof(*x->slots));
	if (!x->slots)
		return -ENOMEM;
	memset(x->slots, 0, size * sizeof(*x->slots));
	x->mask = size - 1;
	return 0;
}

static struct index_slot *index_slot(const struct index *x, const char *name)
{
	u32 hash = 2166136261U; /* FNV-1a */

	for (const char *c = name; *c; c++)
		hash = (hash ^ (u8)*c) * 16777619U;
	while (x->slots[hash & x->mask].name && !streq(x->slots[hash & x->mask].name, name))
		hash++;
	return &x->slots[hash & x->mask];
}

u32 *index_add(struct index *x, const char *name, u32 value)
{
	struct index_slot *slot = index_slot(x, name);

	if (!slot->name)
		*slot = (struct index_slot){ name, value };
	return &slot->value;
}

u32 index_find(const struct index *x, const char *name)
{
	return x->slots ? index_slot(x, name)->value : 0;
}

void index_free(struct index *x)
{
	budget_free(x->slots, (x->mask + 1) * sizeof(*x->slots));
	x->slots = NULL;
}
