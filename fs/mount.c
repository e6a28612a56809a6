// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <poll.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/number.h"
#include "fs.h"
#include "kernel/system.h"

#define TYPE "fuse.tracefs"

/* Asks no FUSE daemon, which may be dead, or ourselves. */
static int place_stat(const char *path, struct statx *st)
{
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, st) ? -errno :
											  0;
}

static bool is_tracefs(const struct statx *st)
{
	struct text mounts __cleanup(text_free) = {};
	bool found = false;
	char *line;

	text_read_file(&mounts, AT_FDCWD, "/proc/self/mountinfo");
	for (char *rest = mounts.data; (line = text_next_line(&rest));)
		found |= strtoull(line, NULL, 10) == st->stx_mnt_id && strstr(line, " - " TYPE " ");
	return found;
}

static int directory_clear(const char *path, struct diag *d)
{
	struct statfs fs;
	struct statx st;
	int ret;

	while (!(ret = place_stat(path, &st)) && is_tracefs(&st)) {
		if (!statfs(path, &fs) || (errno != ENOTCONN && errno != ECONNABORTED))
			return diag_fail(
				d, EBUSY, 0,
				"tracefs is already mounted on %s; use it, or mount on another directory",
				path);
		if (umount2(path, MNT_DETACH))
			return diag_errno(d, errno, "cannot unmount the dead tracefs on %s", path);
	}
	if (!ret && !S_ISDIR(st.stx_mode))
		ret = -ENOTDIR;
	return ret ? diag_errno(d, ret, "cannot mount on %s", path) : 0;
}

int mount_prepare(struct mount *m, const char *directory, struct diag *d)
{
	const char *digits = skip_prefix(directory, "/dev/fd/");
	struct stat st;
	u64 fd;

	*m = (struct mount){ .fuse_fd = -1 };
	if (geteuid())
		return diag_fail(
			d, EPERM, 0,
			"only root can mount tracefs; use sudo, and -o gid=GROUP to let others read");
	if (digits && number_parse(digits, &fd) && !stat(directory, &st) && S_ISCHR(st.st_mode)) {
		*m = (struct mount){ .fuse_fd = (int)fd, .is_callers = true };
		fcntl(m->fuse_fd, F_SETFD, FD_CLOEXEC);
		fcntl(m->fuse_fd, F_SETFL, O_NONBLOCK);
		return 0;
	}
	if (directory_clear(directory, d))
		return diag_code(d);
	if (!realpath(directory, m->path))
		return diag_errno(d, errno, "cannot mount on %s", directory);
	m->fuse_fd = open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (m->fuse_fd >= 0)
		return 0;
	diag_set_errno(d, errno, "cannot open /dev/fuse");
	diag_append(d, "; run modprobe fuse, or give the container that device");
	return diag_code(d);
}

int mount_attach(struct mount *m, const struct options *o, struct diag *d)
{
	unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_NOATIME |
			      (o->read_only ? MS_RDONLY : 0);
	struct statx st;
	char data[128];

	if (m->is_callers && o->read_only)
		return diag_fail(d, EINVAL, 0, "ro cannot be set, since the caller has mounted");
	if (m->is_callers)
		return 0;
	/* Again: setting up took a while. */
	if (directory_clear(m->path, d))
		return diag_code(d);
	/* allow_other in any case: a root with another gid is root too. The modes decide. */
	snprintf(data, sizeof(data),
		 "fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,allow_other",
		 m->fuse_fd);
	if (mount(o->source ?: "none", m->path, TYPE, flags, data))
		return system_refused(d, errno, "the kernel refused the mount");
	m->attached = !place_stat(m->path, &st);
	m->device = makedev(st.stx_dev_major, st.stx_dev_minor);
	return 0;
}

void mount_close(struct mount *m)
{
	struct pollfd connection = { .fd = m->fuse_fd };
	struct statx st;

	/* While the connection lasts, no other mount can have our device number. */
	if (m->attached && !place_stat(m->path, &st) &&
	    makedev(st.stx_dev_major, st.stx_dev_minor) == m->device && !poll(&connection, 1, 0))
		umount2(m->path, MNT_DETACH | UMOUNT_NOFOLLOW);
	m->attached = false;
	fd_close(&m->fuse_fd);
}
