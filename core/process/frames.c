// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

#include "kernel/arch/arch.h"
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

bool frame_is_of_signal(const struct frame_entry *e)
{
	return strchr(e->common.augmentation, 'S');
}

static bool starts_as_called(const struct frame_entry *e)
{
	const u8 *rules = e->common.initial_instructions, *end = e->common.initial_instructions_end;
	size_t length = arch_call_rules_length(e->machine, rules, end - rules);

	return !frame_is_of_signal(e) && length && leave_start_alone(rules + length, end) &&
	       leave_start_alone(e->instructions, e->end);
}

static bool cie_read(struct elf_file *f, Elf_Data *data, bool is_debug, Dwarf_Off at,
		     Dwarf_CFI_Entry *out)
{
	const Dwarf_CIE *cie = &out->cie;
	Elf_Data part = *data;
	Dwarf_Off next;

	if (at >= data->d_size)
		return false;
	part.d_size = min(part.d_size, at + CIE_BYTES_MAX);
	if (dwarf_next_cfi(f->header.e_ident, &part, !is_debug, at, &next, out) ||
	    !dwarf_cfi_cie_p(out))
		return false;
	if (is_debug)
		return cie->augmentation[0] != 'z';
	/* The letter R gives the encoding, and comes last of the letters that have data. */
	return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
	       cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

static bool entry_read(struct elf_file *f, Elf_Data *data, u64 address, const Dwarf_FDE *fde,
		       struct frame_entry *out)
{
	const struct fde_head *head = (const void *)fde->start;
	size_t size = fde->end - fde->start;
	Dwarf_CFI_Entry common;

	if (fde->end < fde->start || size < sizeof(*head) ||
	    size - sizeof(*head) < head->augmentation_size ||
	    !cie_read(f, data, false, fde->CIE_pointer, &common))
		return false;
	*out = (struct frame_entry){
		.address = address + (fde->start - (const u8 *)data->d_buf) + head->start,
		.size = head->size,
		.common = common.cie,
		.instructions = (const u8 *)(head + 1) + head->augmentation_size,
		.end = fde->end,
		.machine = f->header.e_machine,
	};
	return true;
}

/* Such an entry starts with two whole words. The linker gives discarded code the address 0. */
static bool debug_entry_read(struct elf_file *f, Elf_Data *data, const Dwarf_FDE *fde,
			     struct frame_entry *out)
{
	ptrdiff_t word = gelf_getclass(f->elf) == ELFCLASS64 ? 8 : 4;
	Dwarf_CFI_Entry common;

	if (fde->end - fde->start < 2 * word || !cie_read(f, data, true, fde->CIE_pointer, &common))
		return false;
	*out = (struct frame_entry){ 0,		 0,
				     common.cie, fde->start + 2 * word,
				     fde->end,	 f->header.e_machine };
	memcpy(&out->address, fde->start, word);
	memcpy(&out->size, fde->start + word, sizeof(out->size));
	return out->address;
}

int frame_entries_visit(struct elf_file *f, bool is_debug,
			int (*visit)(void *context, const struct frame_entry *e), void *context)
{
	const char *name = is_debug ? ".debug_frame" : ".eh_frame";
	GElf_Shdr header;
	Elf_Data *data = elf_section_read(f, elf_section_named(f, name, &header));
	struct frame_entry entry;
	Dwarf_CFI_Entry raw;
	Dwarf_Off at = 0;
	int ret = 0;

	while (data && !ret && !dwarf_next_cfi(f->header.e_ident, data, !is_debug, at, &at, &raw))
		if (!dwarf_cfi_cie_p(&raw) &&
		    (is_debug ? debug_entry_read(f, data, &raw.fde, &entry) :
				entry_read(f, data, header.sh_addr, &raw.fde, &entry)))
			ret = visit(context, &entry);
	return f->is_too_large ? -ENOMEM : ret;
}

static int range_add(void *ranges, const struct frame_entry *e)
{
	return vec_add((frame_ranges *)ranges,
		       (struct frame_range){ e->address, e->size, starts_as_called(e) });
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct frame_range *)a)->address,
		       ((const struct frame_range *)b)->address);
}

int frame_ranges_read(struct elf_file *f, frame_ranges *out)
{
	int ret = frame_entries_visit(f, false, range_add, out);

	vec_sort(out, by_address);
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
