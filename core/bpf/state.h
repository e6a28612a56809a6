/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The programs and the daemon share this memory. The daemon maps it, because the kernel skips
 * probes on a CPU that is in a map system call.
 */
#pragma once

#include <tracefs/abi.h>
#include "base/limits.h"
#include "base/types.h"
#include "bpf/python.h"
#include "bpf/walk.h"
#include "record/loss.h"

#define PID_LIMIT (1 << 22)
#define PID_WORDS (PID_LIMIT / 64)

/* A set has a bit for each process, by its id in the initial namespace. */
struct pid_set {
	u64 words[PID_WORDS];
};

struct scope_state {
	struct pid_set pids;
	u64 cgroup_id; /* for tasks other than the current one, which no helper tests */
	u64 slot; /* that of a scope by name, in each struct cgroup_entry */
};

struct host_state {
	u64 memory; /* the budget's sum */
	u64 alarmed; /* a program has rung the alarm, and the daemon has not answered yet */
	u64 escapes; /* how often an exec has cost a process in a scope its perf events */
	u64 cgroup_events, cgroups_dropped; /* how many there were, and whether any found no room */
	u64 preempt_counts[]; /* the address of each CPU's preempt_count, or 0 */
};

/* A plan's types and variables are those of the loaded modules only while these two are equal. */
struct unload_counts {
	u64 unloads, checked;
};

enum scope_kind {
	SCOPE_ALL,
	SCOPE_PID,
	SCOPE_CGROUP,
	SCOPE_NAMED, /* containers or units */
	SCOPE_MOUNT, /* the scope that the mount's options give */
};

struct cpu_state {
	u64 entered, lost; /* counts of records; "Order" in stream/drain.h has the rules */
	u64 dropped; /* the "run" program has dropped this hit */
	/* The rest is for transport=ringbuf. */
	s64 credit; /* bytes until the next wake-up */
	struct tracefs_extra extra;
	u8 extra_data[TRACEFS_EXTRA_MAX];
} __attribute__((aligned(256)));

enum context {
	IN_TASK,
	IN_SOFTIRQ,
	IN_INTERRUPT,
	IN_NMI, /* only $context tells this from what it has interrupted */
};

/* The guard (runtime/task.h) has a byte for each CPU, context, and thread id modulo this. */
#define GUARD_TASKS 1024
#define GUARD_BYTES (3 * GUARD_TASKS)

struct instance_state {
	u32 stopped;
	u32 scope; /* an enum scope_kind */
	u32 lacks_owners; /* some socket of the scope could not be put in the map of owners */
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
	u64 of[COUNTERS];
	u64 lost_by[LOSS_MISSED]; /* each is counted before COUNT_LOST; the ring has the rest */
} __attribute__((aligned(64)));

struct probe_state {
	u32 off;
	/* These count for the actions of their names; runtime/hit.bpf.c says how. */
	u64 every __attribute__((aligned(64)));
	u64 rate, limit;
	struct counters cpus[];
};

/* Each CPU has this many scratches. A program claims one for a record too big for its stack. */
#define SCRATCH_COUNT 4
#define SCRATCH_TEXT (4096 + 16)
struct scratch {
	u64 claimed;
	/* The verifier does not track values that are kept here, so its paths can merge. */
	u64 cursor, truth, text_length, path_at, path_parts, glob[3];
	u8 record[TRACEFS_RECORD_MAX];
	union {
		u8 text[SCRATCH_TEXT]; /* the text that a filter reads, or a record's overshoot */
		struct python_walk python;
	};
	union {
		u8 path[SCRATCH_TEXT + 256];
		struct walk walk;
	};
	struct walk_memory walk_memory;
	u64 has_taken; /* a span was found */
	u8 key[LIMIT_SPAN_KEY_BYTES]; /* a span's key */
	u8 taken[sizeof(struct tracefs_record) + LIMIT_KEY_BYTES]; /* a copy of the span's entry */
};

/* A table has a cell for each key. Its extremes are kept so that 0 means "none yet". */
struct cell {
	u64 count, sum;
	u64 highest, lowest_inverted; /* extremes of the value with its sign bit flipped */
	u64 first_ns; /* the time of the first hit, if the key has addresses to name */
	u64 checked_ns; /* when its key was last found not to be hot */
	/* These share a word, since one more would move most keys to a larger size of allocation. */
	union {
		u8 percpu_slot; /* from 1, once its key is hot */
		u64 wraps; /* each overflow of the sum adds ONE_WRAP, or downwards takes it away */
	};
};

#define ONE_WRAP 256

/* A key is hot once it has had HOT_HITS hits within HOT_NS. */
#define HOT_HITS 1024
#define HOT_NS 50000000
#define HOT_KEYS 64

/* A histogram has a bucket for 0, then positive and negative ones by number of bits. */
#define BUCKETS 129
#define BUCKET_NEGATIVE 64
/* The values in a bucket of percentiles agree in this many leading bits. */
#define PERCENTILE_BITS 5

/* state/dict.h says how these are used. */
struct dict_state {
	u64 uses_overflow, uses_reserve; /* while 0, programs skip the lookup in that map */
	u64 keys[2] __attribute__((aligned(64))); /* for each phase, in all the dict's maps */
	u64 bytes; /* what the programs have claimed for the keys */
};

/* state/table.h explains a front. */
#define FRONT_KEY_WORDS 24
#define FRONT_SLOTS_LOG 7
/* A slot's state is 0 while it is empty, 1 while it is filled, and then this plus its number. */
#define FRONT_FULL 2

struct front {
	struct front_slot {
		u64 state, key[FRONT_KEY_WORDS + 1]; /* the last word is for the verifier */
	} keys[1 << FRONT_SLOTS_LOG], pieces[1 << FRONT_SLOTS_LOG];
};

/* state/table.h says how these are used. */
struct table_state {
	u64 phase; /* the phase of the present interval, 0 or 1 */
	u64 hot_keys[2]; /* a count for each phase, which goes on past HOT_KEYS */
	struct dict_state keys, pieces;
	u64 piece_count; /* how many pieces were ever made */
	/* Each CPU has, for each phase, the cells of hits with no key and then of hot keys. */
	u8 cpus[] __attribute__((aligned(64)));
};

/* Each CPU has these counts for a span. An entry that is replaced opens and ends only once. */
struct span_counts {
	u64 opened, replaced, ended, unmatched;
} __attribute__((aligned(64)));

/*
 * A span whose key is one word has slots in front of its hash map, which cost a fraction of that.
 * A key takes the slot that it falls on if that is free, and no key that falls on it is in the hash
 * map. So a key is in both only while a begin replaces it, and most searches end at the slot.
 */
#define SPAN_SLOTS_LOG 10
/* A slot's state only grows, so no two entries have the same. Modulo 4, it is 0 while free. */
#define SLOT_FILLING 1
#define SLOT_FULL 2

struct span_slot {
	u64 state;
	u64 hashed; /* how many of its keys are in the hash map, or on their way there */
	u64 key;
	struct tracefs_record entry;
};

/* Each scope by name has a slot: that of the mount, of the top, and of every other instance. */
#define CHOICE_SLOTS 128

/* The host's map has one under the id of each cgroup that is named; see host/cgroups.h. */
struct cgroup_entry {
	u8 is_chosen[CHOICE_SLOTS];
	char container[LIMIT_CONTAINER_NAME + 1], unit[256], path[LIMIT_CGROUP_PATH + 1];
};

struct cgroup_event {
	u64 id, is_removal;
	char path[LIMIT_CGROUP_PATH + 1];
};
