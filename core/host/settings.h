/* SPDX-License-Identifier: GPL-2.0-only */
/* The settings are what the mount options ask of a tracer. */
#pragma once

#include "base/base.h"

struct settings {
	enum {
		TRANSPORT_AUTO,
		TRANSPORT_MODULE,
		TRANSPORT_RINGBUF
	} transport;
	size_t ring_size, history_size, memory_limit; /* 0 for the default */
	bool overwrite, self;
	pid_t pid;
	const char *cgroup, *container, *unit;
};
