/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts Python's frames into a user stack (runtime/python.bpf.c), after the walk of the native ones.
 * That happens only if the walk has met a rule of an interpreter's file.
 *
 * Each call of the evaluation loop from C runs some Python frames, here called a run. The loop
 * links a variable of its own to them, so the run has an anchor: an address on the native stack.
 * The run takes the place of the native frame that holds its anchor, which needs no symbol.
 *
 * The anchor also tells which of the interpreter's thread states is the task's. A thread's id would
 * not, since it can be stale after a fork, as can the kernel's copy of arm64's thread pointer.
 *
 * Code objects are freed and their addresses are used again, and 3.11 has nothing else that tells
 * them apart. So a frame's id is a hash of its name's text, which is read anew each time. From
 * 3.12 each has a number of its own, by which the id is cached.
 */
#pragma once

#include "base/limits.h"
#include "process/python.h"
#include "process/python_names.h"

#define PYTHON_THREADS 2048
#define PYTHON_RING_BYTES (64 << 10)
/* There are more of these than any stack can use, since each run has a frame. */
#define PYTHON_WORDS 256
#define PYTHON_BLOCK 256

struct python_shared {
	u64 seed; /* keeps a process from making a name that has the id of another's */
	u64 sent[PYTHON_SENT];
	/* These cache thread states and ids, each mixed with its key, so useless to another key. */
	u64 threads[PYTHON_THREADS], codes[PYTHON_SENT];
};

/* As with a struct walk, this lies in a map so that the verifier's paths merge. */
struct python_walk {
	u64 step, search; /* an enum python_step and an enum python_search */
	u64 was_cut, is_unsure; /* it is unsure if a frame that may be the task's was unreadable */
	u64 line_rounds; /* 0 if no lines are wanted; else how many rounds they have left, plus 1 */
	struct python_layout layout;
	u64 ends[2]; /* the newest interpreter, and the main one */
	u64 task_hash, stamp, code_key; /* the last two are 0 if no ids are to be cached */
	u64 interpreter, thread, frame, cframe, outer_cframe, opened;
	u64 outer[2]; /* the frame and the previous cframe that the outer cframe has */
	/* Each run is its anchor, with its length in the top byte, and then its frames. */
	u64 words[PYTHON_WORDS], count, anchor_at;
	struct python_name name;
	struct python_lines {
		u64 file, at, end, form, delta, shift;
		s64 line, ahead; /* the instructions from those read to the frame's */
	} lines;
	u64 native_at, word_at, is_calling, merged_count;
	union {
		u8 object[PYTHON_BLOCK + 8]; /* any offset of a layout lies within this */
		u64 merged[LIMIT_FRAMES];
	};
};
