/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory that the programs and the daemon share. It is mapped, because the
 * kernel skips probes on a CPU that is in a map system call.
 */
#ifndef BPF_STATE_H
#define BPF_STATE_H

#include <tracefs/abi.h>
#include "base/limits.h"
#include "bpf/walk.h"

#define PID_LIMIT (1 << 22)
#define PID_WORDS (PID_LIMIT / 64)

/* A bit for each process, by its id in the initial namespace. */
struct pid_set {
	__u64 words[PID_WORDS];
};

struct host_state {
	__u64 memory; /* the budget's sum */
	__u64 alarmed; /* a program has rung the alarm, and the sentry has not answered yet */
	__u64 escapes; /* how often an exec has taken a process of a scope from its perf events */
	__u64 preempt_counts[]; /* the address of each CPU's, or 0 */
};

enum scope_kind {
	SCOPE_ALL,
	SCOPE_PID,
	SCOPE_CGROUP,
	SCOPE_MOUNT, /* that of the mount's options */
};

struct cpu_state {
	__u64 entered, lost; /* records; "Order" in stream/drain.h has their rules */
	__u64 dropped; /* by the "run" program of this hit */
	/* The rest is for transport=ringbuf. */
	__s64 credit; /* bytes until the next wake-up */
	struct tracefs_extra extra;
	__u8 extra_data[TRACEFS_EXTRA_MAX];
} __attribute__((aligned(256)));

/* compile/guard.c has a byte for each CPU, each enum context and each thread id modulo this. */
#define GUARD_TASKS 1024
#define GUARD_BYTES (3 * GUARD_TASKS)

struct instance_state {
	__u32 stopped;
	__u32 scope; /* an enum scope_kind */
	struct cpu_state cpus[];
};

enum counter {
	COUNT_RECORDED,
	COUNT_FILTERED,
	COUNT_EXCLUDED,
	COUNT_SKIPPED,
	COUNT_LOST,
	COUNT_MISSED, /* not a hit; the daemon adds what the kernel counts */
	COUNTERS,
};

struct counters {
	__u64 of[COUNTERS];
} __attribute__((aligned(64)));

struct probe_state {
	__u32 off;
	/* The hits so far; the second and its hits; the records so far. */
	__u64 every __attribute__((aligned(64)));
	__u64 rate, limit;
	struct counters cpus[];
};

/* Each CPU has a few of these. A program claims one for a record too big for its stack. */
#define SCRATCH_COUNT 4
#define SCRATCH_TEXT (4096 + 16)
struct scratch {
	__u64 claimed;
	/* Kept here, where the verifier does not track them, so that its paths merge. */
	__u64 cursor, truth, text_length, path_at, path_parts, glob[3];
	__u8 record[TRACEFS_RECORD_MAX];
	__u8 text[SCRATCH_TEXT]; /* what a filter reads; and a record's overshoot */
	union {
		__u8 path[SCRATCH_TEXT + 256];
		struct walk walk;
	};
	struct walk_memory walk_memory;
	__u64 has_taken; /* a span was found */
	__u8 key[LIMIT_SPAN_KEY_BYTES]; /* of a span */
	__u8 taken[sizeof(struct tracefs_record) + LIMIT_KEY_BYTES]; /* a copy of its entry */
};

/* A table's value. Both extremes are kept so that 0 is "none yet". */
struct cell {
	__u64 count, sum;
	__u64 highest, lowest_inverted; /* of the value with its sign bit flipped */
	__u64 first_ns; /* of its first hit, if its key has addresses to be named */
	/* Up to HOT_KEYS: which hot key it is, from 1. Else when it was last seen not to be one. */
	__u64 heat;
};

/* A key is hot once it has had so many hits in so short a time. */
#define HOT_HITS 1024
#define HOT_NS 50000000
#define HOT_KEYS 64

/* 0; then by the number of bits, positive values and negative ones. */
#define BUCKETS 129
#define BUCKET_NEGATIVE 64
/* A bucket of percentiles has the values whose first so many bits are the same. */
#define PERCENTILE_BITS 5

/* The maps of a pool, in the order of their use: those that allocate, and then the reserve. */
#define TIER_RESERVE 5
#define TIERS (TIER_RESERVE + 1)

/* state/pool.h says how these are used. */
struct pool_state {
	__u64 is_used[TIERS]; /* a key was offered to it; to look in an empty map costs a hash */
	__u64 stunted; /* the budget has refused it its next map */
	__u64 keys __attribute__((aligned(64))); /* in all its maps */
	__u64 bytes; /* that the programs have claimed for them */
};

/* Programs ring for the sentry at each so many keys of a pool. */
#define POOL_RINGS_AT 1024

/* state/table.h says how these are used. */
struct table_state {
	__u64 turn; /* 0 or 1: that of the present interval */
	__u64 hot_keys[2]; /* of each turn; it goes on counting past HOT_KEYS */
	struct pool_state keys, pieces;
	__u64 piece_count; /* ever made */
	/* For each CPU, and for each turn: the cells of hits with no key, then those of hot keys. */
	__u8 cpus[] __attribute__((aligned(64)));
};

/* One CPU's. An entry is opened once and ended once, however often it is replaced in between. */
struct span_counts {
	__u64 opened, replaced, ended, unmatched;
} __attribute__((aligned(64)));

#endif
