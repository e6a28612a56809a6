/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A definition with every name looked up: all that is needed to emit its
 * programs, attach them and decode their records. It keeps no pointer to
 * the kernel's BTF or symbols.
 */
#ifndef LANG_PLAN_H
#define LANG_PLAN_H

#include "kernel/kernel.h"
#include "lang/syntax.h"
#include "record/layout.h"

/* Where a fetch starts. */
enum source {
	SOURCE_CONSTANT,
	SOURCE_TEXT, /* the address of value.text */
	SOURCE_CONTEXT, /* the address of a tracepoint's data */
	SOURCE_CONTEXT_WORD, /* context_size bytes at offset constant: a register too */
	SOURCE_DATA_LOC, /* the address in the locator at offset constant */
	SOURCE_REL_LOC,
	SOURCE_ARGUMENT, /* slot number constant, as it was at entry */
	SOURCE_RETVAL,
	SOURCE_LATENCY,
	SOURCE_HELPER, /* what BPF helper number constant returns */
	SOURCE_SITE,
	SOURCE_COMM,
	SOURCE_STACK_TRACE,
};

enum space {
	SPACE_BY_ADDRESS,
	SPACE_KERNEL,
	SPACE_USER
};

struct step {
	s64 offset;
	enum space space;
};

struct value {
	enum source source;
	u64 constant;
	u8 context_size;
	const char *text;
	/* Each step but the last loads a pointer; the last finds the value. */
	struct step *steps;
	size_t step_count;
	/* Of an integer: what is read, and the bits that are taken from it. */
	u8 load_size, bit_offset, bit_width;
	bool bits_signed, big_endian;
	u16 max_length; /* of a string in an array; else 0 */
	struct field field;
};

/* A shift-and automaton: bit n of the state says "n characters matched". */
#define GLOB_WORDS 3
struct glob {
	u64 accepts[256][GLOB_WORDS]; /* the states that a byte may enter */
	u64 stars[GLOB_WORDS]; /* the states that any byte may stay in */
	u32 length; /* the final state */
};

struct test {
	enum filter_op op;
	struct test *first, *next; /* as in struct filter_spec */
	struct value left, right;
	int left_field; /* the index of the record's field that it is, or -1 */
	bool is_signed;
	bool extends_left; /* by its top bit, although it is unsigned */
	const char *string; /* if set, the left side is compared with this */
	struct glob *glob; /* or matched by this */
};

/* The offsets that walking a struct path needs. */
struct path_offsets {
	int path_mnt, path_dentry, dentry_parent, dentry_name, qstr_len, qstr_name;
	int mount_mnt, mount_parent, mount_point, mnt_root;
};

struct site {
	const char *name; /* a function or an event */
	const char *scope; /* its module, system or file, or NULL */
	u64 address; /* of a kernel function; 0 while its module is not loaded */
	u64 offset; /* in the function, or in a uprobe's file */
	bool by_address; /* the name alone is ambiguous */
};

enum hook {
	HOOK_KPROBE,
	HOOK_UPROBE,
	HOOK_FENTRY,
	HOOK_TRACEPOINT,
	HOOK_CLOCK,
	HOOK_OBJECT, /* an output of a b probe, which is its context */
};

/* Sites that can share a program. */
struct plan {
	const struct definition *def;
	enum hook hook;
	struct site *sites;
	size_t site_count;
	u32 id; /* of the tracepoint, of the function in BTF, or the output's index */

	struct value *fields; /* as the definition lists them */
	size_t field_count;
	/* What is stored: those, or a table's keys. Parallel to the layout's. */
	struct value *stored;
	struct layout layout;
	struct value operand; /* of sum, stats and hist */
	struct test *filter;
	struct path_offsets path;

	/* What a return probe needs from the entry. */
	u32 entry_arguments; /* a bit for each slot */
	bool needs_latency;

	const char *signature; /* equal for plans whose programs would be */
};

static inline bool plan_needs_entry(const struct plan *p)
{
	return p->def->is_return &&
	       (p->needs_latency || (p->entry_arguments && p->hook != HOOK_FENTRY));
}

struct resolution {
	struct plan **plans;
	size_t plan_count;
	const char **remarks; /* lines for "sites": skipped, note */
	size_t remark_count;
};

/* Everything goes into the arena, which must not outlive def. */
int definition_resolve(const struct definition *def, struct kernel *kernel, struct arena *arena,
		       struct resolution *out, struct diag *d);

/* The same for a b probe's filter and actions, with a plan for each output that suits. */
int clauses_resolve(const struct definition *def, struct kernel *kernel,
		    const struct layout *outputs, size_t count, struct arena *arena,
		    struct resolution *out, struct diag *d);

/* Refuses a "run" action where it cannot work. */
int run_check(const struct definition *def, struct diag *d);

/* As "sites" shows it; escaped. */
void site_print(const struct site *site, enum hook hook, struct text *out);

bool value_can_fail(const struct value *v);
/* The most bytes that it can have as a string. */
int value_text_max(const struct value *v);

void glob_compile(const char *pattern, struct glob *out);

/* Appends " $name" for each variable. */
void variables_print(struct text *out);

#endif
