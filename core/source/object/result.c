// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program that returns 0 hides its kprobe or tracepoint from perf, and from
 * the probe that it runs in. libbpf relocates instructions by their index, so
 * none may move: each exit becomes a jump to a "return 1" that is appended.
 */
#include <limits.h>

#include "source/object/internal.h"

static size_t exits_redirect(struct bpf_insn *code, size_t count)
{
	const struct bpf_insn leave = { .code = BPF_JMP | BPF_EXIT };
	bool any = false;

	for (size_t at = 0; at < count; at++) {
		if (code[at].code != leave.code)
			continue;
		code[at] = (struct bpf_insn){ .code = BPF_JMP | BPF_JA,
					      .off = (short)(count - at - 1) };
		any = true;
	}
	if (!any)
		return count;
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[count + 1] = leave;
	return count + 2;
}

int result_force(struct bpf_program *program)
{
	enum bpf_prog_type type = bpf_program__type(program);
	size_t count = bpf_program__insn_cnt(program);
	struct bpf_insn *code;
	int ret;

	if (type != BPF_PROG_TYPE_KPROBE && type != BPF_PROG_TYPE_TRACEPOINT)
		return 0;
	/* A jump's offset has only 16 bits. */
	if (count > SHRT_MAX)
		return -E2BIG;
	code = calloc(count + 2, sizeof(*code));
	if (!code)
		return -ENOMEM;
	memcpy(code, bpf_program__insns(program), count * sizeof(*code));
	ret = bpf_program__set_insns(program, code, exits_redirect(code, count));
	free(code);
	return ret;
}
