/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds a program's variable in its file and in processes. Threads: any but the loop. */
#pragma once

#include "base/diag.h"

struct user_variable {
	u64 address, size; /* as the file was linked */
	u64 code_shift; /* how far the addresses of its code lie above their offsets in the file */
	struct stat file;
	char path[PATH_MAX]; /* with no symbolic link */
};

int variable_find(const char *path, const char *name, struct user_variable *out, struct diag *d);
/* Returns 0 if the process does not run that file's code. */
u64 variable_address_in(const struct user_variable *v, pid_t pid);
