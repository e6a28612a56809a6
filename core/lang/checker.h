/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The checker looks up the names in a definition's clauses, and makes a typed tree of them.
 * All that it knows of a site is the struct site_context that the site's source fills in.
 */
#ifndef LANG_CHECKER_H
#define LANG_CHECKER_H

#include "base/suggest.h"
#include "kernel/kernel.h"
#include "lang/plan.h"

struct checker;

/* A value on its way through a fetch. Memory is read only once its type is known. */
struct operand {
	const struct node *node; /* the value; or, if it is in memory, its address */
	bool in_memory;
	enum space space;
	/* If bits.width is set: what is read from memory, and which bits of that count. */
	struct {
		u8 size, offset, width;
		bool is_signed;
	} bits;
	const struct node *length; /* in bytes, where the hit says so */
	u16 max_length;
	bool user_strings; /* these two as in a struct value */

	struct ctype ctype; /* if known */
	struct field field; /* has a type once one is chosen */
	/* Of a struct that is an argument, or part of one: where it starts, in bytes from slot 0. */
	struct {
		bool is_argument;
		u32 offset;
		/* If the caller has passed its address: that slot, and the offset counts from there. */
		bool is_indirect;
		u8 slot;
	} by_value;
	const struct field *kept; /* the kept field that it is, until it is given a type */
	enum keeper keeper;
	const struct node
		*undecoded; /* the argument that it stands for, and which a type applies to */
	const struct node *file; /* as in a struct value */
	const struct names *flags; /* of the value that it was masked from */

	bool is_variable; /* and no bare memory, so ":string" reads what it points to */
	bool is_raw; /* $argN: shown in hex, whatever its C type */
	bool is_default_string; /* a pointer that was followed although nobody asked */
	bool is_kernels; /* it comes from $task, so never points where a user chose */
	bool is_literal; /* a number or a constant's name, as it was written */
	bool is_errno; /* such a name */
	bool may_be_int; /* a word of unknown type, whose upper half may say nothing */
};

enum site_traits {
	SITE_HAS_REGISTERS = 1 << 0,
	SITE_HAS_ADDRESS = 1 << 1, /* $func is found by the address of the hit */
	SITE_HAS_CALLER = 1 << 2, /* its records carry a return address */
	SITE_HAS_USER_POINTERS = 1 << 3, /* a process must not be able to aim them at the kernel */
	SITE_IN_FILE = 1 << 4, /* @+OFFSET works, and @SYMBOL does not */
	SITE_IN_OBJECT = 1 << 5, /* a user's program makes the record; see tracefs-bpf(7) */
	SITE_AMONG_OTHERS = 1 << 6, /* a name that it lacks may be another site's */
	SITE_RECORDS_FIELDS = 1 << 7, /* if the definition lists none: its default ones */
	SITE_RECORDS_ARGUMENTS = 1 << 8, /* if the definition lists none: its arguments */
	SITE_SHARES_NAME = 1 << 9, /* so no prototype in BTF is known to be its own */
	SITE_OF_32_BITS = 1 << 10, /* its pointers and stack words have 4 bytes */
	SITE_NUMBERS_FIELDS = 1 << 11, /* $argN and $arg* are its own fields, named argN */
	SITE_AT_ENTRY = 1 << 12, /* of a function in a file */
	SITE_OF_SYSCALL =
		1 << 13, /* $retval is its field "ret", which it lacks if it never returns */
	SITE_AFTER_EXEC = 1 << 14, /* the memory that its pointers were into may be gone */
	SITE_FOLLOWS_CALLS = 1 << 15, /* it is the root of a call tree */
	SITE_AFTER_STORE = 1 << 16, /* its breakpoint is past an instruction that writes memory */
	SITE_RETURNS_ON_STACK = 1 << 17, /* so no register has its result */
};

