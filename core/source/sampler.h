/* SPDX-License-Identifier: GPL-2.0-only */
/* A sampler is an attachment whose program runs when its perf events overflow. */
#pragma once

#include "source/source.h"

struct sampler {
	struct attachment attachment;
	struct perf_event_attr attr; /* the source fills this in */
	struct shared runs; /* as in a struct hook; open only if each sample can be foretold */
	pthread_mutex_t lock; /* guards the next two, against sampler_missed() */
	vec(struct sampled {
		int fd;
		int cpu; /* -1 for a thread's event */
	}) events;
	u64 due; /* the samples of the events that have been closed */
	bool follows_cpus;
	int failed_cpu, failure; /* the last CPU that came and got no event, and the errno; or 0 */
};

#define sampler_of(a) container_of(a, struct sampler, attachment)

/* These open the event for a thread or a CPU, and for all CPUs. They return a negative errno. */
int sampler_open(struct attachment *a, pid_t tid, int cpu);
int sampler_open_cpus(struct attachment *a, const struct attacher *attacher);

int sampler_prepare(struct attachment *a, const struct arming *arming, struct diag *d);
void sampler_detach(struct attachment *a, const struct attacher *attacher);
void sampler_release(struct attachment *a);
void sampler_cpu_changed(struct attachment *a, const struct attacher *attacher, int cpu);
u64 sampler_missed(const struct attachment *a, const char *event_misses);
void sampler_notes_print(const struct attachment *a, struct text *out);

#define SAMPLER_OPERATIONS                                                                        \
	.detach = sampler_detach, .release = sampler_release, .cpu_changed = sampler_cpu_changed, \
	.missed = sampler_missed, .notes_print = sampler_notes_print
