// SPDX-License-Identifier: GPL-2.0-only
/* The decoder of user code predicts what arch/arm64/kernel/probes would do to each instruction. */
#include "kernel/arch/aarch64.h"
#include "kernel/arch/arch.h"

#define REFUSED "the kernel takes no probe on it"
#define NOP 0xd503201f
/* The architecture promises progress to an exclusive pair only within so many instructions. */
#define EXCLUSIVE_MAX 32

/* clang-format off */
#define X(n) { "x" #n, "x" #n, "w" #n, (n) * sizeof(u64) }

const struct arch_register arch_registers[] = {
	X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9),
	X(10), X(11), X(12), X(13), X(14), X(15), X(16), X(17), X(18), X(19),
	X(20), X(21), X(22), X(23), X(24), X(25), X(26), X(27), X(28),
	{ "x29", "fp", "w29", 29 * sizeof(u64) },
	{ "x30", "lr", "w30", ARCH_LINK },
	{ "sp", "sp", "wsp", ARCH_SP },
	{ "pc", "ip", "pc", ARCH_IP },
	{ "pstate", "flags", "pstate", ARCH_IP + sizeof(u64) },
	{},
};
/* clang-format on */

bool arch_passes_in_memory(struct ctype type)
{
	return ctype_size(type) > 2 * sizeof(u64);
}

/* Tells whether the type is or contains an integer of 16 bytes, and so has that alignment. */
static bool is_wide(struct ctype type)
{
	const struct btf_type *bare = ctype_bare(type);
	struct member first;

	if (ctype_size(type) != 2 * sizeof(u64))
		return false;
	if (btf_is_array(bare))
		return is_wide(ctype_element(type));
	for (int i = 0; btf_is_composite(bare) && i < btf_vlen(bare); i++) {
		ctype_member_at(type, i, &first);
		if (is_wide(first.type))
			return true;
	}
	return btf_is_int(bare);
}

u32 arch_call_next(struct arch_call *call, struct ctype type)
{
	u32 words = type.btf && !arch_passes_in_memory(type) ? ALIGN(ctype_size(type), 8) / 8 : 1;
	u32 alignment = is_wide(type) ? 2 : 1;

	call->registers = ALIGN(call->registers, alignment) + words;
	if (call->registers <= ARCH_REGISTER_ARGS)
		return call->registers - words;
	/* An argument that does not fit whole goes on the stack, and so do all later ones. */
	call->stack_words = ALIGN(call->stack_words, alignment) + words;
	return ARCH_REGISTER_ARGS + call->stack_words - words;
}

bool arch_fits_trampoline(struct ctype proto)
{
	const struct btf_type *bare = ctype_bare(proto);
	struct arch_call call = {};
	u32 packed = 0;

	for (int i = 0; i < btf_vlen(bare); i++) {
		struct ctype type = ctype_at(proto, btf_params(bare)[i].type);

		if (arch_passes_in_memory(type) || arch_call_next(&call, type) != packed)
			return false;
		packed += ALIGN(ctype_size(type), 8) / 8;
	}
	return true;
}

int arch_dwarf_register(int machine, u64 number)
{
	return number <= ARCH_SP / sizeof(u64) ? (int)(number * sizeof(u64)) : -1;
}

static bool register_take(const char **at, s16 *offset)
{
	size_t length = strcspn(*at, ",]");
	const struct arch_register *r = arch_register_find(*at, length);

	*at += length;
	*offset = (s16)(r ? (int)r->offset : NO_REGISTER);
	return r;
}

/* Parses "REGISTER", "NUMBER", "[BASE]", "[BASE, NUMBER]" or "[BASE, INDEX{, lsl SHIFT}]". */
bool arch_operand_parse(const char *text, struct arch_place *out, const char **symbol,
			size_t *length)
{
	const char *at = text + (*text == '[');
	char *end;

	*out = (struct arch_place){ 0, NO_REGISTER, NO_REGISTER, 1, *text == '[' };
	if (!register_take(&at, &out->base)) {
		out->number = (s64)strtoull(text + (*text == '#'), &end, 0);
		return end > text + (*text == '#') && !*end;
	}
	if (!out->in_memory)
		return !*at;
	if (skip_prefix(at, ", x")) {
		at += strlen(", ");
		if (!register_take(&at, &out->index))
			return false;
		if (skip_prefix(at, ", lsl ") && at[6] >= '0' && at[6] <= '3') {
			out->scale = 1 << (at[6] - '0');
			at += strlen(", lsl 0");
		}
	} else if (skip_prefix(at, ", ")) {
		out->number = strtoll(at + 2 + (at[2] == '#'), &end, 0);
		at = end;
	}
	return streq(at, "]");
}

/* Returns width bits of the instruction from bit "first" on, extended by their sign. */
static s64 field_of(u32 instruction, int first, int width)
{
	return (s64)((u64)instruction << (64 - first - width)) >> (64 - width);
}

static bool is_adrp(u32 i)
{
	return (i & 0x9f000000) == 0x90000000;
}

static u64 adr_value(u32 i, u64 address)
{
	s64 distance = field_of(i, 5, 19) * 4 + (i >> 29 & 3);

	return is_adrp(i) ? (address & ~0xfffULL) + distance * 4096 : address + distance;
}

