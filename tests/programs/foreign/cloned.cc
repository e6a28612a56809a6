// SPDX-License-Identifier: GPL-2.0-only
/* With -O2 the compiler keeps only clones of these functions, which take other arguments. */
#include <cstdio>

struct Order {
	long unused[4], price;
};

namespace shop {
static __attribute__((noinline)) long bill(long unused, const Order *order, long count)
{
	return printf("%ld\n", order->price * count);
}
}

extern "C" {
static __attribute__((noinline)) long ship(long unused, const Order *order, long count)
{
	return printf("%ld\n", order->price + count);
}
}

int main(int argc, char **)
{
	for (long count = 0; count < argc + 2; count++) {
		Order order = { {}, argc + count };

		shop::bill(argc, &order, count);
		ship(argc, &order, count);
	}
}
