/* SPDX-License-Identifier: GPL-2.0-only */
/* A layout says where the fields of a record lie, and how each is shown. */
#pragma once

#include <tracefs/abi.h>

#include "record/locator.h"
#include "record/names.h"

struct field;
struct sink;

/* A shape says how a value lies in a record. */
enum shape {
	SHAPE_INTEGER, /* in place; count of them if it is an array */
	SHAPE_CHARS, /* in place: count bytes, ended by a NUL if there is room */
	SHAPE_COPY, /* in place: a struct or floats, which a program can only copy */
	/* The rest lie behind the fixed part, found through a locator. */
	SHAPE_STRING, /* with its NUL; an array has count locators */
	SHAPE_BYTES, /* text of a known length, which may hold NULs */
	SHAPE_LIST, /* integers */
	SHAPE_STRUCT, /* bytes that only their type can show */
	SHAPE_TREE, /* an array of struct call */
	SHAPE_ARGV, /* strings, one after another */
	SHAPE_PATH, /* a string that the program spells out; a cut one lacks its start */
	SHAPE_KSTACK, /* addresses, the leaf first */
	SHAPE_USTACK, /* the process's id, then addresses with the leaf first */
};

static inline bool shape_is_located(enum shape shape)
{
	return shape != SHAPE_INTEGER && shape != SHAPE_CHARS && shape != SHAPE_COPY;
}

static inline bool shape_is_text(enum shape shape)
{
	return shape == SHAPE_CHARS || shape == SHAPE_STRING || shape == SHAPE_BYTES ||
	       shape == SHAPE_PATH;
}

static inline bool shape_is_stack(enum shape shape)
{
	return shape == SHAPE_KSTACK || shape == SHAPE_USTACK;
}

enum type_flags {
	/* These say how a value is shown. */
	TYPE_SIGNED = 1 << 0,
	TYPE_DECIMAL = 1 << 1,
	TYPE_HEX = 1 << 2,
	TYPE_KERNEL_SYMBOL = 1 << 3,
	TYPE_USER_SYMBOL = 1 << 4,
	TYPE_NO_OFFSET = 1 << 5, /* a symbol's name alone */
	/* These say how a value is fetched. */
	TYPE_BIG_ENDIAN = 1 << 6,
	TYPE_USER_MEMORY = 1 << 7,
	TYPE_DENTRY_NAME = 1 << 8,
	TYPE_OF_FILE = 1 << 9, /* the dentry or the path is that of a struct file */
	/* These say that kprobe_events has a type of this name: on any kernel, or on newer ones. */
	TYPE_IN_KERNEL = 1 << 10,
	TYPE_IN_NEWER_KERNEL = 1 << 11,
	TYPE_DEMANGLES = 1 << 12, /* it only demangles the names in a stack or $func */
	TYPE_DESCRIPTOR = 1 << 13, /* the path of the open file is recorded with it */
	TYPE_SYSCALL_NUMBER = 1 << 14, /* a 32-bit call's number becomes the native one */
	TYPE_SOCKET_ADDRESS = 1 << 15, /* a struct whose family gives its length */
	TYPE_DECLARED = 1 << 16, /* it is big-endian by its C type, so another type undoes that */
	TYPE_DURATION = 1 << 17, /* it only says that a decimal number is nanoseconds */
	TYPE_SOCKET = 1 << 18, /* it is shown by a socket's addresses */
	TYPE_PACKET = 1 << 19,
	TYPE_CGROUP_NAME = 1 << 20, /* it is a cgroup's id, shown as one of its names */
	/* These two only add to the frames of a stack. */
	TYPE_FRAME_OFFSETS = 1 << 21,
	TYPE_FRAME_LINES = 1 << 22,
};

struct bytes {
	const char *data;
	size_t size;
};

