/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SOURCE_UPROBE_LIST_H
#define SOURCE_UPROBE_LIST_H

#include "base/diag.h"
#include "base/text.h"

/* A line for ctl for each function and USDT probe of the file, which is a path or a name. */
int file_targets_print(const char *file, struct text *out, struct diag *d);

#endif
