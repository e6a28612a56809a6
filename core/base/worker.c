// SPDX-License-Identifier: GPL-2.0-only
#include <sys/eventfd.h>
#include <utlist.h>

#include "base/worker.h"

/* Checking the longest sum needs 4 MB of stack, and a default stack is only as large as ulimit. */
#define THREAD_STACK_BYTES (8 << 20)

struct worker {
	struct worker_options options;
	int epoll_fd, wake_fd; /* -1 unless the options have before_sleep() */
	pthread_mutex_t lock; /* guards all that follows */
	pthread_cond_t changed;
	struct job *queue;
	size_t unfinished[JOB_KINDS]; /* the jobs that are queued or running */
	bool is_running[JOB_KINDS];
	bool ending;
	size_t thread_count;
	pthread_t threads[];
};

static __thread const struct worker *current;

/* Returns how many threads the unfinished jobs could keep busy. */
static size_t threads_needed(const struct worker *w)
{
	size_t count = w->unfinished[JOB_PLAIN];

	for (int kind = JOB_PLAIN + 1; kind < JOB_KINDS; kind++)
		count += w->unfinished[kind] > 0;
	return count;
}

/* The kernel resumes a futex wait unnoticed after a suspend, but ends epoll_wait() with EINTR. */
static void worker_sleep(struct worker *w)
{
	if (!w->options.before_sleep) {
		pthread_cond_wait(&w->changed, &w->lock);
		return;
	}
	pthread_mutex_unlock(&w->lock);
	w->options.before_sleep(w->options.context);
	epoll_wait(w->epoll_fd, &(struct epoll_event){}, 1, -1);
	pthread_mutex_lock(&w->lock);
}

/* Returns the oldest job that may begin, or NULL. */
static struct job *job_next(const struct worker *w)
{
	struct job *job = w->queue;

	while (job && job->kind != JOB_PLAIN && w->is_running[job->kind])
		job = job->next;
	return job;
}

static void *worker_main(void *arg)
{
	struct worker *w = arg;
	struct job *job, copy;

	current = w;
	hold_mutex(&w->lock);
	while ((job = job_next(w)) || !w->ending) {
		if (!job) {
			worker_sleep(w);
			continue;
		}
		DL_DELETE(w->queue, job);
		job->prev = NULL;
		copy = *job; /* The callbacks may free the job. */
		w->is_running[copy.kind] = true;
		pthread_mutex_unlock(&w->lock);
		copy.run(job);
		if (copy.finish) {
			hold_mount();
			copy.finish(job);
		}
		pthread_mutex_lock(&w->lock);
		w->is_running[copy.kind] = false;
		w->unfinished[copy.kind]--;
	}
	return NULL;
}

static int thread_add(struct worker *w)
{
	pthread_attr_t attributes;
	int error;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	error = pthread_create(&w->threads[w->thread_count], &attributes, worker_main, w);
	pthread_attr_destroy(&attributes);
	if (!error)
		pthread_setname_np(w->threads[w->thread_count++], w->options.name);
	return -error;
}

int worker_new(struct worker_options options, struct worker **out)
{
	struct worker *w = malloc(sizeof(*w) + options.max_threads * sizeof(pthread_t));
	struct epoll_event edges = { .events = EPOLLIN | EPOLLET };
	int ret = 0;

	if (!w)
		return -ENOMEM;
	*w = (struct worker){ options, .epoll_fd = -1, .wake_fd = -1,
			      .lock = PTHREAD_MUTEX_INITIALIZER,
			      .changed = PTHREAD_COND_INITIALIZER };
	if (options.before_sleep) {
		w->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
		w->wake_fd = eventfd(0, EFD_CLOEXEC);
		/* Each write is a new edge, so nobody has to read the eventfd. */
		if (w->epoll_fd < 0 || w->wake_fd < 0 ||
		    epoll_ctl(w->epoll_fd, EPOLL_CTL_ADD, w->wake_fd, &edges))
			ret = -errno;
	}
	ret = ret ?: thread_add(w);
	if (ret)
		worker_free(w);
	else
		*out = w;
	return ret;
}

void worker_submit(struct worker *w, struct job *job)
{
	pthread_mutex_lock(&w->lock);
	DL_APPEND(w->queue, job);
	w->unfinished[job->kind]++;
	/* If no thread can be started, the job waits for one of those that exist. */
	if (!w->ending && w->thread_count < min(threads_needed(w), w->options.max_threads))
		thread_add(w);
	pthread_mutex_unlock(&w->lock);
	if (w->wake_fd >= 0)
		eventfd_write(w->wake_fd, 1);
	else
		pthread_cond_signal(&w->changed);
}

bool worker_is_current(const struct worker *w)
{
	return w == current;
}

bool worker_is_busy(struct worker *w)
{
	hold_mutex(&w->lock);
	return threads_needed(w);
}

bool worker_withdraw(struct worker *w, struct job *job)
{
	hold_mutex(&w->lock);
	if (!job->prev)
		return false;
	DL_DELETE(w->queue, job);
	job->prev = NULL;
	w->unfinished[job->kind]--;
	return true;
}

void worker_free(struct worker *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->ending = true;
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
	if (w->wake_fd >= 0)
		eventfd_write(w->wake_fd, 1);
	for (size_t i = 0; i < w->thread_count; i++)
		pthread_join(w->threads[i], NULL);
	fd_close(&w->epoll_fd);
	fd_close(&w->wake_fd);
	free(w);
}
