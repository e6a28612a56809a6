/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACEFS_BPF_KFUNCS_H
#define TRACEFS_BPF_KFUNCS_H

#include <linux/types.h>

/*
 * Writes a struct tracefs_record and its fields to this CPU's ring of that
 * key, and fires ftrace:bpf. Returns 0, -ENOSPC if the ring is full, -ENODEV
 * if there is none, -EBUSY if called from within itself, or -EINVAL.
 */
int tracefs_bpf_output(u64 key, u32 flags, void *record, u32 record__sz);

/* Sets the extra data of this hit, or with no data clears it. */
int tracefs_bpf_extra(u32 id, void *data, u32 data__sz);

/* Returns a word of the user memory that this CPU has loaded, or 0. It brings in no page. */
u64 tracefs_bpf_user_word(u64 address);

int tracefs_bpf_kfuncs_register(void);

#endif
