// SPDX-License-Identifier: GPL-2.0-only
/* The module is a PMU, whose events own the rings. */
#include <linux/capability.h>
#include <linux/device.h>
#include <linux/module.h>

#include "buffers.h"
#include "compat.h"
#include "kfuncs.h"
#include "loads.h"
#include "ring.h"

static void pmu_event_destroy(struct perf_event *event)
{
	tracefs_bpf_buffers_put(event->attr.config);
}

static int pmu_event_init(struct perf_event *event)
{
	int ret;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	/* Whatever perf_event_paranoid says: records hold kernel memory. */
	if (!perfmon_capable())
		return -EACCES;
	if (event->cpu < 0 || (event->attach_state & PERF_ATTACH_TASK) || is_sampling_event(event))
		return -EINVAL;
	ret = tracefs_bpf_buffers_get(event->attr.config);
	if (!ret)
		event->destroy = pmu_event_destroy;
	return ret;
}

static void pmu_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
	tracefs_bpf_ring_start(event);
}

static void pmu_stop(struct perf_event *event, int flags)
{
	tracefs_bpf_ring_stop(event);
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int pmu_add(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	if (flags & PERF_EF_START)
		pmu_start(event, 0);
	return 0;
}

static void pmu_read(struct perf_event *event)
{
	/* An NMI could have interrupted another flush. */
	if (!in_nmi())
		tracefs_bpf_ring_flush(event);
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
	.del = pmu_stop,
	.start = pmu_start,
	.stop = pmu_stop,
	.read = pmu_read,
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
