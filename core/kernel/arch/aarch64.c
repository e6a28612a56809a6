// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/arch/aarch64.h"
#include "kernel/arch/arch.h"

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

struct arch_call arch_call_begin(struct ctype result)
{
	/* The address for a large result is passed in x8, which carries no argument. */
	return (struct arch_call){};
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

size_t arch_call_rules_length(int machine, const u8 *rules, size_t size)
{
	/* This is "def_cfa SP, 0". The return address is still in its register. */
	static const u8 entry[] = { 0x0c, 31, 0 };

	return size >= sizeof(entry) && !memcmp(rules, entry, sizeof(entry)) ? sizeof(entry) : 0;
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
