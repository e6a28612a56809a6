/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The checker looks up the names in a definition's clauses, and makes a typed tree of them.
 * All that it knows of a site is the struct site_context that the site's source fills in.
 *
 * Like the parser, it returns no errors. The first refusal stays in the caller's diag, and the
 * checks go on with results that are well formed but unused. An operand means nothing after a
 * refusal, until type_default() has made it a 0. The arena tells of a lack of memory.
 */
#pragma once

#include "bpf/state.h"
#include "kernel/arch/arch.h"
#include "kernel/kernel.h"
#include "lang/plan.h"
#include "process/cgroup_names.h"
#include "process/dwarf/spots.h"

struct checker;

/* An operand is a value while it is being checked. Memory is read only once its type is known. */
struct operand {
	const struct node *node; /* the value, or its address if in_memory is set */
	bool in_memory;
	enum space space;
	/* A bitfield has a width. Then size bytes are read, and these bits of them count. */
	struct {
		u8 size, offset, width;
		bool is_signed;
	} bits;
	const struct node *length; /* in bytes, if the hit itself gives a length */
	u16 max_length; /* as in a struct value */
	bool user_strings; /* the strings of this array are in user memory */

	struct ctype ctype; /* its C type, if that is known */
	struct field field; /* has a type once one is chosen */
	/* This locates a struct that is passed by value, or a struct within such a one. */
	struct {
		bool is_argument;
		u32 offset; /* in bytes from slot 0, or from the passed address */
		/* If the caller passed the struct's address, that is in the slot. */
		bool is_indirect;
		u8 slot;
	} by_value;
	const struct field *kept; /* the kept field that it is, until it gets another type */
	enum keeper keeper;
	const struct node *undecoded; /* a decoded argument's raw value, which a type applies to */
	const struct node *file; /* a descriptor's struct path, by address */
	const struct names *flags; /* the flag names of x, if this is "x & mask" */

	bool is_variable; /* not bare memory, so ":string" reads what it points to */
	bool is_cgroup; /* $cgroup, which ":path" names */
	bool is_raw; /* $argN: shown in hex, whatever its C type */
	bool is_default_string; /* a pointer that was followed although nobody asked */
	bool is_from_kernel; /* it derives from $task or @SYMBOL, so no user chose its address */
	bool is_literal; /* a number or a constant's name, as it was written */
	bool is_errno; /* written as an errno's name */
	bool is_size; /* written with the suffix of a size */
	bool may_be_int; /* a word of unknown type, whose upper half may be junk */
};

/* This list holds either a probe's fields or its table's keys. */
struct operands {
	struct operand *items;
	size_t count;
};

enum site_traits {
	SITE_HAS_REGISTERS = 1 << 0,
	SITE_HAS_ADDRESS = 1 << 1, /* $func is found by the address of the hit */
	SITE_HAS_CALLER = 1 << 2, /* its records carry a return address */
	SITE_HAS_USER_POINTERS = 1 << 3, /* a process must not be able to aim them at the kernel */
	SITE_IN_FILE = 1 << 4, /* @+OFFSET works, and @SYMBOL does not */
	SITE_IN_OBJECT = 1 << 5, /* a user's program makes the record; see tracefs-bpf(7) */
	SITE_AMONG_OTHERS = 1 << 6, /* a name that it lacks may be another site's */
	SITE_RECORDS_FIELDS = 1 << 7, /* its default fields, if the definition lists none */
	SITE_RECORDS_ARGUMENTS = 1 << 8, /* its arguments, if the definition lists none */
	SITE_SHARES_NAME = 1 << 9, /* BTF's prototype may be that of a namesake */
	SITE_OF_32_BITS = 1 << 10, /* its pointers and stack words have 4 bytes */
	SITE_NUMBERS_FIELDS = 1 << 11, /* $argN and $arg* are its own fields, named argN */
	SITE_AT_ENTRY = 1 << 12, /* it is the entry of a function */
	SITE_OF_SYSCALL = 1 << 13, /* $retval is its field "ret", unless it never returns */
	SITE_AFTER_EXEC = 1 << 14, /* an exec may have replaced the memory that it points to */
	SITE_FOLLOWS_CALLS = 1 << 15, /* it is the root of a call tree */
	SITE_AFTER_STORE = 1 << 16, /* its breakpoint is past an instruction that writes memory */
	SITE_RETURNS_ON_STACK = 1 << 17, /* its function leaves its results on the stack */
	SITE_ARGUMENTS_MOVED = 1 << 18, /* it is a clone, whose arguments need not follow the ABI */
};

