/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds and loads kernel modules through libkmod. */
#pragma once

#include "base/diag.h"
#include "base/text.h"
#include "kernel/module_name.h"

/* Gives the path of an installed module, if there is one. */
bool module_path(const char *name, char out[PATH_MAX]);
bool module_is_installed(const char *name);
bool module_is_builtin(const char *name);
bool module_is_loaded(const char *name);
/* Every load has this generation until its init function has returned. */
#define MODULE_LOADING (~0ULL)
/* Returns 0 if the module is not loaded, and otherwise a number that differs for each load. */
u64 module_generation(const char *name);
/* Tells whether a module still has the memory of its __init functions. */
bool module_has_init_memory(const char *name);

/* Appends a newline, and then "NAME GENERATION SIZE" and a newline for each loaded module. */
void modules_list(const char *root, struct text *out);
/* Returns a module's generation in such a list, or 0. The name may be NULL. */
u64 modules_list_find(const char *list, const char *name);

#define MODULE_USES_MAX 4

/* These are the loads of modules whose types or variables a plan relies on. */
struct module_uses {
	size_t count; /* past MODULE_USES_MAX if there are too many to keep */
	struct module_use {
		char name[MODULE_NAME_BYTES];
		u64 generation;
	} of[MODULE_USES_MAX];
};

/* Tells whether both name the same modules, of whatever generation. */
bool module_uses_alike(const struct module_uses *a, const struct module_uses *b);

/* Loads tracefs_bpf if need be and checks its ABI. Returns its PMU's type or a negative errno. */
int module_prepare(struct diag *d);

/* Predicts without loading anything whether module_prepare() would fail, and returns 0 if not. */
int module_check(struct diag *d);
