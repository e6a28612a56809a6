/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An analysis finds the sites of one definition in its file. It runs in an inspector, and answers
 * with a sequence of findings. Each is a struct finding and a name, followed by an obstacle's text
 * or a place's arrays.
 *
 * A return probe replaces no return address. It has a breakpoint on each of its function's ways
 * out, where the stack pointer is what it was at the entry. A jump to other code is followed there,
 * also through the PLT and into another library.
 */
#pragma once

#include "bpf/traps.h"
#include "source/source.h"
#include "source/uprobe/code.h"

/* A probe can involve the probed file, which is number 0, and the libraries that it needs. */
#define PLACE_FILES 32
/* <sys/sdt.h> has the same limit. */
#define USDT_ARGUMENTS 12

/* A calling convention says where the arguments are, and how to tell one call from another. */
enum convention {
	CONVENTION_C,
	CONVENTION_GO,
	CONVENTION_GO_STACK, /* of Go's assembler, and of Go before it used registers */
	CONVENTIONS,
};

/* A way out is a return instruction, or a computed jump, by which a call may end. */
struct way {
	u64 offset;
	u32 file;
	enum trap_kind kind;
	/* A TRAP_JUMP leads to the destination, which may be inside the function around it. */
	struct arch_place destination;
	u64 before, size; /* the jump's offset in that function, and the function's size */
};

/* An arrival is a function that a TRAP_JUMP may lead to, and whose ways out have been found. */
struct arrival {
	u32 way, file;
	u64 address; /* in that file */
	s64 distance; /* from there to one of the probe's breakpoints */
};

struct usdt_argument {
	char text[64]; /* as in the ELF note */
	struct arch_place place;
	int size; /* negative if it is signed; 0 if it cannot be read */
};

struct user_place {
	u64 offset; /* in the file, of the instruction that was asked for */
	u64 in_function; /* how far that is from its symbol */
	u64 semaphore;
	u32 spot; /* if debug information gave the place, the number of its spot, from 1 */
	enum convention convention;
	bool is_entry; /* of a function that has a symbol */
	bool is_static, is_32_bits;
	bool lacks_base; /* as in a struct usdt */
	/* The breakpoint may be so many bytes later, past instructions that have these effects. */
	u32 moved;
	bool has_stored;
	u64 changed; /* a REGISTER_BIT() for each register */

	/* The daemon points the rest at the items that follow, and so never grows or frees them. */
	const char *name;
	vec(struct way) ways;
	vec(struct arrival) arrivals;
	vec(struct usdt_argument) arguments;
};

struct finding {
	enum {
		FOUND_PLACE,
		FOUND_OBSTACLE, /* a site that must be skipped */
		FOUND_NOTE,
	} kind;
	int code; /* an obstacle's errno */
	struct user_place place;
};

typedef vec(struct binary_symbol) symbol_list;

/* A slot is a word that the loader fills in with a function's address, for the PLT to jump to. */
struct slot {
	u64 address; /* first, for by_leading_address() */
	u64 resolver;
	const char *symbol; /* NULL if it has a resolver */
};

struct analysed_file {
	struct user_code code;
	struct lease lease;
	const char *path;
	bool is_usable, has_slots;
	vec(struct slot) slots; /* by address; read when they are first needed */
	symbol_list exports; /* by name; empty until they are needed */
};

struct analysis {
	const struct definition *def;
	pid_t daemon;
	struct analysed_file files[PLACE_FILES];
	size_t file_count;
	bool has_libraries;
	bool has_matched; /* some symbol has the definition's name */
	enum convention go; /* that of compiled Go */
	struct message *answer;
	struct diag *d;
};

/* An analyser adds the findings to the answer. It fails only if the whole definition does. */
typedef int analyser(struct analysis *s);
int functions_analyse(struct analysis *s);
int usdts_analyse(struct analysis *s);
/* Finds the places of the spots that are no symbol's entry. */
int spots_analyse(struct analysis *s, const struct spot *spots, size_t count);
/* Answers a query about the debug information of the probed file. */
int file_spots_search(struct analysis *s, struct spot_query *query);

/* findings.c: an analyser writes its answer with these. */
void finding_add_place(struct analysis *s, const struct user_place *place);
/* Adds an obstacle, whose reason is in s->d. */
void finding_add_obstacle(struct analysis *s, const struct user_place *place);
void finding_add_note(struct analysis *s, const char *fmt, ...) __printf(2, 3);
int findings_limit_check(struct analysis *s, size_t count);

/* match.c: lists the functions that the definition names, with each address once. */
int functions_match(struct analysis *s, symbol_list *out);

/* entry.c: refuses a place inside an instruction, and finds where its breakpoint can go. */
int breakpoint_choose(struct user_code *c, struct user_place *place, struct diag *d);

/* ways.c: adds a return probe's place with its ways out. is_shared says that other code has them. */
int returns_add(struct analysis *s, struct user_place place, bool is_shared);

/* linkage.c: finds the functions whose address the loader may put in that slot of that file. */
struct callees callees_find(struct analysis *s, u32 file, u64 slot);
