/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts routines of the runtime (core/runtime) into a program.
 *
 * A routine is copied to the place of its call, with its stack inside the program's frame. So each
 * call can have constants and maps of its own (bpf/linkage.h), and the code also fits where the
 * kernel allows no further functions: in a user's object, and beside a tail call.
 */
#pragma once

#include "bpf/code.h"

struct argument {
	enum {
		PASS_NUMBER,
		PASS_ADDRESS,
		PASS_WORD,
		PASS_MAP,
		PASS_MEMORY,
	} how;
	enum reg base;
	u64 value;
};

#define ARG_NUMBER(number) ((struct argument){ PASS_NUMBER, R0, number })
#define ARG_ADDRESS(base, offset) ((struct argument){ PASS_ADDRESS, base, offset })
#define ARG_REGISTER(reg) ARG_ADDRESS(reg, 0)
#define ARG_WORD(base, offset) ((struct argument){ PASS_WORD, base, offset })
#define ARG_MAP(fd) ((struct argument){ PASS_MAP, R0, fd })
#define ARG_MEMORY(fd) ((struct argument){ PASS_MEMORY, R0, fd })

/*
 * Calls a routine with c->linkage, and leaves its result in R0. Only c->live_registers survive. The
 * arguments go to R1, R2 and so on in that order, so none may be read from a register that an
 * earlier one has overwritten.
 */
#define routine(c, name, ...)                                     \
	routine_call(c, name, (struct argument[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((struct argument[]){ __VA_ARGS__ })))
void routine_call(struct code *c, const char *name, const struct argument *arguments, size_t count);
/* Refuses a routine that needs a member which the kernel lacks. It must have no callback. */
int routine_check(struct kernel *kernel, const char *name, struct diag *d);

/* Ends a program with that result, appends its callbacks, and loads and frees it. */
int program_link(struct code *c, int result, const struct program_kind *kind, struct diag *d);
