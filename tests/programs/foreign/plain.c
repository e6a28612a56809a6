// SPDX-License-Identifier: GPL-2.0-only
/* Comes to a system call through frames of several shapes. It is built in several ways. */
#include <alloca.h>
#include <stdlib.h>
#include <sys/resource.h>

#define MARK 7777777
#define APART __attribute__((noinline))
#define keep(value) asm volatile("" : : "r"(value) : "memory")

static APART int order(const void *a, const void *b)
{
	keep(getpriority(PRIO_PROCESS, MARK));
	return a < b;
}

static APART void sort(void)
{
	long pair[2] = { 2, 1 };

	qsort(pair, 2, sizeof(*pair), order);
	keep(pair);
}

static APART void stretch(int size)
{
	keep(alloca(size));
	sort();
	keep(0);
}

static APART void wide(int size)
{
	char room[3000];

	keep(room);
	stretch(size);
	if (size > 1000)
		abort();
}

int main(int argc, char **argv)
{
	wide(100 * argc);
#ifdef NEVER_RETURNS
	/* No rule can be inferred for such a function. */
	exit(0);
#endif
	return 0;
}
