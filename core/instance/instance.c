// SPDX-License-Identifier: GPL-2.0-only
/* The loop makes an instance, its control thread opens and ends it, and its last put frees it. */
#include "instance/batch.h"

#define MISSED_CHECK_NS NSEC_PER_SEC

static const bool never_cancelled;

u64 instance_serial(const struct instance *in)
{
	return in->serial;
}

const char *instance_name(const struct instance *in)
{
	return in->name;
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

static void instance_put(struct instance *in)
{
	assert_mount_locked();
	if (--in->refs)
		return;
	for (int cpu = 0; in->bookmarks && cpu <= in->host->maps.cpu_count; cpu++)
		for (int i = 0; i < BOOKMARKS; i++)
			bookmark_free(&in->bookmarks[cpu][i]);
	for (size_t i = 0; i < ARRAY_SIZE(in->printers); i++)
		printer_free(in->printers[i]);
	for (int i = 0; i < REFUSALS_KEPT; i++)
		text_free(&in->refusals[i].text);
	timer_close(&in->stop_timer);
	timer_close(&in->interval_timer);
	paths_close(&in->paths);
	drain_free(&in->drain);
	store_free(&in->store);
	shared_close(&in->maps.shared);
	free(in->bookmarks);
	free(in->online);
	free(in->cpus);
	in->tracer->unfreed--;
	free(in);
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

static void refresh_run(struct job *job)
{
	struct instance *in = container_of(job, struct instance, refresh);
	u64 escapes = load_acquire(&((struct host_state *)in->host->maps.state.memory)->escapes);
	bool lost_mappings;

	mount_lock(&in->host->lock);
	in->refresh_queued = false;
	lost_mappings = mappings_have_gap(in->mappings);
	mount_unlock(&in->host->lock);
	/* Files come first, since a writer may be waiting for a probe to leave one. */
	instance_follow(in);
	trees_settle(in);
	cpus_refresh(in);
	if (escapes != in->escapes_handled)
		probes_follow_scope(in);
	if (lost_mappings || escapes != in->escapes_handled)
		mappings_renew(in);
	in->escapes_handled = escapes;
	modules_follow(in);
}

static void path_changed(struct paths *p)
{
	instance_refresh_soon(container_of(p, struct instance, paths));
}

static void missed_check_run(struct job *job)
{
	instance_count_missed(container_of(job, struct instance, missed_check));
}

static void missed_check_finish(struct job *job)
{
	struct instance *in = container_of(job, struct instance, missed_check);

	in->missed_check_queued = false;
	instance_put(in);
}

static void interval_job_run(struct job *job)
{
	intervals_end(container_of(job, struct instance, interval_job));
}

static void interval_job_finish(struct job *job)
{
	struct instance *in = container_of(job, struct instance, interval_job);

	in->interval_job_queued = false;
	/* The timer may have expired while this job was queued. */
	intervals_schedule(in);
	drain_now(&in->drain);
	instance_put(in);
}

static void intervals_end_soon(struct instance *in)
{
	assert_mount_locked();
	if (in->interval_job_queued || in->stage != INSTANCE_LIVE)
		return;
	in->interval_job_queued = true;
	in->refs++;
	worker_submit(in->host->pool, &in->interval_job);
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
	if (is_due && in->stage == INSTANCE_LIVE && !in->missed_check_queued) {
		in->missed_checked_ns = now;
		in->missed_check_queued = true;
		in->refs++;
		worker_submit(in->host->pool, &in->missed_check);
	}
	if (trees_are_unsettled(in))
		instance_refresh_soon(in);
	if (drain->stop_seen)
		instance_stop_note(in);
	if (drain->awaits_rows && drain->stop_seen)
		intervals_end_soon(in);
	if (in->tracer->changed)
		in->tracer->changed(in->tracer->changed_context);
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
	intervals_end_soon(container_of(timer, struct instance, interval_timer));
}

static int instance_init(struct instance *in, struct diag *d)
{
	struct host *h = in->host;
	struct worker_options control = { "tracefs-control", &h->lock, .max_threads = 1 };
	int cpus = h->maps.cpu_count, ret;
	size_t size = sizeof(struct instance_state) + cpus * sizeof(struct cpu_state);

	if (shared_open(&in->maps.shared, "tracefs_state", size, d))
		return diag_code(d);
	in->maps.state = in->maps.shared.memory;
	in->maps.confined = !instance_is_top(in);
	if (instance_is_top(in) && h->maps.mount_scope)
		in->maps.state->scope = SCOPE_MOUNT;
	in->attacher.online = in->online = calloc(cpus, sizeof(*in->online));
	in->cpus = calloc(cpus, sizeof(*in->cpus));
	in->bookmarks = calloc(cpus + 1, sizeof(*in->bookmarks));
	ret = in->online && in->cpus && in->bookmarks ? 0 : -ENOMEM;
	ret = ret ?: store_init(&in->store, cpus, h->settings.history_size);
	ret = ret ?: drain_init(&in->drain, &in->transport, &in->store, h->epoll_fd);
	in->drain.passed = drain_passed;
	ret = ret ?: paths_open(&in->paths, h->epoll_fd, path_changed);
	ret = ret ?: timer_open(&in->interval_timer, h->epoll_fd, interval_timer_expired);
	ret = ret ?: timer_open(&in->stop_timer, h->epoll_fd, stop_timer_expired);
	ret = ret ?: worker_new(control, &in->control);
	return ret ? system_refused(d, ret, "cannot set up the streams") : 0;
}

int instance_new(struct tracer *t, const char *name, struct instance **out, struct diag *d)
{
	struct instance *in = malloc(sizeof(*in));

	assert_mount_locked();
	if (!in)
		return diag_no_memory(d);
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
		.interval_lock = PTHREAD_MUTEX_INITIALIZER,
		.refresh.run = refresh_run,
		.missed_check = { JOB_SHORT, missed_check_run, .finish = missed_check_finish },
		.interval_job = { JOB_INTERVAL, interval_job_run, .finish = interval_job_finish },
	};
	snprintf(in->name, sizeof(in->name), "%s", name);
	if (t->instances)
		in->chosen = t->instances->chosen;
	t->unfreed++;
	if (instance_init(in, d)) {
		instance_put(in);
		return diag_code(d);
	}
	DL_APPEND(t->instances, in);
	*out = in;
	return 0;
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
	scope_set_all(in->host, &in->scope);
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

void instance_halt(struct instance *in)
{
	struct request *request;

	DL_FOREACH(in->requests, request)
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
