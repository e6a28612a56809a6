// SPDX-License-Identifier: GPL-2.0-only
/* The decoder of user code predicts what arch/x86/kernel/uprobes.c would do to each instruction. */
#include <Zydis/Decoder.h>
#include <Zydis/Register.h>

#include "kernel/arch/arch.h"

#define AT(member) offsetof(struct pt_regs, member)
#define REFUSED "the kernel takes no probe on it"
#define MISRUN "the kernel would run it wrongly"

const struct arch_register arch_registers[] = {
	{ "di", "rdi", "edi", AT(rdi) },
	{ "si", "rsi", "esi", AT(rsi) },
	{ "dx", "rdx", "edx", AT(rdx) },
	{ "cx", "rcx", "ecx", AT(rcx) },
	{ "r8", "r8", "r8d", AT(r8) },
	{ "r9", "r9", "r9d", AT(r9) },
	/* The registers above carry the arguments, in this order. */
	{ "ax", "rax", "eax", AT(rax) },
	{ "bx", "rbx", "ebx", AT(rbx) },
	{ "bp", "rbp", "ebp", AT(rbp) },
	{ "sp", "rsp", "esp", AT(rsp) },
	{ "r10", "r10", "r10d", AT(r10) },
	{ "r11", "r11", "r11d", AT(r11) },
	{ "r12", "r12", "r12d", AT(r12) },
	{ "r13", "r13", "r13d", AT(r13) },
	{ "r14", "r14", "r14d", AT(r14) },
	{ "r15", "r15", "r15d", AT(r15) },
	{ "ip", "rip", "eip", AT(rip) },
	{ "flags", "rflags", "eflags", AT(eflags) },
	{ "orig_ax", "orig_rax", "orig_eax", AT(orig_rax) },
	{ "cs", "cs", "cs", AT(cs) },
	{ "ss", "ss", "ss", AT(ss) },
	{},
};

/* Instructions number the registers in this order. So does DWARF for the eight of 32-bit code. */
static const u8 encoded[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
			      AT(rsi), AT(rdi), AT(r8),	 AT(r9),  AT(r10), AT(r11),
			      AT(r12), AT(r13), AT(r14), AT(r15) };

static bool is_aligned(struct ctype type, u32 offset)
{
	const struct btf_type *bare = ctype_bare(type);
	struct member m;

	if (btf_is_array(bare))
		return is_aligned(ctype_element(type), offset);
	if (!btf_is_composite(bare))
		return offset % max(ctype_size(type), 1) == 0;
	for (int i = 0; i < btf_vlen(bare); i++) {
		ctype_member_at(type, i, &m);
		if (!m.bit_width && !is_aligned(m.type, offset + m.bit_offset / 8))
			return false;
	}
	return true;
}

bool arch_passes_in_memory(struct ctype type)
{
	return ctype_size(type) > 2 * sizeof(u64) || !is_aligned(type, 0);
}

u32 arch_call_next(struct arch_call *call, struct ctype type)
{
	u32 words = type.btf ? ALIGN(ctype_size(type), 8) / 8 : 1;

	/* An argument that does not fit whole goes on the stack; later ones may use registers. */
	if (!arch_passes_in_memory(type) && call->registers + words <= ARCH_REGISTER_ARGS) {
		call->registers += words;
		return call->registers - words;
	}
	if (btf_is_int(ctype_bare(type)))
		call->stack_words = ALIGN(call->stack_words, words);
	call->stack_words += words;
	return ARCH_REGISTER_ARGS + call->stack_words - words;
}

bool arch_fits_trampoline(struct ctype proto)
{
	const struct btf_type *bare = ctype_bare(proto);
	struct arch_call call = arch_call_begin(ctype_at(proto, bare->type));

	for (int i = 0; i < btf_vlen(bare); i++) {
		struct ctype type = ctype_at(proto, btf_params(bare)[i].type);
		u32 unpadded = call.stack_words + ALIGN(ctype_size(type), 8) / 8;

		arch_call_next(&call, type);
		if (call.stack_words > unpadded ||
		    (ctype_size(type) <= 16 && arch_passes_in_memory(type)))
			return false;
	}
	return true;
}

int arch_dwarf_register(int machine, u64 number)
{
	static const u8 wide[] = { AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi),
				   AT(rbp), AT(rsp), AT(r8),  AT(r9),  AT(r10), AT(r11),
				   AT(r12), AT(r13), AT(r14), AT(r15) };

	if (machine == ARCH_MACHINE_32)
		return number < 8 ? encoded[number] : -1;
	return number < ARRAY_SIZE(wide) ? wide[number] : -1;
}

