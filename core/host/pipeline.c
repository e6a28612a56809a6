// SPDX-License-Identifier: GPL-2.0-only
#include <poll.h>
#include <sys/pidfd.h>

#include "host/pipeline.h"
#include "process/process.h"

#define FIRST_PAUSE_NS (20 * NSEC_PER_MSEC)
#define LONGEST_PAUSE_NS (10 * NSEC_PER_SEC)
/* The wait for a shell is limited, since a busy parent that reads the pipe looks like one. */
#define SHELL_PATIENCE_NS NSEC_PER_SEC
#define SHELL_PAUSE_US 1000

struct stage {
	const struct pipeline *owner;
	pid_t pid, global;
	int pidfd; /* readable once the process has exited and its pid may be reused; or -1 */
	bool is_reader;
};

/* This has the stages of all pipelines. A process is excluded for as long as any has it. */
static vec(struct stage) stages;

struct pipeline {
	struct host *host;
	struct watch exit_watch;
	struct job search;
	bool searching, known, abandoned;
	pid_t thread; /* the last to read; it does not change while a search runs */
	u64 first_read_ns, next_search_ns, pause_ns;

	/* While a search runs, it alone uses the rest. */
	pid_list readers; /* the processes that have read, and still live */
	vec(struct stage) found;
	bool incomplete; /* the shell has more stages to start */
};

static bool is_stage(pid_t global)
{
	vec_for_each(stage, &stages)
		if (stage->global == global)
			return true;
	return false;
}

/* Of the first so many stages, drops all that are the pipeline's, or only those that have exited. */
static void stages_drop(struct pipeline *p, size_t count, bool all)
{
	while (count--) {
		struct stage stage = stages.items[count];
		struct pollfd ending = { stage.pidfd, .events = POLLIN };

		if (stage.owner != p || (!all && poll(&ending, 1, 0) <= 0))
			continue;
		stages.items[count] = stages.items[--stages.count];
		if (!is_stage(stage.global))
			pid_set_remove(p->host->maps.excluded.memory, stage.global);
		watch_remove(stage.pidfd);
		fd_close(&stage.pidfd);
	}
}

static void stage_exited(struct watch *watch)
{
	stages_drop(container_of(watch, struct pipeline, exit_watch), stages.count, false);
}

static void search_run(struct job *job)
{
	struct pipeline *p = container_of(job, struct pipeline, search);
	struct process process;
	pid_list pids __cleanup(vec_free) = {};

	if (!process_of(p->thread, &process) && !pid_list_has(&p->readers, process.pid))
		pid_list_add(&p->readers, process.pid);
	if (p->incomplete)
		usleep(SHELL_PAUSE_US);
	/* The shell is checked first: if it is asleep now, it has started all the stages. */
	p->incomplete = now_ns() < p->first_read_ns + SHELL_PATIENCE_NS &&
			process_shell_is_busy(p->thread);
	vec_for_each(reader, &p->readers)
		process_pipeline(*reader, &pids);
	p->incomplete = p->incomplete && pipeline_has_open_end(&pids);
	pipeline_journal_add(&pids);
	vec_for_each(pid, &pids)
		vec_add(&p->found, (struct stage){ p, *pid, pid_global(p->host, *pid), -1,
						   pid_list_has(&p->readers, *pid) });
}

static void search_start(struct pipeline *p)
{
	p->readers.count = p->found.count = 0;
	vec_for_each(stage, &stages)
		if (stage->owner == p && stage->is_reader && !pid_list_has(&p->readers, stage->pid))
			pid_list_add(&p->readers, stage->pid);
	p->searching = true;
	worker_submit(p->host->pool, &p->search);
}

static void search_finish(struct job *job)
{
	struct pipeline *p = container_of(job, struct pipeline, search);
	size_t old_count = stages.count;

	p->searching = false;
	if (p->abandoned) {
		pipeline_free(p);
		return;
	}
	/* The new exclusions come before the old ones go, so a stage in both is never traced. */
	vec_for_each(stage, &p->found) {
		if (stage->global <= 0 || stage->pid == getpid())
			continue;
		stage->pidfd = pidfd_open(stage->pid, 0);
		if ((stage->pidfd < 0 && errno == ESRCH) || vec_add(&stages, *stage)) {
			fd_close(&stage->pidfd);
			continue;
		}
		watch_add(stage->pidfd, EPOLLIN, &p->exit_watch);
		pid_set_add(p->host->maps.excluded.memory, stage->global);
	}
	stages_drop(p, old_count, true);
	if (p->incomplete && !p->known) {
		search_start(p);
		return;
	}
	p->known = true;
	p->pause_ns = min(max(2 * p->pause_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	p->next_search_ns = now_ns() + p->pause_ns;
}

void pipeline_track_reader(struct pipeline *p, pid_t thread)
{
	bool is_fresh = p->known && thread == p->thread && now_ns() < p->next_search_ns;

	if (p->searching || is_fresh)
		return;
	if (thread != p->thread) {
		p->known = false;
		p->pause_ns = 0;
	}
	p->thread = thread;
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
					.exit_watch.ready = stage_exited,
					.search = { JOB_SHORT, .run = search_run,
						    .finish = search_finish } };
	return p;
}

void pipeline_free(struct pipeline *p)
{
	if (!p)
		return;
	assert_mount_locked();
	stages_drop(p, stages.count, true);
	p->abandoned = true;
	if (p->searching)
		return;
	vec_free(&p->readers);
	vec_free(&p->found);
	free(p);
}
