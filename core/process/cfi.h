/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that a file's .eh_frame describes, and the rule for each range of their code. */
#pragma once

#include <elfutils/libdw.h>

#include "process/elf.h"
#include "process/rule.h"

/* These are the bytes that have yet to be taken. */
struct input {
	const u8 *at, *end;
};

/* A function's entry (FDE), with the common entry (CIE) that it builds on. */
struct frame_entry {
	u64 address;
	u32 size;
	Dwarf_CIE common;
	struct input instructions;
	bool is_of_signal; /* it describes the code that a signal handler returns to */
};

/* Visits the sound entries of .eh_frame or .debug_frame. Returns 0, -ENOMEM or visit()'s error. */
int frame_entries_visit(struct elf_file *f, bool is_debug,
			int (*visit)(void *context, const struct frame_entry *e), void *context);

struct frame_range {
	u64 address;
	u32 size;
	/* At its first instruction, the return address is where a call leaves it. */
	bool starts_as_called;
};

typedef vec(struct frame_range) frame_ranges;

/* Returns 0 or -ENOMEM. Free *out even on failure. */
int frame_ranges_read(struct elf_file *f, frame_ranges *out);
/* Returns the range that contains the address, or NULL. */
const struct frame_range *frame_range_find(const frame_ranges *ranges, u64 address);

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
