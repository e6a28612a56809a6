/* SPDX-License-Identifier: GPL-2.0-only */
/* Code that fills in the struct capture at RECORD, as the row in SAVED_ROW says. */
#ifndef COMPILE_CAPTURE_H
#define COMPILE_CAPTURE_H

#include "compile/emitter.h"
#include "compile/syscall.h"

#define IN_CAPTURE(member) (HEADER + (int)offsetof(struct capture, member))
#define IN_ROW(member) ((int)offsetof(struct syscall_row, member))

/* The call's number is the second word of the entry's context, whichever kind of program it is. */
#define CONTEXT_NUMBER 8

static inline bool hook_is_raw(const struct hook *hook)
{
	return hook->kind.type == BPF_PROG_TYPE_RAW_TRACEPOINT;
}

static inline int saved_at(const struct emitter *e, int which)
{
	return e->entry + ENTRY_ARGUMENTS + 8 * which;
}

static inline void emit_row_load(struct emitter *e, int size, enum reg to, int offset)
{
	load(&e->code, 8, to, FP, saved_at(e, SAVED_ROW));
	load(&e->code, size, to, to, offset);
}

/* Leaves the address of the task's registers in R3. */
void emit_registers(struct emitter *e);
void emit_capture(struct emitter *e, const struct syscall_spec *spec, label unreadable);
/* At the return, once it has its result. */
void emit_capture_completion(struct emitter *e, const struct syscall_spec *spec);

#endif
