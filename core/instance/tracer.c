// SPDX-License-Identifier: GPL-2.0-only
/* The loop makes an instance, its control thread opens and ends it, and its last put frees it. */
#include "instance/batch.h"

#define MISSED_CHECK_NS NSEC_PER_SEC

static const bool never_cancelled;
static struct tracer tracer;

static void refresh_run(struct instance *in)
{
	u64 escapes = load_acquire(&host_state(in->host)->escapes);
	bool lost_mappings;

	mount_lock();
	lost_mappings = mappings_have_gap(in->mappings);
	mount_unlock();
	/* Files come first, since a writer may be waiting for a probe to leave one. */
	instance_follow(in, false);
	trees_settle(in);
	cpus_refresh(in);
	if (escapes != in->escapes_handled)
		probes_follow_scope(in);
	if (lost_mappings || escapes != in->escapes_handled)
		mappings_renew(in);
	in->escapes_handled = escapes;
	modules_follow(in);
}

static void refresh_timer_expired(struct timer *timer)
{
	struct instance *in = container_of(timer, struct instance, refresh_timer);

	chore_queue(in, &in->refresh);
}

static void readers_notify(void)
{
	if (tracer.changed)
		tracer.changed();
}

static void drain_passed(struct drain *drain)
{
	struct instance *in = container_of(drain, struct instance, drain);
	u64 now = in->store.horizon_ns;
	bool flows = drain->tick.set || drain->awaits_rows;
	bool is_due = (flows && now > in->missed_checked_ns + MISSED_CHECK_NS) ||
		      (drain->stop_seen && drain->awaits_misses);

	/* Mappings and modules are read before the records are printed, as names depend on them. */
	mappings_drain(in->mappings);
	if (in->host->ksyms)
		hotplug_read(in->host);
	/* Missed hits are counted only while records flow and at a stop, so that an idle mount sleeps. */
	if (is_due && in->stage == INSTANCE_LIVE) {
		in->missed_checked_ns = now;
		chore_queue(in, &in->missed_check);
	}
	if (trees_are_unsettled(in))
		chore_queue(in, &in->refresh);
	if (drain->stop_seen)
		instance_stop_note(in);
	if (drain->awaits_rows && drain->stop_seen)
		chore_queue(in, &in->interval_end);
	readers_notify();
}

static void stop_timer_expired(struct timer *timer)
{
	struct instance *in = container_of(timer, struct instance, stop_timer);

	instance_stop_note(in);
	store_release(&in->maps.state->stopped, true);
	drain_now(&in->drain);
}

static void interval_timer_expired(struct timer *timer)
{
	struct instance *in = container_of(timer, struct instance, interval_timer);

	chore_queue(in, &in->interval_end);
}

static int instance_init(struct instance *in, struct diag *d)
{
	struct host *h = in->host;
	struct worker_options control = { "tracefs-control", .max_threads = 1 };
	int cpus = h->maps.cpu_count, ret;
	size_t size = sizeof(struct instance_state) + cpus * sizeof(struct cpu_state);

	if (shared_open(&in->maps.shared, "tracefs_state", size, d))
		return diag_code(d);
	in->maps.state = in->maps.shared.memory;
	in->maps.confined = !instance_is_top(in);
	if (instance_is_top(in) && h->maps.mount_scope)
		in->maps.state->scope = SCOPE_MOUNT;
	in->attacher.online = in->online = calloc(cpus, sizeof(*in->online));
	in->cpus = calloc(cpus + 1, sizeof(*in->cpus));
	ret = in->online && in->cpus ? 0 : -ENOMEM;
	ret = ret ?: store_init(&in->store, cpus, h->settings.history_size);
	ret = ret ?: drain_init(&in->drain, &in->transport, &in->store);
	in->drain.passed = drain_passed;
	ret = ret ?: timer_open(&in->refresh_timer, refresh_timer_expired);
	ret = ret ?: timer_open(&in->interval_timer, interval_timer_expired);
	ret = ret ?: timer_open(&in->stop_timer, stop_timer_expired);
	ret = ret ?: worker_new(control, &in->control);
	return ret ? system_refused(d, ret, "cannot set up the streams") : 0;
}

