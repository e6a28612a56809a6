/* SPDX-License-Identifier: GPL-2.0-only */
/* Kernel modules, through libkmod. */
#ifndef KERNEL_MODULES_H
#define KERNEL_MODULES_H

#include "base/diag.h"

bool module_is_installed(const char *name);
bool module_is_builtin(const char *name);
bool module_is_loaded(const char *name);
/* 0 if it is not loaded; else a number that differs each time that it is. */
u64 module_incarnation(const char *name);

/*
 * Loads tracefs_bpf unless it is there, and checks its ABI. Returns the
 * type number of its PMU, or a negative errno.
 */
int module_prepare(struct diag *d);

/* The same answer as far as it can be had without loading anything. */
int module_check(struct diag *d);

#endif
