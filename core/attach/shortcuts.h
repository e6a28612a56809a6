/* SPDX-License-Identifier: GPL-2.0-only */
/* A mount's struct kernel_shortcuts, made of BPF programs and its kprobe group. */
#ifndef ATTACH_SHORTCUTS_H
#define ATTACH_SHORTCUTS_H

#include "attach/unit.h"

/* Offers them to the attacher's kernel. */
void shortcuts_offer(struct attacher *a);

#endif