/* A site's context is what it offers to expressions. A source that needs more embeds it. */
struct site_context {
	const char *name; /* for messages, and for $func */
	const char *module; /* the module whose types are tried first, or NULL */
	unsigned int traits;
	const struct node *file_offset; /* the site's offset in its file, with SITE_IN_FILE */
	const struct node *result; /* $retval; NULL unless it is a return */
	enum context own_trap; /* what the hit itself adds to the context; IN_TASK if nothing */
	bool may_lack_result; /* the compiler may have dropped what the function returns */
	const struct node *link; /* the return address, if a walk of the stack would miss it */
	/* If several sites share a program, this gives the address of the hit site's name. */
	const struct node *name_at;
	const struct node *line_at; /* the same for its line, if debug information gave the site */
	/* If a hit comes with a ready record, this layout serves a definition with no fields. */
	const struct layout *record;
	/* If set, it tells whether another site has the field. A test of it is then false here. */
	bool (*other_sites_have)(struct checker *c, const char *field);

	/* The function's prototype may be unknown. Its first hidden_parameters are not offered. */
	struct ctype proto;
	bool proto_is_exact; /* false for a clone, which has its original's prototype */
	size_t hidden_parameters;
	/* If set, it fetches a register, which the program's context may hold in another form. */
	int (*register_find)(struct checker *c, u32 offset, int column, const struct node **out);
	/* Sets the node of the argument in a slot, from 0. It is NULL if there are no arguments. */
	int (*argument)(struct checker *c, u32 slot, int column, struct operand *out);

	/* With debug information, these give the site's variables. The spot is one of the spots. */
	const struct spots *spots;
	const struct spot *spot;
	const struct node *load_base; /* where the process has offset 0 of the site's file */
	u64 symbol_address; /* for a copy of a kernel's function: that of its symbol, or 0 */

	/* These are the site's own fields, such as a tracepoint's. The default ones come first. */
	const char **fields;
	size_t field_count, default_count;
	int (*field)(struct checker *c, size_t i, int column, struct operand *out);
};

/* The sites of a table or of a span's begin must agree on which fields and keys can fail. */
struct failing {
	bool fields[LIMIT_FIELDS], keys[LIMIT_FIELDS];
};

struct checker {
	struct kernel *kernel; /* locked */
	struct arena *arena;
	struct diag *d; /* after a refusal it points to "ignored"; putting it back undoes that */
	struct site_context *site;
	struct plan *plan;
	const struct layout *kept; /* the fields that every begin of the taken span keeps */
	const struct spots *answers; /* all that debug information has said about the definition */
	size_t answer_count;
	struct failing *failing; /* NULL, or what can fail at any site so far */

	/* Names may refer to the probe's own fields once knows_own is set. */
	struct operands own;
	bool knows_own;
	/* A name may be an enumerator or a flag of the operator's other side, if there is one. */
	const struct operand *other_side;
	bool uses_result;
	bool lacks_others_field; /* the refusal was only for a field that another site has */
	struct diag ignored;
};

static inline bool is_refused(const struct checker *c)
{
	return c->d == &c->ignored || c->arena->failed;
}

/* Takes the result of a function, such as a site's, that fills in c->d when it fails. */
static inline void check_result(struct checker *c, int ret)
{
	if (ret < 0)
		c->d = &c->ignored;
}

#define check_fail(c, column, ...) diag_fail((c)->d, EINVAL, column, __VA_ARGS__)
#define refuse_as(c, error, ...) check_result(c, diag_fail((c)->d, error, __VA_ARGS__))
#define refuse(c, column, ...) refuse_as(c, EINVAL, column, __VA_ARGS__)

#define SIZE_ON_TIME_REFUSAL                                          \
	"k, m and g are powers of 1,024, and this goes with a time; " \
	"its units are ns, us, ms, s and min"

static inline bool operand_is_text(const struct operand *o)
{
	return shape_is_text(o->field.shape) && (o->field.shape == SHAPE_CHARS || !o->field.count);
}

