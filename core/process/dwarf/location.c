// SPDX-License-Identifier: GPL-2.0-only
/* Finds where a variable is at a moment, and spells that out in steps that need no DWARF. */
#include "process/cfi.h"
#include "process/dwarf/search.h"

/* ftrace's hook, and a landing pad before it, come before a parameter's first range. */
#define HOOK_BYTES_MAX 16

struct expression {
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
};

bool step_add(struct moment *at, u8 atom, u64 number)
{
	struct spot_search *s = at->search;

	if (!dwarf_fail(s->file, vec_add(&s->steps, (struct location_step){ atom, number })))
		at->local.step_count++;
	return at->local.step_count < LOCATION_STEPS_MAX;
}

static bool spell_sum(struct moment *at, u64 number)
{
	return !number || (step_add(at, DW_OP_constu, number) && step_add(at, DW_OP_plus, 0));
}

/* GCC gives each range of a list the views at which it begins and ends. libdw has no call for it. */
static struct input views_find(struct dwarf_file *f, Dwarf_Die *entry)
{
	static const u8 none[1];
	Dwarf_Half version = 0;
	const Elf_Data *lists = NULL;
	Dwarf_Attribute found;
	Dwarf_Word offset;

	if (!dwarf_formudata(dwarf_attr(entry, DW_AT_GNU_locviews, &found), &offset)) {
		dwarf_cu_info(found.cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
		lists = dwarf_bytes(f, version >= 5 ? ".debug_loclists" : ".debug_loc");
	}
	if (!lists || offset >= lists->d_size)
		return (struct input){ none, none };
	return (struct input){ (u8 *)lists->d_buf + offset, (u8 *)lists->d_buf + lists->d_size };
}

/* Returns the address past the hook of a kernel's function, in which no register changes. */
static u64 hook_pass(const struct moment *at)
{
	struct dwarf_file *f = at->body->file;
	const struct dwarf_section *s = dwarf_section_at(f, at->address);
	struct arch_instruction i = {};
	u8 code[HOOK_BYTES_MAX];
	size_t passed = 0;

	if (!f->is_kernel || at->address != at->body->copies.items->start || !s->offset ||
	    pread(f->code->fd, code, sizeof(code), (off_t)(s->offset + at->address - s->address)) !=
		    sizeof(code))
		return at->address;
	while (i.flow != FLOW_CALL &&
	       arch_decode(ARCH_MACHINE, code + passed, sizeof(code) - passed, 0, &i) &&
	       (i.is_nop || i.flow == FLOW_CALL))
		passed += i.length;
	return at->address + passed;
}

static bool expression_find(const struct moment *at, Dwarf_Die *entry, unsigned int name,
			    struct expression *out)
{
	struct dwarf_file *f = at->body->file;
	struct input views = views_find(f, entry);
	Dwarf_Addr base, start, end;
	u64 address = hook_pass(at);
	ptrdiff_t next = 0;

	if (!dwarf_attr(entry, name, &out->attribute))
		return false;
	while ((next = dwarf_getlocations(&out->attribute, next, &base, &start, &end, &out->ops,
					  &out->count)) > 0 &&
	       entry_step(f, 0)) {
		u64 start_view = leb_take(&views, false), end_view = leb_take(&views, false);
		bool has_begun = start < address || (start == address && start_view <= at->view);
		bool has_ended = end < address || (end == address && end_view <= at->view);

		/* If the instruction's own line is a later one, a debugger would show its variables. */
		if (has_begun && !has_ended)
			return out->count && !(at->row && !at->row->is_last && end == address);
	}
	return false;
}

static bool spell_register(struct moment *at, u64 number, u64 addend)
{
	int offset = arch_dwarf_register(at->search->file->code->header.e_machine, number);

	return offset >= 0 && step_add(at, DW_OP_regx, offset) && spell_sum(at, addend);
}

/* Returns the number of the register that the operation names as a whole, or -1. */
static s64 register_named(const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31)
		return op->atom - DW_OP_reg0;
	return op->atom == DW_OP_regx ? (s64)op->number : -1;
}

