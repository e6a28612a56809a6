// SPDX-License-Identifier: GPL-2.0-only
#include <utlist.h>

#include "base/worker.h"

struct worker {
	struct baton *baton;
	pthread_t thread;
	pthread_mutex_t lock; /* guards what follows */
	pthread_cond_t changed;
	struct job *jobs;
	bool is_busy, ending;
};

static void worker_dequeue(struct worker *w, struct job *job)
{
	DL_DELETE(w->jobs, job);
	job->prev = NULL;
}

static struct job *worker_next(struct worker *w)
{
	struct job *job;

	pthread_mutex_lock(&w->lock);
	w->is_busy = false;
	while (!w->jobs && !w->ending)
		pthread_cond_wait(&w->changed, &w->lock);
	job = w->jobs;
	w->is_busy = job;
	if (job)
		worker_dequeue(w, job);
	pthread_mutex_unlock(&w->lock);
	return job;
}

static void *worker_main(void *arg)
{
	struct worker *w = arg;
	struct job *job;

	while ((job = worker_next(w))) {
		void (*finish)(struct job * job) = job->finish;

		job->run(job);
		if (finish) {
			baton_take(w->baton);
			finish(job);
			baton_give(w->baton);
		}
	}
	return NULL;
}

int worker_new(struct baton *baton, const char *name, struct worker **out)
{
	struct worker *w = malloc(sizeof(*w));
	int ret;

	if (!w)
		return -ENOMEM;
	*w = (struct worker){
		.baton = baton,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	ret = pthread_create(&w->thread, NULL, worker_main, w);
	if (ret) {
		free(w);
		return -ret;
	}
	pthread_setname_np(w->thread, name);
	*out = w;
	return 0;
}

void worker_submit(struct worker *w, struct job *job)
{
	pthread_mutex_lock(&w->lock);
	DL_APPEND(w->jobs, job);
	pthread_cond_signal(&w->changed);
	pthread_mutex_unlock(&w->lock);
}

bool worker_is_current(const struct worker *w)
{
	return pthread_equal(w->thread, pthread_self());
}

bool worker_is_busy(struct worker *w)
{
	bool is_busy;

	pthread_mutex_lock(&w->lock);
	is_busy = w->is_busy || w->jobs;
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
	pthread_mutex_unlock(&w->lock);
	return queued;
}

void worker_free(struct worker *w)
{
	if (!w)
		return;
	pthread_mutex_lock(&w->lock);
	w->ending = true;
	pthread_cond_signal(&w->changed);
	pthread_mutex_unlock(&w->lock);
	pthread_join(w->thread, NULL);
	free(w);
}
