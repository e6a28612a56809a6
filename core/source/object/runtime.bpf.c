// SPDX-License-Identifier: GPL-2.0-only
/*
 * The code behind <tracefs/tracefs.bpf.h>, built once for each transport. It
 * does for a user's program what the emitter's code does for a probe's.
 */
#include <asm-generic/errno-base.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>
#include <tracefs/tracefs.bpf.h>

#include "bpf/state.h"
#include "source/object/runtime.h"

#define HEADER sizeof(struct tracefs_record)

const volatile struct runtime_config tracefs_config SEC(".rodata.tracefs");

/* The daemon puts its own maps in the place of these. */
#define SHARED_MAP(name)                          \
	struct {                                  \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(max_entries, 1);           \
		__uint(key_size, 4);              \
		__uint(value_size, 4);            \
	} name SEC(".maps")

SHARED_MAP(tracefs_mount);
SHARED_MAP(tracefs_probe);
SHARED_MAP(tracefs_slots);
SHARED_MAP(tracefs_cgroup);

#ifdef WITH_MODULE
extern int tracefs_bpf_output(__u64 key, __u32 flags, void *record, __u32 size) __ksym;
extern int tracefs_bpf_extra(__u32 id, void *data, __u32 size) __ksym;
#else
SHARED_MAP(tracefs_rings);
#endif

static __always_inline void *lookup(void *map, __u32 key)
{
	return bpf_map_lookup_elem(map, &key);
}

static __always_inline bool has_bit(const __u64 *bitmap, __u32 pid)
{
	return bitmap[pid / 64 % PID_WORDS] >> pid % 64 & 1;
}

static __always_inline struct slot *slot_claim(void)
{
	for (int i = 0; i < SLOTS; i++) {
		struct slot *slot = lookup(&tracefs_slots, i);

		if (slot && !__sync_lock_test_and_set(&slot->claimed, 1))
			return slot;
	}
	return NULL;
}

/* A table's key is built where a record's fields would be. */
static __always_inline void *slot_data(struct slot *slot)
{
	return slot->record + (tracefs_config.aggregates ? TRACEFS_RECORD_MAX / 2 : HEADER);
}

/* Copies the data, with zeros for all padding. */
static __always_inline long slot_fill(struct slot *slot, const struct tracefs_call *call,
				      const void *data, __u64 size)
{
	__u64 *fields = slot_data(slot), *mask = (__u64 *)slot->text;

	fields[size / 8] = 0;
	if (bpf_probe_read_kernel(fields, size, data))
		return -EFAULT;
	if (call->kind == TRACEFS_BPF_CALL_RAW)
		return 0;
	bpf_probe_read_kernel(mask, size, call + 1);
	for (__u64 i = 0; i * 8 < size; i++)
		fields[i] &= mask[i];
	return 0;
}

#ifdef WITH_MODULE

static __always_inline long record_write(struct cpu_state *cpu, __u32 number,
					 struct tracefs_record *record, __u64 size)
{
	return tracefs_bpf_output(tracefs_config.key, 0, record, size);
}

static __always_inline long extra_write(struct cpu_state *cpu, __u32 id, void *data, __u64 size)
{
	return tracefs_bpf_extra(id, data, size);
}

#else

static __always_inline long record_write(struct cpu_state *cpu, __u32 number,
					 struct tracefs_record *record, __u64 size)
{
	void *ring = lookup(&tracefs_rings, number);
	__u64 wake = BPF_RB_NO_WAKEUP;
	long ret;

	record->size = size;
	*(__u64 *)&record->tid = bpf_get_current_pid_tgid();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	record->time_ns = bpf_ktime_get_ns();
	if (!ring || __sync_lock_test_and_set(&cpu->busy, 1))
		return -EBUSY;
	cpu->credit -= (__s64)size;
	if (cpu->credit < 0) {
		cpu->credit = tracefs_config.wake_bytes;
		wake = BPF_RB_FORCE_WAKEUP;
	}
	ret = bpf_ringbuf_output(ring, record, TRACEFS_PADDED(size), wake);
	cpu->busy = 0;
	return ret ? -ENOSPC : 0;
}

static __always_inline long extra_write(struct cpu_state *cpu, __u32 id, void *data, __u64 size)
{
	cpu->extra = (struct tracefs_extra){ .size = size, .id = id };
	return bpf_probe_read_kernel(cpu->extra_data, size, data);
}

#endif

static __always_inline bool in_scope(const struct mount_state *mount, __u32 pid)
{
	if (mount->scope == SCOPE_CGROUP)
		return bpf_current_task_under_cgroup(&tracefs_cgroup, 0) == 1;
	return mount->scope == SCOPE_ALL || has_bit(mount->in_scope, pid);
}

/* The daemon puts the emitter's code before this, which leaves a verdict in data. */
static __noinline enum verdict tracefs_clauses(void *data, __u64 id, void *record)
{
	asm volatile("" : "+r"(data) : "r"(id), "r"(record) : "memory");
	return (long)data;
}

static __always_inline void loss_count(struct cpu_state *cpu, struct counters *counts)
{
	__sync_fetch_and_add(&counts->of[COUNT_LOST], 1);
	__sync_fetch_and_add(&cpu->lost, 1);
}

