/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The code of a program or library, read to decide where a uprobe is harmless. The kernel puts a
 * breakpoint at any offset that it is given, and runs some instructions wrongly under one.
 *
 * Only an inspector, or "tracefs --list", uses this.
 */
#pragma once

#include "kernel/arch/arch.h"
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

typedef vec(struct arch_instruction) instruction_list;

/* Close c even on failure. */
int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d);
void user_code_close(struct user_code *c);

/* Converts a file offset, which must be in an executable segment, to an address. */
u64 user_code_address(const struct user_code *c, u64 offset);
/* Converts an address to a file offset. Returns 0 if the address is not in the file's code. */
u64 user_code_offset(struct user_code *c, u64 address);
bool user_code_has_offset(struct user_code *c, u64 offset);
/* The C functions in a Go program have call frame information, and Go's have none. */
bool user_code_is_go_at(const struct user_code *c, u64 address);

/* Finds the header of the section of code that has the address. Returns false if none has it. */
bool user_code_section(struct user_code *c, u64 address, GElf_Shdr *out);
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
