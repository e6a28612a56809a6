/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * This is a small BPF assembler, linker and loader. A zeroed struct code is an empty program. No
 * call that adds to it can fail: code_finish() refuses what went wrong, such as a lack of memory, a
 * label that was never placed, or a frame that is too large.
 */
#pragma once

#include <linux/bpf.h>

#include "base/diag.h"
#include "base/text.h"
#include "base/vec.h"
#include "bpf/routines.h"

#define FRAME_MAX 512
#define LOAD_WIDE (BPF_LD | BPF_IMM | BPF_DW)
#define BYTE_SWAP (BPF_ALU | BPF_END | BPF_TO_BE)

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

#define CALLBACKS_MAX 8

/* A callback is a runtime function whose address the program takes. It follows the main code. */
struct callback {
	const void *function;
	label start;
	struct linkage linkage;
};

struct code {
	vec(struct bpf_insn) insns;
	vec(int) labels; /* each label's position; negative if it is unplaced or dead */
	vec(struct fixup {
		int at;
		label target;
	}) fixups;
	struct text constants; /* becomes a read-only map */
	int constants_fd; /* the descriptor of that map, or 0 */
	struct linkage linkage; /* for the next call of a routine */
	struct kernel *kernel; /* for a routine that has a KERNEL_OFFSET() */
	u32 live_registers; /* a bit for each of R6 to R8 that routines must keep */
	struct callback callbacks[CALLBACKS_MAX + 1]; /* ended by a zeroed one */
	int frame_size, frame_peak;
	int callback_frame; /* the largest stack of a callback, which adds to the frame */
	size_t frame_touch_end; /* the position after frame_touch()'s instruction, or 0 */
	bool out_of_memory, label_misused;
};

/* Simplifies the code, resolves the jumps, and makes the map of constants. */
int code_finish(struct code *c, struct diag *d);
/* This is code_finish()'s step in simplify.c. It refuses a jump that is too long. */
int code_simplify(struct code *c, struct diag *d);
void code_free(struct code *c);
/* Fills in the refusal of a program that is too large, and returns -E2BIG. */
int code_too_large(struct diag *d);

static inline bool insn_is_jump(const struct bpf_insn *i)
{
	return BPF_CLASS(i->code) == BPF_JMP && BPF_OP(i->code) != BPF_CALL &&
	       BPF_OP(i->code) != BPF_EXIT;
}

label label_new(struct code *c);
void label_here(struct code *c, label l);

/* Returns the offset from FP of that many new bytes on the stack. */
int frame_alloc(struct code *c, size_t size);
/* Gives back the bytes that were taken last. */
void frame_free(struct code *c, size_t size);
/* Writes to the deepest word that the frame will ever have. */
void frame_touch(struct code *c);

/* Appends an instruction. For a jump, and for the address of a callback, the offset is a label. */
void insn_add(struct code *c, int opcode, int to, int from, int offset, s32 imm);
void constant_address(struct code *c, enum reg to, const void *data, size_t size);
/* Loads the offset of STRUCT.MEMBER in the kernel, or for has.STRUCT.MEMBER whether it is there. */
void offset_load(struct code *c, enum reg to, const char *name);

static inline void wide_add(struct code *c, enum reg to, int pseudo, u64 value)
{
	insn_add(c, LOAD_WIDE, to, pseudo, 0, (s32)value);
	insn_add(c, 0, 0, 0, 0, (s32)(value >> 32));
}

/* The op is BPF_MOV, BPF_ADD and so on, and works on 64 bits. */
static inline void alu(struct code *c, int op, enum reg to, enum reg from)
{
	insn_add(c, BPF_ALU64 | BPF_X | op, to, from, 0, 0);
}

static inline void alu_imm(struct code *c, int op, enum reg to, s32 value)
{
	insn_add(c, BPF_ALU64 | BPF_K | op, to, 0, 0, value);
}

static inline void set(struct code *c, enum reg to, u64 value)
{
	if ((s64)value == (s32)value)
		alu_imm(c, BPF_MOV, to, (s32)value);
	else
		wide_add(c, to, 0, value);
}

/* Computes to = base + offset. */
static inline void lea(struct code *c, enum reg to, enum reg base, s32 offset)
{
	if (to != base)
		alu(c, BPF_MOV, to, base);
	if (offset)
		alu_imm(c, BPF_ADD, to, offset);
}