/* Code asks what a type's flags say, never how it is spelt. */
struct type {
	const char *name;
	enum shape shape;
	u8 size; /* of an integer; 0 if the fetch decides */
	unsigned int flags;
	/*
	 * The value is an integer extended to 64 bits, the address of a struct bytes for
	 * SHAPE_STRUCT and SHAPE_PATH, or the address of the bytes if the type has a count.
	 */
	void (*print)(struct sink *sink, const struct field *field, u64 value);
	/* If set, it is the reverse of print. */
	bool (*parse)(const char *word, u64 *value);
	u8 count; /* the length, if the type itself is an array, as ip6 is */
};

/* A definition can name these types. The last one has a NULL name. */
extern const struct type types[];
/* Only the checker chooses these types. */
extern const struct type type_chars, type_error_pointer, type_function, type_kstack, type_ustack,
	type_timeval, type_tree, type_whole, type_caller, type_user_caller;
/* These are "socket" when it is given to a descriptor, and the text that goes with any. */
extern const struct type type_socket_descriptor, type_file;

/* These are in the order of enum cgroup_name. */
extern const struct type cgroup_types[];

/* Each gives NULL if there is no such type. */
const struct type *type_find(const char *name);
const struct type *type_decimal(size_t size, bool is_signed);
const struct type *type_hex(size_t size);
/* Takes the name of a C type, such as __be16. */
const struct type *type_declared(const char *name);

/* Prints "3</path>". The path is NULL if nothing is open under that number. */
void descriptor_print(struct sink *sink, s32 number, const char *path, size_t length);

struct field {
	const char *name;
	const struct type *type;
	const struct names *names;
	const struct layout *parts; /* if set, the field is a whole struct; see parts_of() */
	enum shape shape;
	u8 size; /* of one integer */
	bool is_signed;
	/* These locate a bitfield that is left for the daemon to cut out. */
	u8 bit_offset, bit_width;
	u16 count;
	bool can_fail;
	bool demangles;
	u8 frame_style; /* of a stack: an enum frame_style */
	bool is_time; /* it is known to be a time, or a multiple of one */
	bool is_duration; /* it is a length of time, in nanoseconds */
	bool is_bool; /* it is declared so in a user's object */
	bool is_symbol; /* it is text, and the name of a function */
	bool is_part; /* it is one of a struct's parts, so no program has swapped its bytes */
	char bracket; /* a part that has one of {}[] here is no value */

	/* layout_arrange() sets these offsets. The last three are 0 where they do not apply. */
	int offset; /* a value in a user's map may be larger than a record */
	u16 status; /* the status bytes of a field that can fail */
	u16 process; /* the word with the process id that a user symbol needs */
	u16 path; /* the struct reference to a descriptor's path */
};

struct layout {
	struct field *fields;
	size_t field_count;
	u16 size; /* of the fixed part */
	const char *probe;
	/* This is the SITE column, not escaped. It is NULL if the record's address gives it. */
	const char *site;
	u64 site_address; /* if set, site applies only to records from this address */
	const char **site_names; /* if set, a record has the number of its site, from 1 */
	size_t site_name_count;
	const char *site_qualifier; /* what comes before ":", or NULL */

	/* The daemon needs these words of the fixed part, which lie at the offsets below. */
	bool has_caller, has_time, has_latency;
	u16 caller; /* a return address */
	u16 time; /* $time, which then is the record's TIME as well */
	u16 latency; /* the field that holds $latency */
	u16 start; /* when that latency began; TIME is a little past its end */

	const char *span; /* the span that the record ends or is part of, or NULL */
	bool ends_span;
	u16 since; /* when that span began, or when a table's row had its first hit */
	bool names_since; /* the record has addresses that date from "since" */
	bool has_user_addresses, has_lines;
	bool hides_task; /* the hit is a socket's, and the task may only have been interrupted */
	bool may_wait; /* its names may have to wait for usyms_load() */
	/* takes_extra means that extra data may follow the fields; is_extra describes such data. */
	bool takes_extra, is_extra;
	/* A raw record has no fields, only as many words as its size says. */
	bool is_raw;
	bool is_cut; /* these are the parts of a type that has more */

	/* These are set when the layout is given to the streams. */
	u16 id;
	u64 serial; /* unlike the id, never used again */
	struct feed *feed;
	bool is_unnamed; /* its probe has a default name: the letter of its kind, and the target */
	bool is_only_site; /* its probe has no other; a later one clears this, atomically */
};

