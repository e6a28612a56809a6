/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags and constants of system calls, which are macros and so not in the kernel's BTF. */
#pragma once

#include "record/names.h"

struct name_set {
	const char *arguments; /* those that have these names, each as CALL:POSITION */
	struct names names;
};

/* The last set has NULL arguments. The first ones are also used by their numbers. */
extern const struct name_set name_sets[];
enum {
	NAMES_CLOCK,
	NAMES_FAMILY,
	NAMES_IOCTL,
	NAMES_OPEN
};

/* Finds a name in any set, or among the masks and modes that are never shown by name. */
bool syscall_constant_find(const char *name, u64 *value);
