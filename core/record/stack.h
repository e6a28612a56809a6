/* SPDX-License-Identifier: GPL-2.0-only */
/* Addresses and stacks, by name. */
#ifndef RECORD_STACK_H
#define RECORD_STACK_H

#include "record/sink.h"

/* Both append to the sink's scratch text, unescaped. NAME+0xOFFSET, if that is above slack. */
void address_name(struct sink *sink, u64 address, u64 slack);
void user_address_name(struct sink *sink, pid_t pid, u64 address);

void stack_print(struct sink *sink, const struct field *f, const u8 *data, size_t size,
		 bool is_cut);
/* As fields_ready(), for a user stack. */
bool stack_ready(struct usyms *usyms, const u8 *data, size_t size, struct period when);

#endif
