/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the fields of a record lie, and how each is shown. */
#ifndef RECORD_LAYOUT_H
#define RECORD_LAYOUT_H

#include <tracefs/abi.h>

#include "base/arena.h"
#include "base/text.h"

struct field;
struct sink;

enum shape {
	SHAPE_INTEGER, /* in place; count of them if it is an array */
	SHAPE_CHARS, /* in place: count bytes, ended by a NUL if there is room */
	/* The rest lie behind the fixed part, found through a locator. */
	SHAPE_STRING, /* with its NUL; an array has count locators */
	SHAPE_LIST, /* integers */
	SHAPE_ARGV, /* strings, one after another */
	SHAPE_PATH, /* a string; a cut one lacks its start */
	SHAPE_KSTACK, /* addresses, the leaf first */
	SHAPE_USTACK, /* the process's id, then the same */
};

static inline bool shape_is_text(enum shape shape)
{
	return shape == SHAPE_CHARS || shape == SHAPE_STRING || shape == SHAPE_PATH;
}

/* As the kernel's __data_loc; the offset counts from the first field. */
struct locator {
	u16 offset, length;
};

/* A byte beside each value that the kernel might not get whole. */
enum status {
	STATUS_OK,
	STATUS_FAULT,
	STATUS_NULL,
	STATUS_CUT
};

struct type {
	const char *name;
	enum shape shape;
	u8 size; /* of an integer; 0 if the fetch decides */
	bool is_signed;
	/* Of an integer, which comes extended to 64 bits. */
	void (*print)(struct sink *sink, const struct field *field, u64 value);
	u8 count; /* if the type is an array by nature */
};

/* The types that a definition can name; ends with a NULL name. */
extern const struct type types[];
const struct type *type_find(const char *name);
const struct type *type_integer(char letter, size_t size);

/* Those that only the resolver chooses. */
extern const struct type type_chars, type_function, type_kstack, type_ustack;

/* The names of an enum's values, or of flags. */
struct names {
	struct named {
		u64 value;
		const char *name;
	} * items;
	size_t count;
	bool flags;
	const char *none; /* for no flag at all */
	struct named suffix; /* a flag shown with no "|" before it */
};

struct field {
	const char *name;
	const struct type *type;
	const struct names *names;
	enum shape shape;
	u8 size; /* of one integer */
	bool is_signed;
	u8 bit_offset, bit_width; /* of a bitfield left for the daemon to cut out */
	u16 count;
	u16 offset;
	u16 status; /* the offset of its status bytes; 0 if it has none */
};

struct layout {
	struct field *fields;
	size_t field_count;
	u16 size; /* of the fixed part */
	const char *probe;
	/* SITE, not escaped; NULL if the record's own address gives it. */
	const char *site;
	u64 site_address; /* if set, site is only for records from there */
	const char *site_scope; /* what comes before ":", or NULL */
	bool has_caller;
	u16 caller; /* the offset of a return address */
	bool has_ustack;
	bool has_latency;
	u16 latency; /* the offset of a field that is $latency */
	/* The fields are followed by extra data, or are that of some record. */
	bool takes_extra, is_extra;
	/* As many words as the record's size says, and no fields. */
	bool is_raw;

	/* Set when the layout is given to the streams. */
	u16 id;
	u64 serial; /* unlike the id, never used again */
	struct feed *feed;
};

/* Gives each field its offset. can_fail[i] asks for status bytes. */
int layout_arrange(struct layout *l, const bool *can_fail);

/* Whether the one can decode the other's fields. */
bool layout_same(const struct layout *a, const struct layout *b);

/* The bytes that a field takes in the fixed part. */
size_t field_fixed_size(const struct field *f);
/* Whether it is an address that is shown as a kernel symbol. */
bool field_is_symbolic(const struct field *f);
u64 field_integer(const struct field *f, const void *at);

/* In the syntax of the kernel's format files. */
void layout_print(const struct layout *l, struct text *out);

#endif
