/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the walk of a user stack (runtime/walk.bpf.c) shares with the daemon.
 *
 * The walk finds each frame's file in the kernel's own tree of mappings, so it needs to know
 * nothing of a process beforehand. It looks up that file's rules (process/rule.h) by its identity.
 * When it meets new mappings, or a file with no rules yet, its program sends the process's id through a
 * ring buffer, and the daemon looks at all of that process's files.
 */
#ifndef BPF_WALK_H
#define BPF_WALK_H

#include "base/limits.h"
#include "process/rule.h"

/* One version of a file, as the kernel has it; stat() differs under overlayfs and btrfs. */
struct file_identity {
	__u64 inode, size, changed_s;
	__u32 changed_ns, device;
};

/* The vDSO's has nothing but this size. That of 32-bit programs has 0, and never any rules. */
#define VDSO_SIZE_MARK 1

/* In the kernel's structs. Those of uprobes are 0 if it has none. */
struct walk_offsets {
	__u32 task_mm, task_uprobes;
	__u32 mm_root, mm_start_stack, mm_code_pages, mm_vdso, mm_uprobes;
	__u32 mm_changes; /* a count that moves with each change of its mappings; 0 if it has none */
	__u32 range_slots, gap_range_slots; /* in the two kinds of node of a maple tree */
	__u32 area_start, area_end, area_mm, area_flags, area_page, area_file;
	__u32 file_inode, inode_number, inode_size, inode_changed, inode_super, super_device;
	__u32 uprobes_page, uprobes_returns, return_stack, return_address, return_next;
};

#define WALK_PROCESSES 1024
#define WALK_QUESTIONS 64

struct walk_shared {
	struct walk_offsets offsets;
	__u64 page_size;
	struct rule at_entry[2], by_frame_pointer[2]; /* for 64 bits, and for 32 */
	struct rule in_leaf; /* as at an entry, but the stack pointer may have moved */
	/* So that nothing is asked again and again. Two that share a slot only cost a question. */
	__u64 processes[WALK_PROCESSES];
	__u8 files[WALK_QUESTIONS]; /* by inode; the daemon clears them when it has answered */
};

/* A mapping. */
struct area {
	__u64 start, end;
	__u64 bias; /* an address less this is an offset in the file */
	__u32 is_executable, is_anonymous;
	struct file_identity file;
};

#define WALK_AREAS 4
#define MAPLE_NODE_WORDS 32
/* The stack is read in aligned blocks: the checks of a read cost more than this many bytes. */
#define STACK_BLOCK 128
/* A frame takes one, and each pending uretprobe one more. */
#define WALK_ROUNDS (LIMIT_FRAMES + 3 + 64)

enum walk_start {
	WALK_ANYWHERE,
	WALK_AT_ENTRY, /* of a function */
	WALK_AT_RETURN, /* the first frame is that of the function's caller */
	WALK_IDENTIFY, /* no walk: only find the area of pc, and leave it as the memory's first */
};

/* It lies in a map, where the verifier does not track it, so that its paths merge. */
struct walk {
	/* Given. */
	__u64 start; /* an enum walk_start */
	__u64 program; /* differs for each process and each exec; 0 if that is not known */
	__u64 process; /* the id by which the daemon knows it, in the low half */
	/* The result, right after it: the leaf first, and each caller's address a byte past an instruction's start. */
	__u64 frames[LIMIT_FRAMES];
	__u64 count, is_cut;
	__u64 has_question; /* not 0 if the daemon is to look at the process */

	__u64 pc, is_exact; /* and not an address to return to */
	__u64 registers[BASES], known; /* a bit for each */
	__u64 caller[3];
	__u64 is_32_bits, is_unsure;
	__u64 task, mm, trampoline, returns;
	__u64 block_start; /* of the copy below; odd if there is none */
	__u8 block[STACK_BLOCK];
	__u64 node[MAPLE_NODE_WORDS];
};

/* A rule that an earlier walk has looked up. Those of a file's identity never change. */
struct known_rule {
	struct file_identity file;
	__u64 past; /* the offset in the file, plus 1 */
	struct rule rule;
};

#define WALK_RULES 32

/* Whoever has a struct walk keeps this from walk to walk. */
struct walk_memory {
	__u64 program, mm, changes; /* whose the areas are, and as of when */
	__u64 area_count;
	struct area areas[WALK_AREAS];
	struct known_rule rules[WALK_RULES]; /* the first is for leaves */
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

#endif
