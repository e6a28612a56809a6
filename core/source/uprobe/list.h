/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SOURCE_UPROBE_LIST_H
#define SOURCE_UPROBE_LIST_H

#include "base/diag.h"
#include "base/text.h"

/* Prints a ctl line for each function and USDT probe of a file, given by its path or name. */
int file_targets_print(const char *file, struct text *out, struct diag *d);

#endif
