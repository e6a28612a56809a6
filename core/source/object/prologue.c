// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts code before the functions of a linked ELF file, since libbpf lets nobody change a function
 * that is not a program.
 */
#include <libelf.h>
#include <sys/mman.h>

#include "source/object/object.h"

#define INSN sizeof(struct bpf_insn)
#define CALL (BPF_JMP | BPF_CALL)

/* "start" is in bytes, and from before any prologue was inserted. */
struct function_place {
	const char *name;
	size_t section, start;
	const struct bpf_insn *prologue;
	size_t length; /* of the prologue, in instructions */
};

struct rewrite {
	struct object *o;
	const struct code *call, *drop;
	struct bpf_insn zeroing[FRAME_MAX / 8]; /* a store for each word of a frame */
	Elf *elf;
	struct arena arena;
	size_t section_names, symbol_names; /* the sections that have these */
	Elf64_Sym *symbols;
	size_t symbol_count;
	vec(struct function_place) functions;
};

/* This is the header of .BTF.ext, which libbpf's public headers lack. */
struct ext_header {
	u32 magic, length;
	struct {
		u32 offset, length;
	} tables[3]; /* functions, lines, CO-RE relocations */
};

/* Returns an offset's value after the insertions. A function then starts with its prologue. */
static size_t place_moved(const struct rewrite *r, size_t section, size_t at)
{
	size_t growth = 0;

	vec_for_each(f, &r->functions)
		growth += f->section == section && f->start < at ? f->length * INSN : 0;
	return at + growth;
}

/* Returns an instruction's offset after the insertions, which is past its function's prologue. */
static size_t insn_moved(const struct rewrite *r, size_t section, size_t at)
{
	return place_moved(r, section, at + 1) - 1;
}

static const Elf64_Shdr *section_header(const struct rewrite *r, size_t section)
{
	return elf64_getshdr(elf_getscn(r->elf, section));
}

/* Returns a section's contents, which are empty if there is no such section. */
static Elf_Data *section_data(const struct rewrite *r, size_t section)
{
	static Elf_Data none;
	Elf_Data *data = elf_getdata(elf_getscn(r->elf, section), NULL);

	return data && data->d_buf ? data : &none;
}

static const char *symbol_name(const struct rewrite *r, const Elf64_Sym *s)
{
	return elf_strptr(r->elf, r->symbol_names, s->st_name) ?: "";
}

static size_t section_named(const struct rewrite *r, const char *name)
{
	const Elf64_Shdr *h;

	for (size_t i = 1; (h = section_header(r, i)); i++)
		if (streq(elf_strptr(r->elf, r->section_names, h->sh_name) ?: "", name))
			return i;
	return 0;
}

/* Returns the words in a function's frame, and notes in the object which helpers it calls. */
static size_t body_scan(struct object *o, const struct bpf_insn *body, size_t count)
{
	int lowest = 0, copies = 0;

	for (const struct bpf_insn *i = body; i < body + count; i++) {
		int class = BPF_CLASS(i->code);

		/* clang uses offsets from R10, or adds to a copy of it. */
		if ((class == BPF_LDX && i->src_reg == FP) ||
		    ((class == BPF_STX || class == BPF_ST) && i->dst_reg == FP))
			lowest = min(lowest, i->off);
		if (i->code == (BPF_ALU64 | BPF_ADD | BPF_K) && (copies >> i->dst_reg & 1))
			lowest = min(lowest, i->imm);
		if (class == BPF_ALU64 || class == BPF_LDX)
			copies &= ~(1 << i->dst_reg);
		if (i->code == (BPF_ALU64 | BPF_MOV | BPF_X) && i->src_reg == FP)
			copies |= 1 << i->dst_reg;

		if (i->code != CALL || i->src_reg)
			continue;
		o->sends_to_perf |= i->imm == BPF_FUNC_perf_event_output ||
				    i->imm == BPF_FUNC_skb_output || i->imm == BPF_FUNC_xdp_output;
		o->reads_counters |= i->imm == BPF_FUNC_perf_event_read ||
				     i->imm == BPF_FUNC_perf_event_read_value;
		o->prints |= i->imm == BPF_FUNC_trace_printk || i->imm == BPF_FUNC_trace_vprintk;
	}
	return ALIGN(-max(lowest, -FRAME_MAX), 8) / 8;
}

