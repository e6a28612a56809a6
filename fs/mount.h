/* SPDX-License-Identifier: GPL-2.0-only */
/* The mount itself. libfuse would unmount by path, and so perhaps a successor. */
#pragma once

#include "options.h"

struct mount {
	char path[PATH_MAX];
	int fuse_fd;
	bool attached;
	bool is_callers; /* the caller has mounted, and passed the device as /dev/fd/N */
	dev_t device;
};

/* Checks the directory, clears a dead tracefs off it, and opens /dev/fuse. */
int mount_prepare(struct mount *m, const char *directory, struct diag *d);
int mount_attach(struct mount *m, const struct options *o, struct diag *d);
/* Unmounts, if what is at the path is still ours. */
void mount_close(struct mount *m);
