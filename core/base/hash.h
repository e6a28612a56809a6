/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BASE_HASH_H
#define BASE_HASH_H

/* A word times this has a good hash in its upper half, as in the kernel's hash_64(). */
#define GOLDEN_RATIO 0x61c8864680b583ebULL

#endif