static int functions_find(struct rewrite *r)
{
	size_t symtab = section_named(r, ".symtab");
	const Elf_Data *table = section_data(r, symtab);

	r->symbols = table->d_buf;
	r->symbol_count = table->d_size / sizeof(*r->symbols);
	r->symbol_names = r->symbol_count ? section_header(r, symtab)->sh_link : 0;
	for (size_t i = 0; i < r->symbol_count; i++) {
		const Elf64_Sym *s = &r->symbols[i];
		const Elf_Data *code = section_data(r, s->st_shndx);
		struct function_place f = { symbol_name(r, s), s->st_shndx, s->st_value, r->zeroing,
					    0 };
		bool is_call = streq(f.name, "tracefs_call_v1");

		if (ELF64_ST_TYPE(s->st_info) != STT_FUNC || !s->st_size)
			continue;
		if (f.start % INSN || f.start > code->d_size || s->st_size > code->d_size - f.start)
			return -ENOEXEC;
		if (!r->call) {
			f.length = body_scan(r->o, code->d_buf + f.start, s->st_size / INSN);
		} else if (is_call || streq(f.name, "tracefs_drop_v1")) {
			f.prologue = (is_call ? r->call : r->drop)->insns.items;
			f.length = (is_call ? r->call : r->drop)->insns.count;
		}
		if (vec_add(&r->functions, f))
			return -ENOMEM;
	}
	return 0;
}

/* Corrects a call or a callback's address, each of which holds a distance from its symbol. */
static void reference_move(const struct rewrite *r, struct bpf_insn *insn, const Elf64_Sym *s)
{
	int unit = insn->code == CALL ? INSN : 1;
	s64 bias = unit == INSN;
	size_t target = s->st_value + (insn->imm + bias) * unit;
	s64 distance = (s64)(place_moved(r, s->st_shndx, target) -
			     place_moved(r, s->st_shndx, s->st_value));

	insn->imm = (s32)(distance / unit - bias);
}

/* Moves the relocations of a section of code, and flags each instruction that has one. */
static int relocations_move(const struct rewrite *r, size_t section, bool *relocated)
{
	const Elf_Data *code = section_data(r, section);
	const Elf64_Shdr *h;

	for (size_t i = 1; (h = section_header(r, i)); i++) {
		const Elf_Data *data = section_data(r, i);
		Elf64_Rel *all = data->d_buf;

		if (h->sh_type != SHT_REL || h->sh_info != section)
			continue;
		for (size_t k = 0; k < data->d_size / sizeof(*all); k++) {
			size_t at = all[k].r_offset, symbol = ELF64_R_SYM(all[k].r_info);

			if (at % INSN || at / INSN >= code->d_size / INSN ||
			    symbol >= r->symbol_count)
				return -ENOEXEC;
			text_printf(&r->o->used, "<%s>", symbol_name(r, &r->symbols[symbol]));
			reference_move(r, code->d_buf + at, &r->symbols[symbol]);
			relocated[at / INSN] = true;
			all[k].r_offset = insn_moved(r, section, at);
		}
	}
	return r->o->used.failed ? -ENOMEM : 0;
}

/* A call within the section counts from the next instruction. */
static s32 call_distance(const struct rewrite *r, size_t section, size_t target, size_t from)
{
	return (s32)(place_moved(r, section, target) / INSN - (from + 1));
}

/* Only libbpf knows how the object will name the module, so kfuncs go through runtime.bpf.c. */
static struct bpf_insn kfunc_replace(const struct rewrite *r, size_t section, u32 id, size_t at)
{
	const char *name = id == r->o->attacher->maps->rings.output_id ? "tracefs_module_output" :
									 "tracefs_module_extra";
	size_t target = 0;

	/* It is the last of that name, since the runtime is linked last. */
	vec_for_each(callee, &r->functions)
		if (callee->section == section && streq(callee->name, name))
			target = max(target, callee->start);
	return (struct bpf_insn){ CALL, 0, BPF_PSEUDO_CALL, 0,
				  call_distance(r, section, target, at) };
}

/* Copies to to[at] the prologues of the functions at "start". Returns the index after them. */
static size_t prologues_copy(const struct rewrite *r, size_t section, size_t start,
			     struct bpf_insn *to, size_t at)
{
	vec_for_each(f, &r->functions) {
		if (f->section != section || f->start != start)
			continue;
		for (size_t i = 0; i < f->length; i++, at++) {
			to[at] = f->prologue[i];
			if (to[at].code == CALL && to[at].src_reg == BPF_PSEUDO_KFUNC_CALL)
				to[at] = kfunc_replace(r, section, to[at].imm, at);
		}
	}
	return at;
}

