/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags and constants of system calls, which are macros and so not in the kernel's BTF. */
#pragma once

#include "record/names.h"

enum name_set {
	NAMES_NONE,
	NAMES_ACCESS,
	NAMES_ACCESS_AT,
	NAMES_ADVICE,
	NAMES_AT,
	NAMES_CLOCK,
	NAMES_CLONE,
	NAMES_DESCRIPTOR,
	NAMES_EPOLL_CREATE,
	NAMES_EPOLL_OPERATION,
	NAMES_EVENTFD,
	NAMES_FAMILY,
	NAMES_FCNTL,
	NAMES_FILE_ADVICE,
	NAMES_FUTEX,
	NAMES_IOCTL,
	NAMES_LEVEL,
	NAMES_LOCK,
	NAMES_MAP,
	NAMES_MEMFD,
	NAMES_MESSAGE,
	NAMES_MOUNT,
	NAMES_OPEN,
	NAMES_PRCTL,
	NAMES_PRIORITY,
	NAMES_PROTECTION,
	NAMES_RANDOM,
	NAMES_REMAP,
	NAMES_RENAME,
	NAMES_RESOURCE,
	NAMES_SEEK,
	NAMES_SHUTDOWN,
	NAMES_SIGNAL_MASK,
	NAMES_SOCKET_FLAGS,
	NAMES_SOCKET_TYPE,
	NAMES_SYNC,
	NAMES_TIMER,
	NAMES_UNLINK,
	NAMES_UNSHARE,
	NAMES_WAIT,
	NAME_SETS,
};

extern const struct names name_sets[NAME_SETS];

/* Finds a name in any set, or among the masks and modes that are never shown by name. */
bool syscall_constant_find(const char *name, u64 *value);
