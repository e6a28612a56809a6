// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>

#include "compat.h"
#include "kfuncs.h"
#include "pmu.h"

static int __init tracefs_bpf_init(void)
{
	/* First: kfuncs go with the module's BTF and need no unwinding. */
	int ret = tracefs_bpf_kfuncs_register();

	return ret ?: tracefs_bpf_pmu_register();
}

static void __exit tracefs_bpf_exit(void)
{
	tracefs_bpf_pmu_unregister();
}

module_init(tracefs_bpf_init);
module_exit(tracefs_bpf_exit);

MODULE_DESCRIPTION("The ftrace:bpf event and per-CPU rings for BPF programs");
MODULE_LICENSE("GPL");
