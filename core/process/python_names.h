/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A record has only an id for a Python frame. This keeps the name of each id for the printers, also
 * after its process has gone. A daemon serves one mount, so the names are global.
 *
 * A program sends a name through a ring buffer before it makes a record with the id, and then notes
 * the id in a slot of "sent". When the names outgrow their share of the memory, the one that was
 * sent longest ago goes, and its slot is cleared so that its next use sends it again.
 *
 * Threads: any may print. Open before a program can send, and close after the last printer.
 */
#pragma once

#include "base/types.h"

/* Of a longer name or path, the last so many bytes are kept. */
#define PYTHON_TEXT_MAX 256
#define PYTHON_SENT 8192

struct text;

struct python_name {
	u64 id; /* a hash of the rest */
	s64 line; /* 0 if it is not known */
	struct python_text {
		u16 size;
		u8 width, is_cut; /* a character has 1, 2 or 4 bytes; 0 if there is no text */
	} function, file;
	/* The function's text comes first, and the file's begins with the next whole word. */
	u64 words[2 * PYTHON_TEXT_MAX / 8 + 1];
};

/* The caller still owns the ring and the slots. Returns 0 or a negative errno. */
int python_names_open(int ring_fd, u64 sent[PYTHON_SENT]);
void python_names_close(void);
/* Appends a name without escaping. Returns false if the id is unknown. */
bool python_name_print(u64 id, struct text *out);
