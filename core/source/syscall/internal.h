/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of the s source share this header. runtime/capture.h says how its programs work. */
#pragma once

#include "compile/syscall.h"
#include "kernel/tracepoints.h"
#include "source/kprobe/kprobe.h"
#include "source/words.h"

/* Every number that has no name gets this site. */
#define UNKNOWN_CALL "unknown"

/* The catalog lists the running kernel's system calls. */
struct catalog {
	const char *by_number[ABIS][SYSCALL_NUMBERS]; /* each has a name, if only UNKNOWN_CALL */
	const char *names[ABIS * SYSCALL_NUMBERS]; /* sorted, each once */
	size_t count;
};

/* A decoder says what an argument refers to, and how to capture that. */
struct decoder {
	const char *type; /* NULL for a timeval */
	enum slot first;
	u8 more; /* how many slots of that kind follow the first */
	enum measure measure;
};

struct parameter {
	struct field word; /* how the argument is shown when it is not decoded */
	const struct decoder *decoder; /* NULL if it is not decoded */
	u8 slot, fill_time; /* with a decoder: an enum slot and an enum fill_time */
	bool is_64_bits; /* it has 64 bits in a 32-bit process too */
};

struct prototype {
	const char *name;
	struct parameter parameters[SYSCALL_ARGUMENTS];
	size_t count;
	u8 flags; /* enum row_flags */
};

/* At an end that has no functions, the program goes on the tracepoint of all calls. */
struct call_hook {
	struct site *functions;
	size_t count;
	struct event_path event;
};

/* prototype.c. Finding a call that is newer than the daemon is slow, so only wanted ones are. */
int catalog_read(struct resolver *r, struct catalog *out);
int prototype_find(struct resolver *r, const char *name, struct prototype *out);
/* Fills in the recipes for a 32-bit call's arguments, and returns how many registers it has. */
size_t words_fill(const struct prototype *p, const struct syscall_32 *how,
		  struct word_recipe *words);
/* Adds the kernel's functions of a call to the hook, if kprobes suit that call. */
bool prototype_functions_add(struct resolver *r, const struct prototype *p, struct call_hook *hook);
