/* SPDX-License-Identifier: GPL-2.0-only */
/* A mount's struct kernel_shortcuts, made of BPF programs and its kprobe group. */
#ifndef SOURCE_KPROBE_SHORTCUTS_H
#define SOURCE_KPROBE_SHORTCUTS_H

#include "source/attachment.h"

/* Offers them to the attacher's kernel. */
void shortcuts_offer(struct attacher *a);

#endif