static inline bool site_is(const struct checker *c, enum site_traits trait)
{
	return c->site->traits & trait;
}

static inline size_t site_word_size(const struct checker *c)
{
	return site_is(c, SITE_OF_32_BITS) ? sizeof(u32) : sizeof(u64);
}

static inline size_t operand_word_size(const struct checker *c, const struct operand *o)
{
	return o->is_from_kernel ? sizeof(u64) : site_word_size(c);
}

static inline struct ctype result_type(struct ctype proto)
{
	return ctype_at(proto, ctype_bare(proto)->type);
}

/* Adds a name to the list that ends a refusal, and offers it for "did you mean". */
static inline void name_list(struct checker *c, const char *name, struct suggestion *near)
{
	diag_append(c->d, " %s", name);
	suggestion_offer(near, name);
}

/* Returns the index of the site's own field with that name, or -1. */
static inline int site_field_find(const struct site_context *site, const char *name)
{
	for (size_t i = 0; i < site->field_count; i++)
		if (streq(site->fields[i], name))
			return (int)i;
	return -1;
}

/* plan.c: the caller sets c's kernel, arena, d and site. The result is left in c->plan. */
int plan_check(struct checker *c, const struct clauses *clauses, const char *probe);
/* Describes a function's result for a call tree's programs; record/calls.h has the format. */
u64 result_form(struct ctype proto);

/* check.c: the first gives the result a type. The second returns NULL if e is NULL. */
struct operand expr_check(struct checker *c, const struct expr *e);
const struct node *condition_check(struct checker *c, const struct expr *e);

/* lookup.c: names, constants, registers, symbols and the fields of spans. */
void name_check(struct checker *c, const char *name, int column, struct operand *out);
/* Tells whether a field or an argument has the name. Constants do not count. */
bool name_is_known(struct checker *c, const char *name);
/* Returns the index of the field with that name, or -1. */
int operands_find(const struct operands *list, const char *name);
void register_check(struct checker *c, const struct expr *e, struct operand *out);
/* Finds the value that the other operand, which may be NULL, would print as this word. */
bool shown_word_find(struct checker *c, const struct operand *other, const char *word,
		     struct operand *out);
void symbol_check(struct checker *c, const struct expr *e, struct operand *out);
/* Tells whether e is SPAN.NAME, where SPAN is the span that the probe ends or is within. */
bool is_span_member(const struct checker *c, const struct expr *e);
void span_member_check(struct checker *c, const struct expr *e, struct operand *out);

/* locals.c: what debug information gives. */
static inline bool site_is_at(const struct checker *c, enum spot_kind kind)
{
	return c->site->spot && c->site->spot->kind == kind;
}

static inline struct ctype site_type(const struct checker *c, u32 id)
{
	return (struct ctype){ c->site->spots->btf, .id = id };
}

/* Tells whether the site has its arguments only from that, and not by the calling convention. */
static inline bool site_is_from_source(const struct checker *c)
{
	return c->site->spot && c->site->spot->kind != SPOT_ENTRY && !c->site->spot->is_asked;
}

/* Tells whether any site has such a variable. A global counts only if asked for. */
bool local_is_known(struct checker *c, const char *name, bool or_global);
int local_check(struct checker *c, const char *name, int column, struct operand *out);
/* Makes the operand of one of the site's variables, which may be unavailable. */
struct operand operand_of_local(struct checker *c, const struct local *local);
/* Returns the site's parameter with that number, from 1, or NULL. */
const struct local *local_parameter(struct checker *c, u64 number);
int local_parameter_check(struct checker *c, u64 number, int column, struct operand *out);
/* These return the unknown type if debug information gives none. */
struct ctype local_parameter_type(struct checker *c, u64 number);
struct ctype local_type(struct checker *c, enum local_kind kind, const char *name);
/* Explains an unknown name, if debug information has to do with that. */
bool local_unknown(struct checker *c, const char *name, int column, struct suggestion *near);
/* Refuses a register at a copy of a function, where it would pass for an argument. */
int copy_refuse(struct checker *c, int column);

/* variables.c */
void variable_check(struct checker *c, const char *name, int column, struct operand *out);
/* Returns the default name of a field that is just this variable, or NULL. */
const char *variable_field_name(const char *variable);

