// SPDX-License-Identifier: GPL-2.0-only
/* Runs one write. All its lines are checked before the first one runs. */
#include "instance/batch.h"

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

static int waiting_retry(struct batch *b)
{
	for (size_t i = 0; i < b->waiting.count;) {
		const char **line = &b->waiting.items[i];
		int ret = line_try(b, *line);

		if (ret < 0)
			return ret;
		if (!ret)
			memmove(line, line + 1, (--b->waiting.count - i) * sizeof(*line));
		/* A line that has now passed may have begun a span that an earlier one awaits. */
		i = ret ? i + 1 : 0;
	}
	return 0;
}

static int batch_check(struct batch *b)
{
	char *line;

	for (char *rest = b->request->lines; (line = text_next_line(&rest));) {
		int ret = line_try(b, line);

		if (ret < 0 || (!ret && waiting_retry(b)))
			return diag_code(b->d);
		if (ret && vec_add(&b->waiting, line))
			return diag_no_memory(b->d);
	}
	if (!b->waiting.count || b->request->only_checks)
		return 0;
	/* No line has begun the span, so this fails again and fills in the diag. */
	line_try(b, b->waiting.items[0]);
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
	struct probe *probe;

	for (size_t i = b->commands.count; refused && i--;)
		define_undo(b, &b->commands.items[i]);
	if (b->ready_to_define)
		probes_order(b->instance);
	hold_mount(&b->instance->host->lock);
	DL_FOREACH(b->instance->probes, probe) {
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
	vec_free(&b->waiting);
	arena_free(&b->arena);
}

void request_run(struct job *job)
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
	in->files.is_commanded = true;
	if (b.may_change_paths)
		instance_follow(in);
	in->files.is_commanded = false;
}
