/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the running kernel says of itself, read when first needed.
 *
 * Threads: any, under kernel_lock(). A call that returns a pointer asserts the lock, and the
 * pointer is good until the unlock. The other calls take the lock themselves.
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

/* If either of these fails, the kernel's file with the same facts is read instead. */
struct symbol_readers {
	/* Returns a descriptor that reads as KSYMS_PACKED, or a negative errno. */
	int (*symbols_open)(struct kernel *k);
	/* Calls ksyms_hooks_add() for all of ftrace's hooks. */
	void (*hooks_read)(struct kernel *k, struct ksyms *all);
};

/* Files are looked for under root: "" but in tests. NULL if out of memory. */
struct kernel *kernel_new(const char *root);
void kernel_free(struct kernel *k);
void kernel_use_readers(struct kernel *k, const struct symbol_readers *readers);

/*
 * They nest. The lock comes before the mount lock, since the loop must not wait for it. Never wait
 * for a grace period, or for a user's file, with the lock held.
 */
void kernel_lock(struct kernel *k);
void kernel_unlock(struct kernel *k);

/* Forgets what a module that came or went has outdated, and says if any did. */
bool kernel_refresh(struct kernel *k, bool surely_changed);

/* The kernel's tracefs as a directory descriptor, or a negative errno. */
int kernel_tracefs(struct kernel *k, struct diag *d);
/* Where tracepoints.c keeps their list, which changes only with the modules. */
struct text *kernel_tracepoint_cache(struct kernel *k);

#define KERNEL_ANSWERS 32

/* Where bpf/features.c keeps what it has found out. */
struct kernel_answer {
	bool is_known;
	int result;
	u64 value;
	struct diag diag;
};

struct kernel_answer *kernel_answers(struct kernel *k);

int kernel_symbols(struct kernel *k, struct ksyms **out, struct diag *d);
/* Why kprobes refuse this one of kernel_symbols(), or NULL. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol);

bool kernel_module_is_loaded(struct kernel *k, const char *name);

bool kernel_has_btf(struct kernel *k);
/* The BTF of a module, or with NULL of the kernel; NULL if there is none. */
const struct btf *kernel_btf(struct kernel *k, const char *module);
struct function kernel_function(struct kernel *k, const char *module, const char *name);
/* The BTF id of a function of the kernel proper, or 0. */
u32 kernel_function_id(struct kernel *k, const char *name);
/* A struct, or a typedef or integer type, of the kernel proper. */
struct ctype kernel_struct(struct kernel *k, const char *name);
struct ctype kernel_scalar(struct kernel *k, const char *name);
/* The byte offset of a member of such a struct, or a negative errno. */
int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d);

struct wanted_offset {
	int *offset;
	const char *type, *member;
};

/* Fills in all these offsets, or fails as kernel_offset() does. */
int kernel_offsets(struct kernel *k, const struct wanted_offset *wanted, size_t count,
		   struct diag *d);

/* The BTF id of the per-CPU variable that has the preempt_count at *offset, or 0. */
u32 kernel_preempt_count(struct kernel *k, int *offset);

/* These look in the module, if one is named; then in the kernel; then in every loaded module. */
struct function kernel_function_anywhere(struct kernel *k, const char *name);
/* A struct or a union, or a typedef of one. */
struct ctype kernel_composite(struct kernel *k, const char *module, const char *name);
/* Returns 0, -ENOENT, -ENOMEM, or -ENOTUNIQ if enums disagree about its value. */
int kernel_enumerator(struct kernel *k, const char *module, const char *name, u64 *value,
		      bool *is_negative);

#endif