/* Takes "%NAME", which may be a register's low byte or word. */
static bool register_take(const char **at, s16 *offset)
{
	const char *name = *at + 1;
	const struct arch_register *r;
	size_t length;

	if (**at != '%')
		return false;
	length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789");
	*at = name + length;
	if (length == 2 && name[1] == 'l')
		r = arch_register_find((char[]){ name[0], 'x' }, 2);
	else
		r = arch_register_find(name,
				       length - (length > 2 && strchr("lbw", name[length - 1])));
	*offset = (s16)(r ? (int)r->offset : NO_REGISTER);
	return r;
}

/* Parses "%REGISTER", "$NUMBER" or "[NUMBER](%BASE[,%INDEX[,SCALE]])". */
bool arch_operand_parse(const char *text, struct arch_place *out, const char **symbol,
			size_t *length)
{
	const char *at = text;
	char *end;

	*out = (struct arch_place){ 0, NO_REGISTER, NO_REGISTER, 1, *text != '%' && *text != '$' };
	if (*text == '%')
		return register_take(&at, &out->base) && !*at;
	out->number = (s64)strtoull(text + (*text == '$'), &end, 0);
	if (*text == '$')
		return end > text + 1 && !*end;
	/* A variable is "[NUMBER+]SYMBOL[+NUMBER](%rip)". */
	if (strstr(text, "(%rip)")) {
		*symbol = end + (end > text && *end == '+');
		*length = strcspn(*symbol, "+-(@");
		out->number = (s64)((u64)out->number + strtoull(*symbol + *length, &end, 0));
		return *length && !isdigit((u8) * *symbol) && streq(end, "(%rip)");
	}
	at = end + 1;
	if (*end != '(' || !register_take(&at, &out->base) || out->base == ARCH_IP)
		return false;
	if (*at == ',') {
		at++;
		if (!register_take(&at, &out->index))
			return false;
	}
	if (at[0] == ',' && at[1] && strchr("1248", at[1])) {
		out->scale = at[1] - '0';
		at += 2;
	}
	return streq(at, ")");
}

static bool decode(int machine, const u8 *code, size_t size, ZydisDecodedInstruction *i,
		   ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT])
{
	ZydisDecoder decoder;

	if (machine == ARCH_MACHINE_32)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (operands)
		return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, i, operands));
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, i));
}

static bool is_by_ip(const ZydisDecodedInstruction *i)
{
	return i->machine_mode == ZYDIS_MACHINE_MODE_LONG_64 &&
	       (i->attributes & ZYDIS_ATTRIB_HAS_MODRM) && i->raw.modrm.mod == 0 &&
	       i->raw.modrm.rm == 5;
}

size_t arch_addresses_taken(const u8 *code, size_t size, u64 address, u64 *out, size_t room)
{
	ZydisDecodedInstruction i;
	size_t count = 0, at = 0;

	while (count < room && decode(ARCH_MACHINE, code + at, size - at, &i, NULL)) {
		at += i.length;
		if (i.mnemonic == ZYDIS_MNEMONIC_LEA && is_by_ip(&i))
			out[count++] = address + at + i.raw.disp.value;
		/* Code that is not position-independent has addresses as constants. */
		else if (i.mnemonic == ZYDIS_MNEMONIC_MOV && i.raw.imm[0].size >= 32)
			out[count++] = i.raw.imm[0].value.u;
	}
	return count;
}

#define IS_AMONG(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)

static bool has_prefix(const ZydisDecodedInstruction *i, const char *bytes)
{
	for (int n = 0; n < i->raw.prefix_count; n++)
		if (strchr(bytes, i->raw.prefixes[n].value))
			return true;
	return false;
}

/* The kernel refuses by one byte: segment pops, ports, interrupts, and 32-bit-only opcodes. */
static bool opcode_is_refused(const ZydisDecodedInstruction *i)
{
	if (IS_AMONG(i->opcode, "\x07\x17\x1f\x6c\x6d\x6e\x6f\xcc\xcd\xce\xcf\xe4\xe5\xe6\xe7"
				"\xec\xed\xee\xef\xf1\xf4\xfa\xfb"))
		return true;
	return i->machine_mode == ZYDIS_MACHINE_MODE_LONG_64 &&
	       IS_AMONG(i->opcode,
			"\x06\x0e\x16\x1e\x27\x2f\x37\x3f\x60\x61\x62\x82\x9a\xd4\xd5\xd6\xea");
}

