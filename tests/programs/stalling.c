// SPDX-License-Identifier: GPL-2.0-only
/*
 * A file system that shows one program: stalling PROGRAM GATE DIR
 *
 * While another process has GATE locked, it takes requests and does not answer them, so that not
 * even SIGKILL frees those who have asked.
 */
#define FUSE_USE_VERSION 31
#include <errno.h>
#include <fuse.h>
#include <stdbool.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "common.h"

static int program_fd, gate_fd;

static void gate_pass(void)
{
	flock(gate_fd, LOCK_SH);
	flock(gate_fd, LOCK_UN);
}

static int attributes_get(const char *path, struct stat *st, struct fuse_file_info *file)
{
	gate_pass();
	if (!strcmp(path, "/program"))
		return fstat(program_fd, st);
	*st = (struct stat){ .st_mode = S_IFDIR | 0755 };
	return path[1] ? -ENOENT : 0;
}

static int program_open(const char *path, struct fuse_file_info *file)
{
	gate_pass();
	file->keep_cache = true;
	return 0;
}

static int program_read(const char *path, char *to, size_t size, off_t from,
			struct fuse_file_info *file)
{
	gate_pass();
	return (int)pread(program_fd, to, size, from);
}

static int program_flush(const char *path, struct fuse_file_info *file)
{
	gate_pass();
	return 0;
}

int main(int argc, char **argv)
{
	static const struct fuse_operations operations = { .getattr = attributes_get,
							   .open = program_open,
							   .read = program_read,
							   .flush = program_flush };
	char *arguments[] = { argv[0], "-f", "-oattr_timeout=0,entry_timeout=0", argv[argc - 1] };

	if (argc != 4)
		errx(2, "usage: stalling PROGRAM GATE DIR");
	program_fd = must(open(argv[1], O_RDONLY), argv[1]);
	gate_fd = must(open(argv[2], O_RDONLY), argv[2]);
	return fuse_main(4, arguments, &operations, NULL);
}
