/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a function's call frame instructions, and gives the rule for each range of its code. */
#pragma once

#include "process/frames.h"
#include "process/rule.h"

/* add() is told that a rule, or NULL for none, holds from an address on. */
struct rule_sink {
	void (*add)(struct rule_sink *sink, u64 address, const struct rule *rule);
	int machine; /* the file's e_machine */
	int error; /* add() sets this, which ends the run, so that a caller can check once */
};

u64 fixed_take(struct input *b, size_t size);
s64 leb_take(struct input *b, bool is_signed);
void cfi_run(const struct frame_entry *entry, struct rule_sink *sink);
/* Gives the rules for the entries of a PLT that the linker has not described. */
void cfi_run_plt(u64 address, u64 end, struct rule_sink *sink);
/* infer.c: gives rules, by offset, for x86-64 code that nothing describes, such as musl. */
void rules_infer(int fd, u64 from, u64 to, struct rule_sink *sink);

/* Returns the rule at a function's first instruction. */
struct rule rule_at_entry(int word_size);
/* The CFA is a register plus a size. A slot is that far below it, or 0 for the register itself. */
struct rule rule_of_frame(int base, s64 size, s64 link_slot, s64 fp_slot);
/* Returns the rule inside a function that has set its frame pointer. */
struct rule rule_by_frame_pointer(int word_size);
