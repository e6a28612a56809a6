/* SPDX-License-Identifier: GPL-2.0-only */
/* The table that a 64-bit program of Go 1.18 or later has for its tracebacks, even if stripped. */
#pragma once

#include "process/binary.h"
#include "process/cfi.h"

struct go_table {
	struct {
		u32 magic;
		u8 zeros[2], quantum, word_size;
		u64 count, file_count, text;
		u64 names, units, files, values, functions; /* offsets from this header */
	} h;
	struct input all;
	Elf_Data names;
	GElf_Shdr code;
};

struct go_function {
	struct binary_symbol code;
	u32 kind;
	struct input depths; /* the size of its frame at each instruction */
};

bool go_table_find(struct elf_file *f, struct go_table *t);
/* Returns false for a damaged entry, and for C code. */
bool go_function_read(const struct go_table *t, u64 index, struct go_function *out);
/* Gives the sink the rules of all the functions, by offset in the file. */
void go_rules_read(const struct go_table *t, struct rule_sink *sink);
