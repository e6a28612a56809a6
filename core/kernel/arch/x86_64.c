// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/arch/arch.h"

#define AT(member) offsetof(struct pt_regs, member)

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

struct arch_call arch_call_begin(struct ctype result)
{
	/* The caller passes the address for a result in memory in the first register. */
	return (struct arch_call){ .registers = arch_passes_in_memory(result) };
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

size_t arch_call_rules_length(int machine, const u8 *rules, size_t size)
{
	/* These are "def_cfa SP, one word" and "offset IP, one word below". */
	static const u8 wide[] = { 0x0c, 7, 8, 0x90, 1 }, narrow[] = { 0x0c, 4, 4, 0x88, 1 };
	const u8 *wanted = machine == ARCH_MACHINE_32 ? narrow : wide;

	return size >= sizeof(wide) && !memcmp(rules, wanted, sizeof(wide)) ? sizeof(wide) : 0;
}

int arch_dwarf_register(int machine, u64 number)
{
	static const u8 wide[] = { AT(rax), AT(rdx), AT(rcx), AT(rbx), AT(rsi), AT(rdi),
				   AT(rbp), AT(rsp), AT(r8),  AT(r9),  AT(r10), AT(r11),
				   AT(r12), AT(r13), AT(r14), AT(r15) };
	static const u8 narrow[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx),
				     AT(rsp), AT(rbp), AT(rsi), AT(rdi) };

	if (machine == ARCH_MACHINE_32)
		return number < ARRAY_SIZE(narrow) ? narrow[number] : -1;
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
