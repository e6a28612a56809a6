// SPDX-License-Identifier: GPL-2.0-only
/* USDT probes with known arguments. It prints how many tracers its semaphore has counted. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name) \
	volatile unsigned short shop_##name##_semaphore __attribute__((section(".probes")))

SEMAPHORE(sold);
SEMAPHORE(widths);
SEMAPHORE(weighed);
SEMAPHORE(stocked);

int stock[3] = { 5, -6, 7 };

static __attribute__((noinline)) void sell(const char *item, const long *prices, long n, double kg)
{
	STAP_PROBE3(shop, sold, item, prices[n], 42);
	STAP_PROBE4(shop, widths, (signed char)-n, (unsigned short)-n, (int)-n, (unsigned long)-n);
	STAP_PROBE2(shop, weighed, kg, n);
}

int main(int argc, char **argv)
{
	const long prices[] = { argc, -250, argc };

	sell(argv[1], prices, argc - 1, argc / 4.0);
	STAP_PROBE3(shop, sold, "gift", 0L, 43);
	STAP_PROBE2(shop, stocked, stock[0], stock[1]);
	printf("%d\n", shop_sold_semaphore);
	return 0;
}
