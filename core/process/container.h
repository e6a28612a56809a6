/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the container and the unit in a cgroup's path, and a container's name in its runtime's
 * files. Any user can have such cgroups and files.
 *
 * Threads: any but the loop.
 */
#pragma once

#include "process/inspector.h"

#define CONTAINER_ID_LENGTH 64
#define CONTAINER_SHORT_ID 12

struct container {
	char id[CONTAINER_ID_LENGTH + 1]; /* empty if it has none */
	char name[LIMIT_CONTAINER_NAME + 1]; /* empty if there is no container */
	char root[PATH_MAX]; /* the folder that its runtime will make its root; or empty */
};

/*
 * Finds the outermost container in the path, which is the one that this machine's runtime shows.
 * One with an id gets the short id as its name. Returns the length of its own cgroup's path, or 0.
 */
size_t container_of_path(const char *path, struct container *out);
/* Fills in what the runtimes' files say of a container with an id. They lie under "top". */
void container_read(struct inspector *in, const char *top, const char *path, struct container *c);

/* Gives the next unit in the path and moves *path past it. Returns false if there is none. */
bool unit_next(const char **path, char out[NAME_MAX + 1]);
