// SPDX-License-Identifier: GPL-2.0-only
/* libdw only splits the entries: running their instructions may take any amount of memory. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "kernel/arch/arch.h"
#include "process/frames.h"

/* What every compiler writes. */
#define USUAL_ENCODING (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
/* Far more than a common entry needs. Each function's entry has it parsed again. */
#define CIE_BYTES_MAX 256

struct fde_head {
	s32 start;
	u32 size;
	u8 augmentation_size;
} __attribute__((packed));

static bool moves_on(u8 instruction)
{
	return (instruction & 0xc0) == DW_CFA_advance_loc ||
	       (instruction >= DW_CFA_set_loc && instruction <= DW_CFA_advance_loc4);
}

/* Whether they change no rule before they move on from the first instruction. */
static bool leave_start_alone(const u8 *instructions, const u8 *end)
{
	while (instructions < end &&
	       (*instructions == DW_CFA_nop || *instructions == DW_CFA_remember_state))
		instructions++;
	return instructions >= end || moves_on(*instructions);
}

static bool cie_is_of_calls(const Dwarf_CIE *cie, int machine)
{
	const u8 *rules = cie->initial_instructions, *end = cie->initial_instructions_end;
	size_t length = arch_call_rules_length(machine, rules, end - rules);

	/* S marks the code that a signal handler returns to. */
	return !strchr(cie->augmentation, 'S') && length && leave_start_alone(rules + length, end);
}

static bool cie_read(struct elf_file *f, Elf_Data *data, Dwarf_Off at, Dwarf_CFI_Entry *out)
{
	const Dwarf_CIE *cie = &out->cie;
	Elf_Data part = *data;
	Dwarf_Off next;

	if (at >= data->d_size)
		return false;
	part.d_size = min(part.d_size, at + CIE_BYTES_MAX);
	if (dwarf_next_cfi(f->header.e_ident, &part, true, at, &next, out) || !dwarf_cfi_cie_p(out))
		return false;
	/* R comes last of the letters that have data. */
	return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
	       cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] == USUAL_ENCODING;
}

static int range_add(struct elf_file *f, Elf_Data *data, u64 address, const Dwarf_FDE *fde,
		     frame_ranges *out)
{
	const struct fde_head *head = (const void *)fde->start;
	const u8 *instructions = (const u8 *)(head + 1);
	struct frame_range *range;
	Dwarf_CFI_Entry common;

	if (instructions > fde->end || !cie_read(f, data, fde->CIE_pointer, &common))
		return 0;
	range = vec_push(out);
	if (!range)
		return -ENOMEM;
	range->address = address + (fde->start - (const u8 *)data->d_buf) + head->start;
	range->size = head->size;
	range->starts_as_called =
		cie_is_of_calls(&common.cie, f->header.e_machine) &&
		leave_start_alone(instructions + head->augmentation_size, fde->end);
	return 0;
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct frame_range *)a)->address,
		       ((const struct frame_range *)b)->address);
}

int frame_ranges_read(struct elf_file *f, frame_ranges *out)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_read(f, elf_section_named(f, ".eh_frame", &header));
	Dwarf_CFI_Entry entry;
	Dwarf_Off at = 0;
	int ret = 0;

	while (data && !ret && !dwarf_next_cfi(f->header.e_ident, data, true, at, &at, &entry))
		if (!dwarf_cfi_cie_p(&entry))
			ret = range_add(f, data, header.sh_addr, &entry.fde, out);
	vec_sort(out, by_address);
	return f->is_too_large ? -ENOMEM : ret;
}

static int address_order(const void *key, const void *item)
{
	const struct frame_range *range = item;
	u64 address = *(const u64 *)key;

	return address < range->address ? -1 : address - range->address >= range->size;
}

const struct frame_range *frame_range_find(const frame_ranges *ranges, u64 address)
{
	if (!ranges->count)
		return NULL;
	return bsearch(&address, ranges->items, ranges->count, sizeof(*ranges->items),
		       address_order);
}
