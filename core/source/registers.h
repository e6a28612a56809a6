/* SPDX-License-Identifier: GPL-2.0-only */
/* What kprobes and uprobes have in common: a struct pt_regs for a context. */
#ifndef SOURCE_REGISTERS_H
#define SOURCE_REGISTERS_H

#include "source/source.h"

extern const struct node register_ip, register_result;

/* For the link of a struct site_context; is_entry is for a function's first instruction. */
const struct node *register_link(bool is_entry);

/* A site's argument(), where the calling convention puts it. */
int register_argument(struct checker *c, u32 slot, int column, struct operand *out);

/* The hook of either kind, with no site. */
struct hook register_hook(void);

#endif
