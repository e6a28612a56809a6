// SPDX-License-Identifier: GPL-2.0-only
/* Where the breakpoint goes for a place that was asked for. */
#include "source/uprobe/survey.h"

/* Where the file does not say what a function spans, so much is decoded past the place. */
#define LOOKAHEAD 64
/* Go checks the stack within so many instructions. */
#define GO_CHECK_MAX 8

/* The nearest address below at which an instruction is known to start. */
static u64 boundary_before(struct user_code *c, u64 address)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	u64 nearest = 0;

	while ((section = elf_nextscn(c->elf.elf, section)) && gelf_getshdr(section, &header))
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

/* Decodes up to the address in steps, since a stripped program may be one long stretch. */
static int stretch_decode(struct user_code *c, u64 from, u64 address, instruction_list *out)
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

/* Whether the code there only calls the runtime, and then begins the function again. */
static bool grows_stack(const instruction_list *code, u64 address)
{
	const struct arch_instruction *i = instruction_at(code, address);

	while (i && i < code->items + code->count - 1 &&
	       (i->flow == FLOW_ON || i->flow == FLOW_CALL))
		i++;
	return i && i->flow == FLOW_JUMP && i->target == code->items->address;
}

/* A Go function whose stack has to grow runs its first instructions twice. */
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

static bool is_jumped_to(const instruction_list *code, const struct arch_instruction *place)
{
	vec_for_each(i, code)
		if (i->target - place->address < place->length)
			return true;
	return false;
}

/* The next instruction serves in its stead if it runs just as often, and in the same frame. */
static bool can_pass(const instruction_list *code, const struct arch_instruction *i)
{
	const u64 frame = REGISTER_BIT(ARCH_SP) | (ARCH_LINK ? REGISTER_BIT(ARCH_LINK) : 0);

	return i->flow == FLOW_ON && !(i->changes & frame) && i + 1 < code->items + code->count &&
	       !is_jumped_to(code, i + 1);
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

int place_settle(struct user_code *c, struct user_place *place, struct diag *d)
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
	/* That of a signal's return starts a byte early, so a symbol is the surer boundary. */
	if (place->is_entry && function.size) {
		function.size -= address - function.address;
		function.address = address;
	}
	if (function.size)
		ret = user_code_decode(c, function.address, function.size, &code);
	else
		ret = stretch_decode(c, place->is_entry ? address : boundary_before(c, address),
				     address, &code);
	ret = ret ? diag_no_memory(d) : breakpoint_find(&code, address, function.size, place, d);
	vec_free(&code);
	return ret;
}
