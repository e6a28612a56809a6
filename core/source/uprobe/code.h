/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A program or library, as far as it decides where a uprobe is harmless. The kernel puts a
 * breakpoint at any offset that it is given, and a return probe overwrites whatever is on top of
 * the stack.
 */
#ifndef SOURCE_UPROBE_CODE_H
#define SOURCE_UPROBE_CODE_H

#include "process/binary.h"
#include "process/frames.h"

struct user_code {
	int fd; /* not owned */
	struct elf_file elf;
	struct binary binary;
	frame_ranges frames;
	bool is_go, is_32_bits;
};

/* One place in it. */
struct user_place {
	u64 offset; /* in the file */
	const struct binary_symbol *symbol; /* NULL if none holds it */
	const char *warning; /* set by a check that has let it pass */
};

/* Close it whatever this returns. */
int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d);
void user_code_close(struct user_code *c);

/* Of an offset that is in a segment. */
u64 user_code_address(const struct user_code *c, u64 offset);
/* Whether a function starts at that address. If so, *out gets its offset and size. */
bool user_code_function_at(const struct user_code *c, u64 address, struct binary_symbol *out);

/* Whether an instruction starts there. */
int place_check_boundary(struct user_code *c, struct user_place *place, struct diag *d);
/* Whether a return probe can go there. */
int place_check_return(struct user_code *c, struct user_place *place, struct diag *d);
/* Ways to leave a function that a return probe does not survive. */
enum danger {
	DANGER_EXCEPTIONS,
	DANGER_COROUTINES,
	DANGERS
};

/* NULL unless the file shows that danger. */
const char *user_code_warning(const struct user_code *c, enum danger danger);
/* Why $argN cannot be had there, or NULL. */
const char *place_hides_arguments(const struct user_code *c, const struct user_place *place);
/* Whether the file has set that offset aside for a counter. */
bool user_code_has_semaphore(struct user_code *c, u64 offset);

#endif