/* The kernel's decoder knows these extensions, but not AMD's own, nor always the newest. */
static bool extension_is_known(const ZydisDecodedInstruction *i)
{
	static const u8 vectors[] = {
		ZYDIS_ISA_EXT_AVX,	 ZYDIS_ISA_EXT_AVX2, ZYDIS_ISA_EXT_AVX2GATHER,
		ZYDIS_ISA_EXT_AVXAES,	 ZYDIS_ISA_EXT_FMA,  ZYDIS_ISA_EXT_F16C,
		ZYDIS_ISA_EXT_BMI1,	 ZYDIS_ISA_EXT_BMI2, ZYDIS_ISA_EXT_AVX512EVEX,
		ZYDIS_ISA_EXT_AVX512VEX,
	};

	return memchr(vectors, i->meta.isa_ext, sizeof(vectors)) ||
	       (i->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
		i->meta.isa_ext != ZYDIS_ISA_EXT_SSE4A);
}

/* These go wrong when they are stepped in another place, or with the trap flag set. */
static bool resists_stepping(const ZydisDecodedInstruction *i)
{
	static const ZydisMnemonic mnemonics[] = {
		ZYDIS_MNEMONIC_PUSHF,	ZYDIS_MNEMONIC_PUSHFD,	 ZYDIS_MNEMONIC_PUSHFQ,
		ZYDIS_MNEMONIC_POPF,	ZYDIS_MNEMONIC_POPFD,	 ZYDIS_MNEMONIC_POPFQ,
		ZYDIS_MNEMONIC_SYSCALL, ZYDIS_MNEMONIC_SYSENTER, ZYDIS_MNEMONIC_XBEGIN,
	};

	for (size_t n = 0; n < ARRAY_SIZE(mnemonics); n++)
		if (i->mnemonic == mnemonics[n])
			return true;
	return i->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
}

static const char *hazard_of(const ZydisDecodedInstruction *i)
{
	const ZyanU64 repeats = ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE |
				ZYDIS_ATTRIB_HAS_REPNE;
	static const char mistaken[] = "\x90\x9a\x9d\xc2\xc3\xca\xcb\xe8\xe9\xea\xeb\xff";
	bool is_plain = i->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	bool is_vector = i->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;

	if (has_prefix(i, "\x26\x2e\x36\x3e\xf0") || !extension_is_known(i))
		return REFUSED;
	if ((is_plain || is_vector) &&
	    (opcode_is_refused(i) || (i->opcode == 0x8e && (is_vector || i->raw.modrm.reg == 2))))
		return REFUSED;
	/*
	 * The kernel takes the last opcode byte of a VEX or EVEX instruction for a whole opcode. So it
	 * skips some as jumps, calls or nops, and after others it fixes up the flags or the address
	 * wrongly.
	 */
	if (is_vector)
		return (i->opcode & 0xf0) == 0x70 || IS_AMONG(i->opcode, mistaken) ? MISRUN : NULL;
	if (i->raw.imm[0].is_relative && has_prefix(i, "\x66"))
		return REFUSED;
	/* The exchange of r8 and rax has the opcode of a nop, and is skipped as one. */
	if (resists_stepping(i) || (i->opcode == 0x90 && i->mnemonic == ZYDIS_MNEMONIC_XCHG))
		return MISRUN;
	if (i->attributes & repeats)
		return "a probe would hit at each of its rounds";
	return NULL;
}

static enum arch_flow flow_of(const ZydisDecodedInstruction *i)
{
	if (i->meta.category == ZYDIS_CATEGORY_CALL)
		return FLOW_CALL;
	if (i->meta.category == ZYDIS_CATEGORY_RET)
		return FLOW_RETURN;
	if (i->meta.category == ZYDIS_CATEGORY_COND_BR)
		return i->raw.imm[0].is_relative ? FLOW_BRANCH : FLOW_ON;
	if (i->mnemonic == ZYDIS_MNEMONIC_JMP && i->raw.imm[0].is_relative)
		return FLOW_JUMP;
	/* Compilers give the prefix "notrack" only to the jump of a switch. */
	if (i->mnemonic == ZYDIS_MNEMONIC_JMP)
		return has_prefix(i, "\x3e") ? FLOW_SWITCH : FLOW_COMPUTED;
	if (i->mnemonic == ZYDIS_MNEMONIC_UD2 || i->mnemonic == ZYDIS_MNEMONIC_HLT ||
	    i->mnemonic == ZYDIS_MNEMONIC_INT3)
		return FLOW_TRAP;
	return FLOW_ON;
}

static int register_offset(ZydisRegister r)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, r);

	if (r == ZYDIS_REGISTER_RIP)
		return ARCH_IP;
	if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
		return NO_REGISTER;
	return encoded[whole - ZYDIS_REGISTER_RAX];
}

