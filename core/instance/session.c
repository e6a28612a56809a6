// SPDX-License-Identifier: GPL-2.0-only
/* Makes a request of each write, and runs it. All its lines are checked before the first runs. */
#include "instance/batch.h"

#define ABANDON_NS (500 * NSEC_PER_MSEC)

static int cancel_check(struct batch *b)
{
	return load_acquire(&b->request->cancelled) ? diag_fail(b->d, EINTR, 0, "interrupted") : 0;
}

/* Returns 1, with no command added, if the line ends a span that nothing begins so far. */
static int line_try(struct batch *b, const char *line)
{
	b->request->refused_line = line;
	if (!cancel_check(b) && !command_check(b, line))
		return 0;
	if (b->d->code != SPAN_UNKNOWN)
		return diag_code(b->d);
	b->commands.count--;
	return 1;
}

static int batch_check(struct batch *b)
{
	/* These are the latest line, and those that end a span which a later one may begin. */
	vec(const char *) waiting __cleanup(vec_free) = {};

	for (char *rest = b->request->lines, *line; (line = text_next_line(&rest));) {
		if (vec_add(&waiting, line))
			return diag_no_memory(b->d);
		for (size_t i = waiting.count - 1; i < waiting.count;) {
			const char **at = &waiting.items[i];
			int ret = line_try(b, *at);

			if (ret < 0)
				return ret;
			if (!ret)
				memmove(at, at + 1, (--waiting.count - i) * sizeof(*at));
			/* A line that has passed may have begun a span that another awaits. */
			i = ret ? i + 1 : 0;
		}
	}
	if (!waiting.count || b->request->only_checks)
		return 0;
	/* No line has begun the span, so this fails again and fills in the diag. */
	line_try(b, waiting.items[0]);
	b->d->code = ENOENT;
	return -ENOENT;
}

static int batch_run(struct batch *b)
{
	if (b->request->only_checks)
		return 0;
	vec_for_each(c, &b->commands) {
		b->request->refused_line = c->line;
		if (cancel_check(b) || (c->verb->run && c->verb->run(b, c)))
			return diag_code(b->d);
	}
	return 0;
}

/* A refused write takes its probes out again. The probes of any other write begin together. */
static void batch_settle(struct batch *b, bool refused)
{
	for (size_t i = b->commands.count; refused && i--;)
		define_undo(b, &b->commands.items[i]);
	if (b->ready_to_define)
		probes_order(b->instance);
	hold_mount();
	for (struct probe *probe = b->instance->probes; probe; probe = probe->next) {
		probe->pending = false;
		probe_switch(probe);
	}
	intervals_schedule(b->instance);
	drain_now(&b->instance->drain);
}

static void batch_free(struct batch *b)
{
	vec_for_each(c, &b->commands)
		target_free(c->target);
	vec_free(&b->commands);
	vec_free(&b->definitions);
	arena_free(&b->arena);
}

/* Runs a request, which changes no probe if it is refused. */
static void request_run(struct job *job)
{
	struct request *r = container_of(job, struct request, job);
	struct instance *in = r->session->subject.instance;
	struct batch b = { .instance = in, .request = r, .d = &r->diag };
	const bool *never;

	if (r->worker == in->host->prompt) {
		r->result = batch_check(&b) ?: batch_run(&b);
		batch_free(&b);
		return;
	}
	assert_control(in);
	cpus_refresh(in);
	never = in->attacher.cancelled;
	in->attacher.cancelled = &r->cancelled;
	in->definitions = &b.definitions;
	r->result = target_list_fill(&b.definitions, in, b.d) ?: batch_check(&b);
	in->definitions = NULL;
	r->result = r->result ?: batch_run(&b);
	in->attacher.cancelled = never;
	batch_settle(&b, r->result);
	batch_free(&b);
	loads_watch(in);
	owners_close_if_idle(in);
	rings_close_if_idle(in);
	if (b.may_change_paths)
		instance_follow(in, true);
}

static void session_put(struct session *s)
{
	if (--s->refs)
		return;
	lines_free(&s->lines);
	text_free(&s->deferred);
	subject_put(&s->subject);
	free(s);
}

static bool takes_jobs(const struct instance *in)
{
	return in->stage == INSTANCE_LIVE && !in->tracer->leaving;
}

static void request_finish(struct job *job)
{
	struct request *r = container_of(job, struct request, job);
	struct session *s = r->session;
	struct instance *in = s->subject.instance;

	if (r->result) {
		lines_refuse(&s->lines);
		text_free(&s->deferred);
		refusal_keep(in, r->writer, r->refused_line, &r->diag);
	}
	DL_DELETE(in->requests, r);
	if (r->done)
		r->done(r->context, r->result ?: r->size);
	text_free(&r->text);
	free(r);
	session_put(s);
}

