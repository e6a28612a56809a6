// SPDX-License-Identifier: GPL-2.0-only
/* The module is a PMU, whose events own the rings. */
#include <linux/capability.h>
#include <linux/device.h>
#include <linux/error-injection.h>

#include "internal.h"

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

static void pmu_event_destroy(struct perf_event *event)
{
	struct tracefs_bpf_cpu __percpu *cpus;

	guard(mutex)(&users_lock);
	channels[event->attr.config % TRACEFS_CHANNELS].users--;
	if (--users)
		return;
	cpus = tracefs_bpf_cpus;
	WRITE_ONCE(tracefs_bpf_cpus, NULL);
	synchronize_rcu();
	free_percpu(cpus);
}

/* A user has its key's channel to itself and its peers. perf holds the module meanwhile. */
static int pmu_event_init(struct perf_event *event)
{
	struct channel *channel = &channels[event->attr.config % TRACEFS_CHANNELS];

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	/* Whatever perf_event_paranoid says: records hold kernel memory. */
	if (!perfmon_capable())
		return -EACCES;
	if (event->cpu < 0 || (event->attach_state & PERF_ATTACH_TASK) || is_sampling_event(event))
		return -EINVAL;

	guard(mutex)(&users_lock);
	if (channel->users && channel->key != event->attr.config)
		return -EBUSY;
	if (!users)
		smp_store_release(&tracefs_bpf_cpus, tracefs_bpf_cpus_alloc());
	if (!tracefs_bpf_cpus)
		return -ENOMEM;
	channel->key = event->attr.config;
	channel->users++;
	users++;
	event->destroy = pmu_event_destroy;
	return 0;
}

static int pmu_add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		tracefs_bpf_ring_start(event, 0);
	return 0;
}

static ssize_t abi_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n", TRACEFS_ABI_VERSION);
}
static DEVICE_ATTR_RO(abi);

static struct attribute *pmu_attrs[] = { &dev_attr_abi.attr, NULL };
ATTRIBUTE_GROUPS(pmu);

static struct pmu pmu = {
	.module = THIS_MODULE,
	.attr_groups = pmu_groups,
	.task_ctx_nr = perf_invalid_context,
	/* Not exclusive: each mount has a ring of its own on every CPU. */
	.capabilities = PERF_PMU_CAP_ITRACE | PERF_PMU_CAP_NO_INTERRUPT,
	.event_init = pmu_event_init,
	.add = pmu_add,
	.del = tracefs_bpf_ring_stop,
	.start = tracefs_bpf_ring_start,
	.stop = tracefs_bpf_ring_stop,
	.read = tracefs_bpf_ring_flush,
	.setup_aux = tracefs_bpf_ring_new,
	.free_aux = tracefs_bpf_ring_free,
};

static int __init tracefs_bpf_init(void)
{
	/* First: kfuncs go with the module's BTF and need no unwinding. */
	int ret = tracefs_bpf_kfuncs_register();

	ret = ret ?: perf_pmu_register(&pmu, TRACEFS_MODULE_NAME, -1);
	/* A daemon that does not find the file does without it. */
	if (!ret)
		proc_create(TRACEFS_MODULE_NAME "_loads", 0600, NULL, &tracefs_bpf_loads_ops);
	return ret;
}

static void __exit tracefs_bpf_exit(void)
{
	remove_proc_entry(TRACEFS_MODULE_NAME "_loads", NULL);
	perf_pmu_unregister(&pmu);
}

module_init(tracefs_bpf_init);
module_exit(tracefs_bpf_exit);

MODULE_DESCRIPTION("The ftrace:bpf event and per-CPU rings for BPF programs");
MODULE_LICENSE("GPL");
