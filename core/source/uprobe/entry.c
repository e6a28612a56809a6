// SPDX-License-Identifier: GPL-2.0-only
/* Chooses the instruction that gets the breakpoint for a place that the user asked for. */
#include "source/uprobe/analysis.h"

/* If the file does not give a function's size, this many bytes are decoded past the place. */
#define LOOKAHEAD 64
/* A Go function checks its stack within this many instructions. */
#define GO_CHECK_MAX 8

/*
 * Decodes from the nearest address where an instruction is known to start. It goes in steps, since
 * a stripped program may have no such boundary nearby.
 */
static int stepwise_decode(struct user_code *c, u64 address, instruction_list *out)
{
	const u64 step = 1 << 16;
	GElf_Shdr header;
	u64 from = user_code_section(c, address, &header) ? header.sh_addr : 0;

	vec_for_each(frame, &c->frames)
		if (frame->address <= address)
			from = max(from, frame->address);
	vec_for_each(symbol, &c->binary.symbols)
		if (user_code_address(c, symbol->offset) <= address)
			from = max(from, user_code_address(c, symbol->offset));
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

static int inside_refuse(const struct user_place *place, u64 depth, u64 length, struct diag *d)
{
	u64 start = (place->in_function ?: place->offset) - depth, end = start + length;

	diag_set(d, EINVAL, 0, "that is inside an instruction, which a probe would corrupt; ");
	if (place->in_function)
		diag_append(
			d,
			"the boundaries on either side are %s+%llu (0x%llx) and %s+%llu (0x%llx)",
			place->name, start, start, place->name, end, end);
	else
		diag_append(d, "the boundaries on either side are 0x%llx and 0x%llx", start, end);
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

int breakpoint_choose(struct user_code *c, struct user_place *place, struct diag *d)
{
	instruction_list code __cleanup(vec_free) = {};
	const struct arch_instruction *i;
	struct extent function;
	u64 address;
	int ret;

	if (!user_code_has_offset(c, place->offset))
		return diag_fail(d, EINVAL, 0, "offset 0x%llx is not in the file's code",
				 place->offset);
	address = user_code_address(c, place->offset);
	function = user_code_extent(c, address);
	/* The extent of a signal's return code starts a byte early, so trust the symbol instead. */
	if (place->is_entry && function.size)
		function.size -= address - function.address;
	if (place->is_entry)
		ret = user_code_decode(c, address, function.size ?: LOOKAHEAD, &code);
	else if (function.size)
		ret = user_code_decode(c, function.address, function.size, &code);
	else
		ret = stepwise_decode(c, address, &code);
	if (ret)
		return diag_no_memory(d);

	i = instruction_at(&code, address);
	if (!i)
		return diag_fail(
			d, EINVAL, 0,
			"the code up to there cannot be decoded, so a probe might corrupt it");
	if (i->address != address)
		return inside_refuse(place, address - i->address, i->length, d);
	if (place->is_entry && place->convention >= CONVENTION_GO)
		i = stack_check_pass(&code);
	if (i->address != address)
		place->changed = ARCH_GO_SCRATCH;
	for (; i->hazard; i++) {
		if (!function.size || !can_pass(&code, i))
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
