/* SPDX-License-Identifier: GPL-2.0-only */
/* Programs that read the kernel's symbols. Each returns a descriptor or an error. */
#ifndef BPF_KSYMS_H
#define BPF_KSYMS_H

#include "kernel/arch.h"
#include "kernel/kernel.h"

/* For the iterator "ksym": writes the symbols as KSYMS_PACKED. */
int program_load_symbols(struct kernel *kernel, struct diag *d);

struct symbol_found {
	u64 address; /* 0 if there is no such symbol */
	u8 code[ARCH_ENTRY_BYTES]; /* zeros if it cannot be read */
};

/* To be run once, with a struct symbol_found for its context. */
int program_load_lookup(const char *name, struct diag *d);

#endif
