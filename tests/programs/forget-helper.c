// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into a copy of the daemon with --wrap. Each call of the helper numbered $FORGET becomes
 * one of a helper that does not exist, so the kernel answers as one that lacks it would. The
 * kernel's function that $FORGET names is not found.
 */
#include <bpf/bpf.h>
#include <stdlib.h>
#include <string.h>

#define NO_SUCH_HELPER 9999

/* The last parameter is const in some versions of libbpf only. */
int __real_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license,
			 const struct bpf_insn *insns, size_t count, void *options);
typeof(__real_bpf_prog_load) __wrap_bpf_prog_load;

int __wrap_bpf_prog_load(enum bpf_prog_type type, const char *name, const char *license,
			 const struct bpf_insn *insns, size_t count, void *options)
{
	long helper = strtol(getenv("FORGET") ?: "0", NULL, 10);

	for (struct bpf_insn *insn = (void *)insns; insn < insns + count; insn++)
		if (insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm == helper)
			insn->imm = NO_SUCH_HELPER;
	return __real_bpf_prog_load(type, name, license, insns, count, options);
}

__u32 __real_kernel_function_id(void *kernel, const char *name);
typeof(__real_kernel_function_id) __wrap_kernel_function_id;

__u32 __wrap_kernel_function_id(void *kernel, const char *name)
{
	return strcmp(name, getenv("FORGET") ?: "") ? __real_kernel_function_id(kernel, name) : 0;
}
