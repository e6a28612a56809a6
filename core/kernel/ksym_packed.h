/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon's iterator lists each symbol in this form. */
#pragma once

#include "base/types.h"

#define KSYM_NAME_MAX 512
#define KSYM_MODULE_MAX 64

/* The name follows, with a NUL and perhaps junk. Then comes the module, if any, with a NUL. */
struct ksym_packed {
	u64 address;
	u16 name_size;
	u8 module_size;
	char type;
} __attribute__((packed));