static int code_move(struct rewrite *r, size_t section)
{
	Elf_Data *data = section_data(r, section);
	size_t count = data->d_size / INSN;
	size_t size = place_moved(r, section, data->d_size);
	struct bpf_insn *from = data->d_buf, *to = arena_alloc(&r->arena, size);
	bool *relocated = arena_alloc(&r->arena, count);
	int ret = to && relocated ? relocations_move(r, section, relocated) : -ENOMEM;

	if (ret)
		return ret;
	for (size_t i = 0, end = 0; i < count; i++, end++) {
		end = prologues_copy(r, section, i * INSN, to, end);
		to[end] = from[i];
		if (from[i].code == CALL && from[i].src_reg == BPF_PSEUDO_CALL && !relocated[i])
			to[end].imm = call_distance(r, section, (i + 1 + from[i].imm) * INSN, end);
	}
	data->d_buf = to;
	data->d_size = size;
	return 0;
}

/*
 * Moves the offsets in the tables of .BTF.ext. A table has the size of a record, and then for each
 * section a name, a count and the records. Each record starts with its offset. The linker wrote the
 * tables, so they need no checks.
 */
static void ext_move(const struct rewrite *r)
{
	const struct btf_header *btf = section_data(r, section_named(r, ".BTF"))->d_buf;
	const Elf_Data *ext = section_data(r, section_named(r, ".BTF.ext"));
	const struct ext_header *h = ext->d_buf;

	if (!btf || ext->d_size < sizeof(*h))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(h->tables); i++) {
		void *table = ext->d_buf + h->length + h->tables[i].offset;
		u32 *word = table, *end = table + h->tables[i].length;
		const char *names = (const char *)btf + btf->hdr_len + btf->str_off;
		size_t stride = word < end ? *word++ / sizeof(*word) : 0;

		while (word < end) {
			size_t section = section_named(r, names + *word++);

			for (u32 count = *word++; count; count--, word += stride)
				*word = (i == 2 ? insn_moved : place_moved)(r, section, *word);
		}
	}
}

static int file_rewrite(struct rewrite *r)
{
	const Elf64_Shdr *h;
	int ret = 0;

	ext_move(r);
	for (size_t i = 1; !ret && (h = section_header(r, i)); i++)
		/* This reads every section, because libelf will write each at another offset. */
		if (section_data(r, i)->d_size && (h->sh_flags & SHF_EXECINSTR))
			ret = code_move(r, i);
	if (ret)
		return ret;
	for (size_t i = 0; i < r->symbol_count; i++) {
		Elf64_Sym *s = &r->symbols[i];
		size_t end = place_moved(r, s->st_shndx, s->st_value + s->st_size);

		s->st_value = place_moved(r, s->st_shndx, s->st_value);
		s->st_size = end - s->st_value;
	}
	elf_flagelf(r->elf, ELF_C_SET, ELF_F_DIRTY);
	return elf_update(r->elf, ELF_C_WRITE) < 0 ? -EIO : 0;
}

int prologues_insert(struct object *o, const struct code *call, const struct code *drop)
{
	/* libelf can grow a file, but not an image in memory. */
	int fd __cleanup(fd_close) = memfd_create("tracefs", MFD_CLOEXEC), ret = -ENOEXEC;
	struct rewrite r = { o, call, .drop = drop };

	if (fd < 0)
		return -errno;
	if (write(fd, o->image.data, o->image.length) != (ssize_t)o->image.length)
		return -ENOMEM;
	for (int i = 0; i < FRAME_MAX / 8; i++)
		r.zeroing[i] = (struct bpf_insn){ BPF_ST | BPF_MEM | BPF_DW, FP,
						  .off = (short)(-8 * (i + 1)) };
	r.elf = elf_begin(fd, ELF_C_RDWR, NULL);
	if (r.elf && !elf_getshdrstrndx(r.elf, &r.section_names))
		ret = functions_find(&r) ?: file_rewrite(&r);
	elf_end(r.elf);
	vec_free(&r.functions);
	arena_free(&r.arena);
	o->image.length = 0;
	return ret ?: text_read_file(&o->image, -1, FD_PATH(fd));
}