static void join_run(struct job *job)
{
	worker_free(container_of(job, struct instance, ending)->control);
}

static void join_finish(struct job *job)
{
	struct instance *in = container_of(job, struct instance, ending);

	in->control = NULL;
	instance_put(in);
}

static void end_run(struct job *job)
{
	struct instance *in = container_of(job, struct instance, ending);

	if (in->probes)
		instance_count_missed(in);
	while (in->probes)
		probe_remove(in, in->probes);
	loads_watch(in);
	event_group_close(&in->events);
	event_group_close(&in->file_events);
	owners_close_if_idle(in);
	rings_close(in);
	scope_files_forget(in);
	scope_set(in->host, &in->scope, &SCOPE_INIT, &(struct diag){});
	scope_maps_close(&in->scope.maps);
}

static void end_finish(struct job *job)
{
	struct instance *in = container_of(job, struct instance, ending);

	in->store.ended = true;
	in->drain.awaits_rows = in->drain.awaits_misses = false;
	paths_close(&in->paths);
	if (in->removed)
		in->removed(in->removed_context);
	in->ending = (struct job){ JOB_SHORT, .run = join_run, .finish = join_finish };
	worker_submit(in->host->pool, &in->ending);
}

/* Stops the recording and cancels all requests. */
static void instance_halt(struct instance *in)
{
	for (struct request *request = in->requests; request; request = request->next)
		store_release(&request->cancelled, true);
	store_release(&in->maps.state->stopped, true);
}

void instance_remove(struct instance *in, void (*removed)(void *context), void *context)
{
	assert_mount_locked();
	assert(in->stage != INSTANCE_REMOVED);
	in->stage = INSTANCE_REMOVED;
	DL_DELETE(in->tracer->instances, in);
	instance_halt(in);
	drain_now(&in->drain);
	if (removed && in->requests) {
		removed(context);
	} else {
		in->removed = removed;
		in->removed_context = context;
	}
	in->ending = (struct job){ .run = end_run, .finish = end_finish };
	worker_submit(in->control, &in->ending);
}

static void opening_run(struct job *job)
{
	struct instance *in = container_of(job, struct instance, opening);
	int ret = cpus_online(in->online, in->store.cpu_count);
	struct diag d;

	for (int cpu = 0; cpu < in->store.cpu_count; cpu++) {
		in->cpus[cpu].seen = in->online[cpu];
		in->cpus[cpu].generation = cpu_generation(cpu);
	}
	if (ret)
		ret = system_refused(&d, ret, "cannot list the CPUs");
	if (ret || (instance_is_top(in) && rings_open(in, &d)) ||
	    event_group_open(&in->events, in->host->kernel, &d)) {
		in->failure = d;
		in->failure.code = -diag_code(&d);
		return;
	}
	file_event_group_open(&in->file_events, in->host->kernel);
	instance_follow(in, false);
}

static void opening_finish(struct job *job)
{
	struct instance *in = container_of(job, struct instance, opening);
	int ret = -in->failure.code;

	if (ret)
		instance_remove(in, NULL, NULL);
	else
		in->stage = INSTANCE_LIVE;
	if (ret && in->made)
		refusal_keep(in->tracer->instances, in->maker, NULL, &in->failure);
	if (in->made)
		in->made(in->made_context, ret ? NULL : in, ret);
}

/* Adds an instance to the list, and has its new thread open it. Returns NULL on a refusal. */
static struct instance *instance_new(struct tracer *t, const char *name, struct diag *d)
{
	struct instance *in = malloc(sizeof(*in));

