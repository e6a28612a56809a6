// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/types.h"

/* Making an index costs about as much as this many searches from end to end. */
#define SEARCHES_BEFORE_INDEX 4

struct types *types_read(const char *path, const char *module,
			 struct types *base)
{
	struct types *t = calloc(1, sizeof(*t) + strlen(module) + 1);

	if (!t)
		return NULL;
	memcpy(t->module, module, strlen(module) + 1);
	t->first_id = base ? btf__type_cnt(base->btf) : 1;
	t->btf = btf__parse_raw_split(path, base ? base->btf : NULL);
	if (t->btf)
		return t;
	free(t);
	return NULL;
}

void types_free(struct types *t)
{
	if (!t)
		return;
	index_free(&t->functions.index);
	index_free(&t->structs.index);
	btf__free(t->btf);
	free(t);
}

/* NULL if the type is of another kind. */
static const char *name_of(const struct types *t, u32 id, int kind)
{
	const struct btf_type *type = btf__type_by_id(t->btf, id);

	return btf_kind(type) == kind ?
		       btf__name_by_offset(t->btf, type->name_off) :
		       NULL;
}

static int index_make(const struct types *t, struct index *x, int kind)
{
	u32 end = btf__type_cnt(t->btf), count = 0;

	for (u32 id = t->first_id; id < end; id++)
		count += btf_kind(btf__type_by_id(t->btf, id)) == kind;
	if (index_init(x, count))
		return -ENOMEM;
	for (u32 id = t->first_id; id < end; id++) {
		const char *name = name_of(t, id, kind);

		if (name)
			index_add(x, name, id);
	}
	return 0;
}

static u32 types_find(const struct types *t, struct kind_index *x, int kind,
		      const char *wanted)
{
	u32 end = btf__type_cnt(t->btf), id;

	if (x->index.slots ||
	    (x->searched / SEARCHES_BEFORE_INDEX >= end - t->first_id &&
	     !index_make(t, &x->index, kind)))
		return index_find(&x->index, wanted);
	for (id = t->first_id; id < end; id++) {
		const char *name = name_of(t, id, kind);

		if (name && *name == *wanted && streq(name, wanted))
			break;
	}
	x->searched += id - t->first_id;
	return id < end ? id : 0;
}

u32 types_function(struct types *t, const char *name)
{
	return t ? types_find(t, &t->functions, BTF_KIND_FUNC, name) : 0;
}

u32 types_struct(struct types *t, const char *name)
{
	return t ? types_find(t, &t->structs, BTF_KIND_STRUCT, name) : 0;
}
