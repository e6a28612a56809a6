// SPDX-License-Identifier: GPL-2.0-only
#include <bpf/bpf.h>

#include "bpf/code.h"
#include "bpf/maps.h"
#include "kernel/kernel.h"

#define CONSTANTS_FD (-1) /* stands in until the map exists */
#define MISSING_MEMBER 15 /* a kind of wide load, whose value points to the name */

static void insn(struct code *c, int opcode, int to, int from, int offset, s32 imm)
{
	c->out_of_memory |=
		vec_add(&c->insns, (struct bpf_insn){ opcode, to, from, (short)offset, imm });
}

static void wide(struct code *c, enum reg to, int pseudo, u64 value)
{
	insn(c, LOAD_WIDE, to, pseudo, 0, (s32)value);
	insn(c, 0, 0, 0, 0, (s32)(value >> 32));
}

label label_new(struct code *c)
{
	c->out_of_memory |= vec_add(&c->labels, -1);
	return (label)c->labels.count - 1;
}

void label_here(struct code *c, label l)
{
	if ((size_t)l < c->labels.count && c->labels.items[l] < 0)
		c->labels.items[l] = (int)c->insns.count;
	else
		c->label_misused = true;
}

static void fixup_add(struct code *c, label l)
{
	c->out_of_memory |= vec_add(&c->fixups, (struct fixup){ (int)c->insns.count, l });
}

int frame_alloc(struct code *c, size_t size)
{
	c->frame_size += (int)ALIGN(size, 8);
	c->frame_peak = max(c->frame_peak, c->frame_size);
	return -c->frame_size;
}

void frame_free(struct code *c, size_t size)
{
	c->frame_size -= (int)ALIGN(size, 8);
}

void frame_touch(struct code *c)
{
	store_imm(c, 8, FP, 0, 0);
	c->frame_touch_end = c->insns.count;
}

void alu(struct code *c, int op, enum reg to, enum reg from)
{
	insn(c, BPF_ALU64 | BPF_X | op, to, from, 0, 0);
}

void alu_imm(struct code *c, int op, enum reg to, s32 value)
{
	insn(c, BPF_ALU64 | BPF_K | op, to, 0, 0, value);
}

void set(struct code *c, enum reg to, u64 value)
{
	if ((s64)value == (s32)value)
		alu_imm(c, BPF_MOV, to, (s32)value);
	else
		wide(c, to, 0, value);
}

void lea(struct code *c, enum reg to, enum reg base, s32 offset)
{
	if (to != base)
		alu(c, BPF_MOV, to, base);
	if (offset)
		alu_imm(c, BPF_ADD, to, offset);
}

void bits_take(struct code *c, enum reg reg, int offset, int width, bool is_signed)
{
	if (offset + width < 64)
		alu_imm(c, BPF_LSH, reg, 64 - offset - width);
	if (width < 64)
		alu_imm(c, is_signed ? BPF_ARSH : BPF_RSH, reg, 64 - width);
}

void byte_swap(struct code *c, enum reg reg, int size)
{
	insn(c, BPF_ALU | BPF_END | BPF_TO_BE, reg, 0, 0, size * 8);
}

static int size_code(int size)
{
	static const u8 codes[] = { [1] = BPF_B, [2] = BPF_H, [4] = BPF_W, [8] = BPF_DW };

	return codes[size];
}

void load(struct code *c, int size, enum reg to, enum reg base, int offset)
{
	insn(c, BPF_LDX | BPF_MEM | size_code(size), to, base, offset, 0);
}

void store(struct code *c, int size, enum reg base, int offset, enum reg from)
{
	insn(c, BPF_STX | BPF_MEM | size_code(size), base, from, offset, 0);
}

void store_imm(struct code *c, int size, enum reg base, int offset, s32 value)
{
	insn(c, BPF_ST | BPF_MEM | size_code(size), base, 0, offset, value);
}

void atomic(struct code *c, int op, enum reg base, int offset, enum reg reg)
{
	insn(c, BPF_STX | BPF_ATOMIC | BPF_DW, base, reg, offset, op);
}

void map_handle(struct code *c, enum reg to, int fd)
{
	wide(c, to, BPF_PSEUDO_MAP_FD, (u32)fd);
}

void map_address(struct code *c, enum reg to, int fd, size_t offset)
{
	wide(c, to, BPF_PSEUDO_MAP_VALUE, (u32)fd | (u64)offset << 32);
}

void constant_address(struct code *c, enum reg to, const void *data, size_t size)
{
	map_address(c, to, CONSTANTS_FD, c->constants.length);
	text_add(&c->constants, data, size);
	text_add(&c->constants, (u64[]){ 0 }, ALIGN(size, 8) - size);
}

static int offset_find(struct code *c, const char *name, struct diag *d)
{
	int dot = (int)strcspn(name, ".");

	return kernel_offset(c->kernel, path_format("%.*s", dot, name), name + dot + 1, d);
}

