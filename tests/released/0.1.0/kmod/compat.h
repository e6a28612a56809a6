/* SPDX-License-Identifier: GPL-2.0-only */
/* Differences between kernels, each with the release that made the change. */
#ifndef TRACEFS_BPF_COMPAT_H
#define TRACEFS_BPF_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#error "kprobe programs call kfuncs from Linux 6.12 on; transport=ringbuf serves here"
#endif

#ifndef CONFIG_DEBUG_INFO_BTF_MODULES
#error "kfuncs need CONFIG_DEBUG_INFO_BTF_MODULES; transport=ringbuf serves here"
#endif

#endif
