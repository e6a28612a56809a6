// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <sys/mman.h>

#include "kernel/types.h"

/* Making an index costs about as much as this many searches from end to end. */
#define SEARCHES_BEFORE_INDEX 4
#define AMBIGUOUS (~0U)
#define KIND(kind) (1U << (kind))

static const u32 kinds_of[] = {
	[FIND_FUNCTION] = KIND(BTF_KIND_FUNC),
	[FIND_STRUCT] = KIND(BTF_KIND_STRUCT) | KIND(BTF_KIND_UNION),
	[FIND_SCALAR] = KIND(BTF_KIND_INT) | KIND(BTF_KIND_TYPEDEF),
	[FIND_ENUM] = KIND(BTF_KIND_ENUM) | KIND(BTF_KIND_ENUM64),
};

/*
 * Maps the file. libbpf would read it into fresh memory and then copy that, and for megabytes the
 * page faults are a good part of the time that a mount takes.
 */
static struct btf *base_parse(const char *path)
{
	int fd __cleanup(fd_close) = open(path, O_RDONLY | O_CLOEXEC);
	void *data = MAP_FAILED;
	struct btf *btf;
	struct stat st;

	if (fd >= 0 && !fstat(fd, &st))
		data = mmap(NULL, st.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	/* Older kernels cannot map the file. */
	if (data == MAP_FAILED)
		return btf__parse_raw(path);
	btf = btf__new(data, st.st_size);
	munmap(data, st.st_size);
	return btf;
}

struct types *types_read(const char *root, const char *module, struct types *base)
{
	const char *path = path_format("%s/sys/kernel/btf/%s", root, module);
	struct types *t = calloc(1, sizeof(*t) + strlen(module) + 1);
	struct stat st;

	if (!t)
		return NULL;
	memcpy(t->module, module, strlen(module) + 1);
	t->first_id = base ? btf__type_cnt(base->btf) : 1;
	t->btf = base ? btf__parse_raw_split(path, base->btf) : base_parse(path);
	if (!t->btf) {
		free(t);
		return NULL;
	}
	/* The claim is never refused, since a function would else be probed with wrong types. */
	if (!stat(path, &st))
		charge_take(&t->charge, st.st_size + st.st_size / 4, CLAIM_NEEDED);
	return t;
}

void types_free(struct types *t)
{
	if (!t)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(t->indexes); i++)
		index_free(&t->indexes[i].index);
	btf__free(t->btf);
	charge_release(&t->charge);
	free(t);
}

/* Returns NULL if the type is of another kind. */
static const char *name_of(const struct types *t, u32 id, enum type_search what)
{
	const struct btf_type *type = btf__type_by_id(t->btf, id);

	return KIND(btf_kind(type)) & kinds_of[what] ? declared_name(t->btf, type) : NULL;
}

static void enumerators_add(struct index *x, struct ctype type)
{
	for (int i = 0; i < btf_vlen(ctype_bare(type)); i++) {
		u64 value, earlier;
		const char *name = ctype_enumerator_at(type, i, &value);
		u32 *id = index_add(x, name, type.id);

		if (*id == type.id || *id == AMBIGUOUS)
			continue;
		if (ctype_enumerator(ctype_at(type, *id), name, &earlier) && earlier != value)
			*id = AMBIGUOUS;
	}
}

static int index_make(struct types *t, enum type_search what)
{
	struct index *x = &t->indexes[what].index;
	u32 end = btf__type_cnt(t->btf), count = 0;

	for (u32 id = t->first_id; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(t->btf, id);

		if (KIND(btf_kind(type)) & kinds_of[what])
			count += btf_is_any_enum(type) ? btf_vlen(type) : 1;
	}
	if (index_init(x, count))
		return -ENOMEM;
	for (u32 id = t->first_id; id < end; id++) {
		const char *name = name_of(t, id, what);

		if (name && what == FIND_ENUM)
			enumerators_add(x, (struct ctype){ t->btf, .id = id });
		else if (name)
			index_add(x, name, id);
	}
	return 0;
}

static u32 name_find(struct types *t, enum type_search what, const char *wanted)
{
	struct kind_index *x = &t->indexes[what];
	u32 end = btf__type_cnt(t->btf), id;
	bool index_pays = x->searched / SEARCHES_BEFORE_INDEX >= end - t->first_id;

	if (x->last_found && streq(name_of(t, x->last_found, what), wanted))
		return x->last_found;
	if (x->index.slots || (index_pays && !index_make(t, what)))
		return index_find(&x->index, wanted);
	for (id = t->first_id; id < end; id++) {
		const char *name = name_of(t, id, what);

		if (name && *name == *wanted && streq(name, wanted))
			break;
	}
	x->searched += id - t->first_id;
	x->last_found = id < end ? id : 0;
	return x->last_found;
}

struct type_match types_find(struct types *t, enum type_search what, const char *name)
{
	struct type_match none = { .error = -ENOENT }, found;
	u32 id;

	if (!t)
		return none;
	if (what == FIND_COMPOSITE) {
		found = types_find(t, FIND_STRUCT, name);
		found = found.error ? types_find(t, FIND_SCALAR, name) : found;
		return btf_is_composite(ctype_bare(found.type)) ? found : none;
	}
	/* Only an index can find an enumerator. */
	if (what == FIND_ENUM && !t->indexes[what].index.slots && index_make(t, what))
		return (struct type_match){ .error = -ENOMEM };
	id = name_find(t, what, name);
	if (!id || id == AMBIGUOUS)
		return id ? (struct type_match){ .error = -ENOTUNIQ } : none;
	return (struct type_match){ { t->btf, .id = id },
				    .module = t->first_id > 1 ? t->module : NULL };
}
