/* SPDX-License-Identifier: GPL-2.0-only */
/* Addresses and stacks, by name. */
#ifndef RECORD_STACK_H
#define RECORD_STACK_H

#include "record/sink.h"

/* NAME+0xOFFSET, the offset only if it is above slack; not escaped. */
void address_name(const struct ksyms *k, u64 address, u64 slack, struct text *out);
/* Into the sink's scratch text; not escaped. */
void user_address_name(struct sink *sink, pid_t pid, u64 address);

void stack_print(struct sink *sink, enum shape shape, const u8 *data, size_t size, bool is_cut);
/* As fields_ready(), for a user stack. */
bool stack_ready(struct usyms *usyms, const u8 *data, size_t size, u64 time_ns);

#endif
