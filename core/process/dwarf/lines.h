/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lines of stacks' frames. A whole program's would be large, so each position is looked up when
 * it is first printed, with all others that are wanted by then, and is remembered.
 *
 * A position's text is "@FILE:LINE" for its function, and then a NUL and "NAME@FILE:LINE" for each
 * function that is inlined there, outermost first. It is empty if nothing is known.
 *
 * Threads: any; it has its own lock, which is taken last. Only lines_load() waits.
 */
#pragma once

#include "kernel/ksyms.h"
#include "process/files.h"

/*
 * These append a position's text, if out is not NULL. They return false if it has yet to be looked
 * up, which lines_load() then does.
 */
bool file_lines_print(const struct file_name *name, const struct stamp *stamp, struct mapper by,
		      u64 offset, struct text *out);
bool kernel_lines_print(const struct ksyms *all, struct period when, u64 address, struct text *out);
void lines_load(void);
void lines_forget(void);
