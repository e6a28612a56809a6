/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the running kernel can do. Each feature is tried, once, and never inferred from a version,
 * since distributions backport them.
 *
 * Threads: any that may take the kernel's lock.
 */
#ifndef BPF_FEATURES_H
#define BPF_FEATURES_H

#include "bpf/load.h"
#include "kernel/kernel.h"

/* In the order of --check. */
enum feature {
	FEATURE_ROOT,
	FEATURE_FUSE,
	FEATURE_BTF,
	FEATURE_BPF,
	FEATURE_MODULE,
	FEATURE_KPROBES,
	FEATURE_TRACEPOINTS,
	FEATURE_UPROBES,
	FEATURE_FENTRY,
	FEATURE_ATOMICS,
	FEATURE_TASK,
	FEATURE_RINGBUF,
	FEATURE_LOOP,
	FEATURE_SNPRINTF,
	FEATURE_FUNC_IP,
	FEATURE_FUNC_ARG,
	FEATURE_MAP_WALK,
	FEATURE_MULTI,
	FEATURE_UPROBE_MULTI,
	FEATURE_UNWIND,
	FEATURES,
};

#define UPROBE_TYPE_FILE "/sys/bus/event_source/devices/uprobe/type"

/* Returns 0, or says what is missing and what that costs. */
int feature_require(struct kernel *k, enum feature feature, struct diag *d);
bool feature_exists(struct kernel *k, enum feature feature);
/* All that every probe's program needs. */
int features_require_basics(struct kernel *k, struct diag *d);

/* As code_load(), but a refusal for want of a feature names what in the probe needs it. */
int code_load_or_name_lack(struct kernel *k, struct code *c, const struct program_kind *kind,
			   struct diag *d);

/* For --check: a line for each. Returns whether a mount can work. */
bool features_print(struct text *out);

#endif
