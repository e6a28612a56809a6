/* SPDX-License-Identifier: GPL-2.0-only */
/* The types that a field can have. Code asks what a type's flags say, never how it is spelt. */
#pragma once

#include "base/base.h"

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
