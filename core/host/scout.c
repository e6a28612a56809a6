// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>

#include "bpf/features.h"
#include "host/host.h"
#include "host/unwinder.h"
#include "kernel/system.h"

/* After a round that taught it nothing, it rests so many times as long as that took. */
#define REST_FACTOR 10
#define REST_MAX_NS (100 * NSEC_PER_MSEC)

struct learning {
	struct unwinder *unwinder;
	bool has_learnt;
};

static void files_learn(void *learning, const struct opened *files, size_t count)
{
	struct learning *l = learning;

	l->has_learnt |= unwinder_learn(l->unwinder, files, count);
}

/* It stops at the process with which it has so many files. Returns whether any was new. */
static bool processes_look(struct host *h, const pid_list *pids, size_t enough)
{
	struct learning learning = { h->scout.unwinder, false };
	look_list looks = {};

	vec_for_each(pid, pids)
		if (looks.count < enough && (*pid != getpid() || h->settings.self))
			usyms_looks_begin(h->usyms, *pid, &looks);
	for (size_t at = 0; at < looks.count; at += OPENED_MAX)
		usyms_looks_run(h->usyms, looks.items + at, min(looks.count - at, OPENED_MAX),
				files_learn, &learning);
	vec_free(&looks);
	return learning.has_learnt;
}

void scout_processes(struct host *h, const pid_list *pids)
{
	if (h->scout.unwinder)
		processes_look(h, pids, OPENED_MAX);
}

int scout_program(struct host *h, const char *path, struct diag *d)
{
	struct opened files[OPENED_MAX];
	struct inspector in = {};
	int count = opened_program(&in, path, files, ARRAY_SIZE(files), d);

	if (count > 0 && h->scout.unwinder)
		unwinder_learn(h->scout.unwinder, files, count);
	inspector_end(&in);
	return min(count, 0);
}

static void answer_run(struct job *job)
{
	struct host *h = container_of(job, struct host, scout.job);
	u64 began_ns = now_ns(), spent_ns;

	if (processes_look(h, &h->scout.asked, SIZE_MAX))
		return;
	spent_ns = now_ns() - began_ns;
	nanosleep(&(struct timespec){ .tv_nsec = (long)min(spent_ns * REST_FACTOR, REST_MAX_NS) },
		  NULL);
}

/* For one question, so that a flood of them does not wake the loop while the job runs. */
static int questions_await(struct host *h, int operation)
{
	struct epoll_event event = { EPOLLIN | EPOLLONESHOT, { .ptr = &h->scout.watch } };

	return epoll_ctl(h->epoll_fd, operation, unwinder_maps(h->scout.unwinder)->questions_fd,
			 &event);
}

static void answer_finish(struct job *job)
{
	struct host *h = container_of(job, struct host, scout.job);
	struct walk_shared *shared = unwinder_maps(h->scout.unwinder)->shared.memory;

	h->scout.asked.count = 0;
	memset(shared->files, 0, sizeof(shared->files));
	questions_await(h, EPOLL_CTL_MOD);
}

static int question_take(void *scout, void *data, size_t size)
{
	struct scout *s = scout;
	pid_t pid = *(pid_t *)data;

	if (!pid_list_has(&s->asked, pid))
		pid_list_add(&s->asked, pid);
	return 0;
}

static void questions_ready(struct watch *watch)
{
	struct host *h = container_of(watch, struct host, scout.watch);

	ring_buffer__consume(h->scout.questions);
	h->mappings_wanted(h);
	worker_submit(h->pool, &h->scout.job);
}

static int scout_start(struct host *h, struct diag *d)
{
	struct scout *s = &h->scout;
	const struct walk_maps *maps;

	if (unwinder_new(h->kernel, &s->unwinder, d))
		return diag_code(d);
	maps = unwinder_maps(s->unwinder);
	s->watch.ready = questions_ready;
	s->job = (struct job){ JOB_PRELOAD, .run = answer_run, .finish = answer_finish };
	s->questions = ring_buffer__new(maps->questions_fd, question_take, s, NULL);
	if (!s->questions || questions_await(h, EPOLL_CTL_ADD)) {
		system_refused(d, errno, "cannot prepare for user stacks");
		scout_close(s);
		return diag_code(d);
	}
	store_release(&h->maps.walk, maps);
	return 0;
}

int scout_open(struct host *h, struct diag *d)
{
	int ret = feature_require(h->kernel, FEATURE_UNWIND, d);

	if (ret)
		return ret == -EOPNOTSUPP ? 0 : ret;
	pthread_mutex_lock(&h->scout.opening);
	if (!h->scout.unwinder)
		ret = scout_start(h, d);
	pthread_mutex_unlock(&h->scout.opening);
	return ret;
}

void scout_close(struct scout *s)
{
	ring_buffer__free(s->questions);
	unwinder_free(s->unwinder);
	vec_free(&s->asked);
	s->questions = NULL;
	s->unwinder = NULL;
}
