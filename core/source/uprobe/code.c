// SPDX-License-Identifier: GPL-2.0-only
#include "source/uprobe/code.h"

#define RESOLVER_BYTES_MAX 4096
#define INSTRUCTION_MAX 16

int user_code_open(struct user_code *c, int fd, const char *path, struct diag *d)
{
	char real[PATH_MAX];

	*c = (struct user_code){ .fd = fd };
	if (elf_file_open(&c->elf, fd, budget_limit(), path, d))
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
	vec_free(&c->frames);
	binary_free(&c->binary);
	elf_file_close(&c->elf);
}

u64 user_code_address(const struct user_code *c, u64 offset)
{
	const struct binary_segment *segment = binary_segment(&c->binary, offset);

	return offset - segment->offset + segment->address;
}

/* Some linkers put constants and headers in the executable segment. */
bool user_code_has_offset(struct user_code *c, u64 offset)
{
	GElf_Shdr header;

	if (!binary_segment(&c->binary, offset))
		return false;
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(c->elf.elf, s), &header);)
		if ((header.sh_flags & SHF_EXECINSTR) && offset - header.sh_offset < header.sh_size)
			return true;
	return !c->elf.header.e_shnum;
}

u64 user_code_offset(struct user_code *c, u64 address)
{
	vec_for_each(segment, &c->binary.code) {
		u64 offset = address - segment->address + segment->offset;

		if (address - segment->address < segment->size)
			return user_code_has_offset(c, offset) ? offset : 0;
	}
	return 0;
}

bool user_code_is_go_at(const struct user_code *c, u64 address)
{
	return c->is_go && !frame_range_find(&c->frames, address);
}

bool user_code_section(struct user_code *c, u64 address, GElf_Shdr *out)
{
	for (Elf_Scn *s = NULL; gelf_getshdr(s = elf_nextscn(c->elf.elf, s), out);)
		if ((out->sh_flags & SHF_EXECINSTR) && address - out->sh_addr < out->sh_size)
			return true;
	return false;
}

struct extent user_code_extent(struct user_code *c, u64 address)
{
	const struct frame_range *frame = frame_range_find(&c->frames, address);
	u64 offset = user_code_offset(c, address);
	const struct binary_symbol *symbol = binary_find(&c->binary, offset);
	bool is_cold = symbol && strstr(symbol->name, ".cold");
	const char *section = "";
	GElf_Shdr header;

	if (c->elf.section_names && user_code_section(c, address, &header))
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
	u64 offset = user_code_offset(c, address), room = size + INSTRUCTION_MAX;
	u8 *code = budget_realloc(NULL, 0, room);
	ssize_t got = code && offset ? pread(c->fd, code, room, (off_t)offset) : 0;
	struct arch_instruction i = {};
	int ret = code ? 0 : -ENOMEM;

	for (u64 at = 0; !ret && at < size && (ssize_t)at < got; at += i.length) {
		if (!arch_decode(c->elf.header.e_machine, code + at, got - at, address + at, &i))
			break;
		ret = vec_add(out, i);
	}
	budget_free(code, room);
	return ret;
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
	ssize_t size = pread(c->fd, code, min(own.size, sizeof(code)),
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
