/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One program can serve many sites in files. It finds a row for the breakpoint that was hit, in a
 * hash map that the daemon fills in beforehand.
 *
 * A program does not learn the offset in the file, but its address has the same low bits. The
 * breakpoints are sorted into groups in which those bits differ, and the group is the cookie. So
 * one instruction can have several rows, as when two functions end by a jump to a third, and the
 * program then runs once for each.
 */
#pragma once

#include "base/types.h"

#define TRAP_LOW_BITS 12
#define TRAP_LOW_MASK ((1 << TRAP_LOW_BITS) - 1)
/* A key with this bit is a jump's number and the low bits of a function that it may lead to. */
#define TRAP_ARRIVAL (1ULL << 63)

enum trap_kind {
	TRAP_ENTRY, /* or any other place of a probe that is not on returns */
	TRAP_OWN_RETURN, /* only calls of the probed function come here */
	TRAP_RETURN, /* it counts only for a call whose entry was seen */
	TRAP_JUMP, /* a computed jump, by which a probed call may leave */
	TRAP_KINDS,
};

struct trap {
	u32 site; /* the site's number among the program's, from 1 */
	u32 kind;
	u32 name, demangled, line; /* offsets into the map of names */
	u64 offset; /* the site's offset in its file */
	u64 moved; /* how far the breakpoint is past that offset */
	/* The rest describe a TRAP_JUMP, as a struct way does. */
	u64 jump; /* the jump's number */
	s64 number; /* a constant term; in an arrival's row, the breakpoint's distance */
	u32 base, index; /* offsets in a struct pt_regs */
	u32 base_scale, index_scale; /* 0 if there is no such register */
	u64 in_memory, before, size;
};

static inline u64 trap_key(u64 group, u64 offset)
{
	return group << TRAP_LOW_BITS | (offset & TRAP_LOW_MASK);
}
