/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A small BPF assembler. A zeroed struct code is an empty program. No call that adds to it
 * can fail: code_finish() refuses what went wrong, such as a lack of memory, a label that
 * was never placed, or a frame that is too large.
 */
#ifndef BPF_CODE_H
#define BPF_CODE_H

#include <linux/bpf.h>

#include "base/diag.h"
#include "base/text.h"
#include "base/vec.h"

#define FRAME_MAX 512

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
#define NO_LABEL (-1)

/* The further functions that a program can have. They follow it in this order. */
enum callback {
	CALLBACK_OWN,
	CALLBACK_WALK,
	CALLBACK_TREE,
	CALLBACKS,
};

struct code {
	vec(struct bpf_insn) insns;
	vec(int) labels; /* the instruction of each; negative until it is placed */
	vec(struct fixup {
		int at;
		label target;
	}) fixups;
	struct text constants; /* becomes a read-only map */
	int constants_fd; /* that map, or 0 */
	label callbacks[CALLBACKS]; /* where each starts, if it has it */
	bool has_callback[CALLBACKS];
	int frame_size, frame_peak;
	int imported_frame; /* the stack of imported code, which counts with the program's */
	size_t frame_toucher; /* one more than the instruction of frame_touch(), or 0 */
	bool out_of_memory, label_misused;
};

/* Drops dead code, settles the jumps, and makes the map of constants. */
int code_finish(struct code *c, struct diag *d);
void code_free(struct code *c);
/* Fills in the refusal of a program that is too large, and returns -E2BIG. */
int code_too_large(struct diag *d);

label label_new(struct code *c);
void label_here(struct code *c, label l);

/* Returns the offset from FP of that many new bytes on the stack. */
int frame_alloc(struct code *c, size_t size);
/* Gives back the bytes that were taken last. */
void frame_free(struct code *c, size_t size);
/* Writes to the deepest word that the frame will ever have. */
void frame_touch(struct code *c);

/* op is BPF_MOV, BPF_ADD and so on, on 64 bits. */
void alu(struct code *c, int op, enum reg to, enum reg from);
void alu_imm(struct code *c, int op, enum reg to, s32 value);
void set(struct code *c, enum reg to, u64 value);
/* to = base + offset */
void lea(struct code *c, enum reg to, enum reg base, s32 offset);
/* Keeps width bits from offset on, and extends them to 64. */
void bits_take(struct code *c, enum reg reg, int offset, int width, bool is_signed);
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
/* Of the first CPU's copy of a kernel variable, for bpf_per_cpu_ptr(). */
void variable_address(struct code *c, enum reg to, u32 btf_id);
void callback_address(struct code *c, enum reg to, enum callback which);
/* Calls it with FP + arguments until it returns 1, at most so many times. */
void callback_repeat(struct code *c, enum callback which, int rounds, int arguments);
/* Starts that function here, if the program has taken its address. */
bool callback_here(struct code *c, enum callback which);
/* Appends the one function of a compiled object, which has no relocations. */
void code_import_object(struct code *c, const unsigned char *object, size_t size);

void jump(struct code *c, label l);
/* op is BPF_JEQ, BPF_JSLT and so on. */
void jump_if(struct code *c, int op, enum reg left, enum reg right, label l);
void jump_if_imm(struct code *c, int op, enum reg left, s32 right, label l);
/* The jump that is taken just when op's is not. BPF_JSET has none. */
int jump_inverse(int op);
/* Leaves the counter at FP + index, plus 1, in R1; and jumps if that is below count. */
void loop_next(struct code *c, int index, int count, label again);

/* A call clobbers R0 to R5. */
void call(struct code *c, int helper);
/* One of the module's; and one of the kernel's own. */
void call_kfunc(struct code *c, u32 btf_id);
void call_kernel(struct code *c, u32 btf_id);
void leave(struct code *c, int result);

#endif
