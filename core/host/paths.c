// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "host/paths.h"

#define RECHECK_NS NSEC_PER_SEC
#define FOLDER_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR)

static bool is_relevant(const struct paths *p, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		return true;
	vec_for_each(step, &p->steps.all)
		if (step->watch == event->wd && (!event->len || streq(step->name, event->name)))
			return true;
	return false;
}

static void events_read(struct watch *watch)
{
	struct paths *p = container_of(watch, struct paths, watch);
	_Alignas(struct inotify_event) char events[4096];
	ssize_t got = read(p->fd, events, sizeof(events));
	const struct inotify_event *event;
	bool matters = false;

	for (char *at = events; at < events + got; at += sizeof(*event) + event->len) {
		event = (const void *)at;
		matters = matters || is_relevant(p, event);
	}
	if (matters)
		p->changed(p);
}

static void recheck_expired(struct timer *timer)
{
	struct paths *p = container_of(timer, struct paths, recheck);

	p->changed(p);
}

int paths_open(struct paths *p, int epoll_fd, void (*changed)(struct paths *p))
{
	*p = (struct paths){ .changed = changed, .fd = -1, .watch.ready = events_read };
	return timer_open(&p->recheck, epoll_fd, recheck_expired);
}

static void steps_free(struct path_steps *steps)
{
	vec_free(&steps->all);
	arena_free(&steps->names);
	*steps = (struct path_steps){};
}

void paths_close(struct paths *p)
{
	if (!p->changed)
		return;
	if (p->fd >= 0)
		watch_remove(p->recheck.epoll_fd, p->fd);
	fd_close(&p->fd);
	timer_close(&p->recheck);
	steps_free(&p->steps);
	steps_free(&p->next);
	p->changed = NULL;
}

/* Adds a step to the inspector's answer: its watch and its name. A watch of -1 means a gap. */
static void step_watch(int fd, const char *path, u32 events, const char *name,
		       struct message *answer)
{
	int watch = inotify_add_watch(fd, path, events);

	/* If the path does not exist yet, the watch on the folder above tells when it does. */
	if (watch < 0 && errno == ENOENT)
		return;
	message_put(answer, &watch, sizeof(watch));
	message_put_string(answer, name);
}

static void steps_watch(int fd, const char *path, struct message *answer)
{
	char folder[PATH_MAX + 1];
	struct stat st;

	for (const char *slash = path; (slash = strchr(slash, '/')) && slash - path < PATH_MAX;
	     slash++) {
		*(char *)mempcpy(folder, path, slash + 1 - path) = '\0';
		step_watch(fd, folder, FOLDER_EVENTS, slash + 1, answer);
	}
	if (!stat(path, &st) && S_ISREG(st.st_mode))
		step_watch(fd, path, IN_CLOSE_WRITE, "", answer);
}

static int watch_task(struct message *given, struct message *answer, struct diag *d)
{
	const char *path = message_take_string(given);
	char real[PATH_MAX];

	steps_watch(given->fds[0], path, answer);
	if (!realpath(path, real) || streq(real, path))
		return 0;
	steps_watch(given->fds[0], real, answer);
	/* Symbolic links may lead through further folders, which are not watched. */
	message_put(answer, &(int){ -1 }, sizeof(int));
	message_put_string(answer, "");
	return 0;
}

void paths_add(struct paths *p, struct inspector *in, const char *path)
{
	struct message given = {}, answer;
	struct diag ignored;
	const char *name;
	const int *watch;

	if (p->fd < 0) {
		p->fd = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
		if (p->fd >= 0 && watch_add(p->recheck.epoll_fd, p->fd, EPOLLIN, &p->watch))
			fd_close(&p->fd);
	}
	message_lend_fd(&given, p->fd);
	message_put_string(&given, path);
	if (inspector_run(in, path, watch_task, &given, &answer, &ignored))
		p->next.is_partial = true;
	while ((watch = message_take(&answer, sizeof(*watch))) &&
	       (name = message_take_string(&answer))) {
		struct path_step *step;

		name = *watch < 0 ? NULL : arena_strndup(&p->next.names, name, strcspn(name, "/"));
		step = name ? vec_push(&p->next.all) : NULL;
		if (step)
			*step = (struct path_step){ *watch, name };
		else
			p->next.is_partial = true;
	}
	message_free(&answer);
}

static bool steps_have(const struct path_steps *steps, int watch)
{
	vec_for_each(step, &steps->all)
		if (step->watch == watch)
			return true;
	return false;
}

void paths_commit(struct paths *p, struct mount_lock *lock)
{
	struct path_steps old = p->steps;

	if (!old.all.count && !p->next.all.count && !p->next.is_partial)
		return;
	mount_lock(lock);
	p->steps = p->next;
	if (p->steps.is_partial)
		paths_recheck_later(p);
	mount_unlock(lock);
	p->next = (struct path_steps){};
	vec_for_each(step, &old.all)
		if (!steps_have(&p->steps, step->watch))
			inotify_rm_watch(p->fd, step->watch);
	steps_free(&old);
}

void paths_recheck_later(struct paths *p)
{
	if (!p->recheck.set)
		timer_set(&p->recheck, RECHECK_NS);
}
