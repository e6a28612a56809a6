// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the code of a program or library, to decide where a uprobe is harmless. The kernel puts a
 * breakpoint at any offset that it is given, and runs some instructions wrongly under one.
 */
#include "source/uprobe/analysis.h"

#define RESOLVER_BYTES_MAX 4096
/* If the file does not give a function's size, this many bytes are decoded past the place. */
#define LOOKAHEAD 64
/* A Go function checks its stack within this many instructions. */
#define GO_CHECK_MAX 8

int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d)
{
	char real[PATH_MAX];

	c->path = path;
	if (elf_file_open(&c->elf, fd, budget_limit, path, d))
		return diag_code(d);
	c->is_32_bits = c->elf.header.e_machine == ARCH_MACHINE_32;
	if (!c->is_32_bits && c->elf.header.e_machine != ARCH_MACHINE)
		return diag_fail(d, ENOEXEC, 0, "%s is for another kind of processor", path);
	c->is_go = elf_file_is_go(&c->elf);
	if (binary_read(&c->binary, &c->elf, "", realpath(path, real) ?: path, d))
		return diag_code(d);
	return frame_ranges_read(&c->elf, &c->frames) ? diag_no_memory(d) : 0;
}

void user_code_close(struct user_code *c)
{
	unwind_table_free(&c->rules);
	vec_free(&c->slots);
	vec_free(&c->exports);
	vec_free(&c->frames);
	binary_free(&c->binary);
	elf_file_close(&c->elf);
}

u64 user_code_address(const struct user_code *c, u64 offset)
{
	const struct binary_segment *segment = binary_segment(&c->binary, offset);

	return offset - segment->offset + segment->address;
}

/* Finds the header of the section of code that has the address. Returns false if none has it. */
static bool section_find(struct user_code *c, u64 address, GElf_Shdr *out)
{
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(c->elf.elf, s), out);)
		if ((out->sh_flags & SHF_EXECINSTR) && address - out->sh_addr < out->sh_size)
			return true;
	return false;
}

/* Some linkers put constants and headers in the executable segment. */
bool user_code_has_offset(struct user_code *c, u64 offset)
{
	if (!binary_segment(&c->binary, offset))
		return false;
	return section_find(c, user_code_address(c, offset), &(GElf_Shdr){}) ||
	       !c->elf.header.e_shnum;
}

u64 user_code_offset(struct user_code *c, u64 address)
{
	const struct binary_segment *segment = binary_segment_at(&c->binary, address);
	u64 offset = segment ? address - segment->address + segment->offset : 0;

	return segment && user_code_has_offset(c, offset) ? offset : 0;
}

bool user_code_is_go_at(const struct user_code *c, u64 address)
{
	return c->is_go && !frame_range_find(&c->frames, address);
}

struct extent user_code_extent(struct user_code *c, u64 address)
{
	const struct frame_range *frame = frame_range_find(&c->frames, address);
	u64 offset = user_code_offset(c, address);
	const struct binary_symbol *symbol = binary_find(&c->binary, offset);
	bool is_cold = symbol && strstr(symbol->name, ".cold");
	const char *section = "";
	GElf_Shdr header;

	if (c->elf.section_names && section_find(c, address, &header))
		section = elf_name(c->elf.section_names, header.sh_name);
	if (skip_prefix(section, ".plt") || streq(section, ".iplt") || (!frame && !symbol))
		return (struct extent){ address, 0, true };
	if (frame)
		return (struct extent){ frame->address, frame->size,
					frame->starts_as_called && !is_cold };
	return (struct extent){ address - (offset - symbol->offset), symbol->size, !is_cold };
}

int user_code_decode(struct user_code *c, u64 address, u64 size, instruction_list *out)
{
	return arch_decode_range(c->elf.header.e_machine, c->elf.fd, user_code_offset(c, address),
				 address, size, out);
}

static int address_order(const void *key, const void *item)
{
	const struct arch_instruction *i = item;
	u64 address = *(const u64 *)key;

	return address < i->address ? -1 : address - i->address >= i->length;
}

const struct arch_instruction *instruction_at(const instruction_list *list, u64 address)
{
	return vec_search(list, &address, address_order);
}

void implementations_find(struct user_code *c, u64 resolver, struct callees *out)
{
	struct extent own = user_code_extent(c, resolver);
	u64 taken[IMPLEMENTATIONS_MAX];
	u8 code[RESOLVER_BYTES_MAX];
	ssize_t size = pread(c->elf.fd, code, min(own.size, sizeof(code)),
			     (off_t)user_code_offset(c, resolver));
	size_t count = 0;

	if (size > 0 && !c->is_32_bits && own.address == resolver)
		count = arch_addresses_taken(code, size, resolver, taken, ARRAY_SIZE(taken));
	for (size_t i = 0; i < count && out->count < IMPLEMENTATIONS_MAX; i++) {
		struct extent function = user_code_extent(c, taken[i]);

		if (user_code_offset(c, taken[i]) && function.size && function.address == taken[i])
			out->addresses[out->count++] = taken[i];
	}
}

/*
 * Decodes from the nearest address where an instruction is known to start. It goes in steps, since
 * a stripped program may have no such boundary nearby.
 */
static int stepwise_decode(struct user_code *c, u64 address, instruction_list *out)
{
	const u64 step = 1 << 16;
	GElf_Shdr header;
	u64 from = section_find(c, address, &header) ? header.sh_addr : 0;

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

	diag_set(d, EINVAL, 0,
		 "that is inside an instruction, which a probe would corrupt; "
		 "the boundaries on either side are ");
	if (place->in_function)
		diag_append(d, "%s+%llu (0x%llx) and %s+%llu (0x%llx)", place->name, start, start,
			    place->name, end, end);
	else
		diag_append(d, "0x%llx and 0x%llx", start, end);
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
