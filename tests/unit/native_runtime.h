/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Takes the place of runtime/machine.h, so that the runtime's own source runs here, under the
 * sanitizers and in real threads. A thread is a CPU. The system tests hold it to the real kernel.
 */
#ifndef TESTS_NATIVE_RUNTIME_H
#define TESTS_NATIVE_RUNTIME_H
#define RUNTIME_MACHINE_H

#include <linux/bpf.h>
#include <pthread.h>

#include "bpf/routines.h"
#include "bpf/maps.h"
#include "check.h"

/* The emitter finds a routine by its name, so none has a prototype. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define INLINE static inline
#define UNROLLED
#define ROLLED
#define opaque(value) ((void)0)
#define times(index, constant) ((index) * (constant))
#define fetch_add __sync_fetch_and_add
#define fetch_add_at(base, offset, step) fetch_add((u64 *)((u8 *)(base) + (offset)), step)

#define LINKED(root, member) ((u64)linkage.root->member)
#define LINKED_MAP(root, member) (descriptors[linkage.root->member])
#define LINKED_MEMORY(root, member) (descriptors[linkage.root->member])

static struct linkage linkage;
static void *descriptors[16];
static __thread u64 this_cpu;

/* A hash map, as a list. A deleted entry stays readable, as the kernel's does. */
struct map {
	pthread_mutex_t lock;
	size_t key_size, value_size, room, count, used;
	int refusal; /* what each update fails with */
	void (*before_update)(void); /* runs once, as a program that hits just then */
	struct map_entry {
		u64 is_there, key[10], value[12];
	} entries[4096];
};

static inline struct map_entry *map_find(struct map *m, const void *key)
{
	for (struct map_entry *e = m->entries; e < m->entries + m->used; e++)
		if (e->is_there && !memcmp(e->key, key, m->key_size))
			return e;
	return NULL;
}

static inline void *bpf_map_lookup_elem(struct map *m, const void *key)
{
	struct map_entry *e;

	pthread_mutex_lock(&m->lock);
	e = map_find(m, key);
	pthread_mutex_unlock(&m->lock);
	return e ? e->value : NULL;
}

static inline long bpf_map_update_elem(struct map *m, const void *key, const void *value, u64 flags)
{
	void (*intruder)(void) = __atomic_exchange_n(&m->before_update, NULL, __ATOMIC_RELAXED);
	long error = m->refusal;
	struct map_entry *e;

	if (intruder)
		intruder();
	pthread_mutex_lock(&m->lock);
	e = map_find(m, key);
	if (flags == (e ? BPF_NOEXIST : BPF_EXIST))
		error = e ? -EEXIST : -ENOENT;
	else if (!e && m->count == m->room)
		error = -E2BIG;
	if (!error) {
		m->count += !e;
		e = e ?: &m->entries[m->used++];
		e->is_there = true;
		memcpy(e->key, key, m->key_size);
		memcpy(e->value, value, m->value_size);
	}
	pthread_mutex_unlock(&m->lock);
	return error;
}

static inline long bpf_map_delete_elem(struct map *m, const void *key)
{
	struct map_entry *e;

	pthread_mutex_lock(&m->lock);
	e = map_find(m, key);
	if (e)
		e->is_there = false;
	m->count -= !!e;
	pthread_mutex_unlock(&m->lock);
	return e ? 0 : -ENOENT;
}

static inline long bpf_probe_read_kernel(void *to, u64 size, const void *from)
{
	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
	return from ? 0 : -EFAULT;
}

#define bpf_probe_read_user bpf_probe_read_kernel
#define bpf_ktime_get_ns now_ns
#define cpu_number() this_cpu
#define bpf_get_current_pid_tgid() this_cpu
#define bpf_get_current_task_btf() descriptors[0]
#define bpf_get_prandom_u32() 1
#define bpf_seq_write(file, data, size) abort()
#define bpf_for_each_map_elem(map, callback, context, flags) abort()
#define bpf_loop(rounds, callback, context, flags) \
	for (u64 round = 0; round < (rounds) && !callback(round, context); round++)

#endif
