// SPDX-License-Identifier: GPL-2.0-only
/* Serves probes in programs: finds the row of a breakpoint (bpf/traps.h), and judges a jump. */
#include "bpf/traps.h"
#include "runtime/task.h"

INLINE u64 instruction_pointer(const void *registers)
{
	return *(const u64 *)(registers + ARCH_IP);
}

/* Returns the row of the breakpoint that was hit, or NULL. */
const struct trap *trap_find(void *registers, void *traps)
{
	u64 key = trap_key(bpf_get_attach_cookie(registers), instruction_pointer(registers));

	return bpf_map_lookup_elem(traps, &key);
}

/* Tells whether a call goes on, after a computed jump, in code whose ways out are probed. */
u64 jump_stays_probed(const void *registers, const struct trap *trap, void *traps, u64 word_size)
{
	u64 to = trap->number, word = 0, key;
	const struct trap *arrival;

	to += kernel_word((u64)registers + trap->base) * trap->base_scale;
	to += kernel_word((u64)registers + trap->index) * trap->index_scale;
	to &= ~0ULL >> (64 - word_size * 8);
	if (trap->in_memory) {
		if (memory_read(SPACE_USER, &word, word_size, to))
			return false;
		to = word;
	}
	if (to - (instruction_pointer(registers) - trap->before) < trap->size)
		return true;
	key = trap_key(trap->jump, to) | TRAP_ARRIVAL;
	arrival = bpf_map_lookup_elem(traps, &key);
	word = 0;
	/* Another library may have taken the function's place, and then has no breakpoint. */
	return arrival &&
	       !memory_read(SPACE_USER, &word, ARCH_BREAKPOINT_SIZE, to + arrival->number) &&
	       word == ARCH_BREAKPOINT;
}
