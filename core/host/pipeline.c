// SPDX-License-Identifier: GPL-2.0-only
#include "host/pids.h"
#include "host/pipeline.h"
#include "process/process.h"

#define FIRST_PAUSE_NS (20 * NSEC_PER_MSEC)
#define LONGEST_PAUSE_NS (10 * NSEC_PER_SEC)
/* A parent that is busy, and reads the pipe itself, looks like a slow shell. */
#define SHELL_PATIENCE_NS NSEC_PER_SEC
#define SHELL_PAUSE_US 1000

struct pipeline {
	struct host *host;
	struct job search;
	bool searching, known, abandoned;
	pid_t last_thread;
	u64 first_read_ns, next_search_ns, pause_ns;
	pid_list excluded; /* global ids */

	/* The search's own while it runs. */
	pid_t thread;
	pid_list readers; /* the processes that have read, and still live */
	pid_list found;
	bool incomplete; /* the shell has more stages to start */
};

static void exclusions_drop(struct pipeline *p)
{
	vec_for_each(pid, &p->excluded)
		exclusion_remove(p->host, *pid);
	p->excluded.count = 0;
}

static void search_run(struct job *job)
{
	struct pipeline *p = container_of(job, struct pipeline, search);
	struct process process;
	size_t kept = 0;

	if (!process_of(p->thread, &process) && !pid_list_has(&p->readers, process.pid))
		pid_list_add(&p->readers, process.pid);
	vec_for_each(reader, &p->readers)
		if (!process_of(*reader, &process))
			p->readers.items[kept++] = *reader;
	p->readers.count = kept;
	if (p->incomplete)
		usleep(SHELL_PAUSE_US);
	/* Ask first: a shell that is at rest by now has started all that we seek. */
	p->incomplete = now_ns() < p->first_read_ns + SHELL_PATIENCE_NS &&
			process_shell_is_busy(p->thread);
	p->found.count = 0;
	vec_for_each(reader, &p->readers)
		process_pipeline(*reader, &p->found);
	p->incomplete = p->incomplete && pipeline_has_open_end(&p->found);
	vec_for_each(pid, &p->found)
		*pid = pid_global(p->host, *pid);
}

static void search_start(struct pipeline *p)
{
	p->searching = true;
	worker_submit(p->host->chores, &p->search);
}

static void search_finish(struct job *job)
{
	struct pipeline *p = container_of(job, struct pipeline, search);
	pid_list old = p->excluded;
	size_t kept = 0;

	p->searching = false;
	if (p->abandoned) {
		pipeline_free(p);
		return;
	}
	/* The new before the old, so that those who stay are never traced. */
	vec_for_each(pid, &p->found)
		if (*pid > 0 && !exclusion_add(p->host, *pid))
			p->found.items[kept++] = *pid;
	p->found.count = kept;
	exclusions_drop(p);
	p->excluded = p->found;
	p->found = old;
	if (p->incomplete && !p->known) {
		search_start(p);
		return;
	}
	p->known = true;
	p->pause_ns = min(max(2 * p->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	p->next_search_ns = now_ns() + p->pause_ns;
}

void pipeline_note_read(struct pipeline *p, pid_t thread)
{
	if (p->searching || (p->known && thread == p->last_thread && now_ns() < p->next_search_ns))
		return;
	if (thread != p->last_thread) {
		p->known = false;
		p->pause_ns = 0;
	}
	p->last_thread = p->thread = thread;
	p->first_read_ns = p->first_read_ns ?: now_ns();
	search_start(p);
}

bool pipeline_is_known(const struct pipeline *p)
{
	return p->known;
}

struct pipeline *pipeline_new(struct host *h)
{
	struct pipeline *p = calloc(1, sizeof(*p));

	if (p)
		*p = (struct pipeline){ .host = h,
					.search = { .run = search_run, .finish = search_finish } };
	return p;
}

void pipeline_free(struct pipeline *p)
{
	if (!p)
		return;
	exclusions_drop(p);
	p->abandoned = true;
	if (p->searching)
		return;
	vec_free(&p->excluded);
	vec_free(&p->readers);
	vec_free(&p->found);
	free(p);
}