/* arguments.c */
size_t parameter_count(struct checker *c);
const char *parameter_name(struct checker *c, size_t i);
/* Returns the index of the parameter with that name, or -1. */
int parameter_find(struct checker *c, const char *name);
void parameter_check(struct checker *c, size_t i, int column, struct operand *out);
/* Checks $argN, whose number counts from 1. */
void argument_check(struct checker *c, u64 number, int column, struct operand *out);
/* Turns a struct that was passed by value into its member m. */
void argument_member_take(struct checker *c, struct operand *o, const struct member *m, int column);

/* typing.c */
void type_default(struct checker *c, struct operand *o);
/* A NULL spec gives the default. The length is the N of "bytes[N]" or "sockaddr[N]", or NULL. */
void type_apply(struct checker *c, const struct type_spec *spec, const struct operand *length,
		struct operand *o);
/* Returns the offset of a member in a struct of the kernel, or refuses. */
int member_offset(struct checker *c, const char *type, const char *member);
/* These two tell whether the operand is a pointer of the kernel's to such a thing. */
bool operand_is_socket(const struct checker *c, const struct operand *o);
bool operand_is_packet(const struct checker *c, const struct operand *o);
/* Finds the struct sock of either. */
const struct node *sock_find(struct checker *c, int column, struct operand o);

/* owner.c: these check the actions "for" and "owner". Call them before the fields are checked. */
void task_check(struct checker *c, const struct expr *e);
void owner_check(struct checker *c, const struct expr *e);

/* members.c */
void member_follow(struct checker *c, struct operand *o, const char *name, bool arrow, int column);
void element_follow(struct checker *c, const struct expr *e, const struct operand *index,
		    struct operand *o);
void cast_apply(struct checker *c, const struct expr *e, struct operand *o);
void contents_follow(struct checker *c, const struct expr *e, struct operand *o);
void address_take(struct checker *c, const struct expr *e, struct operand *o);

/* operand.c */
/* Adds an assumption of the definition to the file "sites". The text is not copied. */
void caveat_add(struct checker *c, const char *text);
struct operand operand_of_number(const struct node *node, const struct type *type);
struct operand operand_of_literal(struct checker *c, u64 number, bool is_signed);
struct operand operand_of_decimal(const struct node *node, bool is_signed);
struct operand operand_of_kept(struct checker *c, const struct field *f, enum keeper keeper);
/* This also tells the plan that it uses that time. */
struct operand operand_of_time(struct checker *c, enum node_kind kind);
/* The first takes an address in the program's own memory, and the second copies a constant. */
struct operand operand_of_string(const struct node *address);
struct operand operand_of_text(struct checker *c, const char *text);
/* Turns $cgroup into one of its names, which is stored as the cgroup's id. */
void cgroup_name_choose(struct checker *c, enum cgroup_name which, struct operand *o);
/* Turns a cgroup's name or a socket's descriptor into its text, for a test or a span's key. */
void operand_spell(struct checker *c, struct operand *o);
/* Gives the operand a new value and C type, and keeps only where it derives from. */
void operand_set_variable(struct operand *o, const struct node *value, struct ctype type);
/* Gives the operand a node that reads its number back from where it was stored. */
void operand_set_stored(struct checker *c, struct operand *o, const struct node *stored);
/* Reads the register at that offset of a struct pt_regs. */
int register_read_check(struct checker *c, u32 offset, int column, struct operand *out);
/* Returns the memory at that offset of the program's context. */
struct operand operand_in_context(struct checker *c, size_t offset);
/* Turns a pointer into the memory at that offset from where it points. */
void operand_follow(struct checker *c, struct operand *o, u64 offset, bool user);
/* Turns a default string, or a decoded argument, back into the pointer that it was. */
void operand_unfollow(struct operand *o);
void pointer_require(struct checker *c, const struct expr *e, struct operand *o);
/* Returns the value, extended to 64 bits, of a number that has its type. */
const struct node *operand_number(struct checker *c, const struct operand *o);
const struct node *operand_pointer(struct checker *c, const struct operand *o);
/* Has the function's entry save the node. Returns the node that reads it back at the return. */
const struct node *argument_save(struct checker *c, u32 slot, const struct node *node);
/* Returns what to store or to test, for any operand that has its type. */
struct value operand_value(struct checker *c, const struct operand *o);
