// SPDX-License-Identifier: GPL-2.0-only
/*
 * A user's object is linked with this file, which is built once for each transport. The two
 * functions of <tracefs/tracefs.bpf.h> are empty here: the daemon puts the code of compile/output.c
 * before each, and that code leaves the result in R1.
 */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <tracefs/tracefs.bpf.h>

static __always_inline long compiled_result(void)
{
	long result;

	asm volatile("%0 = r1" : "=r"(result));
	return result;
}

long tracefs_call_v1(const struct tracefs_call *call, const void *data, unsigned long size,
		     unsigned long room)
{
	return compiled_result();
}

long tracefs_drop_v1(void)
{
	return compiled_result();
}

#ifdef WITH_MODULE

extern int tracefs_bpf_output(__u64 key, __u32 flags, void *record, __u32 size) __ksym;
extern int tracefs_bpf_extra(__u32 id, void *data, __u32 size) __ksym;

/* The daemon's code calls these functions in place of the kfuncs. */
#define CALLED_BY_COMPILED_CODE static __attribute__((used, noinline))

CALLED_BY_COMPILED_CODE int tracefs_module_output(__u64 key, __u32 flags, void *record, __u32 size)
{
	return tracefs_bpf_output(key, flags, record, size);
}

CALLED_BY_COMPILED_CODE int tracefs_module_extra(__u32 id, void *data, __u32 size)
{
	return tracefs_bpf_extra(id, data, size);
}

#endif
