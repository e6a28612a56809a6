/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's lists of where a kprobe may go, and where it may not. */
#ifndef KERNEL_RESTRICTIONS_H
#define KERNEL_RESTRICTIONS_H

#include "kernel/ksyms.h"

struct restrictions;

/* A list that cannot be read forbids nothing. NULL if out of memory. */
struct restrictions *restrictions_read(int tracefs_fd, int debugfs_fd);
/* Accepts NULL. */
void restrictions_free(struct restrictions *r);

/* Why kprobes refuse this function, or NULL. */
const char *restrictions_forbid(const struct restrictions *r,
				const struct ksym *symbol);

#endif
