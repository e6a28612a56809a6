/* SPDX-License-Identifier: GPL-2.0-only */
/* A frame of a user stack is one word. Its top four bits, which no address has, give its kind. */
#pragma once

enum frame_kind {
	FRAME_KIND_NATIVE, /* an address */
	FRAME_KIND_GAP = 8, /* stands for native frames that are missing */
	FRAME_KIND_INTERPRETER, /* an address in an interpreter, on the way to its next frame */
	FRAME_KIND_PYTHON, /* the id of a name in process/python_names.h */
};

#define FRAME_KIND_SHIFT 60
#define FRAME_VALUE(word) ((word) & ((1ULL << FRAME_KIND_SHIFT) - 1))
#define FRAME_WORD(kind, value) ((0ULL + (kind)) << FRAME_KIND_SHIFT | (value))
