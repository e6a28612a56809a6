// SPDX-License-Identifier: GPL-2.0-only
/* Finds instances and their subjects, and keeps them for as long as a file or a chore needs them. */
#include "instance/internal.h"

u64 subject_serial(const struct subject *s)
{
	if (s->span)
		return s->span->serial;
	return s->probe ? s->probe->serial : s->instance->serial;
}

const char *subject_name(const struct subject *s)
{
	if (s->span)
		return s->span->name;
	return s->probe ? s->probe->name : s->instance->name;
}

u64 instance_stopped_ns(const struct instance *in)
{
	return load_acquire(&in->stopped_ns);
}

int instance_cpu_count(const struct instance *in)
{
	return in->store.cpu_count;
}

bool instance_has_cpu(const struct instance *in, int cpu)
{
	assert_mount_locked();
	return cpu >= 0 && cpu < in->store.cpu_count && in->cpus[cpu].seen;
}

void instance_put(struct instance *in)
{
	assert_mount_locked();
	if (--in->refs)
		return;
	for (int cpu = 0; in->cpus && cpu <= in->host->maps.cpu_count; cpu++)
		for (int i = 0; i < BOOKMARKS; i++)
			bookmark_free(&in->cpus[cpu].bookmarks[i]);
	for (size_t i = 0; i < ARRAY_SIZE(in->printers); i++)
		printer_free(in->printers[i]);
	for (int i = 0; i < REFUSALS_KEPT; i++)
		text_free(&in->refusals[i].text);
	timer_close(&in->stop_timer);
	timer_close(&in->interval_timer);
	timer_close(&in->refresh_timer);
	drain_free(&in->drain);
	store_free(&in->store);
	shared_close(&in->maps.shared);
	free(in->online);
	free(in->cpus);
	in->tracer->unfreed--;
	free(in);
}

struct instance *instance_from(const struct tracer *t, u64 serial)
{
	struct instance *in;

	assert_mount_locked();
	DL_FOREACH(t->instances, in)
		if (in->stage == INSTANCE_LIVE && in->serial >= serial)
			break;
	return in;
}

struct probe *probe_from(const struct instance *in, u64 serial)
{
	struct probe *probe = in->probes;

	assert_mount_locked();
	while (probe && probe->serial < serial)
		probe = probe->next;
	return probe;
}

struct span *span_from(const struct instance *in, u64 serial)
{
	struct span *span = in->spans;

	assert_mount_locked();
	while (span && span->serial < serial)
		span = span->next;
	return span;
}

bool subject_find(const struct tracer *t, u64 serial, struct subject *out)
{
	assert_mount_locked();
	for (struct instance *in = t->instances; in; in = in->next) {
		struct probe *probe = in->serial < serial ? probe_from(in, serial) : NULL;
		struct span *span = in->serial < serial ? span_from(in, serial) : NULL;

		*out = (struct subject){ in, .cpu = NO_CPU };
		if (probe && probe->serial == serial)
			out->probe = probe;
		if (span && span->serial == serial)
			out->span = span;
		if (in->stage == INSTANCE_LIVE && (out->probe || out->span || in->serial == serial))
			return true;
	}
	return false;
}

void subject_get(const struct subject *s)
{
	assert_mount_locked();
	s->instance->refs++;
	if (s->probe)
		s->probe->feed.refs++;
	span_get(s->span);
}

void subject_put(const struct subject *s)
{
	assert_mount_locked();
	if (s->probe && !--s->probe->feed.refs && !s->probe->feed.state)
		store_collect(&s->instance->store);
	span_put(s->span);
	instance_put(s->instance);
}

static void chore_run(struct job *job)
{
	struct chore *c = container_of(job, struct chore, job);
	struct instance *in = c->instance;

	mount_lock();
	c->is_queued = false;
	mount_unlock();
	c->run(in);
}

static void chore_finish(struct job *job)
{
	instance_put(container_of(job, struct chore, job)->instance);
}

void chore_queue(struct instance *in, struct chore *c)
{
	assert_mount_locked();
	if (c->is_queued || in->stage == INSTANCE_REMOVED)
		return;
	c->is_queued = true;
	c->instance = in;
	c->job = (struct job){ c->job.kind, chore_run, .finish = chore_finish };
	in->refs++;
	worker_submit(c->job.kind == JOB_PLAIN ? in->control : in->host->pool, &c->job);
}
