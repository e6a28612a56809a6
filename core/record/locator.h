/* SPDX-License-Identifier: GPL-2.0-only */
/* These types say where a record's field of variable size lies, and whether it is whole. */
#pragma once

#include "base/limits.h"
#include "base/types.h"

/* A user stack starts with a word for its process. */
#define STACK_BYTES_MAX ((1 + LIMIT_FRAMES) * 8)

/* This is the kernel's __data_loc, except that the offset counts from the first field. */
struct locator {
	u16 offset, length;
};

/* Each value that a program might not get whole has one of these in a byte beside it. */
enum status {
	STATUS_OK,
	STATUS_FAULT,
	STATUS_NULL,
	STATUS_CUT,
	STATUS_SOCKET, /* a descriptor's path is whole, and is a socket's addresses */
	STATUS_UNSET, /* what a system call was to write, and did not */
	STATUS_UNAVAILABLE, /* the compiler did not keep it at that site */
};

/* A locator and its status can share one word of the record's fixed part. */
struct reference {
	struct locator locator;
	u8 status;
	u16 room; /* the size of the caller's buffer, while a system call is in progress */
};

/* A frame of a user stack is one word. Its top four bits, which no address has, give its kind. */
enum frame_kind {
	FRAME_KIND_NATIVE, /* an address */
	FRAME_KIND_GAP = 8, /* stands for native frames that are missing */
	FRAME_KIND_INTERPRETER, /* an address in an interpreter, on the way to its next frame */
	FRAME_KIND_PYTHON, /* the id of a name in process/python_names.h */
};

#define FRAME_KIND_SHIFT 60
#define FRAME_VALUE(word) ((word) & ((1ULL << FRAME_KIND_SHIFT) - 1))
#define FRAME_WORD(kind, value) ((0ULL + (kind)) << FRAME_KIND_SHIFT | (value))
