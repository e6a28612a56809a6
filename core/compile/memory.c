// SPDX-License-Identifier: GPL-2.0-only
/* Code that claims from the budget (base/budget.h), and counts in other words that CPUs share. */
#include "compile/emitter.h"

void emit_add(struct code *c, int fd, size_t offset, s64 step)
{
	map_address(c, R1, fd, offset);
	set(c, R2, step);
	atomic(c, BPF_ADD | BPF_FETCH, R1, 0, R2);
}

void emit_memory_give(struct emitter *e, s64 bytes)
{
	if (bytes)
		emit_add(&e->code, e->host->state.fd, offsetof(struct host_state, memory), -bytes);
}

void emit_memory_claim(struct emitter *e, s64 bytes, label unaffordable)
{
	if (!bytes)
		return;
	emit_memory_give(e, -bytes);
	set(&e->code, R1, budget_ceiling(CLAIM_LASTING) - bytes);
	jump_if(&e->code, BPF_JGT, R2, R1, unaffordable);
}