/* A program may have its own copy of a library's variable, which the library finds by a slot. */
static u64 slot_find(struct dwarf_file *f, u64 address)
{
	Elf_Scn *section = f->is_kernel ? NULL : elf_section_named(f->code, ".rela.dyn", NULL);
	Elf_Data *symbols = elf_getdata(elf_section_of_type(f->code, SHT_DYNSYM), NULL);
	Elf_Data *slots = elf_getdata(section, NULL);
	GElf_Sym symbol;
	GElf_Rela slot;

	for (int i = 0; gelf_getrela(slots, i, &slot) && entry_step(f, 0); i++)
		if (GELF_R_TYPE(slot.r_info) == ARCH_DATA_SLOT &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(slot.r_info), &symbol) &&
		    symbol.st_value == address)
			return slot.r_offset;
	return 0;
}

static bool spell_address(struct moment *at, u64 address)
{
	struct dwarf_file *f = at->search->file;
	u64 bias = dwarf_position(f, at->address) - at->address, slot;

	if (!dwarf_section_at(f, address))
		return false;
	slot = at->local.kind == LOCAL_GLOBAL ? slot_find(f, address) : 0;
	return step_add(at, DW_OP_addr, (slot ?: address) + bias) &&
	       (!slot || step_add(at, DW_OP_deref_size, sizeof(u64)));
}

static bool ops_spell(struct moment *at, struct expression *e, int depth);

static bool spell_call_frame(struct moment *at, int depth)
{
	struct dwarf_file *f = at->search->file;
	struct expression rule = {};
	Dwarf_Frame *frame;
	bool is_spelt;

	if (dwarf_cfi_addrframe(f->frames, at->address, &frame) &&
	    dwarf_cfi_addrframe(dwarf_getcfi(f->dwarf), at->address, &frame))
		return false;
	is_spelt = !dwarf_frame_cfa(frame, &rule.ops, &rule.count) && rule.count &&
		   ops_spell(at, &rule, depth + 1);
	free(frame);
	return is_spelt;
}

static bool spell_conversion(struct moment *at, struct expression *e, Dwarf_Op *op)
{
	u64 encoding, size;
	Dwarf_Die type;

	at->is_narrow = op->number;
	if (!op->number)
		return true;
	if (!e->attribute.cu || dwarf_getlocation_die(&e->attribute, op, &type))
		return false;
	encoding = entry_number(&type, DW_AT_encoding);
	size = entry_number(&type, DW_AT_byte_size);
	if (!size || size > sizeof(u64) ||
	    (encoding != DW_ATE_signed && encoding != DW_ATE_unsigned))
		return false;
	return step_add(at, DW_OP_convert, encoding == DW_ATE_signed ? -size : size);
}