/* What a site offers to expressions. A source that needs more embeds it. */
struct site_context {
	const char *name; /* for messages, and for $func */
	const char *module; /* whose types are tried first, or NULL */
	unsigned int traits;
	const struct node *file_offset; /* with SITE_IN_FILE */
	const struct node *result; /* $retval; NULL unless it is a return */
	const struct node *link; /* the return address, if a walk of the stack would miss it */
	/* For sites that share a program: where a hit has the name. */
	const struct node *name_at;
	/* If a hit has its record filled in already, for a definition that lists no fields. */
	const struct layout *record;
	/* If set: whether another of the sites has the field. A test of it is then false here. */
	bool (*others_have)(struct checker *c, const char *field);

	/* The function's prototype, if known. Its first hidden_parameters are not offered. */
	struct ctype proto;
	bool proto_is_exact; /* and not that of a clone's original */
	size_t hidden_parameters;
	/* If set, it is called to fill those in when they are first needed. */
	void (*proto_find)(struct checker *c);
	/* If set, it gives the register at that offset, which the context may not have as it is. */
	int (*register_find)(struct checker *c, u32 offset, int column, const struct node **out);
	/* Sets the node of an argument, by its slot from 0. NULL if the site has none. */
	int (*argument)(struct checker *c, u32 slot, int column, struct operand *out);

	/* The names of its own, such as a tracepoint's fields; the default ones come first. */
	const char **fields;
	size_t field_count, default_count;
	int (*field)(struct checker *c, size_t i, int column, struct operand *out);
};

struct checker {
	struct kernel *kernel; /* locked */
	struct arena *arena;
	struct diag *d;
	struct site_context *site;
	struct plan *plan;
	const struct layout *kept; /* the fields that every begin of the taken span keeps */

	/* The probe's own fields, once names may refer to them. */
	const struct operand *own;
	bool knows_own;
	/* The other side of the operator that is being checked, for its names; or NULL. */
	const struct operand *beside;
	bool lacks_others_field; /* the last refusal was for no more than that */
};

#define check_fail(c, column, ...) diag_fail((c)->d, EINVAL, column, __VA_ARGS__)

static inline bool site_is(const struct checker *c, enum site_traits trait)
{
	return c->site->traits & trait;
}

static inline size_t site_word_size(const struct checker *c)
{
	return site_is(c, SITE_OF_32_BITS) ? sizeof(u32) : sizeof(u64);
}

/* The number of the site's own field with that name, or -1. */
static inline int site_field_find(const struct site_context *site, const char *name)
{
	for (size_t i = 0; i < site->field_count; i++)
		if (streq(site->fields[i], name))
			return (int)i;
	return -1;
}

/* plan.c: needs kernel, arena, d and site, and leaves the result in c->plan. */
int plan_check(struct checker *c, const struct clauses *clauses, const char *probe);

/* check.c: each gives the result a type. */
int expr_check(struct checker *c, const struct expr *e, struct operand *out);
int condition_check(struct checker *c, const struct expr *e, const struct node **out);

/* compute.c: operators, on operands that have their types. */
int number_require(struct checker *c, const struct expr *e, const struct operand *o);
int prefix_apply(struct checker *c, const struct expr *e, struct operand *o);
/* *left becomes the result. */
void binary_apply(struct checker *c, const struct op *op, struct operand *left,
		  const struct operand *right);
/* e is "o & CPUS{...}". */
int cpus_test_apply(struct checker *c, const struct expr *e, struct operand *o);
bool operand_is_text(const struct operand *o);
/* word is what the other side says, or NULL if that is no string. *o becomes the result. */
int text_test_apply(struct checker *c, const struct expr *e, const struct expr *other,
		    const char *word, struct operand *o);

/* lookup.c: names, registers and symbols. */
int name_check(struct checker *c, const char *name, int column, struct operand *out);
/* Whether it names something other than a constant. */
bool name_is_known(struct checker *c, const char *name);
/* The number of the probe's own field with that name, or -1. */
int own_field_find(const struct checker *c, const char *name);
int register_check(struct checker *c, const struct expr *e, struct operand *out);
int symbol_check(struct checker *c, const struct expr *e, struct operand *out);

/* variables.c */
int variable_check(struct checker *c, const char *name, int column, struct operand *out);
/* The name that a field made of this variable has by default, or NULL. */
const char *variable_field_name(const char *variable);