void offset_load(struct code *c, enum reg to, const char *name)
{
	const char *asked = skip_prefix(name, "has.");
	struct diag ignored;
	int offset = offset_find(c, asked ?: name, &ignored);

	if (asked || offset >= 0)
		return set(c, to, asked ? offset >= 0 : offset);
	wide(c, to, MISSING_MEMBER, (u64)name);
}

void variable_address(struct code *c, enum reg to, u32 btf_id)
{
	wide(c, to, BPF_PSEUDO_BTF_ID, btf_id);
}

void label_address(struct code *c, enum reg to, label start)
{
	fixup_add(c, start);
	wide(c, to, BPF_PSEUDO_FUNC, 0);
}

void jump(struct code *c, label l)
{
	jump_if_imm(c, BPF_JA, R0, 0, l);
}

void jump_if(struct code *c, int op, enum reg left, enum reg right, label l)
{
	fixup_add(c, l);
	insn(c, BPF_JMP | BPF_X | op, left, right, 0, 0);
}

void jump_if_imm(struct code *c, int op, enum reg left, s32 right, label l)
{
	fixup_add(c, l);
	insn(c, BPF_JMP | BPF_K | op, left, 0, 0, right);
}

int jump_inverse(int op)
{
	static const u8 pairs[][2] = {
		{ BPF_JEQ, BPF_JNE },	{ BPF_JLT, BPF_JGE },	{ BPF_JGT, BPF_JLE },
		{ BPF_JSLT, BPF_JSGE }, { BPF_JSGT, BPF_JSLE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++)
		if (op == pairs[i][0] || op == pairs[i][1])
			return op == pairs[i][0] ? pairs[i][1] : pairs[i][0];
	abort();
}

void call(struct code *c, int helper)
{
	insn(c, BPF_JMP | BPF_CALL, 0, 0, 0, helper);
}

void call_kfunc(struct code *c, u32 btf_id)
{
	/* The offset picks the module's BTF from the load's fd_array. */
	insn(c, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 1, (s32)btf_id);
}

void call_kernel(struct code *c, u32 btf_id)
{
	insn(c, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_KFUNC_CALL, 0, (s32)btf_id);
}

void leave(struct code *c, int result)
{
	set(c, R0, result);
	insn(c, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void insn_copy(struct code *c, const struct bpf_insn *i, label target)
{
	if (insn_is_jump(i))
		fixup_add(c, target);
	insn(c, i->code, i->dst_reg, i->src_reg, i->off, i->imm);
}

static int constants_create(struct code *c, struct diag *d)
{
	int fd = map_create(BPF_MAP_TYPE_ARRAY, "tracefs_const", sizeof(u32), c->constants.length,
			    1, BPF_F_RDONLY_PROG, d);

	if (fd < 0)
		return fd;
	c->constants_fd = fd;
	if (bpf_map_update_elem(fd, &(u32){ 0 }, c->constants.data, 0) || bpf_map_freeze(fd))
		return diag_errno(d, errno, "cannot fill a BPF map");
	vec_for_each(i, &c->insns)
		if (i->code == LOAD_WIDE && i->src_reg == BPF_PSEUDO_MAP_VALUE &&
		    i->imm == CONSTANTS_FD)
			i->imm = fd;
	return 0;
}

int code_finish(struct code *c, struct diag *d)
{
	if (c->out_of_memory || c->constants.failed)
		return diag_no_memory(d);
	vec_for_each(fixup, &c->fixups)
		c->label_misused |= (size_t)fixup->target >= c->labels.count ||
				    c->labels.items[fixup->target] < 0;
	if (c->label_misused)
		return diag_fail(d, EINVAL, 0,
				 "the program that tracefs made has a label that is not placed "
				 "once; please report this as a bug");
	if (c->frame_peak + c->callback_frame > FRAME_MAX)
		return diag_fail(
			d, E2BIG, 0,
			"the probe needs %d bytes of stack, past the kernel's limit of %d; "
			"split its fields or its filter over two probes",
			c->frame_peak + c->callback_frame, FRAME_MAX);

	if (c->frame_touch_end)
		c->insns.items[c->frame_touch_end - 1].off = (short)-c->frame_peak;
	if (code_simplify(c, d))
		return diag_code(d);
	vec_for_each(i, &c->insns)
		if (i->code == LOAD_WIDE && i->src_reg == MISSING_MEMBER)
			return offset_find(c, (char *)((u64)i[1].imm << 32 | (u32)i->imm), d);
	return c->constants.length ? constants_create(c, d) : 0;
}

void code_free(struct code *c)
{
	if (c->constants_fd > 0)
		fd_close(&c->constants_fd);
	vec_free(&c->insns);
	vec_free(&c->labels);
	vec_free(&c->fixups);
	text_free(&c->constants);
}
