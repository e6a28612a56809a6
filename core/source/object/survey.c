// SPDX-License-Identifier: GPL-2.0-only
/* Reads the ELF file, since libbpf shows neither subprograms nor relocations before a load. */
#include <gelf.h>

#include "source/object/internal.h"

static void helpers_note(struct usage *s, const Elf_Data *code)
{
	for (size_t at = 0; at + sizeof(struct bpf_insn) <= code->d_size;
	     at += sizeof(struct bpf_insn)) {
		struct bpf_insn i;

		memcpy(&i, (const u8 *)code->d_buf + at, sizeof(i));
		if (i.code != (BPF_JMP | BPF_CALL) || i.src_reg)
			continue;
		s->sends_to_perf |= i.imm == BPF_FUNC_perf_event_output ||
				    i.imm == BPF_FUNC_skb_output || i.imm == BPF_FUNC_xdp_output;
		s->reads_counters |= i.imm == BPF_FUNC_perf_event_read ||
				     i.imm == BPF_FUNC_perf_event_read_value;
		s->prints |= i.imm == BPF_FUNC_trace_printk || i.imm == BPF_FUNC_trace_vprintk;
	}
}

static bool is_code(Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) && header.sh_type == SHT_PROGBITS &&
	       (header.sh_flags & SHF_EXECINSTR);
}

static int uses_note(struct object *o, Elf *elf, const GElf_Shdr *header, Elf_Data *relocations)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *symbols = elf_getdata(table, NULL);
	struct usage *s = &o->survey;
	GElf_Shdr table_header;
	GElf_Rel relocation;

	if (!gelf_getshdr(table, &table_header))
		return 0;
	for (int i = 0; gelf_getrel(relocations, i, &relocation); i++) {
		const char *name = NULL, **slot;
		GElf_Sym symbol;

		if (gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
		if (!name || !*name)
			continue;
		slot = arena_push(o->arena, s->used, s->used_count);
		if (!slot || !(*slot = arena_strdup(o->arena, name)))
			return -ENOMEM;
	}
	return 0;
}

int survey_take(struct object *o, struct diag *d)
{
	Elf *elf = elf_memory(o->image.data, o->image.length);
	int ret = elf ? 0 : -ENOMEM;

	for (Elf_Scn *section = NULL; !ret && (section = elf_nextscn(elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Shdr header;

		if (!data || !gelf_getshdr(section, &header))
			continue;
		if (is_code(section))
			helpers_note(&o->survey, data);
		else if (header.sh_type == SHT_REL && is_code(elf_getscn(elf, header.sh_info)))
			ret = uses_note(o, elf, &header, data);
	}
	elf_end(elf);
	return ret ? diag_no_memory(d) : 0;
}

bool survey_finds_used(const struct usage *s, const char *symbol)
{
	for (size_t i = 0; i < s->used_count; i++)
		if (streq(s->used[i], symbol))
			return true;
	return false;
}