static const u8 size_codes[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

static inline void load(struct code *c, int size, enum reg to, enum reg base, int offset)
{
	insn_add(c, BPF_LDX | BPF_MEM | size_codes[size], to, base, offset, 0);
}

static inline void store(struct code *c, int size, enum reg base, int offset, enum reg from)
{
	insn_add(c, BPF_STX | BPF_MEM | size_codes[size], base, from, offset, 0);
}

static inline void store_imm(struct code *c, int size, enum reg base, int offset, s32 value)
{
	insn_add(c, BPF_ST | BPF_MEM | size_codes[size], base, 0, offset, value);
}

static inline void map_handle(struct code *c, enum reg to, int fd)
{
	wide_add(c, to, BPF_PSEUDO_MAP_FD, (u32)fd);
}

/* Loads the address of a byte in the one value of an array. */
static inline void map_address(struct code *c, enum reg to, int fd, size_t offset)
{
	wide_add(c, to, BPF_PSEUDO_MAP_VALUE, (u32)fd | (u64)offset << 32);
}

/* Loads the address of a kernel's per-CPU variable, for bpf_per_cpu_ptr(). */
static inline void variable_address(struct code *c, enum reg to, u32 btf_id)
{
	wide_add(c, to, BPF_PSEUDO_BTF_ID, btf_id);
}

/* op is BPF_JEQ, BPF_JSLT and so on. */
static inline void jump_if(struct code *c, int op, enum reg left, enum reg right, label l)
{
	insn_add(c, BPF_JMP | BPF_X | op, left, right, l, 0);
}

static inline void jump_if_imm(struct code *c, int op, enum reg left, s32 right, label l)
{
	insn_add(c, BPF_JMP | BPF_K | op, left, 0, l, right);
}

static inline void jump(struct code *c, label l)
{
	jump_if_imm(c, BPF_JA, R0, 0, l);
}

/* A call clobbers R0 to R5. */
static inline void call(struct code *c, int helper)
{
	insn_add(c, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

/* Calls a kfunc of the module. The offset picks the module's BTF from the load's fd_array. */
static inline void call_kfunc(struct code *c, u32 btf_id)
{
	insn_add(c, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 1, (s32)btf_id);
}

/* Calls a kfunc of the kernel itself. */
static inline void call_kernel(struct code *c, u32 btf_id)
{
	insn_add(c, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, (s32)btf_id);
}

static inline void leave(struct code *c, int result)
{
	set(c, R0, result);
	insn_add(c, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/*
 * link.c puts routines of the runtime (core/runtime) into a program.
 *
 * A routine is copied to the place of its call, with its stack inside the program's frame. So each
 * call can have constants and maps of its own (bpf/routines.h), and the code also fits where the
 * kernel allows no further functions: in a user's object, and beside a tail call.
 */
struct argument {
	enum {
		PASS_NUMBER,
		PASS_ADDRESS,
		PASS_WORD,
		PASS_MAP,
		PASS_MEMORY,
	} how;
	enum reg base;
	u64 value;
};

#define ARG_NUMBER(number) ((struct argument){ PASS_NUMBER, R0, number })
#define ARG_ADDRESS(base, offset) ((struct argument){ PASS_ADDRESS, base, offset })
#define ARG_REGISTER(reg) ARG_ADDRESS(reg, 0)
#define ARG_WORD(base, offset) ((struct argument){ PASS_WORD, base, offset })
#define ARG_MAP(fd) ((struct argument){ PASS_MAP, R0, fd })
#define ARG_MEMORY(fd) ((struct argument){ PASS_MEMORY, R0, fd })

/*
 * Calls a routine with c->linkage, and leaves its result in R0. Only c->live_registers survive. The
 * arguments go to R1, R2 and so on in that order, so none may be read from a register that an
 * earlier one has overwritten.
 */
#define routine(c, name, ...)                                     \
	routine_call(c, name, (struct argument[]){ __VA_ARGS__ }, \
		     ARRAY_SIZE(((struct argument[]){ __VA_ARGS__ })))
void routine_call(struct code *c, const char *name, const struct argument *arguments, size_t count);
/* Refuses a routine that needs a member which the kernel lacks. It must have no callback. */
int routine_check(struct kernel *kernel, const char *name, struct diag *d);

/* load.c loads assembled code into the kernel, and explains a refusal. */
struct program_kind {
	const char *name;
	enum bpf_prog_type type;
	enum bpf_attach_type attach_type;
	u32 attach_btf_id;
	int attach_btf_fd; /* 0 for the kernel's own */
	int kfunc_btf_fd; /* the BTF of the module whose kfuncs it calls, or 0 */
};

/* Ends a program with that result, appends its callbacks, and loads and frees it. */
int program_link(struct code *c, int result, const struct program_kind *kind, struct diag *d);
/* Takes finished code. Returns the program's descriptor, or a negative errno. */
int code_load(const struct code *c, const struct program_kind *kind, struct diag *d);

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
