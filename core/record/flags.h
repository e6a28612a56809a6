/* SPDX-License-Identifier: GPL-2.0-only */
/* The flags of system calls, which are macros and so not in the kernel's BTF. */
#ifndef RECORD_FLAGS_H
#define RECORD_FLAGS_H

#include "record/names.h"

extern const struct names syscall_flags;

#endif
