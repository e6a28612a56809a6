/* SPDX-License-Identifier: GPL-2.0-only */
/* Prints addresses and stacks by name. */
#pragma once

#include "record/sink.h"

/* Both append an unescaped name to the scratch text. An offset above slack follows as +0xN. */
void address_name(struct sink *sink, u64 address, u64 slack);
void user_address_name(struct sink *sink, pid_t pid, u64 address, enum frame_style style);

/* Prints a return address as FUNCTION+0xN. */
void caller_print(struct sink *sink, const struct field *f, u64 address);

void stack_print(struct sink *sink, const struct field *f, const u8 *data, size_t size,
		 bool is_cut);
/* Returns false if a frame of this user stack has to wait for usyms_load(). */
bool stack_ready(const struct sink *sink, const struct field *f, const u8 *data, size_t size,
		 struct period when);
