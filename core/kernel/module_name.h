/* SPDX-License-Identifier: GPL-2.0-only */
/* The daemon and its programs both recognise a module by the hash of its name. */
#pragma once

#include "base/types.h"

/* This is the kernel's MODULE_NAME_LEN. */
#define MODULE_NAME_BYTES 56
#define MODULE_NAME_WORDS (MODULE_NAME_BYTES / sizeof(u64))

/* The name must be padded with zeros. */
static inline __attribute__((always_inline)) u64 module_name_hash(const u64 *words)
{
	u64 hash = 0;

	for (u64 i = 0; i < MODULE_NAME_WORDS; i++)
		hash = (hash ^ hash >> 32 ^ words[i]) * 0x100000001b3;
	return hash;
}
