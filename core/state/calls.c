// SPDX-License-Identifier: GPL-2.0-only
#include "bpf/programs.h"
#include "state/calls.h"

/* Each function gets this many entries, since a task can be inside several. Only a few count. */
#define ENTRIES 8192
#define FUNCTIONS_COUNTED 4
/* An LRU map sets this many aside for each CPU. */
#define ENTRIES_PER_CPU 128
#define CACHE_LINE 64

int calls_open(struct calls *calls, const struct host_maps *host, const struct hook *hook,
	       size_t function_count, size_t saved_count, struct diag *d)
{
	/* A longjmp() leaves entries of a live task behind, which only an LRU map drops. */
	int type = hook->takes_lru ? BPF_MAP_TYPE_LRU_HASH : BPF_MAP_TYPE_HASH;
	size_t room = ENTRIES * min(function_count, FUNCTIONS_COUNTED) +
		      (size_t)ENTRIES_PER_CPU * host->cpu_count;
	struct span_maps *m = &calls->maps;
	int ret;

	m->key_size = sizeof(struct call_key);
	m->value_size = sizeof(struct call_entry) + saved_count * sizeof(u64);
	m->slot_size = ALIGN(m->key_size + m->value_size, CACHE_LINE);
	m->is_swept = host->task.stack && !hook->owner;
	ret = span_map_open(m, type, room, "the calls in progress", d);
	if (!ret)
		ret = shared_open(&m->slots, "tracefs_slots", m->slot_size << CALL_SLOTS_LOG, d);
	if (!ret && m->is_swept)
		ret = calls->sweeper_fd = calls_sweep_on_exits(host, m, d);
	if (ret < 0)
		calls_close(calls);
	return min(ret, 0);
}

void calls_close(struct calls *calls)
{
	fd_close(&calls->sweeper_fd);
	span_map_close(&calls->maps);
}
