// SPDX-License-Identifier: GPL-2.0-only
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "process/elf.h"
#include "process/reach.h"

static bool is_that_file(int fd, const struct file_name *name)
{
	struct statfs system;
	struct stat st;

	if (fstat(fd, &st) || fstatfs(fd, &system))
		return false;
	/* These two make up devices for stat(), and the first may put its layer in the inode's top. */
	if (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC)
		return (u32)st.st_ino == (u32)name->inode;
	return st.st_ino == name->inode && st.st_dev == name->device;
}

static int path_try(const char *prefix, const char *rest, const struct file_name *name)
{
	char path[PATH_MAX + ROOT_SIZE];
	struct diag ignored;
	int fd;

	snprintf(path, sizeof(path), "%s%s", prefix, rest);
	fd = regular_file_open(path, &ignored);
	if (fd < 0 || !is_that_file(fd, name))
		fd_close(&fd);
	return fd;
}

int mapped_file_open(const struct file_name *name, const struct mapper *by, char root[ROOT_SIZE])
{
	char link[80];
	int fd;

	/* While it is mapped, this leads to it even if it has been deleted. */
	snprintf(link, sizeof(link), "/proc/%d/map_files/%llx-%llx", by->pids[0], by->start,
		 by->start + by->size);
	fd = path_try(link, "", name);
	for (size_t i = 0; i < ARRAY_SIZE(by->pids) && by->pids[i]; i++) {
		snprintf(root, ROOT_SIZE, "/proc/%d/root", by->pids[i]);
		if (fd < 0)
			fd = path_try(root, name->path, name);
		if (fd >= 0)
			return fd;
	}
	*root = '\0';
	return path_try("", name->path, name);
}
