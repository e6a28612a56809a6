/* SPDX-License-Identifier: GPL-2.0-only */
/* Code that fills in the struct capture at RECORD, as the row in SAVED_ROW says. */
#ifndef COMPILE_CAPTURE_H
#define COMPILE_CAPTURE_H

#include "compile/emitter.h"
#include "compile/syscall.h"

#define IN_CAPTURE(member) (HEADER + (int)offsetof(struct capture, member))
#define IN_ROW(member) ((int)offsetof(struct syscall_row, member))

/* The arguments of the raw tracepoints. The second is the call's number, or its result. */
#define CONTEXT_REGISTERS 0
#define CONTEXT_VALUE 8

static inline int saved_at(const struct emitter *e, int which)
{
	return e->entry + ENTRY_ARGUMENTS + 8 * which;
}

static inline void emit_row_load(struct emitter *e, int size, enum reg to, int offset)
{
	load(&e->code, 8, to, FP, saved_at(e, SAVED_ROW));
	load(&e->code, size, to, to, offset);
}

void emit_capture(struct emitter *e, const struct syscall_spec *spec, label unreadable);
/* At the return, once it has its result. */
void emit_capture_completion(struct emitter *e, const struct syscall_spec *spec);

#endif
