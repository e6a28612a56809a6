/* SPDX-License-Identifier: GPL-2.0-only */
/* Finds the offsets that the walk of a user stack needs. Threads: as for kernel_lock(). */
#pragma once

#include "bpf/walk.h"
#include "kernel/kernel.h"

int walk_offsets_find(struct kernel *k, struct walk_offsets *out, struct diag *d);
