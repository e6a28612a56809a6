/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACEFS_BPF_LOADS_H
#define TRACEFS_BPF_LOADS_H

#include <linux/proc_fs.h>

extern const struct proc_ops tracefs_bpf_loads_ops;

#endif
