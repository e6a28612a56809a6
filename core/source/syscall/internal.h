/* SPDX-License-Identifier: GPL-2.0-only */
/* The files of the s source share this header. runtime/capture.h says how its programs work. */
#pragma once

#include "compile/syscall.h"
#include "source/kprobe/kprobe.h"

/* Every number that has no name gets this site. */
#define UNKNOWN_CALL "unknown"

/* The catalog lists the running kernel's system calls. */
struct catalog {
	const char *by_number[ABIS][SYSCALL_NUMBERS]; /* each has a name, if only UNKNOWN_CALL */
	const char *names[ABIS * SYSCALL_NUMBERS]; /* sorted, each once */
	size_t count;
};

/* A decoding says what an argument refers to. Its row of decodings[] says how to capture that. */
enum decoding {
	DECODE_NOTHING,
	DECODE_DESCRIPTOR,
	DECODE_TEXT,
	DECODE_DATA,
	DECODE_LINK,
	DECODE_ADDRESS,
	DECODE_ADDRESS_OUT,
	DECODE_TIMESPEC,
	DECODE_TIMEVAL,
	DECODE_ARGV,
	DECODINGS,
};

struct parameter {
	struct field word; /* how the argument is shown when it is not decoded */
	enum decoding decoding;
	enum fill_time fill_time; /* if it is decoded */
	bool is_64_bits; /* it has 64 bits in a 32-bit process too */
};

struct prototype {
	const char *name;
	struct parameter parameters[SYSCALL_ARGUMENTS];
	size_t count;
	bool returns_address;
	u8 flags; /* enum row_flags */
};

#define NO_SLOT SLOTS

/* Each call has such an attachment. The first of a target has the programs. */
struct call_site {
	struct attachment attachment;
	struct prototype prototype;
	enum slot slots[SYSCALL_ARGUMENTS]; /* NO_SLOT where the plan does not need one */

	/* Only a target's first attachment has these. */
	const struct catalog *catalog;
	struct syscall_spec *spec;
	/* At an end that has no functions, the program goes on the tracepoint of all calls. */
	struct call_hook {
		struct site *functions;
		size_t count;
		struct event_path event;
	} hooks[CALL_ENDS];
};

static inline struct call_site *call_site_of(const struct attachment *a)
{
	return container_of(a, struct call_site, attachment);
}

/* prototype.c. Finding a call that is newer than the daemon is slow, so only wanted ones are. */
int catalog_read(struct resolver *r, struct catalog *out);
int prototype_find(struct resolver *r, const char *name, struct prototype *out);
/* Adds the kernel's functions of a call to the hook, if kprobes suit that call. */
bool prototype_functions_add(struct resolver *r, const struct prototype *p, struct call_hook *hook);

/* rows.c */
/* Gives a slot to each parameter that can have one. */
void slots_assign(const struct prototype *p, enum slot out[SYSCALL_ARGUMENTS]);
/* Returns the field for that parameter in the capture, decoded unless the slot is NO_SLOT. */
struct field parameter_field(const struct prototype *p, size_t i, enum slot slot);
/* Fills in what the spec needs of the kernel's types. */
int spec_resolve(struct resolver *r, struct syscall_spec *spec);
/* Makes the spec's plans and rows, which the caller frees. The layouts must have their ids. */
int spec_rows_make(const struct resolution *all, const struct catalog *catalog,
		   struct syscall_spec *spec);
