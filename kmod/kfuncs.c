// SPDX-License-Identifier: GPL-2.0-only
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/bpf.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "internal.h"

#define CREATE_TRACE_POINTS
#include "event.h"

#define HEADER sizeof(struct tracefs_record)
/* Up to here, a loop over the words costs less than starting memcpy(). */
#define PLAIN_MAX (HEADER + 128)

/* Whatever interrupts this leaves the guard as it was, so no atomics. */
static __always_inline bool guard_enter(struct tracefs_bpf_cpu *cpu, unsigned int level)
{
	if (unlikely(READ_ONCE(cpu->busy[level])))
		return false;
	WRITE_ONCE(cpu->busy[level], 1);
	barrier();
	return true;
}

static __always_inline void guard_leave(struct tracefs_bpf_cpu *cpu, unsigned int level)
{
	barrier();
	WRITE_ONCE(cpu->busy[level], 0);
	barrier();
}

/* Copies size bytes and zeroes the rest of the last word. */
static void copy_padded(void *to, const void *from, u32 size)
{
	if (size % 8)
		((u64 *)to)[size / 8] = 0;
	memcpy(to, from, size);
}

static __always_inline void header_fill(struct tracefs_record *out, const struct tracefs_record *in,
					u32 size)
{
	struct task_struct *task = current;

	memcpy(out, in, offsetof(struct tracefs_record, time_ns));
	out->size = size;
	out->tid = task->pid;
	out->pid = task->tgid;
	memcpy(out->comm, task->comm, sizeof(out->comm));
	out->time_ns = ktime_get_mono_fast_ns();
}

static __always_inline struct tracefs_bpf_ring *ring_find(struct tracefs_bpf_cpu *cpu, u64 key)
{
	struct tracefs_bpf_ring *ring = cpu ? READ_ONCE(cpu->rings[key % TRACEFS_CHANNELS]) : NULL;

	return likely(ring && ring->key == key) ? ring : NULL;
}

static int record_write(struct tracefs_bpf_ring *ring, const struct tracefs_record *in, u32 size,
			const void *extra, u32 extra_size)
{
	u32 total = extra_size ? TRACEFS_PADDED(size) + extra_size : size;
	u32 padded = TRACEFS_PADDED(total);
	void *out;

	/* Half a ring that overwrites: the record must not run into itself. */
	if (total > TRACEFS_RECORD_MAX || (ring->trailer && total > ring->mask / 2)) {
		local_inc(&ring->lost);
		return -ENOSPC;
	}
	out = tracefs_bpf_ring_reserve(ring, padded + ring->trailer);
	if (!out)
		return -ENOSPC;
	copy_padded(out + HEADER, in + 1, size - HEADER);
	if (extra_size)
		copy_padded(out + TRACEFS_PADDED(size), extra, extra_size);
	if (ring->trailer)
		*(u64 *)(out + padded) = padded;
	header_fill(out, in, total);
	tracefs_bpf_ring_commit(ring);
	return 0;
}

/* Joined in the context's buffer: the ring may have had no room for it. */
static void event_fire(struct tracefs_bpf_context *context, const struct tracefs_record *in,
		       u32 size, u32 extra_size)
{
	u32 length = size - HEADER;
	u32 padded = TRACEFS_PADDED(length);

	if (!extra_size || padded >= TRACEFS_RAW_MAX) {
		trace_bpf(in + 1, length, in->id);
		return;
	}
	extra_size = min(extra_size, TRACEFS_RAW_MAX - padded);
	copy_padded(context->joined, in + 1, length);
	memcpy((u8 *)context->joined + padded, &context->extra, extra_size);
	trace_bpf(context->joined, padded + extra_size, in->id);
}

static noinline int output(u64 key, u32 flags, const struct tracefs_record *in, u32 size)
{
	struct tracefs_bpf_cpu *cpu = tracefs_bpf_this_cpu();
	struct tracefs_bpf_ring *ring = ring_find(cpu, key);
	unsigned int level = interrupt_context_level();
	struct tracefs_bpf_context *context;
	u32 extra_size = 0;
	int ret;

	if (size < HEADER || (flags & ~TRACEFS_OUTPUT_EXTRA))
		return -EINVAL;
	if (!cpu || !guard_enter(cpu, level)) {
		if (ring)
			local_inc(&ring->lost);
		return ring ? -EBUSY : -ENODEV;
	}
	context = &cpu->contexts[level];
	if (flags && context->extra.head.size)
		extra_size = sizeof(context->extra.head) + context->extra.head.size;
	ret = ring ? record_write(ring, in, size, &context->extra, extra_size) : -ENODEV;
	if (ring && trace_bpf_enabled() && in->id != TRACEFS_ID_DOORBELL)
		event_fire(context, in, size, extra_size);
	if (flags)
		context->extra.head.size = 0;
	guard_leave(cpu, level);
	return ret;
}

