/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways to attach. A new kind of probe is a row in hooks[] and its functions. */
#ifndef SOURCE_HOOKS_H
#define SOURCE_HOOKS_H

#include <linux/perf_event.h>

#include "source/attachment.h"

struct hook_ops {
	/* Says what kind of program to load, where the type alone does not. */
	int (*prepare)(struct unit *u, struct attacher *a, struct diag *d);
	int (*check)(struct unit *u, struct attacher *a, struct diag *d);
	int (*attach)(struct unit *u, struct attacher *a, const char *name, struct diag *d);
	enum bpf_prog_type type;
};

/* Takes over fd, which may be a negative errno. */
int unit_link_add(struct unit *u, int fd);
/* Opens the event disabled, which is enough for its program to run. */
int unit_perf_attach(struct unit *u, struct perf_event_attr *attr, int program_fd);
/* The same for a trace event, with the user's "run" program before ours. */
int unit_event_attach(struct unit *u, int id, int program_fd);

int kprobe_prepare(struct unit *u, struct attacher *a, struct diag *d);
int kprobe_check(struct unit *u, struct attacher *a, struct diag *d);
int kprobe_attach(struct unit *u, struct attacher *a, const char *name, struct diag *d);
u64 kprobe_multi_missed(int link_fd);
const char *kprobe_refusal(int error);

#endif
