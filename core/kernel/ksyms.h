/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's symbols, by address. They never change, so threads may share them. */
#ifndef KERNEL_KSYMS_H
#define KERNEL_KSYMS_H

#include "base/arena.h"
#include "base/vec.h"
#include "kernel/arch.h"

struct ksym {
	u64 address;
	const char *name;
};

/* Stored before a name. After it come NUL, its module, NUL. */
struct ksym_traits {
	u8 padding; /* bytes before its code */
	bool looks_hooked;
	char type;
};

struct ksyms {
	int refs;
	vec(struct ksym) symbols;
	struct arena names;
};

enum ksyms_format {
	KSYMS_TEXT, /* as in /proc/kallsyms */
	KSYMS_PACKED,
};

/* The name follows, with a NUL and perhaps junk; then any module, with a NUL. */
struct ksym_packed {
	u64 address;
	u8 code[ARCH_ENTRY_BYTES]; /* of a function; else undefined */
	u16 name_size;
	u8 module_size;
	char type;
} __attribute__((packed));

int ksyms_read(int fd, enum ksyms_format format, struct ksyms **out);
/* Both accept NULL. */
struct ksyms *ksyms_get(struct ksyms *k);
void ksyms_put(struct ksyms *k);

/* The symbol that holds the address, or NULL. Accepts NULL. */
const struct ksym *ksyms_find(const struct ksyms *k, u64 address);
/* The first with that name, or NULL. */
const struct ksym *ksyms_named(const struct ksyms *k, const char *name);
u64 ksyms_size(const struct ksyms *k, const struct ksym *symbol);

bool ksym_is_function(const struct ksym *symbol);
/* As arch_has_hook(), for a function. Always false if read from KSYMS_TEXT. */
bool ksym_looks_hooked(const struct ksym *symbol);
/* NULL for the kernel proper. */
const char *ksym_module(const struct ksym *symbol);

#endif
