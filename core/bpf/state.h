/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Memory that the programs and the daemon share. It is mapped, because the
 * kernel skips probes on a CPU that is in a map system call.
 */
#ifndef BPF_STATE_H
#define BPF_STATE_H

#include <tracefs/abi.h>

#define PID_LIMIT (1 << 22)
#define PID_WORDS (PID_LIMIT / 64)

/* A bit for each process, by its id in the initial namespace. */
struct pid_set {
	__u64 words[PID_WORDS];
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
	__u64 busy; /* a program is writing to the ring */
	__s64 credit; /* bytes until the next wake-up */
	struct tracefs_extra extra;
	__u8 extra_data[TRACEFS_EXTRA_MAX];
} __attribute__((aligned(256)));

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
	__u8 path[SCRATCH_TEXT + 256];
};

/* A table's value. Both extremes are kept so that 0 is "none yet". */
struct cell {
	__u64 count, sum;
	__u64 highest, lowest_inverted; /* of the value with its sign bit flipped */
};

/* 0; then by the number of bits, positive values and negative ones. */
#define BUCKETS 129
#define BUCKET_NEGATIVE 64

#endif
