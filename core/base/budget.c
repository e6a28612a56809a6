// SPDX-License-Identifier: GPL-2.0-only
#include "base/budget.h"
#include "base/diag.h"

#define SMALL_BUFFER (16 << 10)

static u64 own_sum, *sum = &own_sum;
u64 budget_limit = ~0ULL;

void budget_keep_at(u64 *word)
{
	u64 used = *sum;

	sum = word ?: &own_sum;
	*sum = used;
}

u64 budget_used(void)
{
	return __atomic_load_n(sum, __ATOMIC_RELAXED);
}

u64 budget_ceiling(enum claim claim)
{
	if (claim == CLAIM_NEEDED)
		return ~0ULL;
	return budget_limit - budget_limit / (claim == CLAIM_LASTING ? 4 : 16);
}

bool budget_allows(size_t bytes, enum claim claim)
{
	return budget_used() + bytes <= budget_ceiling(claim);
}

bool budget_is_short(void)
{
	return budget_used() > budget_limit / 2;
}

bool budget_take(size_t bytes, enum claim claim)
{
	if (!budget_allows(bytes, claim))
		return false;
	if (__atomic_add_fetch(sum, bytes, __ATOMIC_RELAXED) <= budget_ceiling(claim))
		return true;
	budget_give(bytes);
	return false;
}

void budget_give(size_t bytes)
{
	__atomic_sub_fetch(sum, bytes, __ATOMIC_RELAXED);
}

bool budget_grow(size_t total, size_t more)
{
	return budget_take(more, total <= SMALL_BUFFER ? CLAIM_NEEDED : CLAIM_PASSING);
}

void *budget_malloc(size_t size, enum claim claim)
{
	void *memory;

	if (!budget_take(size, claim))
		return NULL;
	memory = malloc(size);
	if (!memory)
		budget_give(size);
	return memory;
}

void *budget_realloc(void *memory, size_t old_size, size_t size)
{
	if (!budget_grow(size, size - old_size))
		return NULL;
	memory = realloc(memory, size);
	if (!memory)
		budget_give(size - old_size);
	return memory;
}

void budget_free(void *memory, size_t size)
{
	if (!memory)
		return;
	budget_give(size);
	free(memory);
}

bool charge_take(struct charge *c, size_t bytes, enum claim claim)
{
	if (!budget_take(bytes, claim))
		return false;
	c->bytes += bytes;
	return true;
}

int charge_add(struct charge *c, size_t bytes, const char *what, struct diag *d)
{
	if (charge_take(c, bytes, CLAIM_LASTING))
		return 0;
	return diag_fail(
		d, ENOMEM, 0,
		"%s would take %zuk more, past the memory limit: %lluk are in use, and "
		"memory=%lluk leaves %lluk for what lasts; remove probes, write \"clear\", "
		"or mount with a larger memory=",
		what, ALIGN(bytes, 1024) >> 10, budget_used() >> 10, budget_limit >> 10,
		budget_ceiling(CLAIM_LASTING) >> 10);
}

void charge_release(struct charge *c)
{
	budget_give(c->bytes);
	c->bytes = 0;
}
