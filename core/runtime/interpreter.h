/* SPDX-License-Identifier: GPL-2.0-only */
/* This is all that the walk of the native frames does for bpf/python.h. */
#pragma once

#include "record/frame.h"
#include "runtime/task.h"

/* Marks the walk's last frame as an interpreter's, and notes the part of the stack that it has. */
INLINE void interpreter_note(struct walk *w, u64 cfa)
{
	u64 at = VOLATILE(w->count) - 1, sp = w->registers[ARCH_SP / 8];

	opaque(at);
	if (at >= LIMIT_FRAMES)
		return;
	w->frames[at] |= FRAME_WORD(FRAME_KIND_INTERPRETER, 0);
	w->bounds[at] = sp;
	w->bounds[at + 1] = w->highest = cfa;
	w->lowest = w->interpreter_pc ? min(w->lowest, sp) : sp;
	w->interpreter_pc = w->pc - !w->is_exact;
}
