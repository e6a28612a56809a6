/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the running kernel says of itself, read when first needed.
 *
 * Threads: one at a time. What it returns lasts until kernel_refresh().
 */
#ifndef KERNEL_KERNEL_H
#define KERNEL_KERNEL_H

#include "kernel/ctype.h"
#include "kernel/ksyms.h"

struct kernel;

struct function {
	struct ctype proto; /* unknown if BTF does not have the function */
	u32 btf_id;
};

/*
 * Quicker ways to what the kernel's long lists say. Either may fail, and then
 * the lists are read. Embed it.
 */
struct kernel_shortcuts {
	/* A descriptor that reads as KSYMS_PACKED, or a negative errno. */
	int (*symbols_open)(struct kernel_shortcuts *shortcuts);
	/* As kernel_plain_function(). */
	u64 (*plain_function)(struct kernel_shortcuts *shortcuts, const char *name);
};

/* Files are looked for under root: "" but in tests. NULL if out of memory. */
struct kernel *kernel_new(const char *root);
void kernel_free(struct kernel *k);
/* They must outlive it. */
void kernel_use_shortcuts(struct kernel *k, struct kernel_shortcuts *shortcuts);

/* Forgets what a module that came or went has outdated, and says if any did. */
bool kernel_refresh(struct kernel *k);

/* The kernel's tracefs as a directory descriptor, or a negative errno. */
int kernel_tracefs(struct kernel *k, struct diag *d);
/* Where tracepoints.c keeps their list, which changes only with the modules. */
struct text *kernel_tracepoint_cache(struct kernel *k);
bool kernel_has_kprobes(struct kernel *k);

int kernel_symbols(struct kernel *k, struct ksyms **out, struct diag *d);
enum certainty {
	CERTAIN,
	LIKELY, /* quicker; the kernel may yet refuse what it lets pass */
};

/* Why kprobes refuse this one of kernel_symbols(), or NULL. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol, enum certainty certainty);
/*
 * The address of a function of the kernel proper that has its name to itself
 * and takes kprobes. 0 means only that the calls above have to tell.
 */
u64 kernel_plain_function(struct kernel *k, const char *name);

bool kernel_module_is_loaded(struct kernel *k, const char *name);

/* The BTF of a module, or with NULL of the kernel; NULL if there is none. */
const struct btf *kernel_btf(struct kernel *k, const char *module);
struct function kernel_function(struct kernel *k, const char *module, const char *name);
/* A struct, or a typedef or integer type, of the kernel proper. */
struct ctype kernel_struct(struct kernel *k, const char *name);
struct ctype kernel_scalar(struct kernel *k, const char *name);
/* The byte offset of a member of such a struct, or a negative errno. */
int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d);

#endif
