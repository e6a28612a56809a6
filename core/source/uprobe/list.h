/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include "base/diag.h"
#include "base/text.h"

/* Prints a ctl line for each function and USDT probe of a file, given by its path or name. */
int file_targets_print(const char *file, struct text *out, struct diag *d);
/* Prints one for each line of a function. The file may also be "kernel" or a module. */
int function_lines_print(const char *file, const char *function, struct text *out, struct diag *d);
