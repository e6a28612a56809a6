// SPDX-License-Identifier: GPL-2.0-only
#include "instance/internal.h"

/* An opening is the job that opens a new instance on its control thread. */
struct opening {
	struct job job;
	struct instance *instance;
	pid_t caller;
	instance_made *made; /* NULL for the top, whose opening is on tracer_open()'s stack */
	void *context;
	int result;
	struct diag diag;
};

struct instance *instance_from(const struct tracer *t, u64 serial)
{
	struct instance *in;

	assert_mount_locked();
	DL_FOREACH(t->instances, in)
		if (in->stage == INSTANCE_LIVE && in->serial >= serial)
			break;
	return in;
}

bool subject_find(const struct tracer *t, u64 serial, struct subject *out)
{
	struct instance *in;

	assert_mount_locked();
	DL_FOREACH(t->instances, in) {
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

static int instance_open(struct instance *in, struct diag *d)
{
	int ret = cpus_online(in->online, in->store.cpu_count);

	assert_control(in);
	if (ret)
		return system_refused(d, ret, "cannot list the CPUs");
	for (int cpu = 0; cpu < in->store.cpu_count; cpu++) {
		in->cpus[cpu].seen = in->online[cpu];
		in->cpus[cpu].generation = cpu_generation(cpu);
	}
	if ((instance_is_top(in) && rings_open(in, d)) ||
	    event_group_open(&in->events, in->host->kernel, d))
		return diag_code(d);
	file_event_group_open(&in->file_events, in->host->kernel);
	instance_follow(in);
	return 0;
}

static void opening_run(struct job *job)
{
	struct opening *o = container_of(job, struct opening, job);

	o->result = instance_open(o->instance, &o->diag);
}

static void opening_finish(struct job *job)
{
	struct opening *o = container_of(job, struct opening, job);
	struct instance *top = o->instance->tracer->instances;

	if (o->result)
		instance_remove(o->instance, NULL, NULL);
	else
		o->instance->stage = INSTANCE_LIVE;
	if (!o->made)
		return;
	if (o->result)
		refusal_keep(top, o->caller, NULL, &o->diag);
	o->made(o->context, o->result ? NULL : o->instance, o->result);
	free(o);
}

static int opening_start(struct tracer *t, const char *name, struct opening *o, struct diag *d)
{
	const struct instance *in;
	int count = 0;

	if (!o)
		return diag_no_memory(d);
	if (strlen(name) > LIMIT_NAME)
		return diag_fail(d, ENAMETOOLONG, 0,
				 "an instance's name is longer than the limit of %d bytes",
				 LIMIT_NAME);
	DL_FOREACH(t->instances, in) {
		if (streq(in->name, name))
			return diag_fail(d, EEXIST, 0, "the instance \"%s\" exists", name);
		count += !instance_is_top(in);
	}
	if (count >= LIMIT_INSTANCES)
		return diag_fail(d, ENOSPC, 0,
				 "more instances than the limit of %d; remove one with rmdir",
				 LIMIT_INSTANCES);
	if (instance_new(t, name, &o->instance, d))
		return diag_code(d);
	o->job = (struct job){ .run = opening_run, .finish = opening_finish };
	worker_submit(o->instance->control, &o->job);
	return 0;
}

void instance_make(struct tracer *t, const char *name, pid_t caller, instance_made *made,
		   void *context)
{
	struct opening *o = malloc(sizeof(*o));
	struct diag d;

	if (o)
		*o = (struct opening){ .caller = caller, .made = made, .context = context };
	if (!opening_start(t, name, o, &d))
		return;
	free(o);
	refusal_keep(t->instances, caller, NULL, &d);
	made(context, NULL, -d.code);
}

int tracer_epoll_fd(const struct tracer *t)
{
	return t->host.epoll_fd;
}

int tracer_dispatch(struct tracer *t)
{
	assert_mount_locked();
	return watch_dispatch(t->host.epoll_fd);
}

void tracer_notify(struct tracer *t, void (*changed)(void *context), void *context)
{
	t->changed = changed;
	t->changed_context = context;
}

void tracer_render(struct tracer *t, struct job *job, enum job_kind kind)
{
	job->kind = kind;
	worker_submit(t->host.pool, job);
}

static void mount_lock_wanted(struct watch *watch)
{
	struct tracer *t = container_of(watch, struct tracer, mount_lock_watch);

	mount_lock_lend(&t->host.lock);
	if (t->changed)
		t->changed(t->changed_context);
}

static void host_changed(struct host *h)
{
	struct instance *in;

	DL_FOREACH(container_of(h, struct tracer, host)->instances, in)
		instance_refresh_soon(in);
}

static void mappings_wanted(struct host *h)
{
	struct instance *in;

	DL_FOREACH(container_of(h, struct tracer, host)->instances, in)
		mappings_drain(in->mappings);
}

int tracer_open(const struct settings *settings, struct tracer **out, struct diag *d)
{
	struct opening top = {};
	struct tracer *t = calloc(1, sizeof(*t));
	int ret;

	*out = t;
	if (!t)
		return diag_no_memory(d);
	ret = host_open(&t->host, settings, d);
	mount_lock(&t->host.lock);
	t->host.changed = host_changed;
	t->host.mappings_wanted = mappings_wanted;
	t->mount_lock_watch.ready = mount_lock_wanted;
	if (ret)
		return ret;
	ret = watch_add(t->host.epoll_fd, t->host.lock.wanted_fd, EPOLLIN, &t->mount_lock_watch);
	if (ret)
		return system_refused(d, ret, "cannot start");
	if (opening_start(t, "", &top, d))
		return diag_code(d);
	while (t->instances && t->instances->stage == INSTANCE_OPENING)
		tracer_dispatch(t);
	*d = top.diag;
	return top.result;
}

void tracer_leave(struct tracer *t)
{
	struct instance *in;

	assert_mount_locked();
	t->leaving = true;
	DL_FOREACH(t->instances, in) {
		if (in->stage != INSTANCE_LIVE)
			continue;
		event_group_leave(&in->events);
		event_group_leave(&in->file_events);
		instance_halt(in);
	}
}

void tracer_close(struct tracer *t)
{
	if (!t)
		return;
	tracer_leave(t);
	while (t->instances)
		instance_remove(t->instances, NULL, NULL);
	while (t->unfreed)
		tracer_dispatch(t);
	mount_unlock(&t->host.lock);
	host_close(&t->host);
	free(t);
}
