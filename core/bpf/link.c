// SPDX-License-Identifier: GPL-2.0-only
#include <assert.h>
#include <elf.h>

#include "bpf/code.h"

/* The verifier rounds each of two frames up to 32 bytes. */
#define CALLBACK_OVERHEAD 64

/* This is runtime/all.bpf.c, compiled. It is part of the daemon, so a flaw in it aborts. */
extern const unsigned char runtime_object[];

static struct {
	const Elf64_Shdr *sections;
	const Elf64_Sym *symbols, *symbols_end;
	const Elf64_Rel *relocations, *relocations_end;
	const char *names;
} runtime;

static const void *section_data(size_t index)
{
	return runtime_object + runtime.sections[index].sh_offset;
}

static __attribute__((constructor)) void runtime_read(void)
{
	const Elf64_Ehdr *header = (const void *)runtime_object;

	runtime.sections = (const void *)(runtime_object + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++) {
		const Elf64_Shdr *section = &runtime.sections[i];

		if (section->sh_type == SHT_SYMTAB) {
			runtime.symbols = section_data(i);
			runtime.symbols_end = section_data(i) + section->sh_size;
			runtime.names = section_data(section->sh_link);
		} else if (section->sh_type == SHT_REL) {
			assert(!runtime.relocations);
			runtime.relocations = section_data(i);
			runtime.relocations_end = section_data(i) + section->sh_size;
		}
	}
}

static const Elf64_Sym *routine_find(const char *name)
{
	for (const Elf64_Sym *s = runtime.symbols; s < runtime.symbols_end; s++)
		if (streq(runtime.names + s->st_name, name))
			return s;
	abort();
}

static void callback_address(struct code *c, enum reg to, const Elf64_Sym *function)
{
	struct callback *callback = c->callbacks;

	while (callback->function && callback->function != function)
		callback++;
	assert(callback < c->callbacks + CALLBACKS_MAX);
	if (!callback->function)
		*callback = (struct callback){ function, label_new(c), .linkage = c->linkage };
	/* A field's limits are gone by the time that the callback is copied. */
	callback->linkage.field = NULL;
	insn_add(c, LOAD_WIDE, to, BPF_PSEUDO_FUNC, callback->start, 0);
	insn_add(c, 0, 0, 0, 0, 0);
}

/* Returns a linked member. An absent struct or map gives 0, which only dead code then uses. */
static u64 linked_value(const struct code *c, u32 where)
{
	const u8 *root = *(const u8 **)((const u8 *)&c->linkage + (where >> 24));
	u64 value = 0;

	if (root)
		memcpy(&value, root + (u16)where, (u8)(where >> 16));
	return value;
}