/* An address is taken by an ADR, or by an ADRP for the page and a later ADD to that register. */
size_t arch_addresses_taken(const u8 *code, size_t size, u64 address, u64 *out, size_t room)
{
	u64 pages[32] = {};
	size_t count = 0;
	u32 i;

	for (size_t at = 0; count < room && at + sizeof(i) <= size; at += sizeof(i)) {
		memcpy(&i, code + at, sizeof(i));
		if ((i & 0x9f000000) == 0x10000000) /* ADR */
			out[count++] = adr_value(i, address + at);
		else if (is_adrp(i))
			pages[i & 31] = adr_value(i, address + at);
		else if ((i & 0xffc00000) == 0x91000000)
			out[count++] = pages[i >> 5 & 31] + (i >> 10 & 0xfff);
	}
	return count;
}

/* Matches LDXR, STXR and their kin, but not CASP, which has its encoding among theirs. */
static bool is_exclusive(u32 i, bool load)
{
	bool is_casp = (i & 0x80200000) == 0x00200000;

	return (i & 0x3fc00000) == (load ? 0x08400000U : 0x08000000U) && !is_casp;
}

static bool is_literal_load(u32 i)
{
	return (i & 0x3b000000) == 0x18000000;
}

static bool is_refused(u32 i)
{
	static const u32 classes[][2] = {
		{ 0xff000000, 0xd4000000 }, /* SVC, BRK and other exceptions */
		{ 0xfff8f01f, 0xd500401f }, /* MSR of a constant */
		{ 0xfff00000, 0xd5100000 }, /* MSR of a register */
		{ 0xffffffe0, 0xd53b4220 }, /* MRS of DAIF */
		{ 0x3f800000, 0x08000000 }, /* exclusives and CASP */
		{ 0x3b200c00, 0x19000400 }, /* CPY and SET */
		{ 0xff000010, 0x54000010 }, /* BC.cond, which the kernel does not know to branch */
		{ 0x7e000000, 0x74000000 }, /* CB.cond, likewise */
		{ 0xffff0000, 0x00000000 }, /* UDF */
	};
	/* The kernel steps a nop, BTI, XPACLRI and the signing of a pointer, and no other hint. */
	static const u8 steppable[] = { 0, 7, 8, 10, 24, 25, 26, 27, 32, 34, 36, 38 };
	bool is_by_register = (i & 0xfe000000) == 0xd6000000, is_hint = (i & 0xfffff01f) == NOP;

	for (size_t n = 0; n < ARRAY_SIZE(classes); n++)
		if ((i & classes[n][0]) == classes[n][1])
			return true;
	/* Of the branches by register, the kernel knows only plain BR, BLR and RET. */
	if (is_by_register && (i & 0xff9ffc1f) != 0xd61f0000)
		return true;
	return is_literal_load(i) ||
	       (is_hint && !memchr(steppable, (int)(i >> 5 & 127), sizeof(steppable)));
}

static void flow_find(u32 i, struct arch_instruction *out)
{
	static const enum arch_flow by_register[] = { FLOW_COMPUTED, FLOW_CALL, FLOW_RETURN,
						      FLOW_TRAP };
	int first = 5, width = 0;

	out->flow = FLOW_BRANCH;
	if ((i & 0x7c000000) == 0x14000000) {
		out->flow = i >> 31 ? FLOW_CALL : FLOW_JUMP;
		first = 0;
		width = 26;
	} else if ((i & 0xff000000) == 0x54000000 || (i & 0x7e000000) == 0x34000000) {
		width = 19;
	} else if ((i & 0x7e000000) == 0x36000000) {
		width = 14;
	} else if ((i & 0x7e000000) == 0x74000000) {
		width = 9;
	} else if ((i & 0xfe000000) == 0xd6000000) {
		out->flow = by_register[i >> 21 & 3];
		out->destination = (struct arch_place){ 0, (s16)((i >> 5 & 31) * sizeof(u64)),
							NO_REGISTER, 0, false };
	} else {
		out->flow = !(i >> 16) || (i & 0xffe0001f) == 0xd4200000 ? FLOW_TRAP : FLOW_ON;
	}
	if (width)
		out->target = out->address + field_of(i, first, width) * 4;
}

/* An entry of the PLT is "adrp x16; ldr x17, [x16, N]; add x16; br x17". */
static u64 slot_follow(u32 i, const struct arch_instruction *before, u64 address)
{
	if (is_adrp(i) && (i & 31) == 16)
		return adr_value(i, address);
	if ((i & 0xffc003ff) == 0xf9400211 && before->slot)
		return before->slot + (i >> 10 & 0xfff) * sizeof(u64);
	return (i & 0xffc003ff) == 0x91000210 || i == 0xd61f0220 ? before->slot : 0;
}

bool arch_decode(int machine, const u8 *code, size_t size, u64 address,
		 struct arch_instruction *out)
{
	const struct arch_instruction before = *out;
	u32 i;

	if (size < sizeof(i) || address % sizeof(i))
		return false;
	memcpy(&i, code, sizeof(i));
	*out = (struct arch_instruction){ .address = address,
					  .length = sizeof(i),
					  .is_nop = i == NOP,
					  .hazard = is_refused(i) ? REFUSED : NULL,
					  .changes = ~0ULL,
					  .slot = slot_follow(i, &before, address) };
	flow_find(i, out);
	if (is_literal_load(i))
		out->changes = REGISTER_BIT((i & 31) * sizeof(u64));
	/* A trap between an exclusive load and its store fails the store, in every retry. */
	if (before.exclusive_left)
		out->hazard = "it lies in an atomic sequence, which a probe would keep from ending";
	if (is_exclusive(i, true))
		out->exclusive_left = EXCLUSIVE_MAX;
	else if (before.exclusive_left && !is_exclusive(i, false))
		out->exclusive_left = before.exclusive_left - 1;
	return true;
}
