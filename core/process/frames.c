// SPDX-License-Identifier: GPL-2.0-only
#include <dwarf.h>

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

bool frame_is_of_signal(const struct frame_entry *e)
{
	return strchr(e->common.augmentation, 'S');
}

static bool starts_as_called(const struct frame_entry *e, int machine)
{
	const u8 *rules = e->common.initial_instructions, *end = e->common.initial_instructions_end;
	size_t length = arch_call_rules_length(machine, rules, end - rules);

	return !frame_is_of_signal(e) && length && leave_start_alone(rules + length, end) &&
	       leave_start_alone(e->instructions, e->end);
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

static bool entry_read(struct elf_file *f, Elf_Data *data, u64 address, const Dwarf_FDE *fde,
		       struct frame_entry *out)
{
	const struct fde_head *head = (const void *)fde->start;
	size_t size = fde->end - fde->start;
	Dwarf_CFI_Entry common;

	if (fde->end < fde->start || size < sizeof(*head) ||
	    size - sizeof(*head) < head->augmentation_size ||
	    !cie_read(f, data, fde->CIE_pointer, &common))
		return false;
	*out = (struct frame_entry){
		.address = address + (fde->start - (const u8 *)data->d_buf) + head->start,
		.size = head->size,
		.common = common.cie,
		.instructions = (const u8 *)(head + 1) + head->augmentation_size,
		.end = fde->end,
	};
	return true;
}

int frame_entries_visit(struct elf_file *f,
			int (*visit)(void *context, const struct frame_entry *e), void *context)
{
	GElf_Shdr header;
	Elf_Data *data = elf_section_read(f, elf_section_named(f, ".eh_frame", &header));
	struct frame_entry entry;
	Dwarf_CFI_Entry raw;
	Dwarf_Off at = 0;
	int ret = 0;

	while (data && !ret && !dwarf_next_cfi(f->header.e_ident, data, true, at, &at, &raw))
		if (!dwarf_cfi_cie_p(&raw) && entry_read(f, data, header.sh_addr, &raw.fde, &entry))
			ret = visit(context, &entry);
	return f->is_too_large ? -ENOMEM : ret;
}

struct ranging {
	frame_ranges *ranges;
	int machine;
};

static int range_add(void *context, const struct frame_entry *e)
{
	const struct ranging *r = context;
	struct frame_range *range = vec_push(r->ranges);

	if (!range)
		return -ENOMEM;
	*range = (struct frame_range){ e->address, e->size, starts_as_called(e, r->machine) };
	return 0;
}

static int by_address(const void *a, const void *b)
{
	return compare(((const struct frame_range *)a)->address,
		       ((const struct frame_range *)b)->address);
}

int frame_ranges_read(struct elf_file *f, frame_ranges *out)
{
	int ret = frame_entries_visit(f, range_add, &(struct ranging){ out, f->header.e_machine });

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
	if (!ranges->count)
		return NULL;
	return bsearch(&address, ranges->items, ranges->count, sizeof(*ranges->items),
		       address_order);
}
