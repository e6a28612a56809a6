/* SPDX-License-Identifier: GPL-2.0-only */
/* What all probes in files have in common. A site's id is its offset in the file. */
#ifndef SOURCE_UPROBE_FILE_H
#define SOURCE_UPROBE_FILE_H

#include "source/source.h"
#include "source/uprobe/code.h"

#define FILE_SITE_TRAITS (SITE_HAS_REGISTERS | SITE_HAS_USER_POINTERS | SITE_IN_FILE)

struct uprobe {
	struct attachment attachment;
	bool is_32_bits;
	bool joins_others; /* in one link of uprobe-multi */
};

/* Debian 12's <linux/bpf.h> lacks BPF_TRACE_UPROBE_MULTI. */
#define ATTACH_UPROBE_MULTI 48

/* Opens the definition's file, and has add() find the sites in it. */
int uprobe_file_resolve(struct resolver *r, int (*add)(struct resolver *r, struct user_code *c));

/* For a struct source. The first puts a path in place of a library's or a program's name. */
char *uprobe_expand(char *target, struct arena *arena);
int uprobe_prepare(struct attachment *a, const struct arming *arming, struct diag *d);
int uprobe_attach(struct attachment *a, const struct arming *arming, struct diag *d);
/* multi.c */
int uprobes_attach_all(const struct arming *arming, struct diag *d);

#endif
