/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an inspector finds out about the sites of a probe in a file, and tells the daemon.
 *
 * A return probe replaces no return address. It has a breakpoint on each of its function's ways
 * out, where the stack pointer is what it was at the entry. A jump to other code is followed there,
 * also through the PLT and into another library.
 */
#pragma once

#include "bpf/traps.h"
#include "kernel/arch/arch.h"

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

	/* The daemon fills in the rest from the items that follow. */
	const char *name;
	const struct way *ways;
	const struct arrival *arrivals;
	const struct usdt_argument *arguments;
	size_t way_count, arrival_count, argument_count;
};
