/* SPDX-License-Identifier: GPL-2.0-only */
/* A made-up kernel in a scratch folder. Any failure here ends the program. */
#ifndef TESTS_FAKE_KERNEL_H
#define TESTS_FAKE_KERNEL_H

#include "source/target.h"

/* Its functions lie 0x100 apart from here on, and vfs_read is the first. */
#define FAKE_TEXT 0xffffffff81000000ULL
#define FAKE_MODULE "widget"

/* Writes the files, which go at exit. Returns the root, for kernel_new(). */
const char *fake_kernel_create(void);

/* The path is relative to the root. */
void fake_kernel_write(const char *path, const char *text);
void fake_kernel_remove(const char *path);

/* As definition_resolve(), with no instance behind it. */
int fake_resolve(const struct definition *def, struct kernel *kernel, struct arena *arena,
		 struct resolution *out, struct diag *d);

/* Whether resolving it would look at the real machine's files. */
bool definition_needs_host(const struct definition *def);

#endif
