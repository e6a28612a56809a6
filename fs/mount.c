// SPDX-License-Identifier: GPL-2.0-only
/* The mount itself. libfuse would unmount by path, and so perhaps a successor. */
#include <poll.h>
#include <sys/mount.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/number.h"
#include "fs.h"
#include "kernel/system.h"

#define TYPE "fuse.tracefs"

static char mount_path[PATH_MAX];
static bool is_callers; /* the caller has mounted, and passed the device as /dev/fd/N */
static dev_t device; /* 0 unless we have mounted */

/* Asks no FUSE daemon, which may be dead, or ourselves. */
static int place_stat(const char *path, struct statx *st)
{
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_MNT_ID, st);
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
	struct statfs totals;
	struct statx st;
	int ret;

	while (!(ret = place_stat(path, &st)) && is_tracefs(&st)) {
		if (!statfs(path, &totals) || (errno != ENOTCONN && errno != ECONNABORTED))
			return diag_fail(
				d, EBUSY, 0,
				"tracefs is already mounted on %s; use it, or mount on another directory",
				path);
		if (umount2(path, MNT_DETACH))
			return diag_errno(d, errno, "cannot unmount the dead tracefs on %s", path);
	}
	if (ret || !S_ISDIR(st.stx_mode))
		return diag_errno(d, ret ? errno : ENOTDIR, "cannot mount on %s", path);
	return 0;
}

int mount_prepare(const char *directory, struct diag *d)
{
	const char *digits = skip_prefix(directory, "/dev/fd/");
	struct stat st;
	u64 fd;

	if (geteuid())
		return diag_fail(
			d, EPERM, 0,
			"only root can mount tracefs; use sudo, and -o gid=GROUP to let others read");
	if (digits && number_parse(digits, &fd) && !stat(directory, &st) && S_ISCHR(st.st_mode)) {
		fs.fuse_fd = (int)fd;
		is_callers = true;
		fcntl(fs.fuse_fd, F_SETFD, FD_CLOEXEC);
		fcntl(fs.fuse_fd, F_SETFL, O_NONBLOCK);
		return 0;
	}
	if (directory_clear(directory, d))
		return diag_code(d);
	if (!realpath(directory, mount_path))
		return diag_errno(d, errno, "cannot mount on %s", directory);
	fs.fuse_fd = open("/dev/fuse", O_RDWR | O_CLOEXEC | O_NONBLOCK);
	if (fs.fuse_fd >= 0)
		return 0;
	diag_set_errno(d, errno, "cannot open /dev/fuse");
	diag_append(d, "; run modprobe fuse, or give the container that device");
	return diag_code(d);
}

int mount_attach(const struct options *o, struct diag *d)
{
	unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC | MS_NOATIME |
			      (o->read_only ? MS_RDONLY : 0);
	struct statx st;
	char data[128];

	if (is_callers && o->read_only)
		return diag_fail(d, EINVAL, 0, "ro cannot be set, since the caller has mounted");
	if (is_callers)
		return 0;
	/* The directory is checked again, since setting up took a while. */
	if (directory_clear(mount_path, d))
		return diag_code(d);
	/* allow_other is always set, since a root with another gid is root too. The modes decide. */
	snprintf(data, sizeof(data),
		 "fd=%d,rootmode=40000,user_id=0,group_id=0,default_permissions,allow_other",
		 fs.fuse_fd);
	if (mount(o->source ?: "none", mount_path, TYPE, flags, data))
		return system_refused(d, errno, "the kernel refused the mount");
	if (!place_stat(mount_path, &st))
		device = makedev(st.stx_dev_major, st.stx_dev_minor);
	return 0;
}

void mount_close(void)
{
	struct pollfd connection = { .fd = fs.fuse_fd };
	struct statx st;

	/* While the connection lasts, no other mount can have our device number. */
	if (device && !place_stat(mount_path, &st) &&
	    makedev(st.stx_dev_major, st.stx_dev_minor) == device && !poll(&connection, 1, 0))
		umount2(mount_path, MNT_DETACH | UMOUNT_NOFOLLOW);
	fd_close(&fs.fuse_fd);
}
