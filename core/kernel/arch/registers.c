// SPDX-License-Identifier: GPL-2.0-only
#include "kernel/arch/arch.h"

static bool name_is(const char *name, size_t length, const char *whole)
{
	return !strncmp(name, whole, length) && !whole[length];
}

const struct arch_register *arch_register_find(const char *name, size_t length)
{
	for (const struct arch_register *r = arch_registers; r->name; r++)
		if (name_is(name, length, r->name) || name_is(name, length, r->full_name) ||
		    name_is(name, length, r->half_name))
			return r;
	return NULL;
}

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