/* Sets the offsets and the size. Returns -E2BIG if no record can hold it. */
int layout_arrange(struct layout *l);
/* Tells whether the records of two layouts get the same SITE. */
bool layout_same_sites(const struct layout *a, const struct layout *b);
/* Copies a layout with all that it points to. Returns NULL if out of memory. */
struct layout *layout_copy(const struct layout *l, struct arena *arena);

/* Tells whether two fields' parts print alike. Accepts NULL. */
bool parts_same(const struct layout *a, const struct layout *b);
/* Tells whether either layout can decode the fields of the other. */
bool layout_same(const struct layout *a, const struct layout *b);
/* Returns NULL if the layout has no field of that name. */
const struct field *layout_field(const struct layout *l, const char *name);
/* Tells whether the layout has a field like f, in the same place. */
bool layout_has_alike(const struct layout *l, const struct field *f);
/* Returns the size of the fields in a map, where each text and stack has room for its longest. */
size_t layout_kept_size(const struct layout *l);
/* Drops each field for which layout_has_alike() is false in the other layout. */
void layout_narrow(struct layout *l, const struct layout *other);
bool layout_has_user_addresses(const struct layout *l);
bool layout_has_kernel_addresses(const struct layout *l);

/* Prints the layout in the syntax of the kernel's format files. */
void layout_print(const struct layout *l, struct text *out);

static inline const struct field *fields_end(const struct layout *l)
{
	return l->fields ? l->fields + l->field_count : NULL;
}

static inline bool field_is_number(const struct field *f)
{
	return f->shape == SHAPE_INTEGER && !f->count;
}

/* Makes a field of a type. The size is for an integer type that has none of its own. */
static inline struct field field_of_type(const struct type *type, size_t size)
{
	return (struct field){ .type = type,
			       .shape = type->shape,
			       .size = type->size ?: size,
			       .is_signed = type->flags & TYPE_SIGNED };
}

/* Makes a field whose locator and status are the struct reference at that offset. */
static inline struct field field_at_reference(const struct type *type, size_t offset)
{
	struct field f = field_of_type(type, 0);

	f.offset = offset;
	f.status = offset + offsetof(struct reference, status);
	f.can_fail = true;
	return f;
}

/* Returns the field for the path that goes with a descriptor. */
static inline struct field field_path(const struct field *f)
{
	return field_at_reference(&type_file, f->path);
}

/*
 * Gives a field the size, sign and names of a C type. Returns 1, or 0 with the field
 * untouched if that is no integer, enum or pointer; or -ENOMEM.
 */
int field_from_ctype(struct field *f, struct ctype type, struct arena *arena);
/* parts.c: this does the same, but also knows floats, and what typedefs such as __be16 say. */
int field_from_scalar(struct field *f, struct ctype type, bool is_bitfield, struct arena *arena);
/*
 * Lists the values and brackets of a struct, a union or an array as they are printed, with escaped
 * names. It leaves out what lies past so many bytes or cannot be decoded. The BTF may be a user's,
 * and the result keeps no pointer to it. Returns NULL if out of memory.
 */
const struct layout *parts_of(struct ctype type, size_t most_bytes, struct arena *arena);

/* flatten.c: a plain name has only letters, digits, "_" and ".", so it never needs escapes. */
bool is_plain_name(const char *name);
/*
 * Gives a layout a field for each member of a type, however deep it lies: NAME, NAME.member or
 * NAME.0.member. With a name of "" it is a record's layout, which also gets its size and has a limit
 * on its fields. A lone number is then called "value".
 */
int layout_of_type(struct layout *l, struct ctype type, const char *name, struct arena *arena,
		   struct diag *d);

/* Counts the locators and status bytes of a field: one, except in an array of strings. */
size_t field_string_count(const struct field *f);
/* Returns the bytes that a field takes in the record's fixed part. */
size_t field_fixed_size(const struct field *f);
u64 field_integer(const struct field *f, const void *at);
