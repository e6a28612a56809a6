// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/inotify.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "host/paths.h"

/* The kernel follows as many symbolic links in one path. */
#define LINKS_MAX 40
#define FOLDER_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ONLYDIR)

/* The name ends at a slash or a NUL. */
static u32 name_hash(const char *name)
{
	return crc32(0, (const u8 *)name, strcspn(name, "/"));
}

static void events_read(struct watch *watch)
{
	struct paths *p = container_of(watch, struct paths, watch);
	_Alignas(struct inotify_event) char events[4096];
	ssize_t got = read(p->fd, events, sizeof(events));
	const struct inotify_event *event;
	bool matters = false;

	for (char *at = events; !matters && at < events + got; at += sizeof(*event) + event->len) {
		event = (const void *)at;
		matters = event->mask & IN_Q_OVERFLOW;
		vec_for_each(step, &p->steps)
			matters |= step->watch == event->wd &&
				   (!event->len || step->name_hash == name_hash(event->name));
	}
	if (matters)
		timer_set(p->timer, 1);
}

static void mounts_changed(struct watch *watch)
{
	struct paths *p = container_of(watch, struct paths, mounts_watch);

	if (p->steps.count)
		timer_set(p->timer, 1);
}

void paths_close(struct paths *p)
{
	watch_remove(p->fd);
	watch_remove(p->mounts_fd);
	fd_close(&p->fd);
	fd_close(&p->mounts_fd);
	vec_free(&p->steps);
}

/* Tells the daemon that some change would go unseen. */
static void gap_put(struct message *answer)
{
	message_put(answer, &(struct path_step){ .watch = -1 }, sizeof(struct path_step));
}

static void step_watch(int fd, const char *path, u32 events, const char *name,
		       struct message *answer)
{
	struct path_step step = { inotify_add_watch(fd, path, events), name_hash(name) };

	/* If the path does not exist yet, the watch on the folder above tells when it does. */
	if (step.watch >= 0 || errno != ENOENT)
		message_put(answer, &step, sizeof(step));
}

/* inotify sees only what is done through this kernel's own calls on files, so not all in these. */
static const u32 unseen_types[] = { PROC_SUPER_MAGIC, NFS_SUPER_MAGIC,	SMB2_SUPER_MAGIC,
				    CIFS_SUPER_MAGIC, CEPH_SUPER_MAGIC, V9FS_MAGIC,
				    FUSE_SUPER_MAGIC };

/*
 * Watches the step that starts at *at in the path, and moves past it. A symbolic link is replaced
 * by its text instead, unless it is one of /proc, whose text may mean nothing here. Returns false
 * if the path leads no further.
 */
static bool step_follow(int fd, char path[PATH_MAX], size_t *at, int *links, struct message *answer)
{
	size_t end = *at + strcspn(path + *at, "/");
	const char *folder = path_format("%.*s", (int)*at, path);
	char link[PATH_MAX];
	struct statfs system;
	ssize_t length;

	if (statfs(folder, &system))
		system.f_type = PROC_SUPER_MAGIC;
	for (size_t i = 0; i < ARRAY_SIZE(unseen_types); i++)
		if (unseen_types[i] == (u32)system.f_type)
			gap_put(answer);
	step_watch(fd, folder, FOLDER_EVENTS, path + *at, answer);
	length = readlink(path_format("%.*s", (int)end, path), link, sizeof(link));
	if (length < 0 && errno != EINVAL)
		return false;
	if (length <= 0 || system.f_type == PROC_SUPER_MAGIC) {
		*at = end;
		return true;
	}
	if (*link == '/')
		*at = 0;
	if (++*links > LINKS_MAX || *at + length + strlen(path + end) >= PATH_MAX) {
		gap_put(answer);
		return false;
	}
	memmove(path + *at + length, path + end, strlen(path + end) + 1);
	memcpy(path + *at, link, length);
	return true;
}

static int watch_task(struct message *given, struct message *answer, struct diag *d)
{
	char *path = path_format("%s", message_take_string(given));
	struct stat st;
	int links = 0;

	for (size_t at = strspn(path, "/"); path[at]; at += strspn(path + at, "/"))
		if (!step_follow(given->fds[0], path, &at, &links, answer))
			return 0;
	if (!stat(path, &st) && S_ISREG(st.st_mode))
		step_watch(given->fds[0], path, IN_CLOSE_WRITE, "", answer);
	return 0;
}

/* Has the loop watch a descriptor that was just opened, and returns it. On failure returns -1. */
static int fd_watch(int fd, u32 events, struct watch *watch, void (*ready)(struct watch *))
{
	watch->ready = ready;
	if (fd >= 0 && watch_add(fd, events, watch))
		fd_close(&fd);
	return fd;
}

void paths_add(struct paths *p, struct inspector *in, const char *path)
{
	struct message given = {}, answer;
	const struct path_step *step;

	if (p->fd < 0)
		p->fd = fd_watch(inotify_init1(IN_CLOEXEC | IN_NONBLOCK), EPOLLIN, &p->watch,
				 events_read);
	if (p->mounts_fd < 0)
		p->mounts_fd = fd_watch(open("/proc/self/mounts", O_RDONLY | O_CLOEXEC), EPOLLPRI,
					&p->mounts_watch, mounts_changed);
	message_lend_fd(&given, p->fd);
	message_put_string(&given, path);
	if (inspector_run(in, path, watch_task, &given, &answer, &(struct diag){}) ||
	    p->mounts_fd < 0)
		p->is_partial = true;
	while ((step = message_take(&answer, sizeof(*step))))
		if (step->watch < 0 || vec_add(&p->next, *step))
			p->is_partial = true;
	message_free(&answer);
}

static bool steps_have(const path_steps *steps, int watch)
{
	vec_for_each(step, steps)
		if (step->watch == watch)
			return true;
	return false;
}

bool paths_commit(struct paths *p)
{
	path_steps old = p->steps;
	bool is_partial = p->is_partial;

	p->is_partial = false;
	if (!old.count && !p->next.count)
		return is_partial;
	mount_lock();
	p->steps = p->next;
	mount_unlock();
	p->next = (path_steps){};
	vec_for_each(step, &old)
		if (!steps_have(&p->steps, step->watch))
			inotify_rm_watch(p->fd, step->watch);
	vec_free(&old);
	return is_partial;
}
