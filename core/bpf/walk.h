/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The walk of a user stack (runtime/walk.bpf.c) shares these structs with the daemon.
 *
 * The walk finds each frame's file in the kernel's own tree of mappings, so it needs to know
 * nothing of a process beforehand. It looks up that file's rules (process/rule.h) by its identity.
 * When it meets new mappings, or a file with no rules yet, its program sends the process's id
 * through a ring buffer. This is called a question, and the daemon answers it by reading all of
 * that process's files.
 *
 * bpf_find_vma() would not do, since it works only once while interrupts are off, as they are for a
 * clock. A table of mappings that the daemon kept would be late for every new process.
 *
 * A rule of the usual shape is cached in one word, as a shortcut, under two keys. One is a hash of
 * the file and the offset. The other is of the address and a stamp, which changes with the process
 * and its mappings; a frame that is found by that needs no look at either. All CPUs share the
 * cache with no lock, since an entry that was torn matches no key.
 */
#pragma once

#include "base/limits.h"
#include "process/rule.h"

/* This identifies one version of a file. stat() would differ under overlayfs and btrfs. */
struct file_identity {
	__u64 inode, size, changed_s;
	__u32 changed_ns, device;
};

/* The vDSO's identity has only this size. A 32-bit vDSO has size 0, and never any rules. */
#define VDSO_FAKE_SIZE 1

enum shortcut_kind {
	SHORTCUT_NONE,
	SHORTCUT_UNUSUAL, /* the frame's rule is known not to fit */
	SHORTCUT_ROOT,
	/* These say what the CFA is counted from. Only the kernel's stacks have the last two. */
	SHORTCUT_BY_SP,
	SHORTCUT_BY_FP,
	SHORTCUT_BY_SAVED_SP, /* the word that the stack pointer points to, where stacks change */
	SHORTCUT_REGISTERS, /* as by SP, but a struct pt_regs is there */
};

#define SHORTCUT_BITS 15
#define SHORTCUT_SETS_LOG 12

/* The last three say how far below the CFA a register is saved, or with 0 that it is unchanged. */
union shortcut {
	__u64 word;
	struct {
		__u64 kind : 3, cfa : SHORTCUT_BITS;
		__u64 pc : SHORTCUT_BITS, spare : SHORTCUT_BITS, fp : SHORTCUT_BITS;
		__u64 is_interpreter : 1;
	};
};

struct shortcuts {
	__u64 unloads; /* the kernel's cache starts as a struct unload_counts does */
	struct known_shortcut {
		__u64 check, word; /* their exclusive or is the key */
	} sets[1 << SHORTCUT_SETS_LOG][2] __attribute__((aligned(64)));
};

#define WALK_PROCESSES 1024
#define WALK_QUESTIONS 64

struct walk_shared {
	__u64 page_size, secret;
	struct rule at_entry[2], by_frame_pointer[2]; /* for 64 bits, and for 32 */
	struct rule in_leaf; /* as at an entry, but the stack pointer may have moved */
	/* These keep questions from repeating. A collision in a slot costs only a question. */
	__u64 processes[WALK_PROCESSES];
	__u8 files[WALK_QUESTIONS]; /* indexed by inode; the daemon clears them as it answers */
	struct shortcuts cache;
};

/* An area is one mapping of a process. */
struct area {
	__u64 start, end;
	__u64 bias; /* an address less this is an offset in the file */
	__u32 is_executable, is_anonymous;
	struct file_identity file;
};

#define WALK_AREAS 4
#define MAPLE_NODE_WORDS 32
/* The stack is read in aligned blocks, since a read's checks cost more than copying this much. */
#define STACK_BLOCK 128
/* A frame takes one round, and each pending uretprobe one more. */
#define WALK_ROUNDS (LIMIT_FRAMES + 3 + 64)

enum walk_start {
	WALK_ANYWHERE,
	WALK_AT_ENTRY, /* at a function's entry */
	WALK_AT_RETURN, /* the first frame is that of the function's caller */
	WALK_IDENTIFY, /* no walk: only find the area of pc, and put it in areas[0] */
};

/* A walk's state lies in a map, where the verifier does not track it, so that paths merge. */
struct walk {
	/* The caller fills in these three. */
	__u64 start; /* an enum walk_start */
	__u64 program; /* differs for each process and each exec; 0 if that is not known */
	__u64 process; /* the id by which the daemon knows it, in the low half */
	/*
	 * The frames must follow "process". The leaf is first, and each caller's address lies at
	 * least a byte past an instruction's start.
	 */
	__u64 frames[LIMIT_FRAMES];
	__u64 count, is_cut;
	__u64 has_question; /* not 0 if the daemon is to read the process's files */
	/* interpreter_note() fills these in. The first is 0 if no frame is an interpreter's. */
	__u64 interpreter_pc, lowest, highest, bounds[LIMIT_FRAMES + 1];

	__u64 pc, is_exact; /* an exact pc is not an address to return to */
	__u64 registers[BASES], known; /* known has a bit for each register */
	__u64 stamp, key_bias; /* the frame's key is a hash of its pc plus the second */
	__u64 fp_at, spare_at; /* if not 0, the register has yet to be read from there */
	__u64 caller[3];
	__u64 is_32_bits, is_unsure;
	__u64 task, mm, trampoline, returns;
	__u64 block_start; /* the address of the block below; odd if there is none */
	__u64 block[STACK_BLOCK / 8];
	__u64 node[MAPLE_NODE_WORDS];
	/* These are for the kernel's stack. */
	__u64 outcome, lead, link; /* a pointer stored in the last comes back as a number */
	union shortcut found;
};

/* The owner of a struct walk keeps this cache from one walk to the next. */
struct walk_memory {
	__u64 stamp; /* that of the walk that read the areas */
	__u64 area_count;
	struct area areas[WALK_AREAS];
};

/* The daemon has this in a map, for walks of its own. */
struct own_walk {
	struct walk walk;
	struct walk_memory memory;
};

/* These lie on the program's stack, where pointers keep their kinds. */
struct walk_arguments {
	struct walk *walk;
	struct walk_memory *memory;
	struct walk_shared *shared;
	void *files; /* a map from each struct file_identity to an array of pages */
};
