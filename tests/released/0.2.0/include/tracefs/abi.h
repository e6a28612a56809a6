/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What tracefs_bpf.ko, the BPF programs and the daemon agree on.
 *
 * A ring is a perf event of the PMU named below, opened for one CPU with
 * attr.config set to a key, and given an AUX area. Programs name the ring
 * by that key. Reading the event publishes what has been written, returns
 * the ring's head as the count and the records that did not fit as
 * PERF_FORMAT_LOST, and makes the next record wake the reader.
 */
#ifndef TRACEFS_ABI_H
#define TRACEFS_ABI_H

#include <linux/types.h>

/* In /sys/bus/event_source/devices/tracefs_bpf/abi. */
#define TRACEFS_ABI_VERSION 1
#define TRACEFS_MODULE_NAME "tracefs_bpf"

/* Keys that are in use at once must differ modulo this. */
#define TRACEFS_CHANNELS 64

#define TRACEFS_RECORD_MAX 16384
#define TRACEFS_RAW_MAX 512
#define TRACEFS_EXTRA_MAX 128

/* A record with this id only wakes the reader. */
#define TRACEFS_ID_DOORBELL 0

/*
 * The fields follow the header, and zeros pad them to a multiple of 8. In a
 * ring that overwrites, a __u64 with the padded size comes last, so that
 * the ring can be parsed backwards from its head.
 */
struct tracefs_record {
	__u16 size; /* header and fields, without padding */
	__u16 id; /* names the layout of the fields */
	__u32 lost; /* what this probe has lost on this CPU so far */
	__u64 site; /* an address in the probed function, or 0 */
	/* The module fills in the rest, and the size. */
	__u64 time_ns;
	__u32 tid;
	__u32 pid;
	char comm[16];
};

#define TRACEFS_PADDED(size) (((size) + 7) & ~7UL)

/*
 * A flag of tracefs_bpf_output(): append the extra data of this hit, padded
 * to start at a multiple of 8, and clear it.
 */
#define TRACEFS_OUTPUT_EXTRA 1

/* Comes before extra data. Of both, TRACEFS_EXTRA_MAX counts the data. */
struct tracefs_extra {
	__u32 size; /* 0 if there is none */
	__u32 id; /* names the layout of the data */
};

#endif
