/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program or library, as far as it decides where a uprobe is harmless. The kernel puts a
 * breakpoint at any offset that it is given, and runs some instructions wrongly under one.
 *
 * Only an inspector, or "tracefs --list", uses this.
 */
#ifndef SOURCE_UPROBE_CODE_H
#define SOURCE_UPROBE_CODE_H

#include "process/binary.h"
#include "process/frames.h"
#include "process/unwind.h"

#define IMPLEMENTATIONS_MAX 64

struct user_code {
	int fd; /* not owned */
	struct elf_file elf;
	struct binary binary;
	frame_ranges frames;
	struct unwind_table rules; /* empty until a return probe needs them */
	bool is_go, is_32_bits;
};

/* Code that belongs together, by its addresses: a function, or a part that was moved out of one. */
struct extent {
	u64 address, size; /* the size is 0 if the file does not say */
	bool is_called; /* at its start, the return address is where a call leaves it */
};

typedef vec(struct arch_instruction) instruction_list;

/* Close it whatever this returns. */
int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d);
void user_code_close(struct user_code *c);

/* Of an offset that is in a segment. */
u64 user_code_address(const struct user_code *c, u64 offset);
/* 0 if the address is not in the file's code. */
u64 user_code_offset(struct user_code *c, u64 address);
bool user_code_has_offset(struct user_code *c, u64 offset);
/* The C functions in a Go program have call frame information, and Go's have none. */
bool user_code_is_go_at(const struct user_code *c, u64 address);
bool user_code_is_linkage_at(struct user_code *c, u64 address);

/* The one that has the address. Each entry of a PLT is on its own, and has no size. */
struct extent user_code_extent(struct user_code *c, u64 address);
/* Appends the instructions in those bytes, up to the first that is none. Returns 0 or -ENOMEM. */
int user_code_decode(struct user_code *c, u64 address, u64 size, instruction_list *out);
/* The one that starts at the address or has it inside, or NULL. */
const struct arch_instruction *instruction_at(const instruction_list *list, u64 address);

/*
 * Gives the offsets and sizes of the functions that the resolver of an indirect function may pick,
 * and returns how many. To run the resolver would be to run a user's code.
 */
size_t implementations_find(struct user_code *c, u64 resolver,
			    struct binary_symbol out[IMPLEMENTATIONS_MAX]);

#endif
