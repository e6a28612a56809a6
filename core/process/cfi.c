// SPDX-License-Identifier: GPL-2.0-only
/*
 * This reads the entries of .eh_frame and .debug_frame, and runs their instructions.
 *
 * libdw's dwarf_cfi_addrframe() starts over for each address, and takes whatever memory a file asks
 * for. This interpreter makes one pass, and follows only the registers that a walk needs.
 */
#include <dwarf.h>

#include "kernel/arch/arch.h"
#include "kernel/ksyms.h"
#include "process/cfi.h"

#define REMEMBERED_MAX 8
#define PLT_ENTRY 16
#define OPCODE_MASK 0xc0
/* Every compiler encodes a function's address in this way. */
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
/* A CIE is parsed again for each function, so its size is limited, far above what it needs. */
#define CIE_BYTES_MAX 256
#define WORD_SIZE(sink) ((sink)->machine == ARCH_MACHINE_32 ? ARCH_WORD_32 : (int)sizeof(u64))

struct state {
	struct rule rule;
	u8 pushed_at; /* in a PLT: from this byte of each entry on, the CFA is a word further */
};

struct run {
	const Dwarf_CIE *cie;
	struct rule_sink *sink;
	u64 address, end;
	struct state now, initial, remembered[REMEMBERED_MAX];
	size_t depth;
};

static const struct place unknown = { .base = BASE_UNKNOWN };

static struct place place_at(int base, s64 offset, bool is_stored)
{
	if (offset != (s32)offset)
		return unknown;
	return (struct place){ (s32)offset, base, is_stored, 0 };
}

struct rule rule_at_entry(int word_size)
{
	return (struct rule){
		.cfa = place_at(ARCH_SP / 8, ARCH_LINK ? 0 : word_size, false),
		.pc = ARCH_LINK ? place_at(ARCH_LINK / 8, 0, false) :
				  place_at(BASE_CFA, -word_size, true),
		.fp = place_at(ARCH_FP / 8, 0, false),
		/* A call overwrites the link register. */
		.spare = ARCH_LINK ? unknown : place_at(ARCH_SPARE / 8, 0, false),
	};
}

struct rule rule_of_frame(int base, s64 size, s64 link_slot, s64 fp_slot)
{
	struct rule rule = rule_at_entry(sizeof(u64));

	rule.cfa = place_at(base / 8, size, false);
	rule.pc = link_slot ? place_at(BASE_CFA, -link_slot, true) : rule.pc;
	rule.fp = fp_slot ? place_at(BASE_CFA, -fp_slot, true) : rule.fp;
	rule.spare = unknown;
	return rule;
}

struct rule rule_by_frame_pointer(int word_size)
{
	return (struct rule){ .kind = RULE_FRAME_POINTER,
			      .cfa = place_at(ARCH_FP / 8, 2L * word_size, false),
			      .pc = place_at(BASE_CFA, -word_size, true),
			      .fp = place_at(BASE_CFA, -2L * word_size, true),
			      .spare = unknown };
}

/* Takes a number of that many bytes. Bytes past the end count as zeros. */
u64 fixed_take(struct input *b, size_t size)
{
	u64 value = 0;

	size = min(size, (size_t)(b->end - b->at));
	memcpy(&value, b->at, size);
	b->at += size;
	return value;
}

