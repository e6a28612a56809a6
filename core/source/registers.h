/* SPDX-License-Identifier: GPL-2.0-only */
/* Kprobes and uprobes share this code, since both have a struct pt_regs as their context. */
#pragma once

#include "source/source.h"

extern const struct node register_ip, register_result;

/* Returns the link for a struct site_context. is_entry means a function's first instruction. */
const struct node *register_link(bool is_entry);

/* This serves as a site's argument(), and finds it where the calling convention puts it. */
int register_argument(struct checker *c, u32 slot, int column, struct operand *out);

/* Returns the hook for a kprobe or a uprobe, with no site. */
struct hook register_hook(void);
