/* SPDX-License-Identifier: GPL-2.0-only */
/* C types as BTF describes them. */
#ifndef KERNEL_CTYPE_H
#define KERNEL_CTYPE_H

#include <bpf/btf.h>

#include "base/suggest.h"
#include "base/text.h"

/* A zeroed one is "unknown". The BTF must outlive it. */
struct ctype {
	const struct btf *btf;
	u32 id;
	/* For the types that BTF may lack: so many pointers to that one, and whether it is const. */
	u8 stars;
	bool is_const;
};

struct member {
	struct ctype type;
	u32 bit_offset;
	u32 bit_width; /* 0 unless it is a bitfield */
};

/* Of a type, a variable or a section, with no typedef skipped. "" if it has none. */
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

/* Without typedefs and qualifiers. Unknown comes out as void. */
const struct btf_type *ctype_bare(struct ctype t);
const char *ctype_name(struct ctype t);
size_t ctype_size(struct ctype t);

/* Each gives unknown if t is not of that kind. */
struct ctype ctype_pointee(struct ctype t);
struct ctype ctype_element(struct ctype t);

/* Written as char, with no typedef such as u8 to say that it is a number. */
bool ctype_is_char(struct ctype t);
bool ctype_is_signed(struct ctype t);
bool ctype_is_const(struct ctype t);
bool ctype_is_struct(struct ctype t, const char *name);

/* Enumerator number i of an enum: its name, and its value extended by the sign. */
const char *ctype_enumerator_at(struct ctype t, int i, u64 *value);
bool ctype_enumerator(struct ctype t, const char *name, u64 *value);

/* Member number i of a struct or union, and its name: "" if it has none. */
const char *ctype_member_at(struct ctype t, int i, struct member *out);
/* Looks through anonymous members too. near may be NULL. */
bool ctype_member(struct ctype t, const char *name, struct member *out, struct suggestion *near);

/* As a declaration of name, which may be "". */
void ctype_print(struct ctype t, const char *name, struct text *out);

#endif
