/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds and loads kernel modules through libkmod. */
#ifndef KERNEL_MODULES_H
#define KERNEL_MODULES_H

#include "base/diag.h"

bool module_is_installed(const char *name);
bool module_is_builtin(const char *name);
bool module_is_loaded(const char *name);
/* Returns 0 if the module is not loaded, and otherwise a number that differs for each load. */
u64 module_generation(const char *name);

/* Loads tracefs_bpf if need be and checks its ABI. Returns its PMU's type or a negative errno. */
int module_prepare(struct diag *d);

/* Predicts without loading anything whether module_prepare() would fail, and returns 0 if not. */
int module_check(struct diag *d);

#endif
