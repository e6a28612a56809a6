/* SPDX-License-Identifier: GPL-2.0-only */
/* The programs and the daemon share these about cgroups. host/cgroups.h says how they are used. */
#pragma once

#include "base/limits.h"
#include "base/types.h"

/* Each scope by name has a slot: that of the mount, of the top, and of every other instance. */
#define CHOICE_SLOTS 128

/* The host's map has such an entry under the id of each cgroup that the daemon has named. */
struct cgroup_entry {
	u8 is_chosen[CHOICE_SLOTS];
	char container[LIMIT_CONTAINER_NAME + 1], unit[256], path[LIMIT_CGROUP_PATH + 1];
};

struct cgroup_event {
	u64 id, is_removal;
	char path[LIMIT_CGROUP_PATH + 1];
};