s64 leb_take(struct input *b, bool is_signed)
{
	u64 value = 0, byte;
	int shift = 0;

	do {
		byte = fixed_take(b, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while ((byte & 0x80) && shift < 64);
	if (is_signed && (byte & 0x40) && shift < 64)
		value |= ~0ULL << shift;
	return (s64)value;
}

static s64 factored_take(const struct run *r, struct input *b, bool is_signed)
{
	return (s64)((u64)leb_take(b, is_signed) * r->cie->data_alignment_factor);
}

static struct input block_take(struct input *b)
{
	u64 size = leb_take(b, false);
	struct input block = { b->at, b->at + min(size, (u64)(b->end - b->at)) };

	b->at = block.end;
	return block;
}

static bool byte_accept(struct input *b, u8 byte)
{
	bool is_next = b->at < b->end && *b->at == byte;

	b->at += is_next;
	return is_next;
}

static int base_of(const struct run *r, u64 number)
{
	int offset = arch_dwarf_register(r->sink->machine, number);

	return offset < 0 ? BASE_UNKNOWN : offset / 8;
}

/* Takes the start of an expression, which must be a register plus a number. */
static struct place sum_take(const struct run *r, struct input *b)
{
	u64 number = fixed_take(b, 1) - DW_OP_breg0;

	if (number > DW_OP_breg31 - DW_OP_breg0)
		return unknown;
	return place_at(base_of(r, number), leb_take(b, true), false);
}

/* Linkers describe a PLT by adding "((ip & 15) >= N) << SHIFT". Returns N, or 0. */
static int plt_term(struct input b)
{
	const u8 *op = b.at;

	if (b.end - op != 9 || op[2] != DW_OP_lit15 || op[3] != DW_OP_and || op[5] != DW_OP_ge ||
	    op[7] != DW_OP_shl || op[8] != DW_OP_plus)
		return 0;
	return op[4] > DW_OP_lit0 && op[4] <= DW_OP_lit15 ? op[4] - DW_OP_lit0 : 0;
}

/* Sets the CFA from an expression. Signal frames and realigned stacks keep it in memory. */
static void cfa_express(struct run *r, struct input b)
{
	struct place cfa = sum_take(r, &b);
	u64 addend = 0;

	r->now.pushed_at = plt_term(b);
	cfa.is_stored = byte_accept(&b, DW_OP_deref);
	if (byte_accept(&b, DW_OP_plus_uconst))
		addend = leb_take(&b, false);
	cfa.addend = (short)addend;
	if (addend != (u64)cfa.addend || (b.at != b.end && !r->now.pushed_at))
		cfa = unknown;
	r->now.rule.cfa = cfa;
}

static void cfa_set(struct run *r, int base, s64 offset)
{
	r->now.rule.cfa = place_at(base, offset, false);
	r->now.pushed_at = 0;
}

/* Returns the state's place for a DWARF register, or NULL if the walk does not follow it. */
static struct place *place_in(const struct run *r, struct state *s, u64 number)
{
	if (number == r->cie->return_address_register)
		return &s->rule.pc;
	if (base_of(r, number) == ARCH_FP / 8)
		return &s->rule.fp;
	return !ARCH_LINK && base_of(r, number) == ARCH_SPARE / 8 ? &s->rule.spare : NULL;
}

/* Runs an instruction that moves a register. Returns false if it is no such instruction. */
static bool register_move(struct run *r, u8 opcode, struct input *b)
{
	u64 number = opcode & OPCODE_MASK ? opcode & ~OPCODE_MASK : leb_take(b, false);
	bool is_signed = opcode == DW_CFA_offset_extended_sf || opcode == DW_CFA_val_offset_sf;
	struct place unused, *place = place_in(r, &r->now, number) ?: &unused;
	struct input expression;

	switch (opcode & OPCODE_MASK ?: opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		*place = place_at(BASE_CFA, factored_take(r, b, is_signed), true);
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		*place = place_at(BASE_CFA, factored_take(r, b, is_signed), false);
		return true;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		expression = block_take(b);
		*place = sum_take(r, &expression);
		place->is_stored = opcode == DW_CFA_expression;
		*place = expression.at == expression.end ? *place : unknown;
		return true;
	case DW_CFA_restore:
	case DW_CFA_restore_extended:
		*place = *(place_in(r, &r->initial, number) ?: &unknown);
		return true;
	case DW_CFA_register:
	case DW_CFA_same_value:
		number = opcode == DW_CFA_register ? (u64)leb_take(b, false) : number;
		*place = place_at(base_of(r, number), 0, false);
		return true;
	case DW_CFA_undefined:
		*place = place_at(BASE_UNDEFINED, 0, false);
		return true;
	default:
		return false;
	}
}

/* Runs an instruction that does not advance the address. Returns false if it is not understood. */
static bool instruction_run(struct run *r, u8 opcode, struct input *b)
{
	struct place cfa = r->now.rule.cfa;
	int base = cfa.is_stored ? BASE_UNKNOWN : cfa.base;

	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_sf ||
	    opcode == DW_CFA_def_cfa_register)
		base = base_of(r, leb_take(b, false));
	if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_offset)
		cfa_set(r, base, leb_take(b, false));
	else if (opcode == DW_CFA_def_cfa_sf || opcode == DW_CFA_def_cfa_offset_sf)
		cfa_set(r, base, factored_take(r, b, true));
	else if (opcode == DW_CFA_def_cfa_register)
		cfa_set(r, cfa.is_stored ? BASE_UNKNOWN : base, cfa.offset);
	else if (opcode == DW_CFA_def_cfa_expression)
		cfa_express(r, block_take(b));
	else if (opcode == DW_CFA_remember_state && r->depth < REMEMBERED_MAX)
		r->remembered[r->depth++] = r->now;
	else if (opcode == DW_CFA_restore_state && r->depth)
		r->now = r->remembered[--r->depth];
	else if (opcode == DW_CFA_GNU_args_size)
		leb_take(b, false);
	else if (opcode != DW_CFA_nop && opcode != DW_CFA_AARCH64_negate_ra_state)
		return register_move(r, opcode, b);
	return true;
}

