// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "base/vec.h"
#include "base/worker.h"

struct worker {
	struct mount_lock *mount_lock;
	const char *name;
	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	struct job *jobs;
	size_t unfinished; /* jobs, queued or running */
	vec(pthread_t) threads;
	size_t most_threads;
	bool ending;
};

static __thread const struct worker *current;

static void worker_dequeue(struct worker *w, struct job *job)
{
	DL_DELETE(w->jobs, job);
	job->prev = NULL;
}

static struct job *worker_next(struct worker *w, bool has_finished_one)
{
	struct job *job;

	pthread_mutex_lock(&w->lock);
	w->unfinished -= has_finished_one;
	while (!w->jobs && !w->ending)
		pthread_cond_wait(&w->changed, &w->lock);
	job = w->jobs;
	if (job)
		worker_dequeue(w, job);
	pthread_mutex_unlock(&w->lock);
	return job;
}

static void *worker_main(void *arg)
{
	struct worker *w = arg;

	current = w;
	for (struct job *job = worker_next(w, false); job; job = worker_next(w, true)) {
		void (*finish)(struct job * job) = job->finish;

		job->run(job);
		if (finish) {
			mount_lock(w->mount_lock);
			finish(job);
			mount_unlock(w->mount_lock);
		}
	}
	return NULL;
}

static int thread_add(struct worker *w)
{
	pthread_t *thread = vec_push(&w->threads);
	int error;

	if (!thread)
		return -ENOMEM;
	error = pthread_create(thread, NULL, worker_main, w);
	if (error)
		w->threads.count--;
	else
		pthread_setname_np(*thread, w->name);
	return -error;
}

int worker_new(struct mount_lock *lock, const char *name, struct worker **out)
{
	struct worker *w = malloc(sizeof(*w));
	int ret;

	if (!w)
		return -ENOMEM;
	*w = (struct worker){
		.mount_lock = lock,
		.name = name,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	ret = thread_add(w);
	if (ret)
		worker_free(w);
	else
		*out = w;
	return ret;
}

void worker_widen(struct worker *w, size_t threads)
{
	pthread_mutex_lock(&w->lock);
	w->most_threads = threads;
	pthread_mutex_unlock(&w->lock);
}

void worker_submit(struct worker *w, struct job *job)
{
	pthread_mutex_lock(&w->lock);
	DL_APPEND(w->jobs, job);
	/* If that fails, the job waits for a thread that there is. */
	if (++w->unfinished > w->threads.count && w->threads.count < w->most_threads)
		thread_add(w);
	pthread_mutex_unlock(&w->lock);
	pthread_cond_signal(&w->changed);
}

bool worker_is_current(const struct worker *w)
{
	return w == current;
}

bool worker_is_busy(struct worker *w)
{
	bool is_busy;

	pthread_mutex_lock(&w->lock);
	is_busy = w->unfinished;
	pthread_mutex_unlock(&w->lock);
	return is_busy;
}

bool worker_withdraw(struct worker *w, struct job *job)
{
	bool queued;

	pthread_mutex_lock(&w->lock);
	queued = job->prev;
	if (queued)
		worker_dequeue(w, job);
	w->unfinished -= queued;
	pthread_mutex_unlock(&w->lock);
	return queued;
}

void worker_free(struct worker *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->ending = true;
	pthread_cond_broadcast(&w->changed);
	pthread_mutex_unlock(&w->lock);
	vec_for_each(thread, &w->threads)
		pthread_join(*thread, NULL);
	vec_free(&w->threads);
	free(w);
}
