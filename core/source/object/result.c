// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program that returns 0 hides its kprobe or tracepoint from perf, and from
 * the probe that it runs in. libbpf relocates instructions by their index, so
 * none may move: each exit becomes a jump to a "return 1" that is appended.
 */
#include "source/object/internal.h"

int result_force(struct bpf_program *program)
{
	enum bpf_prog_type type = bpf_program__type(program);
	size_t count = bpf_program__insn_cnt(program), added = 0;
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
	code[count] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 };
	code[count + 1] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	for (size_t at = 0; at < count; at++) {
		if (code[at].code != (BPF_JMP | BPF_EXIT))
			continue;
		code[at] = (struct bpf_insn){ .code = BPF_JMP | BPF_JA,
					      .off = (short)(count - at - 1) };
		added = 2;
	}
	ret = bpf_program__set_insns(program, code, count + added);
	free(code);
	return ret;
}
