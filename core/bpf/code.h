/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A small BPF assembler. A zeroed struct code is an empty program. When
 * memory runs out it only remembers that, and code_load() fails.
 */
#ifndef BPF_CODE_H
#define BPF_CODE_H

#include <linux/bpf.h>

#include "base/diag.h"
#include "base/text.h"
#include "base/vec.h"

enum reg {
	R0,
	R1,
	R2,
	R3,
	R4,
	R5,
	R6,
	R7,
	R8,
	R9,
	FP
};

typedef int label;

struct code {
	vec(struct bpf_insn) insns;
	vec(int) labels; /* the instruction of each */
	vec(struct fixup {
		int at;
		label target;
	}) fixups;
	struct text constants; /* becomes a read-only map */
	int constants_fd; /* that map, or 0 */
	label callback; /* where a second function starts, if there is one */
	bool has_callback;
	int frame_size;
	bool failed;
};

struct program_kind {
	const char *name;
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
	u32 attach_btf_id;
	int attach_btf_fd; /* 0 for the kernel's own */
	int kfunc_btf_fd;
};

/* Settles the jumps, and makes the map of constants. */
int code_finish(struct code *c, struct diag *d);
void code_free(struct code *c);

/* Finishes and frees the code. Returns the program's descriptor, or a negative errno. */
int code_load(struct code *c, const struct program_kind *kind, struct diag *d);

/* Appends the lines of a verifier log that say what is wrong. */
void verifier_log_explain(const char *log, struct diag *d);

label label_new(struct code *c);
void label_here(struct code *c, label l);

/* Returns the offset from FP of that many new bytes on the stack. */
int frame_alloc(struct code *c, size_t size);

/* op is BPF_MOV, BPF_ADD and so on, on 64 bits. */
void alu(struct code *c, int op, enum reg to, enum reg from);
void alu_imm(struct code *c, int op, enum reg to, s32 value);
void set(struct code *c, enum reg to, u64 value);
/* to = base + offset */
void lea(struct code *c, enum reg to, enum reg base, s64 offset);
void byte_swap(struct code *c, enum reg reg, int size);

void load(struct code *c, int size, enum reg to, enum reg base, int offset);
void store(struct code *c, int size, enum reg base, int offset, enum reg from);
void store_imm(struct code *c, int size, enum reg base, int offset, s32 value);
/* On 64 bits: BPF_ADD, BPF_ADD | BPF_FETCH, BPF_XCHG and so on. */
void atomic(struct code *c, int op, enum reg base, int offset, enum reg reg);

void map_handle(struct code *c, enum reg to, int fd);
/* The address of a byte in the one value of an array. */
void map_address(struct code *c, enum reg to, int fd, size_t offset);
void constant_address(struct code *c, enum reg to, const void *data, size_t size);
void callback_address(struct code *c, enum reg to);

void jump(struct code *c, label l);
/* op is BPF_JEQ, BPF_JSLT and so on. */
void jump_if(struct code *c, int op, enum reg left, enum reg right, label l);
void jump_if_imm(struct code *c, int op, enum reg left, s32 right, label l);

void call(struct code *c, int helper);
void call_kfunc(struct code *c, u32 btf_id);
void leave(struct code *c, int result);

#endif
