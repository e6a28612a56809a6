/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What an inspector finds out about the sites of a probe in a file, and tells the daemon.
 *
 * A return probe replaces no return address. It has a breakpoint on each of its function's ways
 * out, where the stack pointer is what it was at the entry. A jump to other code is followed there,
 * also through the PLT and into another library.
 */
#ifndef SOURCE_UPROBE_PLACE_H
#define SOURCE_UPROBE_PLACE_H

#include "bpf/traps.h"
#include "kernel/arch/arch.h"

/* The probed file, which is number 0, and the libraries that it needs. */
#define PLACE_FILES 32
/* As in <sys/sdt.h>. */
#define MARK_ARGUMENTS 12

/* Where a function has its arguments, and what tells one of its calls from another. */
enum convention {
	CONVENTION_C,
	CONVENTION_GO,
	CONVENTION_GO_STACK, /* of Go's assembler, and of Go before it used registers */
	CONVENTIONS,
};

struct way {
	u64 offset;
	u32 file;
	enum trap_kind kind;
	/* Of a TRAP_JUMP: where it leads, and the function around it, in which it may stay. */
	struct arch_place destination;
	u64 before, size;
};

/* A function that a TRAP_JUMP may lead to, and that has been followed. */
struct arrival {
	size_t way;
	u64 address; /* in its own file */
	s64 distance; /* from there to one of the probe's breakpoints */
};

struct mark_argument {
	char text[64]; /* as in the note */
	struct arch_place place;
	int size; /* negative if it is signed; 0 if it cannot be read */
};

struct user_place {
	u64 offset; /* in the file, of the instruction that was asked for */
	u64 in_function; /* how far that is from its symbol */
	u64 semaphore;
	enum convention convention;
	bool is_entry; /* of a function that has a symbol */
	bool is_static, is_32_bits;
	bool lacks_base; /* as in a struct mark */
	/* The breakpoint may be so many bytes later, past instructions that have these effects. */
	u32 moved;
	bool has_stored;
	u64 changed; /* each REGISTER_BIT() */

	/* The daemon fills in the rest from the items that follow. */
	const char *name;
	const struct way *ways;
	const struct arrival *arrivals;
	const struct mark_argument *arguments;
	size_t way_count, arrival_count, argument_count;
};

#endif