/* Wakes the daemon for what no record will tell it. */
static __always_inline void doorbell_ring(struct cpu_state *cpu, __u32 number,
					  struct tracefs_record *record)
{
	record->id = TRACEFS_ID_DOORBELL;
	__sync_fetch_and_add(&cpu->entered, 1);
	if (record_write(cpu, number, record, HEADER))
		__sync_fetch_and_add(&cpu->lost, 1);
}

/* The data is in the slot. */
static __always_inline long hit(struct mount_state *mount, struct probe_state *probe, __u64 number,
				struct slot *slot, __u64 size)
{
	struct tracefs_record *record = (void *)slot->record;
	struct counters *counts = &probe->cpus[number];
	struct cpu_state *cpu = &mount->cpus[number];
	enum verdict verdict = tracefs_config.has_clauses ?
				       tracefs_clauses(slot_data(slot), record->id, record) :
				       VERDICT_RECORD;
	long ret = 0;

	if (verdict == VERDICT_FILTERED || verdict == VERDICT_SKIPPED) {
		__sync_fetch_and_add(
			&counts->of[verdict == VERDICT_FILTERED ? COUNT_FILTERED : COUNT_SKIPPED],
			1);
		return 0;
	}
	if (verdict == VERDICT_RECORD) {
		__sync_fetch_and_add(&cpu->entered, 1);
		ret = record_write(cpu, number, record, HEADER + size);
	}
	if (ret)
		loss_count(cpu, counts);
	else
		__sync_fetch_and_add(&counts->of[COUNT_RECORDED], 1);
	if (ret && tracefs_config.has_limit)
		__sync_fetch_and_add(&probe->limit, -1);
	if (tracefs_config.stops) {
		mount->stopped = true;
		doorbell_ring(cpu, number, record);
	}
	return ret;
}

static __always_inline long output(struct mount_state *mount, struct probe_state *probe,
				   __u64 number, const struct tracefs_call *call, const void *data,
				   __u64 size, bool fits)
{
	struct counters *counts = &probe->cpus[number];
	struct cpu_state *cpu = &mount->cpus[number];
	struct slot *slot = slot_claim();
	struct tracefs_record *record;
	long ret;

	if (!slot) {
		__sync_fetch_and_add(&cpu->entered, 1);
		loss_count(cpu, counts);
		return -EBUSY;
	}
	record = (void *)slot->record;
	record->id = call->id;
	record->lost = counts->of[COUNT_LOST];
	record->site = 0;
	ret = fits ? slot_fill(slot, call, data, size) : -E2BIG;
	if (ret) {
		__sync_fetch_and_add(&cpu->entered, 1);
		loss_count(cpu, counts);
		doorbell_ring(cpu, number, record);
	} else {
		ret = hit(mount, probe, number, slot, size);
	}
	slot->claimed = 0;
	return ret;
}

static __always_inline long extra(struct cpu_state *cpu, const struct tracefs_call *call,
				  const void *data, __u64 size)
{
	struct slot *slot;
	long ret;

	if (!tracefs_config.runs || size > TRACEFS_EXTRA_MAX)
		return -EINVAL;
	slot = slot_claim();
	if (!slot)
		return -EBUSY;
	ret = slot_fill(slot, call, data, size) ?:
						  extra_write(cpu, call->id, slot_data(slot), size);
	slot->claimed = 0;
	return ret;
}

long tracefs_call_v1(const struct tracefs_call *call, const void *data, unsigned long size,
		     unsigned long room)
{
	struct mount_state *mount = lookup(&tracefs_mount, 0);
	struct probe_state *probe = lookup(&tracefs_probe, 0);
	__u64 number = bpf_get_smp_processor_id();
	__u32 pid = bpf_get_current_pid_tgid() >> 32;
	bool fits = size <= room &&
		    size <= (call->kind == TRACEFS_BPF_CALL_RAW ? TRACEFS_RAW_MAX :
								  TRACEFS_BPF_OUTPUT_MAX);

	/* Keeps the compiler from testing a copy, which tells the verifier nothing. */
	barrier_var(number);
	barrier_var(size);
	if (size > TRACEFS_BPF_OUTPUT_MAX)
		size = 0;
	barrier_var(size);
	if (!mount || !probe || number >= tracefs_config.cpu_count || probe->off)
		return 0;
	if (call->kind == TRACEFS_BPF_CALL_EXTRA)
		return extra(&mount->cpus[number], call, data, size);
	if (mount->stopped ||
	    (tracefs_config.only_cpu >= 0 && number != (__u64)tracefs_config.only_cpu) ||
	    !in_scope(mount, pid))
		return 0;
	if (!has_bit(mount->excluded, pid))
		return output(mount, probe, number, call, data, size, fits);
	__sync_fetch_and_add(&probe->cpus[number].of[COUNT_EXCLUDED], 1);
	return 0;
}

long tracefs_drop_v1(void)
{
	struct mount_state *mount = lookup(&tracefs_mount, 0);
	struct probe_state *probe = lookup(&tracefs_probe, 0);
	__u64 number = bpf_get_smp_processor_id();

	barrier_var(number);
	if (!tracefs_config.runs)
		return -EINVAL;
	/* While the probe is off, its own program may not be there to clear this. */
	if (mount && probe && !probe->off && number < tracefs_config.cpu_count)
		mount->cpus[number].dropped = 1;
	return 0;
}
