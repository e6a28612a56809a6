/* SPDX-License-Identifier: GPL-2.0-only */
/* Other sources build on these parts of p and r probes. */
#pragma once

#include "source/kprobe/events.h"

#define MULTI_SITE_BYTES 512
/* A link's pool of returns has this many slots, and a slot of any kretprobe takes this much. */
#define SLOTS_PER_FUNCTION_AND_CPU 2
#define RETURN_SLOT_BYTES 72UL

struct kprobe {
	struct attachment attachment;
	/* Both paths are empty if the attachment has a multi link instead, or is hosted. */
	struct event_path event, entry_event;
	enum kprobe_fields event_fields;
	u32 maxactive; /* for each site of its event; 0 for an entry probe */
	int multi_fd; /* one of its links; 0 if it has none */
};

size_t kprobe_sites_bytes(const struct attachment *a, const struct attacher *attacher);
int kprobe_check(struct attachment *a, const struct arming *arming, struct diag *d);
u64 kprobe_missed(const struct attachment *a, const char *event_misses);

/* The rest is about multi links, and is for any thread outside kernel_lock(). */
/* Returns the bytes that the pool takes for so many functions, or 0 if this kernel has none. */
size_t return_pool_bytes(const struct attacher *attacher, size_t functions);
/* Adapts the return_frame of a register_hook() to a link. Returns -EOPNOTSUPP if it cannot. */
int return_frame_correct(struct kernel *kernel, struct hook *hook, struct diag *d);
