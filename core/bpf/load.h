/* SPDX-License-Identifier: GPL-2.0-only */
/* Loads assembled code into the kernel, and explains a refusal. */
#pragma once

#include "bpf/code.h"

struct program_kind {
	const char *name;
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
	u32 attach_btf_id;
	int attach_btf_fd; /* 0 for the kernel's own */
	int kfunc_btf_fd; /* the BTF of the module whose kfuncs it calls, or 0 */
};

/* Finishes and frees the code. Returns the program's descriptor, or a negative errno. */
int code_load(struct code *c, const struct program_kind *kind, struct diag *d);

/* Debian 12's <linux/bpf.h> lacks these kinds of link. */
#define ATTACH_UPROBE_MULTI 48
#define ATTACH_KPROBE_SESSION 56

/* One link can hook many sites: functions of the kernel, or offsets in the file at path. */
struct multi_link {
	enum bpf_attach_type type;
	bool at_return;
	size_t count;
	const u64 *places, *cookies, *semaphores; /* the last two may be NULL */
	const char **names; /* kernel functions by name, instead of by places */
	const char *path;
};

/* Returns the link's descriptor, or a negative errno. */
int multi_link_make(int program_fd, const struct multi_link *link);

/* Appends the lines of a verifier log that say what is wrong. */
void verifier_log_explain(const char *log, struct diag *d);

/* Returns the kernel memory that the program takes. Accepts a negative descriptor. */
size_t program_bytes(int fd);
/* Returns how often the kernel could not run the program. Accepts a negative descriptor. */
u64 program_missed(int fd);
