// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/libbpf.h>

#include "bpf/features.h"
#include "host/host.h"
#include "host/unwinder.h"
#include "kernel/system.h"

/* After a round that found no new file, the job rests so many times as long as it has run. */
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

/* Reads the files of processes until it has enough. Returns whether any file was new. */
static bool processes_read(struct host *h, const pid_list *pids, size_t enough)
{
	struct learning learning = { h->preloader.unwinder, false };
	refresh_list reads = {};

	vec_for_each(pid, pids)
		if (reads.count < enough && (*pid != getpid() || h->settings.self))
			usyms_refreshes_begin(h->usyms, *pid, &reads);
	for (size_t at = 0; at < reads.count; at += OPENED_MAX)
		usyms_refreshes_run(h->usyms, reads.items + at, min(reads.count - at, OPENED_MAX),
				    files_learn, &learning);
	vec_free(&reads);
	return learning.has_learnt;
}

void preload_processes(struct host *h, const pid_list *pids)
{
	if (h->preloader.unwinder)
		processes_read(h, pids, OPENED_MAX);
}

int preload_program(struct host *h, const char *path, struct diag *d)
{
	struct opened files[OPENED_MAX];
	struct inspector in = {};
	int count = opened_program(&in, path, files, ARRAY_SIZE(files), d);

	if (count > 0 && h->preloader.unwinder)
		unwinder_learn(h->preloader.unwinder, files, count);
	inspector_end(&in);
	return min(count, 0);
}

static void answer_run(struct job *job)
{
	struct host *h = container_of(job, struct host, preloader.job);
	u64 began_ns = now_ns(), spent_ns;

	if (processes_read(h, &h->preloader.asked, SIZE_MAX))
		return;
	spent_ns = now_ns() - began_ns;
	usleep(min(spent_ns * REST_FACTOR, REST_MAX_NS) / 1000);
}

/* The watch fires once, so that a flood of questions does not wake the loop while the job runs. */
static int questions_await(struct host *h, int operation)
{
	struct epoll_event event = { EPOLLIN | EPOLLONESHOT, { .ptr = &h->preloader.watch } };

	return epoll_ctl(h->epoll_fd, operation, unwinder_maps(h->preloader.unwinder)->questions_fd,
			 &event);
}

static void answer_finish(struct job *job)
{
	struct host *h = container_of(job, struct host, preloader.job);
	struct walk_shared *shared = unwinder_maps(h->preloader.unwinder)->shared.memory;

	h->preloader.asked.count = 0;
	memset(shared->files, 0, sizeof(shared->files));
	questions_await(h, EPOLL_CTL_MOD);
}

static int question_take(void *preloader, void *data, size_t size)
{
	struct preloader *s = preloader;
	pid_t pid = *(pid_t *)data;

	if (!pid_list_has(&s->asked, pid))
		pid_list_add(&s->asked, pid);
	return 0;
}

static void questions_ready(struct watch *watch)
{
	struct host *h = container_of(watch, struct host, preloader.watch);

	ring_buffer__consume(h->preloader.questions);
	h->mappings_wanted(h);
	worker_submit(h->pool, &h->preloader.job);
}

static int preloader_start(struct host *h, struct diag *d)
{
	struct preloader *s = &h->preloader;
	const struct walk_maps *maps;

	if (unwinder_new(h->kernel, h->epoll_fd, &s->unwinder, d))
		return diag_code(d);
	maps = unwinder_maps(s->unwinder);
	s->watch.ready = questions_ready;
	s->job = (struct job){ JOB_PRELOAD, .run = answer_run, .finish = answer_finish };
	s->questions = ring_buffer__new(maps->questions_fd, question_take, s, NULL);
	if (!s->questions || questions_await(h, EPOLL_CTL_ADD)) {
		system_refused(d, errno, "cannot prepare for user stacks");
		preloader_close(s);
		return diag_code(d);
	}
	store_release(&h->maps.walk, maps);
	return 0;
}

int preloader_open(struct host *h, struct diag *d)
{
	int ret = feature_require(h->kernel, FEATURE_UNWIND, d);

	if (ret)
		return ret == -EOPNOTSUPP ? 0 : ret;
	pthread_mutex_lock(&h->preloader.start_lock);
	if (!h->preloader.unwinder)
		ret = preloader_start(h, d);
	pthread_mutex_unlock(&h->preloader.start_lock);
	return ret;
}

void preloader_close(struct preloader *s)
{
	ring_buffer__free(s->questions);
	unwinder_free(s->unwinder);
	vec_free(&s->asked);
	s->questions = NULL;
	s->unwinder = NULL;
}
