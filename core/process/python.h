/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This says where CPython keeps its frames, for the daemon and for BPF programs.
 * tests/system/python-versions.bats compares each number with the headers of each version.
 */
#pragma once

#include <linux/types.h>

/* These offsets and values are the same in every version. */
#define PYTHON_OBJECT_SIZE 16 /* the length of a str or of a bytes */
#define PYTHON_BYTES_DATA 32
#define PYTHON_TEXT_STATE 32
#define PYTHON_TEXT_WIDTH(state) ((state) >> 2 & 7)
#define PYTHON_TEXT_COMPACT (1 << 5)
#define PYTHON_TEXT_ASCII (1 << 6)
#define PYTHON_TYPE_BASIC_SIZE 32
#define PYTHON_THREAD_NEXT 8
#define PYTHON_CODE_FILE 112
#define PYTHON_CODE_NAME 128
#define PYTHON_CODE_LINES 136
#define PYTHON_OWNER_GENERATOR 1
#define PYTHON_OWNER_ENTRY 3 /* from this on, a frame only marks an entry from C */

/* These are offsets in the struct that each name begins with. */
struct python_layout {
	__u32 runtime_interpreters, interpreter_next, interpreter_threads;
	/* From 3.13 those three are the places in _PyRuntime where the build states the offsets. */
	__u8 states_offsets;
	/* Until 3.12 a thread points to a _PyCFrame, which has its frame and then the previous. */
	__u8 thread_frame, has_cframes, cframe_frame;
	__u8 frame_code, frame_previous, frame_instruction, frame_owner;
	__u8 code_first_line, code_version, code_first_traceable, code_instructions;
	__u8 text_ascii_data, text_other_data;
};

/* clang-format off */
#define PYTHON_LAYOUTS {                                                                 \
	/*       lists           thread     frame            code              text */   \
	[11] = { 40, 0, 16, 0,   56, 1, 8,  32, 48, 56, 69,  72, 0, 168, 184,  48, 72 }, \
	[12] = { 40, 0, 72, 0,   56, 1, 0,  0, 8, 56, 70,    68, 92, 176, 192, 40, 56 }, \
	[13] = { 40, 64, 72, 1,  72, 0, 0,  0, 8, 56, 70,    68, 92, 184, 200, 40, 56 }, \
	[14] = { 40, 64, 72, 1,  72, 0, 0,  0, 8, 56, 74,    68, 92, 192, 208, 40, 56 }, \
}
/* clang-format on */

struct python_build {
	__u64 runtime; /* this plus the bias of a mapping of the file's code is _PyRuntime */
	struct python_layout layout;
	enum python_support {
		PYTHON_ABSENT,
		PYTHON_FOLLOWED,
		PYTHON_OTHER_VERSION,
		PYTHON_OTHER_BUILD,
	} support;
};

/* Tells whether a file holds the interpreter, and which. Threads: an inspector's. */
struct python_build python_build_read(int fd);
