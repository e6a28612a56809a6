// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>

#include "bpf/features.h"
#include "host/host.h"
#include "host/unwinder.h"
#include "kernel/system.h"
#include "process/needed.h"

/* After a round that taught it nothing, it rests so many times as long as that took. */
#define REST_FACTOR 10
#define REST_MAX_NS (100 * NSEC_PER_MSEC)

/* All are opened before any is read, since their process may be about to exit. */
static bool looks_take(struct host *h, struct look *looks, size_t count)
{
	int fds[UNWINDER_BATCH] = {};
	size_t opened = 0;
	bool has_learnt;

	usyms_looks_open(h->usyms, looks, count);
	for (struct look *look = looks; look < looks + count; look++)
		if (look->fd >= 0 && !file_is_jit(look->file))
			fds[opened++] = look->fd;
	has_learnt = unwinder_learn(h->scout.unwinder, fds, opened);
	usyms_looks_end(h->usyms, looks, count);
	return has_learnt;
}

/* It stops at the process with which it has so many files. Returns whether any was new. */
static bool processes_look(struct host *h, const pid_list *pids, size_t enough)
{
	bool has_learnt = false;
	look_list looks = {};

	vec_for_each(pid, pids)
		if (looks.count < enough && (*pid != getpid() || h->settings.self))
			usyms_looks_begin(h->usyms, *pid, &looks);
	for (size_t at = 0; at < looks.count; at += UNWINDER_BATCH)
		has_learnt |=
			looks_take(h, looks.items + at, min(looks.count - at, UNWINDER_BATCH));
	vec_free(&looks);
	return has_learnt;
}

void scout_processes(struct host *h, const pid_list *pids)
{
	if (h->scout.unwinder)
		processes_look(h, pids, UNWINDER_BATCH);
}

void scout_program(struct host *h, int fd, const char *path)
{
	int fds[UNWINDER_BATCH] = { fd };
	size_t count;

	if (!h->scout.unwinder)
		return;
	count = needed_open(path, fds, ARRAY_SIZE(fds));
	unwinder_learn(h->scout.unwinder, fds, count);
	while (--count)
		close(fds[count]);
}

static void answer_run(struct job *job)
{
	struct host *h = container_of(job, struct host, scout.job);
	u64 began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns;

	if (processes_look(h, &h->scout.asked, SIZE_MAX))
		return;
	spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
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
	worker_submit(h->workers[ERRAND_SCOUT], &h->scout.job);
}

static int scout_start(struct host *h, struct diag *d)
{
	struct scout *s = &h->scout;
	const struct walk_maps *maps;

	if (unwinder_new(h->kernel, &s->unwinder, d))
		return diag_code(d);
	maps = unwinder_maps(s->unwinder);
	s->watch.ready = questions_ready;
	s->job = (struct job){ .run = answer_run, .finish = answer_finish };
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
