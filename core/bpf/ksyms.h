/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's symbols through BPF programs, which is far quicker than /proc/kallsyms. */
#ifndef BPF_KSYMS_H
#define BPF_KSYMS_H

#include "kernel/arch/arch.h"
#include "kernel/kernel.h"

/* A symbols_opener. */
int ksyms_iterator_open(struct kernel *kernel);

struct symbol_found {
	u64 address;
	u8 code[ARCH_ENTRY_BYTES]; /* zeros if it cannot be read */
};

/* False if there is no such symbol, or no way to ask. */
bool ksym_look_up(const char *name, struct symbol_found *out);

#endif
