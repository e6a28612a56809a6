/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An analysis finds the sites of one definition in its file. It runs in an inspector, and answers
 * with a sequence of findings. Each is a struct finding, a name, a text, and the place's arrays.
 *
 * A return probe replaces no return address. It has a breakpoint on each of its function's ways
 * out, where the stack pointer is what it was at the entry. A jump to other code is followed there,
 * also through the PLT and into another library.
 */
#pragma once

#include "bpf/traps.h"
#include "kernel/arch/arch.h"
#include "process/binary.h"
#include "process/cfi.h"
#include "process/unwind.h"
#include "source/source.h"

/* A probe can involve the probed file, which is number 0, and the libraries that it needs. */
#define PLACE_FILES 32
/* <sys/sdt.h> has the same limit. */
#define USDT_ARGUMENTS 12
#define IMPLEMENTATIONS_MAX 64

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

/* An ELF note describes a USDT probe. The strings point into the open file. */
struct usdt {
	const char *provider, *name;
	const char *arguments; /* [-]SIZE@OPERAND, with blanks between */
	u64 offset, semaphore; /* offsets in the file; semaphore is 0 if there is none */
	bool lacks_base; /* its ELF note has no base address, though the file has one */
};

typedef vec(struct usdt) usdt_list;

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
	enum finding_kind {
		FOUND_PLACE,
		FOUND_OBSTACLE, /* a site that must be skipped */
		FOUND_NOTE,
	} kind;
	int code; /* an obstacle's errno */
	struct user_place place;
};

/* An extent is the range of a function, or of a part that the compiler moved out of one. */
struct extent {
	u64 address, size; /* the size is 0 if the file does not say */
	bool is_called; /* at its start, the return address is where a call leaves it */
};

/* These are the functions of one file that a jump or a call may lead to. */
struct callees {
	u32 file;
	u64 addresses[IMPLEMENTATIONS_MAX];
	size_t count; /* 0 if they are not known */
	bool is_certain; /* no other library can take their place */
};

typedef vec(struct binary_symbol) symbol_list;

/* A slot is a word that the loader fills in with a function's address, for the PLT to jump to. */
struct slot {
	u64 address; /* first, for by_leading_address() */
	u64 resolver;
	const char *symbol; /* NULL if it has a resolver */
};

/* Only an inspector, or "tracefs --list", reads the code of a program or library. */
struct user_code {
	const char *path;
	struct lease lease;
	struct elf_file elf;
	struct binary binary;
	frame_ranges frames;
	bool is_go, is_32_bits, has_slots;
	/* The rest are empty until a return probe needs them. */
	struct unwind_table rules;
	vec(struct slot) slots; /* by address */
	symbol_list exports; /* by name */
};

struct analysis {
	const struct definition *def;
	pid_t daemon;
	struct user_code files[PLACE_FILES]; /* one that is not open has no symbols */
	bool has_libraries;
	bool has_matched; /* some symbol has the definition's name */
	enum convention go; /* that of compiled Go */
	struct message *answer;
	struct diag *d;
};

/* An analyser adds the findings to the answer. It fails only if the whole definition does. */
int functions_analyse(struct analysis *s);
int usdts_analyse(struct analysis *s);
/* Finds the places of those of the given spots that are no symbol's entry. */
int spots_analyse(struct analysis *s, struct message *given);
/* Answers a query about the debug information of the probed file. */
int file_spots_search(struct analysis *s, struct spot_query *query);

/* Reads the probes that are not damaged. Returns 0 or -ENOMEM; free *out either way. */
int usdts_read(struct elf_file *f, usdt_list *out);

/* code.c has these. c starts zeroed but for its lease. Close it even if it fails to open. */
int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d);
void user_code_close(struct user_code *c);

/* Converts a file offset, which must be in an executable segment, to an address. */
u64 user_code_address(const struct user_code *c, u64 offset);
/* Converts an address to a file offset. Returns 0 if the address is not in the file's code. */
u64 user_code_offset(struct user_code *c, u64 address);
bool user_code_has_offset(struct user_code *c, u64 offset);
/* The C functions in a Go program have call frame information, and Go's have none. */
bool user_code_is_go_at(const struct user_code *c, u64 address);

/* Returns the extent around the address. Each entry of a PLT is its own extent, with no size. */
struct extent user_code_extent(struct user_code *c, u64 address);
/* Appends the instructions in a range, up to the first invalid one. Returns 0 or -ENOMEM. */
int user_code_decode(struct user_code *c, u64 address, u64 size, instruction_list *out);
/* Returns the instruction that contains the address, or NULL. */
const struct arch_instruction *instruction_at(const instruction_list *list, u64 address);

/*
 * Appends the functions that an indirect function's resolver may pick. It decodes the resolver,
 * since running it would run a user's code.
 */
void implementations_find(struct user_code *c, u64 resolver, struct callees *out);

/* Refuses a place inside an instruction, and finds where its breakpoint can go. */
int breakpoint_choose(struct user_code *c, struct user_place *place, struct diag *d);

/* ways.c: adds a return probe's place with its ways out. is_shared says that other code has them. */
int returns_add(struct analysis *s, struct user_place place, bool is_shared);

/* Adds to the answer. An obstacle's reason and a note's text are in s->d. */
static inline void finding_add(struct analysis *s, enum finding_kind kind,
			       const struct user_place *place)
{
	struct finding finding = { kind, kind == FOUND_OBSTACLE ? s->d->code : 0, *place };

	message_put(s->answer, &finding, sizeof(finding));
	message_put_string(s->answer, place->name ?: "");
	message_put_string(s->answer, kind == FOUND_PLACE ? "" : s->d->text);
	message_put_vec(s->answer, &place->ways);
	message_put_vec(s->answer, &place->arrivals);
	message_put_vec(s->answer, &place->arguments);
}

#define finding_add_note(s, ...) \
	(diag_set((s)->d, 0, 0, __VA_ARGS__), finding_add(s, FOUND_NOTE, &(struct user_place){}))

static inline int findings_limit_check(struct analysis *s, size_t count)
{
	if (count <= LIMIT_FILE_SITES)
		return 0;
	return diag_fail(s->d, E2BIG, 0,
			 "\"%s\" matches %zu sites, more than the limit of %d; narrow it",
			 s->def->target, count, LIMIT_FILE_SITES);
}