/* Gives the sink the present rule for so many bytes. In a PLT, each entry needs two rules. */
static void advance(struct run *r, u64 distance)
{
	u64 at = r->address, end = at + min(distance, r->end - at);
	struct state s = r->now;

	r->address = end;
	if (s.rule.pc.base == BASE_UNDEFINED)
		s.rule = (struct rule){ .kind = RULE_ROOT };
	if (!s.pushed_at && at < end)
		r->sink->add(r->sink, at, &s.rule);
	while (s.pushed_at && at < end && !r->sink->error) {
		bool has_pushed = at % PLT_ENTRY >= s.pushed_at;
		u64 length = (has_pushed ? PLT_ENTRY : s.pushed_at) - at % PLT_ENTRY;
		struct rule rule = s.rule;

		if (has_pushed)
			rule.cfa = place_at(rule.cfa.base,
					    (s64)rule.cfa.offset + WORD_SIZE(r->sink), false);
		r->sink->add(r->sink, at, &rule);
		at += min(length, end - at);
	}
}

static void instructions_run(struct run *r, struct input b)
{
	u64 factor = r->cie->code_alignment_factor;

	while (!r->sink->error && b.at < b.end) {
		u8 opcode = *b.at++;

		if ((opcode & OPCODE_MASK) == DW_CFA_advance_loc) {
			advance(r, (opcode & ~OPCODE_MASK) * factor);
		} else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4) {
			advance(r, fixed_take(&b, 1 << (opcode - DW_CFA_advance_loc1)) * factor);
		} else if (!instruction_run(r, opcode, &b)) {
			cfa_set(r, BASE_UNKNOWN, 0);
			r->now.rule.pc = unknown;
			advance(r, r->end - r->address);
			return;
		}
	}
}

void cfi_run(const struct frame_entry *entry, struct rule_sink *sink)
{
	const Dwarf_CIE *cie = &entry->common;
	struct input shared = { cie->initial_instructions, cie->initial_instructions_end };
	struct run r = { cie, sink, entry->address, .end = entry->address + entry->size };

	r.now.rule = rule_at_entry(sizeof(u64));
	r.now.rule.cfa = unknown;
	r.now.rule.pc = place_at(base_of(&r, cie->return_address_register), 0, false);
	r.now.rule.kind = entry->is_of_signal ? RULE_SIGNAL : RULE_CALL;
	r.initial = r.now;
	instructions_run(&r, shared);
	r.initial = r.now;
	instructions_run(&r, entry->instructions);
	advance(&r, entry->size);
}

void cfi_run_plt(u64 address, u64 end, struct rule_sink *sink)
{
	struct state s = { rule_at_entry(WORD_SIZE(sink)), ARCH_PLT_PUSHED_AT };

	advance(&(struct run){ NULL, sink, address, end, .now = s }, end - address);
}

