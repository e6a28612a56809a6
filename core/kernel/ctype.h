/* SPDX-License-Identifier: GPL-2.0-only */
/* These functions examine C types as BTF describes them. */
#pragma once

#include <bpf/btf.h>

#include "base/diag.h"
#include "base/text.h"

/* A zeroed ctype is the unknown type. The BTF must outlive a ctype. */
struct ctype {
	const struct btf *btf;
	u32 id;
	/* These describe types that BTF may lack: pointers to the type, and a const on it. */
	u8 stars;
	bool is_const;
};

struct member {
	struct ctype type;
	u32 bit_offset;
	u32 bit_width; /* 0 unless it is a bitfield */
};

/* Returns the name of a type, variable or section, with no typedef skipped; or "". */
static inline const char *declared_name(const struct btf *btf, const struct btf_type *t)
{
	return btf__name_by_offset(btf, t->name_off) ?: "";
}

static inline struct ctype ctype_at(struct ctype t, u32 id)
{
	return (struct ctype){ .btf = t.btf, .id = id };
}

static inline struct ctype ctype_pointer_to(struct ctype t)
{
	t.stars += !!t.btf;
	return t;
}

/* Returns the type without typedefs and qualifiers. The unknown type comes out as void. */
const struct btf_type *ctype_bare(struct ctype t);
const char *ctype_name(struct ctype t);
size_t ctype_size(struct ctype t);

/* These return the unknown type if t is not a pointer, or not an array. */
struct ctype ctype_pointee(struct ctype t);
struct ctype ctype_element(struct ctype t);

/* Tells whether the type is written as char, with no typedef such as u8 to make it a number. */
bool ctype_is_char(struct ctype t);
bool ctype_is_signed(struct ctype t);
bool ctype_is_const(struct ctype t);
bool ctype_is_struct(struct ctype t, const char *name);

/* Returns the name of enumerator number i, and gives its value extended by the sign. */
const char *ctype_enumerator_at(struct ctype t, int i, u64 *value);
bool ctype_enumerator(struct ctype t, const char *name, u64 *value);

/* Gives member number i of a struct or union, and returns its name, which may be "". */
const char *ctype_member_at(struct ctype t, int i, struct member *out);
/* Finds a member, also inside anonymous members. near may be NULL. */
bool ctype_member(struct ctype t, const char *name, struct member *out, struct suggestion *near);

/* A test may search on with the same struct, whose counts keep the whole search bounded. */
struct member_search {
	bool (*test)(struct member_search *s, const char *name, const struct member *m);
	const char *wanted;
	void *context;
	struct suggestion *near; /* if set, it is offered every name */
	size_t depth, cost;
};

/* Tests the named members, also those inside anonymous ones, until a test returns true. */
bool members_search(struct member_search *s, struct member outer);

/* Finds the only such variable among the BTF's own, and returns its BTF_KIND_VAR. btf may be NULL. */
struct ctype ctype_variable(const struct btf *btf, const char *name, bool is_per_cpu);

/* Returns "struct ", "union ", "enum " or "". */
const char *ctype_keyword(const struct btf_type *type);
/* Prints the type as a declaration of name, which may be "". */
void ctype_print(struct ctype t, const char *name, struct text *out);
