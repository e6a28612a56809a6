// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "kernel/arch/arch.h"
#include "kernel/ksyms.h"
#include "process/frames.h"

/* Every compiler encodes a function's address in this way. */
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
/* A CIE is parsed again for each function, so its size is limited, far above what it needs. */
#define CIE_BYTES_MAX 256

struct fde_head {
	s32 start;
	u32 size;
	u8 augmentation_size;
} __attribute__((packed));

/* Returns whether the instructions change no rule before they advance the address. */
static bool leave_start_alone(const u8 *op, const u8 *end)
{
	while (op < end && (*op == DW_CFA_nop || *op == DW_CFA_remember_state))
		op++;
	return op >= end || (*op & 0xc0) == DW_CFA_advance_loc ||
	       (*op >= DW_CFA_set_loc && *op <= DW_CFA_advance_loc4);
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

/* Takes the head off the instructions of an entry of .eh_frame, which lie at that address. */
static bool head_take(struct frame_entry *e, u64 address)
{
	const struct fde_head *head = (const void *)e->instructions;
	ptrdiff_t left = e->end - e->instructions - (ptrdiff_t)sizeof(*head);

	if (left < 0 || left < head->augmentation_size)
		return false;
	e->address = address + head->start;
	e->size = head->size;
	e->instructions += sizeof(*head) + head->augmentation_size;
	return true;
}

/* In .debug_frame the head is two whole words. The linker gives discarded code the address 0. */
static bool debug_head_take(struct frame_entry *e, ptrdiff_t word)
{
	if (e->end - e->instructions < 2 * word)
		return false;
	memcpy(&e->address, e->instructions, word);
	memcpy(&e->size, e->instructions + word, sizeof(e->size));
	e->instructions += 2 * word;
	return e->address;
}

int frame_entries_visit(struct elf_file *f, bool is_debug,
			int (*visit)(void *context, const struct frame_entry *e), void *context)
{
	const char *name = is_debug ? ".debug_frame" : ".eh_frame";
	GElf_Shdr header;
	Elf_Data *data = elf_section_read(f, elf_section_named(f, name, &header));
	Dwarf_CFI_Entry raw;
	Dwarf_Off at = 0;
	int ret = 0;

	while (data && !ret && !dwarf_next_cfi(f->header.e_ident, data, !is_debug, at, &at, &raw)) {
		struct frame_entry e = { .instructions = raw.fde.start,
					 raw.fde.end,
					 f->header.e_machine };

		if (dwarf_cfi_cie_p(&raw) ||
		    !cie_read(f, *data, is_debug, raw.fde.CIE_pointer, &e.common))
			continue;
		e.is_of_signal = strchr(e.common.augmentation, 'S');
		if (is_debug ? debug_head_take(&e, elf_word_size(f)) :
			       head_take(&e, header.sh_addr + (raw.fde.start - (u8 *)data->d_buf)))
			ret = visit(context, &e);
	}
	return f->is_too_large ? -ENOMEM : ret;
}

static int range_add(void *ranges, const struct frame_entry *e)
{
	const u8 *rules = e->common.initial_instructions, *end = e->common.initial_instructions_end;
	size_t length = arch_call_rules_length(e->machine, rules, end - rules);
	bool starts_as_called = !e->is_of_signal && length &&
				leave_start_alone(rules + length, end) &&
				leave_start_alone(e->instructions, e->end);

	return vec_add((frame_ranges *)ranges,
		       (struct frame_range){ e->address, e->size, starts_as_called });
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
