// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel drops a sample in silence if another BPF program or a map's system call is running on
 * its CPU. The event still counts, so what the program's runs fall short of is what was missed.
 */
#include <sys/ioctl.h>

#include "kernel/system.h"
#include "source/sampler.h"

/* A sample that is being taken looks like a miss, but not so many times in a row. */
#define MISS_READINGS 3

int sampler_prepare(struct attachment *a, const struct arming *arming, struct diag *d)
{
	struct sampler *s = sampler_of(a);
	size_t size = arming->attacher->maps->host->cpu_count * sizeof(struct counters);
	bool is_clock = s->attr.type == PERF_TYPE_SOFTWARE &&
			s->attr.config == PERF_COUNT_SW_CPU_CLOCK;

	if (!s->runs.memory && !s->attr.freq && !is_clock &&
	    shared_open(&s->runs, "tracefs_runs", size, d))
		return diag_code(d);
	a->hook = (struct hook){ .is_about_task = a->def->source->traits & SOURCE_SAMPLES,
				 .kind.type = BPF_PROG_TYPE_PERF_EVENT,
				 .runs_fd = s->runs.fd,
				 .site = &register_ip };
	/* An event that took turns with others would miss all that happens in theirs. */
	s->attr.disabled = s->attr.pinned = 1;
	return 0;
}

int sampler_open(struct attachment *a, pid_t tid, int cpu)
{
	const struct actions *actions = &a->def->clauses.actions;
	struct sampler *s = sampler_of(a);
	int fd, ret;

	if (cpu >= 0 && actions->one_cpu && actions->cpu != (u64)cpu)
		return 0;
	fd = perf_program_set(perf_open(&s->attr, tid, cpu), a->main_fd);
	if (fd < 0)
		return fd;
	pthread_mutex_lock(&s->lock);
	ret = vec_add(&s->events, (struct sampled){ fd, cpu });
	pthread_mutex_unlock(&s->lock);
	if (ret) {
		close(fd);
		return ret;
	}
	/* A pinned event that has found no free counter reads as empty. */
	return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) || !read(fd, &(u64){ 0 }, 8) ? -ENOSPC : 0;
}

int sampler_open_cpus(struct attachment *a, const struct attacher *attacher)
{
	int ret = 0;

	sampler_of(a)->follows_cpus = true;
	for (int cpu = 0; !ret && cpu < attacher->maps->host->cpu_count; cpu++)
		if (attacher->online[cpu])
			ret = sampler_open(a, -1, cpu);
	return ret;
}

static u64 samples_due(const struct sampler *s, int fd)
{
	u64 count;

	return read(fd, &count, sizeof(count)) > 0 ? count / s->attr.sample_period : 0;
}

/* Closes that CPU's event, or with -1 all. */
static void events_close(struct sampler *s, int cpu)
{
	for (size_t i = s->events.count; i--;) {
		struct sampled event = s->events.items[i];

		if (cpu >= 0 && event.cpu != cpu)
			continue;
		ioctl(event.fd, PERF_EVENT_IOC_DISABLE, 0);
		pthread_mutex_lock(&s->lock);
		s->due += samples_due(s, event.fd);
		s->events.items[i] = s->events.items[--s->events.count];
		pthread_mutex_unlock(&s->lock);
		close(event.fd);
	}
}

void sampler_detach(struct attachment *a, const struct attacher *attacher)
{
	events_close(sampler_of(a), -1);
	sampler_of(a)->follows_cpus = false;
}

void sampler_release(struct attachment *a)
{
	vec_free(&sampler_of(a)->events);
	shared_close(&sampler_of(a)->runs);
}

void sampler_cpu_changed(struct attachment *a, const struct attacher *attacher, int cpu)
{
	struct sampler *s = sampler_of(a);
	int ret;

	/* A per-CPU perf event stays dead when its CPU returns. */
	events_close(s, cpu);
	ret = s->follows_cpus && attacher->online[cpu] ? sampler_open(a, -1, cpu) : 0;
	/* A CPU that has gone again gives ENODEV, and has no samples to lose. */
	if (!ret || ret == -ENODEV)
		return;
	store_release(&s->failed_cpu, cpu);
	store_release(&s->failure, -ret);
}

u64 sampler_missed(const struct attachment *a, const char *event_misses)
{
	struct sampler *s = sampler_of(a);
	const struct counters *runs = s->runs.memory;
	s64 least = runs && a->main_fd >= 0 ? INT64_MAX : 0;
	hold_mutex(&s->lock);

	for (int i = 0; least > 0 && i < MISS_READINGS; i++) {
		u64 missed = s->due;

		vec_for_each(event, &s->events)
			missed += samples_due(s, event->fd);
		for (size_t cpu = 0; cpu < s->runs.size / sizeof(*runs); cpu++)
			missed -= load_acquire(&runs[cpu].of[0]);
		least = min(least, (s64)missed);
	}
	return max(least, 0);
}

void sampler_notes_print(const struct attachment *a, struct text *out)
{
	int failure = load_acquire(&sampler_of(a)->failure);

	if (failure)
		text_printf(out, "note CPU %d was not sampled after it came online: %s\n",
			    load_acquire(&sampler_of(a)->failed_cpu), strerror(failure));
}
