/* SPDX-License-Identifier: GPL-2.0-only */
/* Compiles patterns of the kind that the kernel's filters take: * ? [a-z] [!a-z] and \. */
#pragma once

#include "base/base.h"
#include "bpf/routines.h"

/* *out must be zeroed. */
void glob_compile(const char *pattern, struct glob *out);