static bool op_spell(struct moment *at, struct expression *e, Dwarf_Op *op, int depth)
{
	size_t word = elf_word_size(at->search->file->code);
	struct copy *function = at->body->copies.items;
	struct expression inner;
	Dwarf_Addr address;

	if (op->atom == DW_OP_convert || op->atom == DW_OP_GNU_convert)
		return spell_conversion(at, e, op);
	if (at->is_narrow)
		return false;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return step_add(at, DW_OP_constu, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return step_add(at, DW_OP_constu, op->number);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return spell_register(at, op->atom - DW_OP_breg0, op->number);
	if (register_named(op) >= 0)
		return e->count == 1 && spell_register(at, register_named(op), 0);
	switch (op->atom) {
	case DW_OP_bregx:
		return spell_register(at, op->number, op->number2);
	case DW_OP_addr:
		return spell_address(at, op->number);
	case DW_OP_addrx:
		return e->attribute.cu &&
		       !dwarf_getlocation_attr(&e->attribute, op, &inner.attribute) &&
		       !dwarf_formaddr(&inner.attribute, &address) && spell_address(at, address);
	case DW_OP_fbreg:
		return expression_find(at, &function->entry, DW_AT_frame_base, &inner) &&
		       ops_spell(at, &inner, depth + 1) && spell_sum(at, op->number);
	case DW_OP_call_frame_cfa:
		return spell_call_frame(at, depth);
	case DW_OP_entry_value:
	case DW_OP_GNU_entry_value:
		/* A register's value at the function's entry is known only there. */
		return at->address == function->start && e->attribute.cu &&
		       !dwarf_getlocation_attr(&e->attribute, op, &inner.attribute) &&
		       !dwarf_getlocation(&inner.attribute, &inner.ops, &inner.count) &&
		       inner.count == 1 && spell_register(at, register_named(inner.ops), 0);
	case DW_OP_plus_uconst:
		return spell_sum(at, op->number);
	case DW_OP_deref:
		return step_add(at, DW_OP_deref_size, word);
	default:
		/* The daemon knows which of the rest it can compute, but does so in 64 bits. */
		return word == sizeof(u64) && step_add(at, op->atom, op->number);
	}
}

static bool ops_spell(struct moment *at, struct expression *e, int depth)
{
	for (size_t i = 0; i < e->count; i++)
		if (depth > 2 || !op_spell(at, e, &e->ops[i], depth))
			return false;
	return true;
}

/* Narrows the expression to the piece that has all those bytes, and the offset to that piece. */
static bool piece_take(struct expression *e, u64 *offset, u64 size)
{
	size_t first = 0;

	for (size_t i = 0; i < e->count; i++) {
		if (e->ops[i].atom != DW_OP_piece)
			continue;
		if (*offset < e->ops[i].number) {
			*e = (struct expression){ e->attribute, e->ops + first, i - first };
			return e->count && size && size <= e->ops[e->count].number - *offset;
		}
		*offset -= e->ops[i].number;
		first = i + 1;
	}
	return !first;
}

static bool spell_bytes(struct moment *at, const Dwarf_Block *bytes, u64 offset, u64 size)
{
	u64 number = 0;

	if (!size || size > sizeof(number) || offset > bytes->length ||
	    size > bytes->length - offset)
		return false;
	memcpy(&number, bytes->data + offset, size);
	return step_add(at, DW_OP_constu, number);
}

static bool location_spell(struct moment *at, Dwarf_Die *variable, u64 offset, u64 size)
{
	struct expression e;
	Dwarf_Block bytes;
	Dwarf_Word number;

	at->local.is_value = true;
	if (dwarf_attr_integrate(variable, DW_AT_const_value, &e.attribute)) {
		if (!dwarf_formblock(&e.attribute, &bytes))
			return spell_bytes(at, &bytes, offset, size);
		bytes = (Dwarf_Block){ sizeof(number), (u8 *)&number };
		return !dwarf_formudata(&e.attribute, &number) &&
		       spell_bytes(at, &bytes, offset, size);
	}
	if (!expression_find(at, variable, DW_AT_location, &e) || !piece_take(&e, &offset, size))
		return false;
	if (e.ops->atom == DW_OP_implicit_value)
		return !dwarf_getlocation_implicit_value(&e.attribute, e.ops, &bytes) &&
		       spell_bytes(at, &bytes, offset, size);
	if (e.ops[e.count - 1].atom == DW_OP_stack_value)
		e.count--;
	else if (register_named(e.ops) < 0)
		at->local.is_value = false;
	if (!ops_spell(at, &e, 0))
		return false;
	if (!at->local.is_value)
		return spell_sum(at, offset);
	return size && size <= sizeof(u64) && offset <= sizeof(u64) - size &&
	       (!offset || (step_add(at, DW_OP_constu, 8 * offset) && step_add(at, DW_OP_shr, 0)));
}

void location_add(struct moment *at, Dwarf_Die *variable, u64 offset, u64 size)
{
	at->is_narrow = false;
	if (location_spell(at, variable, offset, size))
		return;
	at->search->steps.count -= at->local.step_count;
	at->local.step_count = 0;
}

/* The prologue has the function's first row. A list of locations allows for it by itself. */
bool location_is_unstored(const struct moment *at, Dwarf_Die *parameter)
{
	struct copy *function = at->body->copies.items;
	const struct line_row *row = body_row_at(at->body, at->address);
	struct expression e, base;

	if (at->copy || (row && row->address != function->start) ||
	    dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &e.attribute), &e.ops,
			      &e.count) ||
	    !e.count || register_named(e.ops) >= 0)
		return false;
	/* What the caller has put on the stack is there from the start. */
	return e.ops->atom != DW_OP_fbreg || (s64)e.ops->number < 0 ||
	       !expression_find(at, &function->entry, DW_AT_frame_base, &base) ||
	       base.ops->atom != DW_OP_call_frame_cfa;
}
