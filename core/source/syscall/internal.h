/* SPDX-License-Identifier: GPL-2.0-only */
/* What the files of the s source share. compile/syscall.h says how its programs work. */
#ifndef SOURCE_SYSCALL_INTERNAL_H
#define SOURCE_SYSCALL_INTERNAL_H

#include "compile/syscall.h"
#include "source/source.h"

/* The site of every number that has no name. */
#define UNKNOWN_CALL "unknown"

/* The running kernel's calls. */
struct catalog {
	const char *by_number[ABIS][SYSCALL_NUMBERS]; /* each has a name, if only UNKNOWN_CALL */
	const char **names; /* sorted, each once */
	size_t count;
};

/* What an argument refers to. The row of "decodings" says how that is captured. */
enum decoding {
	DECODE_NOTHING,
	DECODE_DESCRIPTOR,
	DECODE_TEXT,
	DECODE_TEXT_OUT,
	DECODE_TEXT_BEFORE_EXEC,
	DECODE_DATA,
	DECODE_DATA_OUT,
	DECODE_LINK,
	DECODE_LINK_OUT,
	DECODE_ADDRESS,
	DECODE_ADDRESS_OUT,
	DECODE_TIMESPEC,
	DECODE_TIMESPEC_OUT,
	DECODE_TIMEVAL,
	DECODE_TIMEVAL_OUT,
	DECODE_ARGV,
	DECODINGS,
};

struct parameter {
	struct field word; /* how it is shown if what it refers to is not */
	enum decoding decoding;
	bool is_64_bits; /* in a 32-bit process too */
};

struct prototype {
	const char *name;
	struct parameter parameters[SYSCALL_ARGUMENTS];
	size_t count;
	bool returns_address;
	u8 flags; /* enum row_flags */
};

#define NO_SLOT SLOTS

/* The attachment of one call. The first of a target has the programs. */
struct call_site {
	struct attachment attachment;
	struct prototype prototype;
	enum slot slots[SYSCALL_ARGUMENTS]; /* NO_SLOT where the plan does not need one */

	/* In the first. */
	const struct catalog *catalog;
	struct syscall_spec *spec;
	struct shared open_counts;
};

static inline struct call_site *call_site_of(const struct attachment *a)
{
	return container_of(a, struct call_site, attachment);
}

/* catalog.c. A call that is newer than the daemon costs a question, so only if it is wanted. */
int catalog_read(struct resolver *r, bool (*is_wanted)(const char *target, const char *name),
		 struct catalog *out);
/* Whose tracepoint has the call's parameters. */
const char *call_event_name(const char *name);

/* prototype.c */
int prototype_find(struct resolver *r, const char *name, struct prototype *out);

/* rows.c */
/* Gives a slot to each parameter that can have one. */
void slots_assign(const struct prototype *p, enum slot out[SYSCALL_ARGUMENTS]);
/* Where the capture has that parameter, decoded unless the slot is NO_SLOT. */
struct field parameter_field(const struct prototype *p, size_t i, enum slot slot);
bool parameter_is_known_at_entry(const struct parameter *parameter);
/* Fills in what the spec needs of the kernel's types. */
int spec_resolve(struct resolver *r, struct syscall_spec *spec);
/* Fills in its plans and rows, once the layouts have their ids. 0 or -ENOMEM. */
int spec_rows_make(const struct resolution *all, const struct catalog *catalog,
		   struct syscall_spec *spec);
void spec_rows_free(struct syscall_spec *spec);

#endif
