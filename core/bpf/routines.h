/* SPDX-License-Identifier: GPL-2.0-only */
/* The runtime's routines and the emitter that calls them share these types. */
#pragma once

#include "base/types.h"

enum outcome {
	OUTCOME_DONE,
	OUTCOME_NONE, /* the key has no entry, or a table has no room for one */
	OUTCOME_LOST, /* the hit must be counted as lost */
	OUTCOME_NESTED, /* it is lost because the program may take no lock */
	OUTCOME_RACED, /* another program has added the key meanwhile */
};

enum space {
	SPACE_BY_ADDRESS, /* the address itself tells the kernel's from the user's */
	SPACE_KERNEL,
	SPACE_USER,
	SPACE_OWN, /* the hit's own data, which is always there */
};

/* The runtime makes the text of a field of SHAPE_PATH from one of these structs. */
enum spelling {
	SPELL_PATH,
	SPELL_FILE, /* the struct path in a file, which may be a socket's */
	SPELL_SOCKET,
	SPELL_PACKET,
};

/* These say how a field of variable size is to be stored. */
struct field_limits {
	u32 capacity; /* of all the record's fields */
	u32 longest; /* the most bytes that are kept of this field, without a NUL */
	u32 bound; /* the size of the array that a string lies in, or 0 */
	u32 unit; /* a field that is cut keeps a multiple of this */
	u32 space, entry_space; /* of the field, and of the strings of a vector */
	u32 locator, status; /* offsets from the record's first field */
	u32 spelling;
	u32 wants_lines; /* of a stack's frames */
};

/* The emitter passes these words to field_stack(), which uses the kernel's own walk. */
struct stack_extras {
	u64 process, link, caller;
};

enum {
	STACK_HAS_PROCESS = 1 << 0,
	STACK_HAS_LINK = 1 << 1,
	STACK_HAS_CALLER = 1 << 2,
	STACK_IN_TRAMPOLINE = 1 << 3, /* as STACK_HAS_LINK, but the first frames are a tracer's */
};

/* A span's time is taken at its begin, and its latency at its end. */
struct span_times {
	u64 since, latency;
};

/*
 * A call in progress is known by its task, since a task's ids change when it execs from a thread.
 * The frame tells recursive calls apart, and the function tells tail calls apart.
 */
struct call_key {
	u64 task, frame, function;
};

struct call_entry {
	u64 start;
	u64 stack; /* never 0; in the hash map, the address of its task's kernel stack */
	u64 arguments[];
};

#define CALL_SLOTS_LOG 9

/* A program with the action "owner" has this on its stack. It is zeroed if there is no owner. */
struct owner {
	u64 sock; /* for a request, its listener */
	u64 cgroup, cgroup_id;
};

#define GLOB_WORDS 3

/* This says what a blank means in a text that is tested. */
enum blank {
	BLANK_PLAIN,
	BLANK_ENDS,
	BLANK_SKIPPED,
};

/* A pattern is a shift-and automaton: bit n of its state says that n characters have matched. */
struct glob {
	u64 accepts[256][GLOB_WORDS]; /* the states that a byte may enter */
	u64 stars[GLOB_WORDS]; /* the states that any byte may stay in */
	u32 length; /* the final state */
	u32 blank; /* an enum blank */
};

/* A scratch's text_length has this value for a text that ends at its NUL. */
#define ENDS_AT_NUL (~0ULL)

#define PEEK_MAX 65536

/* The daemon asks for kernel memory with this. Given a symbol, the address counts from there. */
struct peek {
	u64 address, size;
	u64 symbol[8];
};

/* The programs of a trial of kprobe-multi store here what they saw of one call. */
struct multi_trial {
	u64 task, entry_sp, return_sp, return_context;
};

/*
 * The runtime's C code (core/runtime) reads the daemon's structs through a linkage.
 *
 * LINKED(host, cpu_count) in a routine compiles to the load of a 64-bit constant that names a
 * member of one of these structs. The linker replaces it by that member's value, or by the map that
 * the member is the descriptor of. So a routine pays for no loads, and bpf/simplify.c drops the
 * branches that this probe does not need.
 */
struct linkage {
	const struct host_maps *host;
	const struct walk_maps *walk;
	const struct instance_maps *instance;
	const struct table_maps *table;
	const struct dict_maps *dict;
	const struct span_maps *span;
	const struct field_limits *field;
	const struct capture_setup *capture;
	const struct ring_access *rings; /* NULL if the program may not read through the module */
};

enum link_kind {
	LINK_NUMBER,
	LINK_MAP,
	LINK_MEMORY, /* the address of the one value of an array */
};

/* A linked constant's upper half is this plus its kind. The lower half locates the member. */
#define LINK_MAGIC 0x7ace11f0
/* A call of a kfunc has that lower half for its number, with this bit if the module has it. */
#define LINK_IN_MODULE (1 << 23)