/* Copies the wide load at that offset of the runtime's code. */
static void wide_copy(struct code *c, enum reg to, const struct bpf_insn *i, size_t offset)
{
	const Elf64_Sym *symbol = NULL;
	u32 low = i[0].imm, high = i[1].imm, kind = high - LINK_MAGIC;

	for (const Elf64_Rel *r = runtime.relocations; r < runtime.relocations_end; r++)
		if (r->r_offset == offset)
			symbol = &runtime.symbols[ELF64_R_SYM(r->r_info)];
	if (symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
		callback_address(c, to, symbol);
	else if (symbol && symbol->st_shndx == SHN_UNDEF)
		offset_load(c, to, runtime.names + symbol->st_name);
	else if (symbol)
		constant_address(c, to, section_data(symbol->st_shndx) + symbol->st_value + low,
				 runtime.sections[symbol->st_shndx].sh_size - symbol->st_value -
					 low);
	else if (kind > LINK_MEMORY)
		set(c, to, (u64)high << 32 | low);
	else if (kind == LINK_NUMBER)
		set(c, to, linked_value(c, low));
	else if ((int)linked_value(c, low) <= 0)
		set(c, to, 0);
	else if (kind == LINK_MAP)
		map_handle(c, to, (int)linked_value(c, low));
	else
		map_address(c, to, (int)linked_value(c, low), 0);
}

/* clang takes R6 first and the emitter never needs R9 across a routine, so the two swap. */
static enum reg register_map(int reg)
{
	return reg == R6 || reg == R9 ? R6 + R9 - reg : reg;
}

/* Returns the instruction's offset from FP, or 0. clang adds to a copy of FP at once. */
static int frame_offset(const struct bpf_insn *i)
{
	if (i->code == (BPF_ALU64 | BPF_MOV | BPF_X) && i->src_reg == FP) {
		assert(i[1].code == (BPF_ALU64 | BPF_ADD | BPF_K) && i[1].dst_reg == i->dst_reg);
		return i[1].imm;
	}
	assert(i->src_reg != FP || BPF_CLASS(i->code) == BPF_LDX);
	return i->dst_reg == FP || i->src_reg == FP ? i->off : 0;
}

struct body {
	const struct bpf_insn *insns;
	int count, frame_size;
	size_t offset; /* in the runtime's code */
	u32 registers; /* a bit for each register that it names, after register_map() */
};

static struct body body_of(const Elf64_Sym *function)
{
	struct body b = { section_data(function->st_shndx) + function->st_value,
			  (int)(function->st_size / sizeof(*b.insns)),
			  .offset = function->st_value };

	for (const struct bpf_insn *i = b.insns; i < b.insns + b.count; i++) {
		/* All that a routine calls is inlined into it. */
		assert(i->code != (BPF_JMP | BPF_CALL) || !i->src_reg);
		b.frame_size = max(b.frame_size, -frame_offset(i));
		b.registers |= 1 << register_map(i->dst_reg);
	}
	return b;
}

/* Copies a body so that its frame ends at FP + top. Given a label, its exits jump there. */
static void body_copy(struct code *c, const struct body *b, int top, label end)
{
	label first = (label)c->labels.count;

	for (int at = 0; at < b->count; at++)
		label_new(c);
	for (int at = 0; at < b->count; at++) {
		struct bpf_insn i = b->insns[at];
		int offset = frame_offset(&b->insns[at]);

		label_here(c, first + at);
		i.dst_reg = register_map(i.dst_reg);
		i.src_reg = register_map(i.src_reg);
		if (i.code == LOAD_WIDE) {
			wide_copy(c, i.dst_reg, &b->insns[at], b->offset + at * sizeof(i));
			at++;
		} else if (offset && BPF_CLASS(i.code) == BPF_ALU64) {
			lea(c, i.dst_reg, FP, top + offset);
			at++;
		} else if (i.code == (BPF_JMP | BPF_CALL) && i.imm & LINK_IN_MODULE) {
			call_kfunc(c, linked_value(c, i.imm - LINK_IN_MODULE));
		} else if (i.code == (BPF_JMP | BPF_CALL) && i.imm > UINT16_MAX) {
			call_kernel(c, linked_value(c, i.imm));
		} else if (i.code == (BPF_JMP | BPF_EXIT) && end != NO_LABEL) {
			jump(c, end);
		} else {
			int from = insn_is_jump(&i) ? first + at + 1 : 0;

			insn_add(c, i.code, i.dst_reg, i.src_reg,
				 offset ? top + offset : from + i.off, i.imm);
		}
	}
}

static void argument_pass(struct code *c, enum reg to, const struct argument *a)
{
	assert(a->base == R0 || a->base >= to);
	switch (a->how) {
	case PASS_NUMBER:
		return set(c, to, a->value);
	case PASS_ADDRESS:
		return lea(c, to, a->base, (s32)a->value);
	case PASS_WORD:
		return load(c, 8, to, a->base, (int)a->value);
	case PASS_MAP:
		return map_handle(c, to, (int)a->value);
	case PASS_MEMORY:
		return map_address(c, to, (int)a->value, 0);
	}
}

void routine_call(struct code *c, const char *name, const struct argument *arguments, size_t count)
{
	struct body b = body_of(routine_find(name));
	int frame_size = c->frame_size, saved[R9] = {};
	label end = label_new(c);

	for (size_t i = 0; i < count; i++)
		argument_pass(c, R1 + i, &arguments[i]);
	for (enum reg reg = R6; reg < R9; reg++)
		if (b.registers & c->live_registers & 1 << reg)
			store(c, 8, FP, saved[reg] = frame_alloc(c, 8), reg);
	body_copy(c, &b, frame_alloc(c, b.frame_size) + ALIGN(b.frame_size, 8), end);
	label_here(c, end);
	for (enum reg reg = R6; reg < R9; reg++)
		if (saved[reg])
			load(c, 8, reg, FP, saved[reg]);
	c->frame_size = frame_size;
}

int routine_check(struct kernel *kernel, const char *name, struct diag *d)
{
	struct code c __cleanup(code_free) = { .kernel = kernel };

	routine_call(&c, name, NULL, 0);
	return code_finish(&c, d);
}

int program_link(struct code *c, int result, const struct program_kind *kind, struct diag *d)
{
	int ret;

	leave(c, result);
	for (struct callback *callback = c->callbacks; callback->function; callback++) {
		struct body b = body_of(callback->function);

		c->linkage = callback->linkage;
		c->callback_frame = max(c->callback_frame, b.frame_size + CALLBACK_OVERHEAD);
		label_here(c, callback->start);
		body_copy(c, &b, 0, NO_LABEL);
	}
	ret = code_finish(c, d) ?: code_load(c, kind, d);
	code_free(c);
	return ret;
}
