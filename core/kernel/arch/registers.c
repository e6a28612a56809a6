// SPDX-License-Identifier: GPL-2.0-only
/* These functions are the same for every processor. */
#include "kernel/arch/arch.h"

#define INSTRUCTION_MAX 16

const char *arch_register_name(u32 offset)
{
	const struct arch_register *r = arch_registers;

	while (r->name && r->offset != offset)
		r++;
	return r->name;
}

u32 arch_argument_offset(u32 n)
{
	return arch_registers[n].offset;
}

u32 arch_argument_stack_offset(u32 n)
{
	/* A return address on the stack comes first. */
	return (n - ARCH_REGISTER_ARGS) * sizeof(u64) + ARCH_RETURN_POPS;
}

int arch_decode_range(int machine, int fd, u64 offset, u64 address, u64 size, instruction_list *out)
{
	u64 room = size + INSTRUCTION_MAX;
	u8 *code = offset ? budget_realloc(NULL, 0, room) : NULL;
	ssize_t got = code ? pread(fd, code, room, (off_t)offset) : 0;
	struct arch_instruction i = {};
	int ret = offset && !code ? -ENOMEM : 0;

	for (u64 at = 0; !ret && at < size && (ssize_t)at < got; at += i.length) {
		if (!arch_decode(machine, code + at, got - at, address + at, &i))
			break;
		ret = vec_add(out, i);
	}
	budget_free(code, room);
	return ret;
}
