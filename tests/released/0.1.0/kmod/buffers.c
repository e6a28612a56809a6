// SPDX-License-Identifier: GPL-2.0-only
#include <linux/error-injection.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>

#include "buffers.h"

struct tracefs_bpf_cpu __percpu *tracefs_bpf_cpus;

/* Guards the counts, the keys and writes of tracefs_bpf_cpus. */
static DEFINE_MUTEX(users_lock);
static unsigned int users;
static struct channel {
	u64 key;
	unsigned int users;
} channels[TRACEFS_CHANNELS];

/* A function of its own, since nothing can make alloc_percpu() fail in a test. */
static noinline struct tracefs_bpf_cpu __percpu *tracefs_bpf_cpus_alloc(void)
{
	return alloc_percpu(struct tracefs_bpf_cpu);
}
ALLOW_ERROR_INJECTION(tracefs_bpf_cpus_alloc, NULL);

static int buffers_alloc(void)
{
	struct tracefs_bpf_cpu __percpu *cpus;

	if (!try_module_get(THIS_MODULE))
		return -ENODEV;
	cpus = tracefs_bpf_cpus_alloc();
	if (!cpus) {
		module_put(THIS_MODULE);
		return -ENOMEM;
	}
	smp_store_release(&tracefs_bpf_cpus, cpus);
	return 0;
}

static void buffers_free(void)
{
	struct tracefs_bpf_cpu __percpu *cpus = tracefs_bpf_cpus;

	WRITE_ONCE(tracefs_bpf_cpus, NULL);
	synchronize_rcu();
	free_percpu(cpus);
	module_put(THIS_MODULE);
}

int tracefs_bpf_buffers_get(u64 key)
{
	struct channel *channel = &channels[key % TRACEFS_CHANNELS];
	int ret;

	guard(mutex)(&users_lock);
	if (channel->users && channel->key != key)
		return -EBUSY;
	ret = users ? 0 : buffers_alloc();
	if (ret)
		return ret;
	channel->key = key;
	channel->users++;
	users++;
	return 0;
}

void tracefs_bpf_buffers_put(u64 key)
{
	guard(mutex)(&users_lock);
	channels[key % TRACEFS_CHANNELS].users--;
	if (!--users)
		buffers_free();
}