/* arguments.c */
size_t parameter_count(struct checker *c);
const char *parameter_name(struct checker *c, size_t i);
int parameter_check(struct checker *c, size_t i, int column, struct operand *out);
/* $argN, from 1. */
int argument_check(struct checker *c, u64 number, int column, struct operand *out);
/* Turns a struct that was passed by value into that member of it. */
int argument_member_take(struct checker *c, struct operand *o, const struct member *m, int column);
/* For a site's argument(): has the entry save the node, and gives what the return reads. */
const struct node *argument_save(struct checker *c, u32 slot, const struct node *node);

/* kept.c */
/* Whether it is SPAN.NAME, of the span that the probe ends or is within. */
bool is_span_member(const struct checker *c, const struct expr *e);
int span_member_check(struct checker *c, const struct expr *e, struct operand *out);
struct operand operand_of_span_latency(struct checker *c);
struct operand operand_of_kept(struct checker *c, const struct field *f, enum keeper keeper);

/* spans.c: after the fields and the filter. */
int spans_check(struct checker *c, const struct clauses *clauses);

/* constants.c */
/* The value that other would show as this word, if there is one. */
bool shown_word_find(struct checker *c, const struct operand *other, const char *word,
		     struct operand *out);
/* Returns -ENOENT, and fills in no diag, if the name is no constant's. */
int constant_find(struct checker *c, const char *name, int column, struct operand *out);

/* typing.c */
int type_default(struct checker *c, struct operand *o);
/* length is that of "bytes", or NULL. */
int type_apply(struct checker *c, const struct type_spec *spec, const struct operand *length,
	       struct operand *o);

/* system.c */
/* Fills in those of the plan. */
int path_offsets_find(struct checker *c);
/* The address of the struct path that the current task has open under that number. */
int descriptor_path_find(struct checker *c, const struct node *number, const struct node **out);
/* Makes it a number for syscall_common_name(). */
int syscall_number_unify(struct checker *c, struct operand *o);
/* In bytes, of a struct in memory that has its type. */
const struct node *struct_length(struct checker *c, const struct operand *o);

/* tree.c: the operands that the record of a tree's root ends with. */
/* What its programs need to know of a function's result; record/calls.h has the format. */
u64 result_form(struct ctype proto);
/* False if the function has none that can be shown. */
bool root_result_find(struct checker *c, struct operand *out);
struct operand operand_of_tree(struct checker *c);

/* members.c */
int member_follow(struct checker *c, struct operand *o, const char *name, bool arrow, int column);
int element_follow(struct checker *c, const struct expr *e, const struct operand *index,
		   struct operand *o);
int cast_apply(struct checker *c, const struct expr *e, struct operand *o);

/* operand.c */
/* Has "sites" say what the definition assumes. The text is not copied. */
void caveat_add(struct checker *c, const char *text);
struct operand operand_of_number(const struct node *node, const struct type *type);
struct operand operand_of_literal(struct checker *c, u64 number, bool is_signed);
struct operand operand_of_text(struct checker *c, const char *text);
/* The register at that offset of a struct pt_regs. */
int register_read_check(struct checker *c, u32 offset, int column, struct operand *out);
/* Memory at that offset of the program's context. */
struct operand operand_in_context(struct checker *c, size_t offset);
/* Makes it the memory at that offset from where it points. */
void operand_follow(struct checker *c, struct operand *o, u64 offset, bool user);
/* The same, for a pointer that is shown as a string unless operand_unfollow() takes that back. */
void operand_follow_as_string(struct checker *c, struct operand *o, bool user);
/* Makes a string by default, or a decoded argument, the pointer that it was. */
void operand_unfollow(struct operand *o);
int pointer_require(struct checker *c, const struct expr *e, struct operand *o);
/* Of a number that has its type: its value, extended to 64 bits. */
const struct node *operand_number(struct checker *c, const struct operand *o);
const struct node *operand_pointer(struct checker *c, const struct operand *o);
/* Of any operand that has its type. */
struct value operand_value(struct checker *c, const struct operand *o);

#endif
