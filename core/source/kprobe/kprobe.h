/* SPDX-License-Identifier: GPL-2.0-only */
/* The operations of p and r, for a source that builds on them. */
#ifndef SOURCE_KPROBE_KPROBE_H
#define SOURCE_KPROBE_KPROBE_H

#include "source/kprobe/events.h"

#define MULTI_SITE_BYTES 512
/* Before Linux 6.14 the returns of a multi link share a pool, with so many slots. */
#define SLOTS_PER_FUNCTION_AND_CPU 2

struct kprobe {
	struct attachment attachment;
	/* Both paths are empty if it has a multi link instead, or is hosted. */
	struct event_path event, entry_event;
	enum kprobe_fields event_fields;
	int multi_fd; /* one of its links; 0 if it has none */
};

/* What that pool takes for so many functions; 0 if this kernel has none. */
size_t return_pool_bytes(const struct attacher *attacher, size_t functions);

int kprobe_resolve(struct resolver *r);
int kprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d);
size_t kprobe_sites_bytes(const struct attachment *a, const struct attacher *attacher);
int kprobe_check(struct attachment *a, const struct arming *arming, struct diag *d);
int kprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d);
void kprobe_detach(struct attachment *a, const struct attacher *attacher);
u64 kprobe_missed(const struct attachment *a, const char *event_misses);
void kprobe_sites_print(const struct attachment *a, struct text *out);

#endif
