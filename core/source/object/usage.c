// SPDX-License-Identifier: GPL-2.0-only
/* Finds what an object's code uses. Before a load, libbpf shows no subprograms or relocations. */
#include <gelf.h>

#include "source/object/internal.h"

static void helpers_find(struct usage *s, const Elf_Data *code)
{
	struct bpf_insn i;

	for (size_t at = 0; at + sizeof(i) <= code->d_size; at += sizeof(i)) {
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

static int symbols_find(struct object *o, Elf *elf, const GElf_Shdr *header, Elf_Data *relocations)
{
	Elf_Scn *table = elf_getscn(elf, header->sh_link);
	Elf_Data *symbols = elf_getdata(table, NULL);
	struct usage *s = &o->usage;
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

int usage_find(struct object *o, struct diag *d)
{
	Elf *elf = elf_memory(o->image.data, o->image.length);
	int ret = elf ? 0 : -ENOMEM;

	for (Elf_Scn *section = NULL; !ret && (section = elf_nextscn(elf, section));) {
		Elf_Data *data = elf_getdata(section, NULL);
		GElf_Shdr header;

		if (!data || !gelf_getshdr(section, &header))
			continue;
		if (is_code(section))
			helpers_find(&o->usage, data);
		else if (header.sh_type == SHT_REL && is_code(elf_getscn(elf, header.sh_info)))
			ret = symbols_find(o, elf, &header, data);
	}
	elf_end(elf);
	return ret ? diag_no_memory(d) : 0;
}