static struct arch_place place_of(const ZydisDecodedInstruction *i, const ZydisDecodedOperand *o)
{
	if (o->type == ZYDIS_OPERAND_TYPE_REGISTER)
		return (struct arch_place){ 0, register_offset(o->reg.value),
					    .index = NO_REGISTER };
	/* At a probe, the instruction pointer is still at the instruction's start. */
	return (struct arch_place){ o->mem.disp.value + (is_by_ip(i) ? i->length : 0),
				    register_offset(o->mem.base), register_offset(o->mem.index),
				    o->mem.scale, true };
}

static void effects_find(const ZydisDecodedInstruction *i, const ZydisDecodedOperand *operands,
			 struct arch_instruction *out)
{
	out->changes = REGISTER_BIT(AT(eflags));
	/* A system call may change anything. */
	if (i->meta.category == ZYDIS_CATEGORY_SYSCALL ||
	    i->meta.category == ZYDIS_CATEGORY_INTERRUPT)
		out->changes = ~0ULL;
	for (const ZydisDecodedOperand *o = operands; o < operands + i->operand_count; o++) {
		if (!(o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		out->stores |= o->type == ZYDIS_OPERAND_TYPE_MEMORY;
		if (o->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    register_offset(o->reg.value) != NO_REGISTER)
			out->changes |= REGISTER_BIT(register_offset(o->reg.value));
	}
}

static void stack_change_find(const ZydisDecodedInstruction *i, struct arch_instruction *out)
{
	bool is_wide = i->raw.rex.W && i->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
	/* An opcode writes ModRM's "reg" or its "rm". Register 4 is rsp, and 5 is rbp. */
	int reg = i->raw.modrm.reg + 8 * i->raw.rex.R, rm = i->raw.modrm.rm + 8 * i->raw.rex.B;
	bool to_reg = is_wide && IS_AMONG(i->opcode, "\x03\x2b\x8b\x8d");
	bool to_rm = is_wide && i->raw.modrm.mod == 3 &&
		     IS_AMONG(i->opcode, "\x01\x29\x81\x83\x87\x89");
	bool is_leave = i->mnemonic == ZYDIS_MNEMONIC_LEAVE;

	if (i->meta.category == ZYDIS_CATEGORY_PUSH || i->meta.category == ZYDIS_CATEGORY_POP ||
	    is_leave)
		out->pushes = i->meta.category == ZYDIS_CATEGORY_PUSH ? 8 : -8;
	else if (to_rm && rm == 4 && i->raw.imm[0].size && (reg == 0 || reg == 5)) /* add, sub */
		out->pushes = (s32)(reg ? i->raw.imm[0].value.s : -i->raw.imm[0].value.s);
	else
		out->loses_sp = (to_reg && reg == 4) || (to_rm && rm == 4);
	out->pops_fp = is_leave ||
		       (i->mnemonic == ZYDIS_MNEMONIC_POP && i->opcode == 0x5d && !i->raw.rex.B);
	out->sets_fp_to_sp = to_rm && i->opcode == 0x89 && rm == 5 && reg == 4;
	out->sets_sp_by_fp = is_leave ||
			     (out->loses_sp && (to_reg ? rm == 5 : i->opcode == 0x89 && reg == 5));
	if (out->sets_sp_by_fp && i->opcode == 0x8d)
		out->pushes = (s32)-i->raw.disp.value;
}

bool arch_decode(int machine, const u8 *code, size_t size, u64 address,
		 struct arch_instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction i;

	if (!decode(machine, code, size, &i, NULL))
		return false;
	*out = (struct arch_instruction){ .address = address,
					  .length = i.length,
					  .flow = flow_of(&i),
					  .is_nop = i.mnemonic == ZYDIS_MNEMONIC_NOP,
					  .hazard = hazard_of(&i) };
	stack_change_find(&i, out);
	/* From Linux 6.18 the probe on such a nop becomes a call. */
	out->may_become_call = !out->hazard && out->is_nop && (i.length == 5 || i.length == 10);
	if (out->may_become_call)
		out->hazard = "a probe could overwrite what lies below the stack pointer";
	if (i.raw.imm[0].is_relative)
		out->target = address + i.length + i.raw.imm[0].value.s;
	if (is_by_ip(&i))
		out->mentions = address + i.length + i.raw.disp.value;
	if (!out->hazard && out->flow != FLOW_COMPUTED)
		return true;
	if (!decode(machine, code, size, &i, operands))
		return false;
	effects_find(&i, operands, out);
	if (out->flow == FLOW_COMPUTED) {
		out->destination = place_of(&i, operands);
		out->slot = out->mentions;
	}
	return true;
}