/* A few words that nobody else wants need no buffer, and so no guard. */
static __always_inline int output_plain(struct tracefs_bpf_ring *ring,
					const struct tracefs_record *in, unsigned long size)
{
	void *out = tracefs_bpf_ring_reserve(ring, TRACEFS_PADDED(size));

	if (unlikely(!out))
		return -ENOSPC;
	*(u64 *)(out + TRACEFS_PADDED(size) - 8) = 0;
	/* From the end, so that no word reaches past it. The last may cover some of the header. */
	for (unsigned long at = size; at > HEADER; at -= 8) {
		memcpy(out + at - 8, (void *)in + at - 8, 8);
		barrier();
	}
	header_fill(out, in, size);
	tracefs_bpf_ring_commit(ring);
	return 0;
}

__bpf_kfunc_start_defs();

__bpf_kfunc int tracefs_bpf_output(u64 key, u32 flags, void *record, u32 record__sz)
{
	struct tracefs_bpf_ring *ring;

	/* Uprobe and fentry programs can be preempted. */
	guard(preempt_notrace)();
	if (unlikely(flags || record__sz - (u32)HEADER > PLAIN_MAX - HEADER) || trace_bpf_enabled())
		return output(key, flags, record, record__sz);
	ring = ring_find(tracefs_bpf_this_cpu(), key);
	if (likely(ring && !ring->trailer))
		return output_plain(ring, record, record__sz);
	return output(key, 0, record, record__sz);
}

__bpf_kfunc int tracefs_bpf_extra(u32 id, void *data, u32 data__sz)
{
	unsigned int level = interrupt_context_level();
	struct tracefs_bpf_cpu *cpu;

	guard(preempt_notrace)();
	cpu = tracefs_bpf_this_cpu();
	if (!cpu)
		return -ENODEV;
	if (data__sz > TRACEFS_EXTRA_MAX)
		return -E2BIG;
	if (!guard_enter(cpu, level))
		return -EBUSY;
	if (data__sz)
		memcpy(cpu->contexts[level].extra.data, data, data__sz);
	cpu->contexts[level].extra.head = (struct tracefs_extra){ .size = data__sz, .id = id };
	guard_leave(cpu, level);
	return 0;
}

__bpf_kfunc u64 tracefs_bpf_user_word(u64 address)
{
	u64 word;

	pagefault_disable();
	get_user(word, (const u64 __user *)address);
	pagefault_enable();
	return word;
}

__bpf_kfunc_end_defs();

/* clang-format off */
BTF_KFUNCS_START(tracefs_bpf_kfunc_ids)
BTF_ID_FLAGS(func, tracefs_bpf_output)
BTF_ID_FLAGS(func, tracefs_bpf_extra)
BTF_KFUNCS_END(tracefs_bpf_kfunc_ids)

BTF_KFUNCS_START(tracefs_bpf_reader_ids)
BTF_ID_FLAGS(func, tracefs_bpf_user_word)
BTF_KFUNCS_END(tracefs_bpf_reader_ids)

static const struct btf_kfunc_id_set readers = {
	.owner = THIS_MODULE,
	.set = &tracefs_bpf_reader_ids,
};

static const struct btf_kfunc_id_set kfuncs = {
	.owner = THIS_MODULE,
	.set = &tracefs_bpf_kfunc_ids,
};
/* clang-format on */

int tracefs_bpf_kfuncs_register(void)
{
	/* Only programs that need CAP_PERFMON may read. Tracepoints and clocks look in TRACING. */
	int ret = register_btf_kfunc_id_set(BPF_PROG_TYPE_KPROBE, &readers) ?:
			  register_btf_kfunc_id_set(BPF_PROG_TYPE_TRACING, &readers);

	/* UNSPEC is the hook that every program type looks in. */
	return ret ?: register_btf_kfunc_id_set(BPF_PROG_TYPE_UNSPEC, &kfuncs);
}