	assert_mount_locked();
	if (!in) {
		diag_no_memory(d);
		return NULL;
	}
	*in = (struct instance){
		.tracer = t,
		.host = &t->host,
		.refs = 1,
		.serial = t->next_serial++,
		.scope = SCOPE_INIT,
		.events = { .dir = -1, .fd = -1 },
		.file_events = { .dir = -1, .fd = -1 },
		.maps = { .host = &t->host.maps, .scope = &in->scope.maps },
		.attacher = { .cancelled = &never_cancelled,
			      .kernel = t->host.kernel,
			      .events = &in->events,
			      .file_events = &in->file_events,
			      .scope_threads = instance_scope_threads,
			      .kept_find = spans_kept_find,
			      .maps = &in->maps },
		.transport = { .maps = &in->maps,
			       .ring_size = t->host.settings.ring_size,
			       .overwrite = t->host.settings.overwrite },
		.paths = { &in->refresh_timer, .fd = -1, .mounts_fd = -1 },
		.interval_lock = PTHREAD_MUTEX_INITIALIZER,
		.opening = { .run = opening_run, .finish = opening_finish },
		.refresh.run = refresh_run,
		.files.sorting.run = sightings_take,
		.missed_check = { .job.kind = JOB_SHORT, .run = instance_count_missed },
		.interval_end = { .job.kind = JOB_INTERVAL, .run = intervals_end },
	};
	snprintf(in->name, sizeof(in->name), "%s", name);
	if (t->instances)
		in->chosen = t->instances->chosen;
	t->unfreed++;
	if (instance_init(in, d)) {
		instance_put(in);
		return NULL;
	}
	DL_APPEND(t->instances, in);
	worker_submit(in->control, &in->opening);
	return in;
}

static int instance_name_check(const struct tracer *t, const char *name, struct diag *d)
{
	int count = 0;

	if (strlen(name) > LIMIT_NAME)
		return diag_fail(d, ENAMETOOLONG, 0,
				 "an instance's name is longer than the limit of %d bytes",
				 LIMIT_NAME);
	for (const struct instance *in = t->instances; in; in = in->next) {
		if (streq(in->name, name))
			return diag_fail(d, EEXIST, 0, "the instance \"%s\" exists", name);
		count += !instance_is_top(in);
	}
	if (count >= LIMIT_INSTANCES)
		return diag_fail(d, ENOSPC, 0,
				 "more instances than the limit of %d; remove one with rmdir",
				 LIMIT_INSTANCES);
	return 0;
}

void instance_make(struct tracer *t, const char *name, pid_t caller, instance_made *made,
		   void *context)
{
	struct diag d;
	struct instance *in = instance_name_check(t, name, &d) ? NULL : instance_new(t, name, &d);

	if (!in) {
		refusal_keep(t->instances, caller, NULL, &d);
		made(context, NULL, -d.code);
		return;
	}
	in->maker = caller;
	in->made = made;
	in->made_context = context;
}

void tracer_notify(struct tracer *t, void (*changed)(void))
{
	t->changed = changed;
}

void tracer_render(struct tracer *t, struct job *job, enum job_kind kind)
{
	job->kind = kind;
	worker_submit(t->host.pool, job);
}

static void host_changed(struct host *h)
{
	for (struct instance *in = tracer.instances; in; in = in->next)
		chore_queue(in, &in->refresh);
}

static void mappings_wanted(struct host *h)
{
	for (struct instance *in = tracer.instances; in; in = in->next)
		mappings_drain(in->mappings);
}

int tracer_open(const struct settings *settings, struct tracer **out, struct diag *d)
{
	struct tracer *t = *out = &tracer;
	struct instance *top;
	int ret = loop_open(readers_notify);

	ret = ret ? system_refused(d, ret, "cannot start") : host_open(&t->host, settings, d);
	mount_lock();
	t->host.changed = host_changed;
	t->host.mappings_wanted = mappings_wanted;
	if (ret)
		return ret;
	top = instance_new(t, "", d);
	if (!top)
		return diag_code(d);
	top->refs++;
	while (top->stage == INSTANCE_OPENING)
		loop_dispatch();
	*d = top->failure;
	instance_put(top);
	return -d->code;
}

void tracer_leave(struct tracer *t)
{
	assert_mount_locked();
	t->leaving = true;
	for (struct instance *in = t->instances; in; in = in->next) {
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
		loop_dispatch();
	mount_unlock();
	host_stop(&t->host);
}