static bool cie_read(struct elf_file *f, Elf_Data part, bool is_debug, Dwarf_Off at, Dwarf_CIE *cie)
{
	Dwarf_CFI_Entry raw;
	Dwarf_Off next;

	if (at >= part.d_size)
		return false;
	part.d_size = min(part.d_size, at + CIE_BYTES_MAX);
	if (dwarf_next_cfi(f->header.e_ident, &part, !is_debug, at, &next, &raw) ||
	    !dwarf_cfi_cie_p(&raw))
		return false;
	*cie = raw.cie;
	if (is_debug)
		return cie->augmentation[0] != 'z';
	/* The letter R gives the encoding, and comes last of the letters that have data. */
	return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
	       cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

/* Takes the head off an entry's instructions, which lie at that address. */
static bool head_take(struct elf_file *f, bool is_debug, u64 address, struct frame_entry *e)
{
	struct input *b = &e->instructions;
	size_t word = is_debug ? elf_word_size(f) : sizeof(u32), room = b->end - b->at;
	u64 start = fixed_take(b, word);

	e->address = is_debug ? start : address + (s32)start;
	e->size = fixed_take(b, word);
	/* .debug_frame has no more in its heads. The linker gives discarded code the address 0. */
	if (is_debug)
		return room >= 2 * word && start;
	if (b->at == b->end || *b->at >= b->end - b->at)
		return false;
	b->at += 1 + *b->at; /* past the augmentation and its size */
	return true;
}

int frame_entries_visit(struct elf_file *f, bool is_debug,
			int (*visit)(void *context, const struct frame_entry *e), void *context)
{
	const char *name = is_debug ? ".debug_frame" : ".eh_frame";
	GElf_Shdr header;
	Elf_Data *data = elf_section_read(f, elf_section_named(f, name, &header));
	u64 base = data ? header.sh_addr - (uintptr_t)data->d_buf : 0;
	Dwarf_CFI_Entry raw;
	Dwarf_Off at = 0;
	int ret = 0;

	while (data && !ret && !dwarf_next_cfi(f->header.e_ident, data, !is_debug, at, &at, &raw)) {
		struct frame_entry e = { .instructions = { raw.fde.start, raw.fde.end } };

		if (dwarf_cfi_cie_p(&raw) ||
		    !cie_read(f, *data, is_debug, raw.fde.CIE_pointer, &e.common))
			continue;
		e.is_of_signal = strchr(e.common.augmentation, 'S');
		if (head_take(f, is_debug, base + (uintptr_t)raw.fde.start, &e))
			ret = visit(context, &e);
	}
	return f->is_too_large ? -ENOMEM : ret;
}

/* Returns whether the instructions change no rule before they advance the address. */
static bool leave_start_alone(const u8 *op, const u8 *end)
{
	while (op < end && (*op == DW_CFA_nop || *op == DW_CFA_remember_state))
		op++;
	return op >= end || (*op & OPCODE_MASK) == DW_CFA_advance_loc ||
	       (*op >= DW_CFA_set_loc && *op <= DW_CFA_advance_loc4);
}

static int range_add(void *ranges, const struct frame_entry *e)
{
	const u8 *op = e->common.initial_instructions, *end = e->common.initial_instructions_end;
	const ssize_t size = sizeof(ARCH_CALL_RULES) - 1;
	struct frame_range range = { e->address, e->size, false };

	if (!e->is_of_signal && end - op >= size &&
	    (!memcmp(op, ARCH_CALL_RULES, size) || !memcmp(op, ARCH_CALL_RULES_32, size)))
		range.starts_as_called = leave_start_alone(op + size, end) &&
					 leave_start_alone(e->instructions.at, e->instructions.end);
	return vec_add((frame_ranges *)ranges, range);
}

int frame_ranges_read(struct elf_file *f, frame_ranges *out)
{
	int ret = frame_entries_visit(f, false, range_add, out);

	vec_sort(out, by_leading_address);
	return ret;
}

static int address_order(const void *key, const void *item)
{
	const struct frame_range *range = item;
	u64 address = *(const u64 *)key;

	return address < range->address ? -1 : address - range->address >= range->size;
}

const struct frame_range *frame_range_find(const frame_ranges *ranges, u64 address)
{
	return vec_search(ranges, &address, address_order);
}
