/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A struct kernel caches what the running kernel says of itself. Each part is read when needed.
 *
 * Threads: any, under kernel_lock(). A call that returns a pointer asserts the lock, and the
 * pointer is good until the unlock. The other calls take the lock themselves.
 */
#pragma once

#include "kernel/ctype.h"
#include "kernel/ksyms.h"
#include "kernel/modules.h"

struct kernel;

struct function {
	struct ctype proto; /* unknown if BTF does not have the function */
	u32 btf_id;
	const char *module; /* NULL for the kernel proper */
};

/* If either of these fails, the kernel's file with the same facts is read instead. */
struct symbol_readers {
	/* Returns a descriptor that reads as KSYMS_PACKED, or a negative errno. */
	int (*symbols_open)(struct kernel *k);
	/* Calls ksyms_hooks_add() for all of ftrace's hooks. */
	void (*hooks_read)(struct kernel *k, struct ksyms *all);
};

/* Files are read under root, which is "" except in tests. Returns NULL if out of memory. */
struct kernel *kernel_new(const char *root);
void kernel_free(struct kernel *k);
void kernel_use_readers(struct kernel *k, const struct symbol_readers *readers);

/* The lock is recursive. Never wait for a grace period or a user's file while holding it. */
void kernel_lock(struct kernel *k);
void kernel_unlock(struct kernel *k);

static inline void kernel_lock_release(struct kernel **k)
{
	kernel_unlock(*k);
}

#define hold_kernel(k) \
	struct kernel *held_kernel_ __cleanup(kernel_lock_release) = (kernel_lock(k), k)

/* Forgets what is outdated if a module has come or gone, and returns whether any has. */
bool kernel_refresh(struct kernel *k, bool surely_changed);

/* Returns a descriptor of the kernel's tracefs directory, or a negative errno. */
int kernel_tracefs(struct kernel *k, struct diag *d);

#define KERNEL_ANSWERS 32

/* bpf/features.c keeps what it has found out in these answers. */
struct kernel_answer {
	bool is_known;
	int result;
	u64 value;
	struct diag diag;
};

struct kernel_answer *kernel_answers(struct kernel *k);

int kernel_symbols(struct kernel *k, struct ksyms **out, struct diag *d);
/* Returns why kprobes refuse a symbol from kernel_symbols(), or NULL. */
const char *kernel_forbids(struct kernel *k, const struct ksym *symbol);

bool kernel_module_is_loaded(struct kernel *k, const char *name);
/* Returns the modules_list() that the cache belongs to. */
const char *kernel_modules(struct kernel *k);

/* Each search that finds a type in a module adds that module to these. The caller resets them. */
struct module_uses *kernel_uses(struct kernel *k);
void kernel_use_add(struct kernel *k, const char *module);

bool kernel_has_btf(struct kernel *k);
/* Returns the BTF of a module, or with NULL that of the kernel. May return NULL. */
const struct btf *kernel_btf(struct kernel *k, const char *module);
struct function kernel_function(struct kernel *k, const char *module, const char *name);
/* Returns the BTF id of a function of the kernel proper, or 0. */
u32 kernel_function_id(struct kernel *k, const char *name);
/* These find a struct, and a typedef or integer type, in the kernel proper. */
struct ctype kernel_struct(struct kernel *k, const char *name);
struct ctype kernel_scalar(struct kernel *k, const char *name);
/* Returns the byte offset of "a" or "a.b" in a struct of the kernel proper, or a negative errno. */
int kernel_offset(struct kernel *k, const char *type, const char *member, struct diag *d);

struct wanted_offset {
	int *offset;
	const char *type, *member;
};

/* Fills in all these offsets, or fails as kernel_offset() does. */
int kernel_offsets(struct kernel *k, const struct wanted_offset *wanted, size_t count,
		   struct diag *d);

/* Returns the BTF id of the per-CPU variable that has the preempt_count at *offset, or 0. */
u32 kernel_preempt_count(struct kernel *k, int *offset);

/* The next three search the module, if one is named, then the kernel, then all modules. */
struct function kernel_function_anywhere(struct kernel *k, const char *name);
/* Finds a struct or a union, or a typedef of one. */
struct ctype kernel_composite(struct kernel *k, const char *module, const char *name);
/* Returns 0, -ENOENT, -ENOMEM, or -ENOTUNIQ if enums disagree about its value. */
int kernel_enumerator(struct kernel *k, const char *module, const char *name, u64 *value,
		      bool *is_negative);