static int request_fill(struct request *r, const char *data, size_t size)
{
	struct session *s = r->session;
	bool may_defer;
	int ret;

	if (!takes_jobs(s->subject.instance))
		return diag_fail(&r->diag, ENOENT, 0, "the instance has been removed");
	ret = lines_feed(&s->lines, data, size, &r->text, &r->diag);
	may_defer = !ret && (r->text.length || !size);
	/* Only one write's lines wait at a time, so that a stream of lines is not held up long. */
	if (may_defer && s->deferred.length) {
		text_add(&s->deferred, r->text.data, r->text.length);
		s->deferred.failed |= r->text.failed;
		text_free(&r->text);
		r->text = s->deferred;
		s->deferred = (struct text){};
	} else if (may_defer && s->lines.partial.length) {
		text_add(&s->deferred, r->text.data, r->text.length);
		r->text.failed |= s->deferred.failed;
		r->only_checks = true;
	}
	text_string(&r->text);
	r->refused_line = r->lines = r->text.data;
	return !ret && r->text.failed ? diag_no_memory(&r->diag) : ret;
}

void session_write(struct session *s, pid_t writer, const char *data, size_t size, write_done *done,
		   void *context)
{
	struct instance *in = s->subject.instance;
	struct request *r = malloc(sizeof(*r));

	assert_mount_locked();
	if (!r) {
		if (done)
			done(context, -ENOMEM);
		return;
	}
	*r = (struct request){ .session = s, .writer = writer, .done = done, .context = context };
	r->job = (struct job){ .run = request_run, .finish = request_finish };
	r->size = (int)size;
	s->refs++;
	s->writer = writer;
	DL_APPEND(in->requests, r);
	r->result = request_fill(r, data, size ?: strlen(data));
	if (r->result || !r->text.length) {
		request_finish(&r->job);
		return;
	}
	s->has_asked = true;
	r->worker = in->control;
	if (worker_is_busy(in->control) && commands_are_prompt(r->lines))
		r->worker = in->host->prompt;
	worker_submit(r->worker, &r->job);
}

void session_cancel(struct session *s, bool (*is_given_up)(void *context))
{
	struct request *r, *next;

	assert_mount_locked();
	DL_FOREACH_SAFE(s->subject.instance->requests, r, next) {
		if (r->session != s || !r->done || (!is_given_up(r->context) && !r->given_up_ns))
			continue;
		store_release(&r->cancelled, true);
		r->given_up_ns = r->given_up_ns ?: now_ns();
		if (worker_withdraw(r->worker, &r->job)) {
			r->result = diag_fail(&r->diag, EINTR, 0, "interrupted");
			request_finish(&r->job);
		} else if (now_ns() - r->given_up_ns >= ABANDON_NS) {
			r->done(r->context, -EINTR);
			r->done = NULL;
		}
	}
}

static void ending_run(struct job *job)
{
	struct session *s = container_of(job, struct session, ending);
	struct instance *in = s->subject.instance;
	struct probe *probe, *next;

	if (!s->holds_probes || s->holds_instance)
		return;
	instance_count_missed(in);
	DL_FOREACH_SAFE(in->probes, probe, next)
		if (probe->holder == s->id)
			probe_remove(in, probe);
	owners_close_if_idle(in);
	rings_close_if_idle(in);
}

static void ending_finish(struct job *job)
{
	struct session *s = container_of(job, struct session, ending);

	if (s->holds_instance && takes_jobs(s->subject.instance))
		instance_remove(s->subject.instance, NULL, NULL);
	session_put(s);
}

struct session *session_open(const struct subject *subject)
{
	struct session *s = malloc(sizeof(*s));

	if (!s)
		return NULL;
	subject_get(subject);
	*s = (struct session){ *subject, .refs = 1, .id = ++subject->instance->tracer->sessions,
			       .ending = { .run = ending_run, .finish = ending_finish } };
	return s;
}

void session_close(struct session *s)
{
	if (!s)
		return;
	assert_mount_locked();
	if (takes_jobs(s->subject.instance) && s->lines.partial.length)
		session_write(s, s->writer, "\n", 0, NULL, NULL);
	if (takes_jobs(s->subject.instance) && s->has_asked)
		worker_submit(s->subject.instance->control, &s->ending);
	else
		session_put(s);
}

static void request_forget(struct job *job)
{
	container_of(job, struct request, job)->session = NULL;
}

/* This session never closes, so "hold" in an init file removes nothing. */
int tracer_run(struct tracer *t, char *lines, const char **refused_line, struct diag *d)
{
	struct session session = { .subject = { t->instances, .cpu = NO_CPU },
				   .id = ++t->sessions };
	struct request r = { .session = &session, .writer = getpid(), .lines = lines };

	r.job = (struct job){ .run = request_run, .finish = request_forget };
	worker_submit(t->instances->control, &r.job);
	while (r.session)
		loop_dispatch();
	*refused_line = r.refused_line;
	*d = r.diag;
	return r.result;
}
