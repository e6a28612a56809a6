// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the instruction that gets the breakpoint for a place that the user asked for. */
#include "source/uprobe/analysis.h"

/* If the file does not give a function's size, this many bytes are decoded past the place. */
#define LOOKAHEAD 64
/* A Go function checks its stack within this many instructions. */
#define GO_CHECK_MAX 8

/* Returns the nearest address at or below this one where an instruction is known to start. */
static u64 boundary_before(struct user_code *c, u64 address)
{
	GElf_Shdr header;
	u64 nearest = 0;

	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(c->elf.elf, s), &header);)
		if ((header.sh_flags & SHF_EXECINSTR) && address - header.sh_addr < header.sh_size)
			nearest = header.sh_addr;
	vec_for_each(frame, &c->frames)
		if (frame->address <= address)
			nearest = max(nearest, frame->address);
	vec_for_each(symbol, &c->binary.symbols)
		if (user_code_address(c, symbol->offset) <= address)
			nearest = max(nearest, user_code_address(c, symbol->offset));
	return nearest;
}

/* Decodes up to the address in steps, since a stripped program may have no boundary nearby. */
static int stepwise_decode(struct user_code *c, u64 from, u64 address, instruction_list *out)
{
	const u64 step = 1 << 16;

	while (from && address - from > 2 * step) {
		if (user_code_decode(c, from, step, out))
			return -ENOMEM;
		if (!instruction_at(out, from + step - 1))
			return 0;
		from = out->items[out->count - 1].address;
		out->count = 0;
	}
	return user_code_decode(c, from, address - from + LOOKAHEAD, out);
}

static int inside_refuse(const struct user_place *place, const struct arch_instruction *i,
			 u64 address, struct diag *d)
{
	bool has_symbol = place->in_function;
	u64 start = (has_symbol ? place->in_function : place->offset) - (address - i->address);

	diag_set(
		d, EINVAL, 0,
		"that is inside an instruction, which a probe would corrupt; the boundaries on either side are ");
	if (has_symbol)
		diag_append(d, "%s+%llu (0x%llx) and %s+%llu (0x%llx)", place->name, start, start,
			    place->name, start + i->length, start + i->length);
	else
		diag_append(d, "0x%llx and 0x%llx", start, start + i->length);
	return diag_code(d);
}

/* Returns whether the code there only calls Go's runtime, and then restarts the function. */
static bool grows_stack(const instruction_list *code, u64 address)
{
	const struct arch_instruction *i = instruction_at(code, address);

	while (i && i < code->items + code->count - 1 &&
	       (i->flow == FLOW_ON || i->flow == FLOW_CALL))
		i++;
	return i && i->flow == FLOW_JUMP && i->target == code->items->address;
}

/* Skips Go's stack check, because that runs twice in a call whose stack has to grow. */
static const struct arch_instruction *stack_check_pass(const instruction_list *code)
{
	const struct arch_instruction *after = code->items;

	for (size_t n = 0; n < GO_CHECK_MAX && n + 1 < code->count; n++) {
		const struct arch_instruction *i = &code->items[n];

		if (i->flow == FLOW_BRANCH && grows_stack(code, i->target))
			after = i + 1;
		else if (i->flow != FLOW_ON)
			break;
	}
	return after;
}

/* The next instruction can take the breakpoint if it runs just as often, and in the same frame. */
static bool can_pass(const instruction_list *code, const struct arch_instruction *i)
{
	const u64 frame = REGISTER_BIT(ARCH_SP) | (ARCH_LINK ? REGISTER_BIT(ARCH_LINK) : 0);
	const struct arch_instruction *next = i + 1;

	if (i->flow != FLOW_ON || (i->changes & frame) || next == code->items + code->count)
		return false;
	vec_for_each(jump, code)
		if (jump->target - next->address < next->length)
			return false;
	return true;
}

static int breakpoint_find(const instruction_list *code, u64 address, bool is_whole,
			   struct user_place *place, struct diag *d)
{
	const struct arch_instruction *asked = instruction_at(code, address), *i = asked;

	if (!i)
		return diag_fail(
			d, EINVAL, 0,
			"the code up to there cannot be decoded, so a probe might corrupt it");
	if (i->address != address)
		return inside_refuse(place, i, address, d);
	if (place->is_entry && place->convention >= CONVENTION_GO)
		i = stack_check_pass(code);
	if (i != asked)
		place->changed = ARCH_GO_SCRATCH;
	for (; i->hazard; i++) {
		if (!is_whole || !can_pass(code, i))
			return diag_fail(d, EINVAL, 0,
					 "no probe can go on the instruction at 0x%llx, since %s, "
					 "and no other can stand for it",
					 place->offset + (i->address - address), i->hazard);
		place->changed |= i->changes;
		place->has_stored |= i->stores;
	}
	place->moved = i->address - address;
	return 0;
}

int breakpoint_choose(struct user_code *c, struct user_place *place, struct diag *d)
{
	instruction_list code = {};
	struct extent function;
	u64 address;
	int ret;

	if (!user_code_has_offset(c, place->offset))
		return diag_fail(d, EINVAL, 0, "offset 0x%llx is not in the file's code",
				 place->offset);
	address = user_code_address(c, place->offset);
	function = user_code_extent(c, address);
	/* The extent of a signal's return code starts a byte early, so trust the symbol instead. */
	if (place->is_entry && function.size) {
		function.size -= address - function.address;
		function.address = address;
	}
	if (function.size)
		ret = user_code_decode(c, function.address, function.size, &code);
	else
		ret = stepwise_decode(c, place->is_entry ? address : boundary_before(c, address),
				      address, &code);
	ret = ret ? diag_no_memory(d) : breakpoint_find(&code, address, function.size, place, d);
	vec_free(&code);
	return ret;
}
